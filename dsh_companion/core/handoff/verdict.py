"""Judging a successor's finished turn, and saying why a handoff failed."""

import re
from enum import StrEnum
from pathlib import Path

from dsh_companion.core.dsh.following import FollowedTurn
from dsh_companion.core.errors import Refused
from dsh_companion.core.handoff import packet
from dsh_companion.core.handoff.prompt import FAILURE, SUCCESS
from dsh_companion.core.handoff.quoting import line_of
from dsh_companion.core.handoff.records import SUCCEEDED, Handoff
from dsh_companion.core.i18n import tr

_DECORATION = re.compile(r"[\s*_`~#>\\]+")
_PUNCTUATION = re.compile(r"[,.!，。！]")
_DIGEST = re.compile(rf"{packet.MANIFEST[:-1]}[:：].{{0,2000}}?sha256=([0-9a-f]{{16}})(?![0-9a-f])", re.IGNORECASE)
# The English words could also stand in a sentence such as "nothing in the handoff failed".
_FAILED = re.compile(
    "(?:{zh_CN}|^[\\W_]*{en})[\\W_]*(.*)".format(
        **{key: "[ *_`]*".join(text.replace(" ", "")) for key, text in FAILURE.items()}
    ),
    re.IGNORECASE | re.MULTILINE | re.DOTALL,
)


class Verdict(StrEnum):
    SUCCEEDED = SUCCEEDED
    REPORTED = "reported"
    ERROR = "error"
    STOPPED = "stopped"
    NO_SENTENCE = "no-sentence"
    NO_MANIFEST = "no-manifest"
    NO_SENTENCE_OR_MANIFEST = "no-sentence-or-manifest"
    INCOMPLETE = "incomplete"
    WRONG_DIGEST = "wrong-digest"
    TIMEOUT = "timeout"
    TIMEOUT_STILL_RUNNING = "timeout-still-running"
    CANCELLED = "cancelled"
    CANCELLED_STILL_RUNNING = "cancelled-still-running"
    NEVER_PASTED = "never-pasted"
    NEVER_STARTED = "never-started"
    DSH_QUIT = "dsh-quit"
    LOG_LOST = "log-lost"


def judge(turn: FollowedTurn, folder: Path) -> Verdict | None:
    """None while the turn goes on."""
    if turn.end is None:
        return None
    if turn.end.ending != "completed":
        return Verdict.ERROR if turn.end.ending == "error" else Verdict.STOPPED
    if _FAILED.search(turn.answer):
        return Verdict.REPORTED
    said = any(_bare(sentence) in _bare(turn.answer) for sentence in SUCCESS.values())
    claimed = _DIGEST.findall(_DECORATION.sub("", turn.answer))
    if not claimed:
        return Verdict.NO_MANIFEST if said else Verdict.NO_SENTENCE_OR_MANIFEST
    if not said:
        return Verdict.NO_SENTENCE
    try:
        return Verdict.SUCCEEDED if claimed[-1].lower() == packet.digest(folder) else Verdict.WRONG_DIGEST
    except Refused:
        return Verdict.INCOMPLETE


def cause(handoff: Handoff) -> str:
    """Why it failed, in words that quote nothing: fit for a notification."""
    causes: dict[str | None, str] = {
        None: "",
        Verdict.SUCCEEDED: "",
        Verdict.REPORTED: tr("The successor reported that it could not take over."),
        Verdict.ERROR: tr("The successor's turn ended in an error."),
        Verdict.STOPPED: tr("The successor's turn was stopped before it completed."),
        Verdict.NO_SENTENCE: tr("The successor's reply lacks the success sentence."),
        Verdict.NO_MANIFEST: tr("The successor's reply lacks the manifest line."),
        Verdict.NO_SENTENCE_OR_MANIFEST: tr("The successor's reply lacks the success sentence and the manifest line."),
        Verdict.INCOMPLETE: tr("The packet is incomplete."),
        Verdict.WRONG_DIGEST: tr("The digest in the successor's reply is not that of the packet on disk."),
        Verdict.TIMEOUT: tr("Timed out after {seconds:g} seconds. The turn was cancelled.", seconds=handoff.timeout),
        Verdict.TIMEOUT_STILL_RUNNING: tr(
            "Timed out after {seconds:g} seconds. The turn may still be running: stop it in DSH.",
            seconds=handoff.timeout,
        ),
        Verdict.CANCELLED: tr("Cancelled."),
        Verdict.CANCELLED_STILL_RUNNING: tr("Cancelled. The turn may still be running: stop it in DSH."),
        Verdict.NEVER_PASTED: tr("The prompt was not pasted into a DSH session in time."),
        Verdict.NEVER_STARTED: tr("The first message did not reach the successor."),
        Verdict.DSH_QUIT: tr("DSH quit before the successor had finished."),
        Verdict.LOG_LOST: tr("The successor's log is gone or damaged."),
    }
    return causes.get(handoff.verdict, handoff.verdict or "")


def reason(handoff: Handoff, turn: FollowedTurn | None) -> str:
    """The cause, with what the successor's log and the packet add to it."""
    detail = ""
    if handoff.verdict == Verdict.INCOMPLETE:
        try:
            packet.digest(Path(handoff.packet))
        except Refused as error:
            detail = str(error)
    elif turn and turn.end and handoff.verdict in (Verdict.ERROR, Verdict.STOPPED):
        detail = turn.end.error or f"({turn.end.ending})"
    elif turn and handoff.verdict == Verdict.REPORTED and (failed := _FAILED.search(turn.answer)):
        detail = failed[1] and f"“{line_of(failed[1], 390)}”"
    return f"{cause(handoff)} {line_of(detail, 400)}".strip()


def _bare(text: str) -> str:
    return _PUNCTUATION.sub("", _DECORATION.sub("", text)).casefold()
