"""Keeping a catalog current. File events are hints; a periodic sweep catches what they miss."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from dsh_companion.core.background import Background
from dsh_companion.core.catalog.catalog import Catalog, Preview
from dsh_companion.core.catalog.snapshot import Snapshot
from dsh_companion.core.errors import Cancelled

_DEBOUNCE_SECONDS = 0.05
_SWEEP_SECONDS = 20.0
_UNWATCHED_SWEEP_SECONDS = 2.0
_SWEEP_DUTY = 600  # a sweep waits at least this many times its own duration, which keeps an idle app under 0.5% CPU
_FLOOD_SESSIONS = 150


class Watcher(Background):
    """Calls back on its own thread: with the cached snapshot first, then with each one that differs."""

    def __init__(self, catalog: Catalog, changed: Preview, failed: Callable[[OSError], None]) -> None:
        super().__init__("watcher")
        self._catalog, self._changed, self._failed = catalog, changed, failed
        self._hints_guard = threading.Lock()
        self._hinted: set[str] | None = None  # None: look everywhere
        self._last: Snapshot | None = None
        self._sweep_cost = 0.0

    def hint(self, path: str | None = None) -> None:
        """Something happened at `path`, or anywhere."""
        home = self._catalog.home
        parts = Path(path).relative_to(home.sessions).parts if path and Path(path).is_relative_to(home.sessions) else ()
        with self._hints_guard:
            if self._hinted is not None and len(parts) > 1:
                self._hinted.add("/".join(parts[:2]))
            elif not (path and Path(path).parent == home.storages):  # the registry is read at every refresh
                self._hinted = None
        self.wake()

    def _run(self) -> None:
        with suppress(Cancelled):
            with suppress(OSError):
                if (cached := self._catalog.cached()).sessions:
                    self._show(cached)
            self._refresh(None)
            while True:
                self._listen()
                self._sit_out_flood()

    def _listen(self) -> None:
        """Until a flood: on Linux, watchdog's work grows with the square of the folders that move at once."""
        from dsh_companion.core.catalog.file_events import FileEvents  # only now: the first list comes first

        with closing(FileEvents(self._catalog.home, self.hint)) as events:
            while True:
                if events.watch():
                    self.hint()  # for what happened before the watch began
                if not self._follow_hints(_SWEEP_SECONDS if events.complete else _UNWATCHED_SWEEP_SECONDS):
                    return

    def _sit_out_flood(self) -> None:
        """Sweeps alone, until no more sessions come or go."""
        while True:
            before = self._last and self._last.sessions.keys()
            if self._follow_hints(_UNWATCHED_SWEEP_SECONDS) and before == (self._last and self._last.sessions.keys()):
                return

    def _follow_hints(self, seconds: float) -> bool:
        """Until the next sweep is due, and then that sweep. False if a flood of hints cut that short."""
        due = time.monotonic() + max(seconds, self._sweep_cost * _SWEEP_DUTY * seconds / _SWEEP_SECONDS)
        while self._wake.wait(max(0, due - time.monotonic())) and time.monotonic() < due:
            self._stopping.wait(_DEBOUNCE_SECONDS)
            if (keys := self._take_hints()) and len(keys) > _FLOOD_SESSIONS:
                self.hint()  # one sweep for them all, as soon as we have stopped listening
                return False
            self._refresh(keys)
        self._refresh(None)
        return True

    def _take_hints(self) -> set[str] | None:
        with self._hints_guard:
            self._wake.clear()
            keys, self._hinted = self._hinted, set()
        if self._stopping.is_set():
            raise Cancelled
        return keys

    def _refresh(self, keys: set[str] | None) -> None:
        started, before = time.thread_time(), self._last
        try:
            self._show(self._catalog.refresh(self._show, keys))
        except OSError as error:
            self._failed(error)
        except Cancelled:
            raise
        except Exception:
            logging.getLogger(__name__).exception("refresh failed")  # the list must go on following the home
        if keys is None and self._last is before:
            self._sweep_cost = time.thread_time() - started

    def _show(self, snapshot: Snapshot) -> None:
        if self._stopping.is_set():
            raise Cancelled
        if snapshot is not self._last:
            self._last = snapshot
            self._changed(snapshot)
