"""A line for each exchange of a session: from the catalog for a long log, else from one pass over it."""

from bisect import bisect_left
from enum import StrEnum
from itertools import groupby, islice, pairwise
from operator import attrgetter
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from dsh_companion.core.display import one_line
from dsh_companion.core.dsh.numbering import Bookmark
from dsh_companion.core.dsh.surface import Node, nodes_of, shadows_of
from dsh_companion.core.dsh.transcript import FIRST, Exchange
from dsh_companion.core.history.reading import History
from dsh_companion.core.progress import Progress, silently

_SEQ = attrgetter("seq")


class Context(StrEnum):
    """Whether the model still gets the exchange itself."""

    PRESENT = "present"
    COMPACTED = "compacted"  # a summary stands for all or part of it
    TOMBSTONED = "tombstoned"  # another plugin took all or part of it out


_CONTEXTS = {"summary": Context.COMPACTED, "tombstone": Context.TOMBSTONED}


class PromptLine(NamedTuple):
    seq: int
    time: int
    preview: str  # one line of plain text; the names of its attachments if it has no text


class Row(msgspec.Struct, frozen=True, gc=False):
    number: int
    time: int
    prompts: tuple[PromptLine, ...]  # the opening one, then those that steered; none if DSH started the session
    reply: str  # a preview of the last one
    tokens: int  # about how many it holds in the model's context now
    deleted: bool = False
    restorable: bool = False
    edited: bool = False
    inherited: bool = False  # copied from the session that this one was forked from
    context: Context = Context.PRESENT
    has_summary: bool = False  # a compaction was made during or after it


class _Read(NamedTuple):
    """A row before later events have had their say, and what is needed for that."""

    row: Row
    bookmark: Bookmark
    nodes: list[Node]


class Outline(msgspec.Struct, frozen=True):
    rows: list[Row]  # `rows[n - 1]` is exchange n
    _read: list[_Read]
    _file: tuple[str, str, int]


def read_outline(history: History, earlier: Outline | None = None, progress: Progress = silently) -> Outline:
    """With the `earlier` outline of a session that has only grown, just its last exchange and the new ones are read."""
    session = history.session
    file = session.key, session.stamp.log_name, session.stamp.log_inode
    if earlier and earlier._file == file:
        read = list(earlier._read)
    else:
        read = _from_catalog(history, progress) if session.stamp.is_long else []
    for exchange in history.transcript(read.pop().bookmark if read else FIRST):
        progress(0, 0)
        read.append(_read(history, exchange))
    return Outline(_settle(read, session.inherited_events), read, file)


def _from_catalog(history: History, progress: Progress) -> list[_Read]:
    """The log is read only for exchanges that the catalog has no words for, or that we have changed."""
    bookmarks, nodes, utterances = history.catalogued()
    said = {number: list(group) for number, group in groupby(utterances, attrgetter("number"))}
    read, unclear = list[_Read](), list[Bookmark]()
    for bookmark, following in pairwise(bookmarks):
        first, end = bookmark.cursor.seq, following.cursor.seq
        own = nodes[bisect_left(nodes, first, key=_SEQ) : bisect_left(nodes, end, key=_SEQ)]
        words = said.get(bookmark.number, [])
        prompts = tuple([PromptLine(one.seq, one.time, one_line(one.text)) for one in words if one.is_prompt])
        worded = prompts and all(prompt.preview for prompt in prompts)
        if not worded or "placeholder" in [node.kind for node in own] or history.vault.touches(first, end - 1):
            unclear.append(bookmark)
        reply = next((one.text for one in words if not one.is_prompt), "")
        read.append(_Read(_row(bookmark.number, prompts, reply, own), bookmark, own))
    for _, together in groupby(unclear, lambda bookmark: bookmark.cursor.offset):
        progress(0, 0)
        first_of_them, *others = together
        count = (others[-1].number - first_of_them.number if others else 0) + 1
        for exchange in islice(history.transcript(first_of_them), count):
            read[exchange.number - 1] = _read(history, exchange)
    return read


def _read(history: History, exchange: Exchange) -> _Read:
    shown, nodes = history.show(exchange, gist=True), nodes_of(exchange.events)
    prompts = tuple(PromptLine(prompt.seq, prompt.time, prompt.preview) for prompt in shown.prompts)
    row = _row(exchange.number, prompts, replies[-1].text if (replies := shown.replies) else "", nodes)
    standing = {"deleted": shown.deleted, "restorable": shown.restorable, "edited": bool(shown.edited)}
    return _Read(replace(row, time=row.time or exchange.events[0].time, **standing), exchange.bookmark, nodes)


def _row(number: int, prompts: tuple[PromptLine, ...], reply: str, nodes: list[Node]) -> Row:
    return Row(
        number,
        prompts[0].time if prompts else 0,
        prompts,
        one_line(reply),
        sum([node.tokens for node in nodes if node.span is None]),
        has_summary="summary" in [node.kind for node in nodes],
    )


def _settle(read: list[_Read], inherited_events: int) -> list[Row]:
    replacements = [node for one in read for node in one.nodes if node.span]
    shadows = shadows_of(replacements)
    pruned = {shadows.place(node.seq): node.tokens for node in replacements if node.kind == "pruned"}
    rows = []
    for row, bookmark, nodes in read:
        changes: dict[str, object] = {"inherited": True} if bookmark.cursor.seq < inherited_events else {}
        if shadows:
            own = [(node, shadows.over(node.seq)) for node in nodes if node.span is None]
            changes["tokens"] = sum(pruned.get(node.seq, node.tokens) for node, cause in own if not cause)
            changes["context"] = next((_CONTEXTS[cause] for _, cause in own if cause), Context.PRESENT)
        rows.append(replace(row, **changes) if changes else row)
    return rows
