"""The changes to a session's history. Each rewrites the log, keeps the originals in the vault, and can be undone."""

from typing import ClassVar, Literal

from msgspec.structs import replace

from dsh_companion.core.catalog.session import Session
from dsh_companion.core.changes.change import Change, Stage, Steps
from dsh_companion.core.display import time_text
from dsh_companion.core.dsh.editing.hollowing import Hollowing
from dsh_companion.core.dsh.editing.rewording import Rewording
from dsh_companion.core.dsh.entries import Compaction, Prompt, Reply
from dsh_companion.core.dsh.naming import CURRENT_FORMAT
from dsh_companion.core.errors import Refused
from dsh_companion.core.history.reading import History, Shown
from dsh_companion.core.history.rewrite import stage_rewrite
from dsh_companion.core.i18n import tr, trn

Part = Literal["prompt", "reply", "summary"]


def why_not_editable(session: Session) -> str | None:
    """Touches no disk, so the window can ask at any time."""
    if session.problem:
        return tr("This log cannot be edited. {problem}", problem=session.problem.sentence)
    if session.format != CURRENT_FORMAT:
        return tr("This log is in an older format. Opening the session once in DSH 0.2 upgrades it, "
                  "and then it can be edited.")  # fmt: skip
    if session.summary.turn_is_open:  # DSH would close the hollow turn, and the original would no longer fit
        return tr("The session's last turn has not ended. Wait for it, or stop it; if DSH quit during that turn, "
                  "open the session once in DSH.")  # fmt: skip
    return None


class _HistoryChange(Change, frozen=True, kw_only=True):
    counts_turns: ClassVar[bool] = False  # numbers and seqs mean the same after later turns
    reads_other_logs: ClassVar[bool] = False

    def _open(self, stage: Stage) -> History:
        session = stage.snapshot.sessions[self.claims[0].key]
        if reason := why_not_editable(session):
            raise Refused(reason)
        return History(stage.catalog, stage.snapshot, session)


class ExchangeDeletion(_HistoryChange, frozen=True, kw_only=True, tag="history-delete"):
    numbers: tuple[int, ...]
    new_title: str  # stands in for a title that DSH made from one of their prompts, until that is restored

    def describe(self) -> str:
        return trn("Delete exchange {numbers} of “{title}”", "Delete exchanges {numbers} of “{title}”",
                   len(self.numbers), numbers=numbers_text(self.numbers), title=self.title)  # fmt: skip

    def stage(self, stage: Stage) -> Steps:
        history, fresh = self._open(stage), []
        hollowing = Hollowing(history.session.log(stage.home), hide=True, new_title=self.new_title)
        for exchange in history.chosen(self.numbers):
            hollowing.add(history.unhollowed(exchange)[0])
            fresh += [] if exchange.deleted else [exchange.number]
        steps = stage_rewrite(stage, history, hollowing)
        numbers = tuple(fresh) or self.numbers
        steps.undo = ExchangeRestoration(id=self.id, title=self.title, claims=self.claims, numbers=numbers)
        return steps


class ExchangeRestoration(_HistoryChange, frozen=True, kw_only=True, tag="history-restore"):
    numbers: tuple[int, ...]

    def describe(self) -> str:
        return trn("Restore exchange {numbers} of “{title}”", "Restore exchanges {numbers} of “{title}”",
                   len(self.numbers), numbers=numbers_text(self.numbers), title=self.title)  # fmt: skip

    def stage(self, stage: Stage) -> Steps:
        history, deleted = self._open(stage), []
        hollowing = Hollowing(history.session.log(stage.home), hide=False)
        for exchange in history.chosen(self.numbers):
            if exchange.deleted:
                check_restorable(history, history.show(exchange))
                hollowing.add(history.unhollowed(exchange)[0])
                deleted.append(exchange.number)
        steps = stage_rewrite(stage, history, hollowing)
        title = hollowing.removed_title or neutral_title(history.session)
        steps.undo = ExchangeDeletion(
            id=self.id, title=self.title, claims=self.claims, numbers=tuple(deleted), new_title=title
        )
        if hollowing.stuck:
            steps.notes += [trn("{n} tool call stays hidden, since a compaction has parted it from its result.",
                               "{n} tool calls stay hidden, since a compaction has parted them from their results.",
                               hollowing.stuck)]  # fmt: skip
        return steps


class TextEdit(_HistoryChange, frozen=True, kw_only=True, tag="history-edit"):
    number: int
    seq: int
    part: Part
    text: str | None  # None reverts to the original

    def describe(self) -> str:
        what = {"prompt": tr("a prompt"), "reply": tr("a reply"), "summary": tr("a compaction summary")}[self.part]
        if self.text is None:
            return tr("Revert {what} in exchange {n} of “{title}”", what=what, n=self.number, title=self.title)
        return tr("Edit {what} in exchange {n} of “{title}”", what=what, n=self.number, title=self.title)

    def stage(self, stage: Stage) -> Steps:
        history = self._open(stage)
        (exchange,) = history.chosen([self.number])
        shown = history.show(exchange)
        _, before = editable_text(shown, self.seq)
        steps = stage_rewrite(stage, history, Rewording(exchange.events, self.seq, self.text))
        steps.undo = replace(self, text=before if self.seq in shown.edited else None)
        return steps


def editable_text(shown: Shown, seq: int) -> tuple[Part, str]:
    """What the entry is, and its text. A summary outlives the deletion of the exchange that it was made in."""
    match next((entry for entry in [*shown.prompts, *shown.replies, *shown.compactions] if entry.seq == seq), None):
        case Compaction(summary=text):
            return "summary", text
        case Prompt() | Reply() if shown.deleted:
            raise Refused(tr("Exchange {n} is deleted. Restore it first.", n=shown.number))
        case Prompt(text=text):
            return "prompt", text
        case Reply(text=text):
            return "reply", text
    raise Refused(tr("Exchange {n} has no such prompt, reply or summary.", n=shown.number))


def check_restorable(history: History, shown: Shown) -> None:
    if shown.restorable and not history.vault.problems:
        return
    if history.vault.problems:
        cause = " ".join(history.vault.problems.values())
    elif history.session.parent:
        cause = tr("If it was deleted before this fork was made, its text is kept with the original session: "
                   "restore that from the Trash first. A permanent delete of the original took the text "
                   "with it.")  # fmt: skip
    else:
        cause = tr("Its text is not in this home's vault. It may have been deleted in another home.")
    raise Refused(tr("Exchange {n} cannot be restored. {cause}", n=shown.number, cause=cause))


def neutral_title(session: Session) -> str:
    return tr("Session of {time}", time=time_text(session.header.created_at if session.header else 0))


def numbers_text(numbers: tuple[int, ...]) -> str:
    """`1-3, 7`"""
    chosen = set(numbers)
    firsts, lasts = (sorted(number for number in chosen if number + step not in chosen) for step in (-1, 1))
    return ", ".join(str(a) if a == b else f"{a}-{b}" for a, b in zip(firsts, lasts, strict=True))
