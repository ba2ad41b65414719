"""What survives of a conversation: without deleted exchanges, and without what other plugins took out of it."""

import math
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from dsh_companion.core.dsh.events import Event, Replacement
from dsh_companion.core.dsh.problems import Problem
from dsh_companion.core.dsh.surface import Tombstones
from dsh_companion.core.dsh.transcript import Exchange, Transcript

T = TypeVar("T")
INSTRUCTIONS = "agent-instructions"

_SETTINGS = ("turn/", "request/", "model/", "plan/", "agent-preset/", "working-directory/", "job/settled")


class Surviving:
    """After a reading, the attributes say what was left out.

    `tombstones` are those known beforehand. `deleted_at` gives the latest time at which an exchange may have been
    deleted, or None; it lets through the summaries that were written without it.
    """

    def __init__(
        self,
        path: Path,
        tombstones: Iterable[tuple[int, int]] = (),
        deleted_at: Callable[[Exchange], int | None] = lambda _: None,
    ) -> None:
        self.path, self._deleted_at = path, deleted_at
        self.tombstones = set(tombstones)
        self.deleted = self.withheld_summaries = 0
        self.problem: Problem | None = None

    def read(self, consume: Callable[[Iterator[Exchange]], T]) -> T:
        """A tombstone comes after what it covers, so the rare log that has one is given to `consume` a second time."""
        known = len(self.tombstones)
        exchanges = self.exchanges()
        result = consume(exchanges)
        for _ in exchanges:
            pass
        return result if len(self.tombstones) == known else self.read(consume)

    def exchanges(self) -> Iterator[Exchange]:
        """Leaves out what the tombstones known so far cover."""
        transcript, found, last_deletion = Transcript(self.path), Tombstones(), -math.inf
        self.deleted = self.withheld_summaries = 0
        for exchange in transcript:
            events = exchange.events
            if exchange.deleted:
                self.deleted += 1
                last_deletion = max(last_deletion, self._deleted_at(exchange) or math.inf)
                events = [event for event in events if not _may_quote(event)]
            if replacing := [event for event in events if type(event.surface_op) is Replacement]:
                found.note(replacing)
                self.tombstones |= found.spans
                times = [event.time for event in replacing if event.is_checkpoint]
                # A summary from before a deletion may retell the exchange, and each later one is made from that.
                if times and (self.withheld_summaries or times[0] <= last_deletion):
                    self.withheld_summaries += len(times)
                    events = [event for event in events if not event.is_checkpoint]
            yield Exchange(exchange.bookmark, self._uncovered(events) if events and self.tombstones else events)
        self.problem = transcript.problem

    def _uncovered(self, events: list[Event]) -> list[Event]:
        spans = [(first, last) for first, last in self.tombstones if first <= events[-1].seq and last >= events[0].seq]
        return [e for e in events if _is_setting(e) or not any(first <= e.seq <= last for first, last in spans)]


def _may_quote(event: Event) -> bool:
    """Of what DSH needs to stay in a deleted exchange: its context messages, and the names of its subagents."""
    if event.type == "user/message" and not isinstance(event.surface_op, Replacement):
        return not (event.is_prompt or _is_setting(event))
    return event.type == "subagent/catalog"


def _is_setting(event: Event) -> bool:
    origin = event.message.origin
    return event.type.startswith(_SETTINGS) or (origin.plugin or origin.kind).endswith(INSTRUCTIONS)
