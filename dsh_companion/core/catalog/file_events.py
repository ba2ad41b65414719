"""The operating system's file events for a home, through watchdog."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer

from dsh_companion.core.dsh.home import Home

# Without a filter, every read of ours would come back as an event.
_CHANGES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]


class FileEvents(events.FileSystemEventHandler):
    def __init__(self, home: Home, hint: Callable[[str | None], None]) -> None:
        self._hint = hint
        self._unwatched: dict[Path, bool] = {home.sessions: True, home.storages: False}  # folder: recursive
        self._observer = Observer()
        self._observer.start()

    @property
    def complete(self) -> bool:
        return not self._unwatched

    def watch(self) -> bool:
        """Whether a new watch began. A folder may not exist yet, and the system may be out of watches."""
        before = len(self._unwatched)
        for folder, recursive in list(self._unwatched.items()):
            if folder.is_dir():
                with suppress(OSError):
                    self._observer.schedule(self, str(folder), recursive=recursive, event_filter=_CHANGES)
                    del self._unwatched[folder]
        return len(self._unwatched) < before

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        self._hint(None if isinstance(event, events.EventsLostEvent) else os.fsdecode(event.src_path))
        if event.dest_path:
            self._hint(os.fsdecode(event.dest_path))

    def close(self) -> None:
        self._observer.stop()
        self._observer.join()
