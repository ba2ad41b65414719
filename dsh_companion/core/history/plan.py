"""Plans for editing a history: the change, and what the user should know before agreeing. They only read.

    plan = plan_exchange_deletion(catalog, session.key, [3, 4])  # raises `Refused` with the reason
    receipt = carry_out(catalog, [plan.change])
    undo(catalog, receipt)

`wanted` is a session's key, id or a prefix of it.
"""

from collections.abc import Iterable
from typing import Any

import msgspec

from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.catalog.session import Session
from dsh_companion.core.catalog.snapshot import Snapshot
from dsh_companion.core.changes.change import Change, Claim
from dsh_companion.core.display import one_line
from dsh_companion.core.dsh.entries import Entry, Prompt, Reply, Subagent, ToolUse
from dsh_companion.core.dsh.naming import CURRENT_FORMAT, log_kind
from dsh_companion.core.errors import Refused
from dsh_companion.core.history.changes import (
    ExchangeDeletion,
    ExchangeRestoration,
    TextEdit,
    check_restorable,
    editable_text,
    neutral_title,
    why_not_editable,
)
from dsh_companion.core.history.reading import History, Shown
from dsh_companion.core.i18n import tr, trn

__all__ = ["Plan", "plan_exchange_deletion", "plan_exchange_restoration", "plan_text_edit", "why_not_editable"]

MAX_TEXT_CHARACTERS = 4_000_000  # more than any model's context holds
_PREVIEWS, _FORKS_NAMED, _TITLE_CHARACTERS = 5, 3, 80


class Plan(msgspec.Struct, frozen=True):
    change: Change
    previews: list[str]  # a line for each of the first few exchanges concerned
    truths: list[str]  # sentences for the confirmation: what still holds the text, and what else changes
    new_title: str | None = None  # set if the session's title gives way; plan again with `title=` to choose another


def plan_exchange_deletion(catalog: Catalog, wanted: str, numbers: Iterable[int], title: str | None = None) -> Plan:
    """Those of the exchanges that are deleted already are left out."""
    scope, has_goal = _Scope(catalog, wanted), False
    for exchange in scope.history.chosen(set(numbers)):
        if entries := _spoken(exchange.entries()):  # in a deleted one, those of turns that DSH has added since
            scope.add(scope.history.show(exchange), entries)
            has_goal |= exchange.touches_goal
    if not scope.numbers:
        raise Refused(tr("There is nothing to delete: that is deleted already, or holds no message."))
    new_title = one_line(_check_text(title or ""), _TITLE_CHARACTERS) or neutral_title(scope.session)
    truths = scope.other_copies()
    if scope.subagents:
        truths.append(tr("The subagents that it started keep their own logs."))
    if scope.tools:
        truths.append(tr("What its tools did, such as changing files, is not undone."))
    if has_goal:
        truths.append(tr("The goal stays, and so do the messages with which DSH reminded the model of it."))
    if scope.titled:
        truths.append(tr("The session's title was made from it, and becomes “{title}” until it is restored.",
                         title=new_title))  # fmt: skip
    change = ExchangeDeletion(**scope.subject, numbers=tuple(scope.numbers), new_title=new_title)
    return Plan(change, scope.previews, truths, new_title if scope.titled else None)


def plan_exchange_restoration(catalog: Catalog, wanted: str, numbers: Iterable[int]) -> Plan:
    """Those of the exchanges that are not deleted are left out."""
    scope = _Scope(catalog, wanted)
    for exchange in scope.history.chosen(set(numbers)):
        if exchange.deleted:
            check_restorable(scope.history, shown := scope.history.show(exchange))
            scope.add(shown, _spoken(shown.entries))
    if not scope.numbers:
        raise Refused(tr("There is nothing to restore: that is not deleted."))
    truths = [tr("A compaction covers it, so it returns to DSH's page but not to the model's context.")]
    change = ExchangeRestoration(**scope.subject, numbers=tuple(scope.numbers))
    return Plan(change, scope.previews, truths if scope.compacted else [])


