"""The one job runner. Work happens on a thread, and its result arrives on the GUI thread."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QObject, Qt, Signal
from shiboken6 import isValid

from dsh_companion.core.errors import Cancelled, Refused, explain
from dsh_companion.core.progress import Progress

T = TypeVar("T")
_REPORT_SECONDS = 0.05


class Job:
    def __init__(self, label: str | None) -> None:
        self.label = label
        self.done, self.total = 0, 0
        self.cancelled = False
        self.superseded = False

    def cancel(self) -> None:
        """The work stops when it next reports progress."""
        self.cancelled = True


class Jobs(QObject):
    """`changed`: a labelled job began, advanced or ended. `refused`: one failed that had no `failed` of its own."""

    changed = Signal()
    refused = Signal(str)
    _arrived = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.running: list[Job] = []
        self._latest: dict[str, Job] = {}
        self._closed = False
        self._pool = ThreadPoolExecutor(6, "job")
        self._arrived.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def run(
        self,
        work: Callable[[Progress], T],
        done: Callable[[T], object] | None = None,
        *,
        failed: Callable[[str], object] | None = None,
        owner: QObject | None = None,
        label: str | None = None,
        latest: str | None = None,
    ) -> Job:
        """`work` gets a `Progress`, which raises `Cancelled` once the job is cancelled.

        It may use Qt's values, such as an image, but no widget. Nor may it import a module that names Qt classes:
        PySide makes each when it is first named, and can crash if two threads do so at once.

        `failed` gets the sentence of a refusal or a disk error. Nothing is called back once `owner` is deleted.
        With a `label`, the status bar shows progress and Cancel. A job cancels the one before it with the same
        `latest`, whose result is dropped.
        """
        job, reported_at = Job(label), 0.0
        if latest:
            self.supersede(latest)
            self._latest[latest] = job

        def report(amount: int, total: int) -> None:
            nonlocal reported_at
            if job.cancelled:
                raise Cancelled
            job.done, job.total = amount, total
            if label and time.monotonic() - reported_at > _REPORT_SECONDS:
                reported_at = time.monotonic()
                self.on_gui_thread(self.changed.emit)

        def finish(callback: Callable[[], object] | None) -> None:
            self.running.remove(job)
            if label:
                self.changed.emit()
            if callback and not job.superseded and (owner is None or isValid(owner)):
                callback()

        def perform() -> None:
            callback: Callable[[], object] | None = None
            try:
                if not job.superseded:
                    result = work(report)
                    callback = partial(done, result) if done else None
            except Cancelled:
                pass
            except (Refused, OSError) as error:
                callback = partial(failed or self.refused.emit, explain(error))
            except Exception as error:
                self.on_gui_thread(partial(_raise, error))
            self.on_gui_thread(partial(finish, callback))

        if not self._closed:
            self.running.append(job)
            self._pool.submit(perform)
        if label:
            self.changed.emit()
        return job

    def supersede(self, latest: str) -> None:
        if job := self._latest.pop(latest, None):
            job.superseded = job.cancelled = True

    def on_gui_thread(self, callback: Callable[[], object]) -> None:
        """Any thread may call this."""
        if not self._closed:
            self._arrived.emit(callback)

    def close(self) -> None:
        """Waits, so that a change under way reaches a point where it can stop."""
        self._closed = True
        for job in self.running:
            job.cancel()
        self._pool.shutdown()

    def _deliver(self, callback: Callable[[], object]) -> None:
        if not self._closed:
            callback()


def _raise(error: Exception) -> None:
    raise error
