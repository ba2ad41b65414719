"""A log as a stream of exchanges. Memory holds one exchange at a time."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from dsh_companion.core.dsh.entries import Entry, entries_of
from dsh_companion.core.dsh.events import HIDDEN_ID, Event
from dsh_companion.core.dsh.log import LogReader
from dsh_companion.core.dsh.numbering import NUMBERING_EVENTS, Bookmark, Numbering
from dsh_companion.core.dsh.problems import Problem
from dsh_companion.core.dsh.timing import STREAM_ROWS, first_token_time

FIRST = Bookmark()


class Exchange(msgspec.Struct):
    """The events from one turn that the user started up to the next."""

    bookmark: Bookmark
    events: list[Event]

    @property
    def number(self) -> int:
        return self.bookmark.number

    @property
    def deleted(self) -> bool:
        """Whether its opening message is a placeholder. Turns that DSH added later may still follow."""
        spoken = (event for event in self.events if event.is_prompt or event.type == "assistant/message")
        return next((event.message.id.startswith(HIDDEN_ID) for event in spoken), False)

    @property
    def touches_goal(self) -> bool:
        return any(event.type == "goal/change" or event.data.origin.kind == "goal" for event in self.events)

    def entries(self) -> list[Entry]:
        return entries_of(self.events)


class Transcript:
    """Iterates once over the exchanges from `start` on. Afterwards `problem` names any damage that ended it."""

    def __init__(self, path: Path, start: Bookmark = FIRST) -> None:
        self._reader, self._start = LogReader(path, start.cursor), start

    @property
    def problem(self) -> Problem | None:
        return self._reader.problem

    def __iter__(self) -> Iterator[Exchange]:
        numbering = Numbering(self._start.number - 1)
        current, events, turn_index, timed = self._start, list[Event](), 0, False
        for offset, batch in self._reader:
            for event in batch:
                kind = event.type
                if kind in NUMBERING_EVENTS:
                    turn_index, timed = len(events) if kind == "turn/start" else turn_index, False
                    if (opened := numbering.advance(event, offset)) and opened.number > current.number:
                        yield Exchange(current, events[:turn_index])
                        current, events = opened, events[turn_index:]
                elif kind in STREAM_ROWS:  # most of an old log, and good only for the time of the first token
                    if timed or first_token_time(event) is None:
                        continue
                    timed = True
                events.append(event)
        if numbering.number >= current.number:
            yield Exchange(current, events)
