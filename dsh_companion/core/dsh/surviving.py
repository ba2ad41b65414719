"""What survives of a conversation: without deleted exchanges, and without what other plugins took out of it."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from dsh_companion.core.dsh.entries import Tombstone, entries_of
from dsh_companion.core.dsh.events import Event, Replacement
from dsh_companion.core.dsh.problems import Problem
from dsh_companion.core.dsh.transcript import Exchange, Transcript

T = TypeVar("T")
INSTRUCTIONS = "agent-instructions"

# DSH needs these to stay in a deleted exchange, though they may quote it.
_QUOTING = frozenset({"user/message", "session/title", "goal/change", "subagent/catalog"})
_SETTINGS = ("turn/", "request/", "model/", "plan/", "agent-preset/", "working-directory/", "job/settled")


class Surviving:
    """After `read`, the attributes say what was left out."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._spans: set[tuple[int, int]] = set()
        self.deleted = self.withheld_summaries = 0
        self.problem: Problem | None = None

    @property
    def tombstones(self) -> int:
        return len(self._spans)

    def read(self, consume: Callable[[Iterator[Exchange]], T]) -> T:
        """A tombstone comes after what it covers, so the rare log that has one is given to `consume` a second time."""
        known = self.tombstones
        exchanges = self._exchanges()
        result = consume(exchanges)
        for _ in exchanges:
            pass
        return result if self.tombstones == known else self.read(consume)

    def _exchanges(self) -> Iterator[Exchange]:
        transcript = Transcript(self._path)
        self.deleted = self.withheld_summaries = 0
        for exchange in transcript:
            events, deleted = exchange.events, exchange.deleted
            self.deleted += deleted
            replacing = [event for event in events if type(event.surface_op) is Replacement]
            self._spans.update(entry.span for entry in entries_of(replacing) if isinstance(entry, Tombstone))
            if self.deleted:  # nothing tells whether a later summary was written before the deletion, and retells it
                self.withheld_summaries += sum(event.is_checkpoint for event in replacing)
                events = [event for event in events if not event.is_checkpoint]
            if deleted:
                events = [event for event in events if event.type not in _QUOTING or _is_setting(event)]
            if events and self._spans:
                events = self._uncovered(events)
            yield Exchange(exchange.bookmark, events)
        self.problem = transcript.problem

    def _uncovered(self, events: list[Event]) -> list[Event]:
        first, last = events[0].seq, events[-1].seq
        spans = [(min(span), max(span)) for span in self._spans if min(span) <= last and max(span) >= first]
        return [e for e in events if _is_setting(e) or not any(start <= e.seq <= end for start, end in spans)]


def _is_setting(event: Event) -> bool:
    origin = event.message.origin
    return event.type.startswith(_SETTINGS) or (origin.plugin or origin.kind).endswith(INSTRUCTIONS)
