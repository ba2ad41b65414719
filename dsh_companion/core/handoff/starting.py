"""Starting a successor: through the bridge, or by a message that the user pastes."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dsh_companion.core.display import now_ms, one_line
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.recap import Model
from dsh_companion.core.errors import Refused
from dsh_companion.core.handoff import packet, records
from dsh_companion.core.handoff.draft import Draft
from dsh_companion.core.handoff.prompt import first_message
from dsh_companion.core.handoff.records import Handoff
from dsh_companion.core.host import conversing
from dsh_companion.core.host.bridge import Bridge, HostError, HostSilent
from dsh_companion.core.host.conversing import Preset
from dsh_companion.core.host.status import look
from dsh_companion.core.i18n import tr
from dsh_companion.core.progress import wait_until

START_LOCK = "start"
_GENERATION = re.compile(r" · (?:handoff|交接) \d+$")


def start_by_paste(home: Home, draft: Draft, timeout: float) -> Handoff:
    """The caller gives the user `message_of` the result."""
    note = tr("The user starts the successor by hand, so its preset and model may differ from the old session's.")
    with _new_packet(draft.adding(packet.LOSS, f"- {note}")) as folder:
        return records.create(home, _record(draft, folder, timeout))


def start_through(bridge: Bridge, home: Home, draft: Draft, preset: str | None, timeout: float) -> Handoff:
    """A refusal leaves neither packet nor record."""
    chosen = choose_preset(conversing.presets(bridge), preset, draft.preset)
    if draft.preset and chosen != draft.preset:
        note = tr("The preset changes from {old} to {new}.", old=draft.preset, new=chosen)
        draft = draft.adding(packet.LOSS, f"- {note}")
    # One at a time, since for a moment DSH has another default model.
    with records.taking_turns(home, START_LOCK), _new_packet(draft) as folder:
        successor, key = conversing.create_session(bridge, draft.workspace, chosen)
        handoff = records.create(home, _record(draft, folder, timeout, bridge.endpoint.pid, successor, key))
        try:
            if draft.model and not _take_model(bridge, home, handoff, successor, draft.model):
                note = tr(
                    "DSH no longer offers the model {model}, so the successor has the default.", model=draft.model
                )
                packet.write_section(folder, packet.LOSS, draft.adding(packet.LOSS, f"- {note}").sections[packet.LOSS])
            conversing.rename(bridge, successor, successor_title(draft))
            with suppress(HostSilent):  # the message may have arrived all the same: the watchdog will see
                conversing.send_prompt(bridge, successor, message_of(home, handoff))
        except (Refused, OSError):
            if not records.reload(home, handoff).displaced_default:
                records.forget(home, handoff)
            raise
        with suppress(Refused):  # until then it would follow the default, which the next start may change
            wait_until(lambda: conversing.has_used_a_model(bridge, successor), 3)
    return handoff


def message_of(home: Home, handoff: Handoff) -> str:
    return first_message(home, Path(handoff.packet), handoff.lineage)


def choose_preset(offered: list[Preset], wanted: str | None, old: str) -> str:
    ids = [preset.id for preset in offered]
    if wanted and wanted not in ids:
        raise Refused(tr("DSH has no preset “{name}”. It has: {names}", name=wanted, names=", ".join(ids)))
    default = next((preset.id for preset in offered if preset.is_default), ids[0] if ids else "")
    return wanted or (old if old in ids else default)


def successor_title(draft: Draft) -> str:
    """The lineage comes last, and DSH cuts long titles, so the old title gives way."""
    suffix = " · " + tr("handoff {n}", n=len(draft.lineage))
    base = _GENERATION.sub("", one_line(draft.title)) or tr("Untitled")
    room = conversing.TITLE_BYTES - len(suffix.encode())
    if len(base.encode()) > room:
        base = base.encode()[: room - len("…".encode())].decode(errors="ignore") + "…"
    return base + suffix


def restore_default_model(home: Home, handoff: Handoff) -> None:
    """After a start that chose the successor's model, and was killed or refused before the default was back."""
    if handoff.displaced_default:
        with suppress(Refused):
            conversing.set_default_model(look(home).bridge_for(), handoff.displaced_default)
            records.update(home, handoff, displaced_default=None)


def _take_model(bridge: Bridge, home: Home, handoff: Handoff, successor: str, model: Model) -> bool:
    default = conversing.default_model(bridge)
    if model == default:
        return True
    records.update(home, handoff, displaced_default=default)
    try:
        conversing.select_model(bridge, successor, model)
    except HostError:
        return False
    finally:
        with suppress(Refused):  # no reason to give up the successor: the watchdog tries again
            conversing.set_default_model(bridge, default)
            records.update(home, handoff, displaced_default=None)
    return True


@contextmanager
def _new_packet(draft: Draft) -> Iterator[Path]:
    folder = packet.write_packet(draft.workspace, draft.sections)
    try:
        packet.keep_rules_as_sent(folder)
        yield folder
    except (Refused, OSError):
        packet.discard(folder)
        raise


def _record(
    draft: Draft,
    folder: Path,
    timeout: float,
    host_pid: int | None = None,
    successor: str | None = None,
    key: str | None = None,
) -> Handoff:
    return Handoff(
        name=f"{folder.name}-{os.urandom(3).hex()}",
        session=draft.session_id,
        lineage=draft.lineage,
        packet=str(folder),
        started_at=now_ms(),
        timeout=timeout,
        host_pid=host_pid,
        successor=successor,
        successor_key=key,
    )
