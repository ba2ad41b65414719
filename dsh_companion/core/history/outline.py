"""A line for each exchange of a session, read in one pass that keeps no tool output."""

import time
from collections import defaultdict
from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple

import msgspec

from dsh_companion.core.display import one_line
from dsh_companion.core.dsh.numbering import Bookmark
from dsh_companion.core.dsh.problems import Problem
from dsh_companion.core.dsh.surface import Node, nodes_of, shadows_of
from dsh_companion.core.dsh.transcript import FIRST, Exchange
from dsh_companion.core.history.reading import History

_PREVIEW_SECONDS = 0.1
_MOST_READ_FOR_A_SKETCH = 50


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
    first_seq: int
    seed_end: int


class Outline(msgspec.Struct, frozen=True):
    rows: list[Row]  # `rows[n - 1]` is exchange n
    problem: Problem | None  # damage that ended the reading
    _read: list[_Read]
    _file: tuple[str, str, int]


def read_outline(
    history: History, earlier: Outline | None = None, preview: Callable[[list[Row]], None] | None = None
) -> Outline:
    """With the `earlier` outline of a session that has only grown, just its last exchange and the new ones are read.

    `preview` gets the rows so far every 0.1 s, and may raise `Cancelled`. Their `tokens`, `inherited` and `context`
    are not final.
    """
    session = history.session
    file = session.key, session.stamp.log_name, session.stamp.log_inode
    read = list(earlier._read) if earlier and earlier._file == file and not earlier.problem else []
    transcript = history.transcript(read.pop().bookmark if read else FIRST)
    shown_at = time.monotonic()
    for exchange in transcript:
        read.append(_read(history, exchange))
        if preview and time.monotonic() - shown_at > _PREVIEW_SECONDS:
            preview([one.row for one in read])
            shown_at = time.monotonic()
    inherited_events = (session.header and session.header.seed_length) or max((one.seed_end for one in read), default=0)
    return Outline(_settle(read, inherited_events), transcript.problem, read, file)


def sketch_outline(history: History) -> list[Row] | None:
    """Every row at once, from the catalog, with no more than its prompts for certain: `read_outline` gives the rest.

    The catalog has no words for a deleted exchange or a lone image, so the log is read for those. None if
    they are many.
    """
    prompts = defaultdict[int, list[PromptLine]](list)
    for said in history.prompts():
        prompts[said.number].append(PromptLine(said.seq, said.time, one_line(said.text)))
    numbers = range(1, history.session.summary.exchanges + 1)
    wordless = {number for number in numbers if not (prompts[number] and prompts[number][0].preview)}
    if len(wordless) > _MOST_READ_FOR_A_SKETCH:
        return None
    rows = []
    for number in numbers:
        if number not in wordless:
            rows.append(Row(number, prompts[number][0].time, tuple(prompts[number]), "", 0))
        elif exchange := next(iter(history.transcript(history.bookmark(number))), None):
            rows.append(_read(history, exchange).row)
    return rows if [row.number for row in rows] == list(numbers) else None  # else the log has been replaced


def _read(history: History, exchange: Exchange) -> _Read:
    shown, nodes = history.show(exchange, gist=True), nodes_of(exchange.events)
    prompts = tuple(PromptLine(prompt.seq, prompt.time, prompt.preview) for prompt in shown.prompts)
    row = Row(
        exchange.number,
        prompts[0].time if prompts else exchange.events[0].time,
        prompts,
        one_line(replies[-1].text) if (replies := shown.replies) else "",
        sum([node.tokens for node in nodes if node.span is None]),
        shown.deleted,
        shown.restorable,
        bool(shown.edited),
        has_summary=any(node.kind == "summary" for node in nodes),
    )
    seed_end = exchange.seed_end if history.session.parent else 0
    return _Read(row, exchange.bookmark, nodes, exchange.events[0].seq, seed_end)


def _settle(read: list[_Read], inherited_events: int) -> list[Row]:
    replacements = [node for one in read for node in one.nodes if node.span]
    shadows = shadows_of(replacements)
    pruned = {shadows.place(node.seq): node.tokens for node in replacements if node.kind == "pruned"}
    rows = []
    for row, _, nodes, first_seq, _ in read:
        changes: dict[str, object] = {"inherited": True} if first_seq < inherited_events else {}
        if shadows:
            own = [(node, shadows.over(node.seq)) for node in nodes if node.span is None]
            changes["tokens"] = sum(pruned.get(node.seq, node.tokens) for node, cause in own if not cause)
            changes["context"] = next((_CONTEXTS[cause] for _, cause in own if cause), Context.PRESENT)
        rows.append(msgspec.structs.replace(row, **changes) if changes else row)
    return rows
