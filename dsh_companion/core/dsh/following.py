"""Following one turn in a log that DSH is still writing."""

from collections.abc import Callable
from pathlib import Path

from dsh_companion.core.dsh.entries import TurnEnd, entries_of
from dsh_companion.core.dsh.events import Event
from dsh_companion.core.dsh.log import START, Batch, LogReader
from dsh_companion.core.dsh.problems import Problem
from dsh_companion.core.dsh.summary import Summary


class FollowedTurn:
    """The first turn with a prompt that `is_wanted` accepts. Its times come from the log, so any reader agrees."""

    def __init__(self, path: Path, is_wanted: Callable[[str], bool]) -> None:
        self.path, self._is_wanted = path, is_wanted
        self.prompted_at: int | None = None
        self.steps = 0
        self.answer = ""  # the model's last message
        self.end: TurnEnd | None = None
        self.problem: Problem | None = None
        self._cursor, self._size, self._summary = START, -1, Summary()
        self._waited, self._waiting_since = 0, 0

    @property
    def waiting_for(self) -> tuple[str, ...]:
        """The ids of approvals and questions that only the user can settle."""
        return self._summary.waiting_for

    def working_ms(self, now: int) -> int:
        """How long it has run, without the time that it waited for the user."""
        until = self._waiting_since if self.waiting_for else now
        return 0 if self.prompted_at is None else max(0, until - self.prompted_at - self._waited)

    def read_on(self) -> None:
        size = self.path.stat().st_size
        if self.end or size == self._size:
            return
        reader = LogReader(self.path, self._cursor)
        for batch in reader:
            for event in batch.events:
                self._take(event)
                if self.end:
                    return
        self._cursor, self._size = reader.cursor, size
        self.problem = None if reader.problem is Problem.TORN else reader.problem  # torn: DSH is in mid-write

    def _take(self, event: Event) -> None:
        if self.prompted_at is None:
            if event.is_prompt and self._is_wanted(event.message.text()):
                self.prompted_at = event.time
            return
        if self.waiting_for:
            self._waited += event.time - self._waiting_since
        self._waiting_since = event.time
        self._summary.fold(Batch(0, [event]))
        if event.type == "assistant/message":
            self.steps, self.answer = self.steps + 1, event.message.text()
        elif event.type == "turn/end":
            self.end = next(entry for entry in entries_of([event]) if isinstance(entry, TurnEnd))
