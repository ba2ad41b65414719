"""`handoff`."""

import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

import pyperclip

from dsh_companion.cli.console import changing, confirm, open_catalog, print_json, say, warn
from dsh_companion.core.catalog.sweep import sweep
from dsh_companion.core.display import count_text
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.errors import Refused
from dsh_companion.core.handoff import packet, starting
from dsh_companion.core.handoff.draft import Draft, draft_packet
from dsh_companion.core.handoff.locating import find_log
from dsh_companion.core.handoff.records import DEFAULT_TIMEOUT, Handoff
from dsh_companion.core.handoff.watchdog import POLL_SECONDS, Standing, Watchdog
from dsh_companion.core.host import launch
from dsh_companion.core.host.status import HostStatus, look
from dsh_companion.core.i18n import tr

_DAY = 86_400


def configure_handoff(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID")
    parser.add_argument("--goal", default="", metavar="TEXT", help=tr("what the successor is to achieve"))
    parser.add_argument("--preset", metavar="P", help=tr("the successor's preset (default: the old session's)"))
    parser.add_argument(
        "--timeout", type=_seconds, default=DEFAULT_TIMEOUT, metavar="S", help=tr("seconds that the successor has")
    )
    parser.add_argument("--draft", action="store_true", help=tr("write the packet and start nothing"))
    changing(parser, _handoff)


def _seconds(text: str) -> float:
    if not 0 < float(text) <= _DAY:
        raise ArgumentTypeError(tr("must be between {least} and {most:,}", least=0, most=_DAY))
    return float(text)


def _handoff(arguments: Namespace) -> int:
    home = open_catalog(arguments).home
    draft = draft_packet(home, find_log(home, arguments.id)).with_goal(arguments.goal)
    if arguments.draft and not arguments.dry_run:
        return _report(arguments, packet.write_packet(draft.workspace, draft.sections))
    host = None if arguments.draft else look(home, sweep(home))
    plan = _plan(draft, host)
    if arguments.dry_run:
        if arguments.json:
            facts = {"dry_run": True, "planned": [{"action": line} for line in plan], "tokens": draft.tokens}
            print_json(_json(None) | facts | {"sections": dict(zip(packet.FILES, draft.sections, strict=True))})
        else:
            say("\n".join([*draft.sections, *plan]))
        return 0
    confirm(arguments, plan)
    standing = _watch(home, _start(arguments, home, draft, running=bool(host and host.running)))
    return _report(arguments, Path(standing.handoff.packet), standing)


def _plan(draft: Draft, host: HostStatus | None) -> list[str]:
    sizes = {"packet": count_text(draft.tokens), "context": count_text(draft.context_tokens)}
    folder = packet.packets_folder(draft.workspace)
    lines = [
        tr("Write a packet of about {packet} tokens, for a context of {context}, in {path}.", path=folder, **sizes)
    ]
    if host and not host.running:
        lines.append(tr("DSH is not running: start your “dsh web”, and leave it running."))
    if host and host.running and not host.connected:
        lines.append(tr("DSH is not connected: copy the prompt, for you to paste into a new session."))
    elif host:
        lines.append(tr("Start the successor “{title}”.", title=starting.successor_title(draft)))
    return lines


def _start(arguments: Namespace, home: Home, draft: Draft, running: bool) -> Handoff:
    if not running:
        warn(tr("DSH has started. Open it at {address}", address=launch.start_web(home)))
    if (host := look(home)).connected:
        return starting.start_through(host.bridge_for(), home, draft, arguments.preset, arguments.timeout)
    if arguments.preset:
        raise Refused(tr("--preset needs a connected DSH. Run “dsh-companion connect”, or choose the preset in DSH."))
    handoff = starting.start_by_paste(home, draft, arguments.timeout)
    message = starting.message_of(home, handoff)
    warn(f"{message}\n")
    try:
        pyperclip.copy(message)
        warn(tr("The prompt above is on the clipboard."))
    except (pyperclip.PyperclipException, OSError):
        warn(tr("There is no clipboard here. Copy the prompt above."))
    return handoff


def _watch(home: Home, handoff: Handoff) -> Standing:
    watchdog, told = Watchdog(home, handoff), None
    try:
        while not (standing := watchdog.check()).handoff.verdict:
            if standing.phase != told:
                told = standing.phase
                warn(standing.sentence)
            time.sleep(POLL_SECONDS)
    except KeyboardInterrupt:
        return watchdog.cancel()
    return standing


def _json(folder: Path | None, standing: Standing | None = None) -> dict[str, object]:
    """Without a successor, there is neither success nor failure."""
    handoff = standing.handoff if standing else None
    return {
        "packet": folder and str(folder),
        "successor": handoff and handoff.successor,
        "succeeded": handoff and handoff.succeeded,
        "reason": (standing and standing.reason) or None,
        "verdict": handoff and handoff.verdict,
    }


def _report(arguments: Namespace, folder: Path, standing: Standing | None = None) -> int:
    if arguments.json:
        print_json(_json(folder, standing))
    else:
        say(tr("Packet: {path}", path=folder))
        if standing and standing.handoff.successor:
            say(tr("Successor: {id}", id=standing.handoff.successor))
    if standing and not standing.handoff.succeeded:
        warn(standing.sentence)
        return 1
    if standing and not arguments.json:
        say(standing.sentence)
    return 0