def plan_text_edit(catalog: Catalog, wanted: str, number: int, seq: int, text: str | None) -> Plan:
    """`seq` is that of a `Prompt`, `Reply` or `Compaction` of the exchange. A `text` of None reverts it."""
    if text is not None and not text.strip():
        raise Refused(tr("The text is empty, and providers refuse an empty message. Delete the exchange instead."))
    _check_text(text or "")
    scope = _Scope(catalog, wanted)
    (shown,) = map(scope.history.show, scope.history.chosen([number]))
    part, before = editable_text(shown, seq)
    if text == before or (text is None and seq not in shown.edited):
        raise Refused(tr("That would change nothing."))
    scope.add(shown, [entry for entry in shown.entries if entry.seq == seq])
    truths = [] if text is None else scope.other_copies()
    if text is not None and scope.titled:
        truths.append(tr("If the model made the session's title from it, that title stays."))
    return Plan(TextEdit(**scope.subject, number=number, seq=seq, part=part, text=text), scope.previews, truths)


def _check_text(text: str) -> str:
    if len(text) > MAX_TEXT_CHARACTERS:
        raise Refused(tr("The text is longer than {n} characters.", n=f"{MAX_TEXT_CHARACTERS:,}"))
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise Refused(tr("The text is not valid UTF-8.")) from error
    return text


def _spoken(entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if isinstance(entry, Prompt | Reply | ToolUse)]


class _Scope:
    """What the chosen exchanges touch, gathered one at a time."""

    def __init__(self, catalog: Catalog, wanted: str) -> None:
        self._home, self._snapshot = catalog.home, catalog.refresh_families([wanted])
        self.session = session = self._snapshot.find(wanted)
        if reason := why_not_editable(session):
            raise Refused(reason)
        self.history = History(catalog, self._snapshot, session)
        self.subject: dict[str, Any] = {"id": session.id, "title": session.name, "claims": (Claim.on(session),)}
        self.numbers, self.previews = list[int](), list[str]()
        self.compacted = self.titled = self.tools = self.subagents = False
        self._said_at = 0

    def add(self, shown: Shown, entries: list[Entry]) -> None:
        summary = self.session.summary
        self._said_at = self._said_at or min((entry.time for entry in entries), default=0)
        self.numbers.append(shown.number)
        if len(self.previews) < _PREVIEWS:
            self.previews.append(f"{shown.number}. {shown.preview}")
        self.compacted |= any(entry.seq <= summary.compacted_through for entry in entries)
        self.titled |= any(entry.seq in summary.title_sources for entry in entries)
        self.tools |= any(isinstance(entry, ToolUse) for entry in entries)
        self.subagents |= any(isinstance(entry, Subagent) for entry in shown.entries)

    def other_copies(self) -> list[str]:
        truths = [
            tr("Nothing that was already sent to a model's provider is recalled, and later replies may quote it.")
        ]
        if self.compacted:
            truths.append(tr("A compaction summary covers it and may still hold its text. You can edit that summary."))
        if related := _holding_a_copy(self._snapshot, self.session, self._said_at):
            titles = ", ".join(tr("“{title}”", title=other.name) for other in related[:_FORKS_NAMED])
            truths.append(trn("{n} session related to this one by a fork keeps its own copy: {titles}",
                              "{n} sessions related to this one by a fork keep their own copies: {titles}",
                              len(related), titles=titles + (", …" if related[_FORKS_NAMED:] else "")))  # fmt: skip
        kinds = (log_kind(path.name) for path in self.session.folder(self._home).iterdir())
        if any(kind and kind.format < CURRENT_FORMAT for kind in kinds):
            truths.append(
                tr("The log from before DSH upgraded this session may hold it too. Clean up removes such logs.")
            )
        return truths


def _holding_a_copy(snapshot: Snapshot, session: Session, said_at: int) -> list[Session]:
    """The sessions joined to this one by forks that were made after `said_at`."""
    links = [
        {fork.id, fork.parent}
        for fork in snapshot.by_id.values()
        if fork.header and fork.header.is_seeded and fork.header.created_at >= said_at and fork.parent
    ]
    joined = [session.id]
    for id in joined:
        joined += [other for link in links if id in link for other in link if other not in joined]
    return [snapshot.by_id[id] for id in joined[1:] if id in snapshot.by_id]
