"""The home and DSH as they are now, for the GUI thread."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal

from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.catalog.snapshot import Snapshot
from dsh_companion.core.catalog.watch import Watcher
from dsh_companion.core.dsh.registry import Registry
from dsh_companion.core.errors import explain
from dsh_companion.core.keeper import Keeper
from dsh_companion.gui.jobs import Jobs

if TYPE_CHECKING:
    from dsh_companion.core.changes.receipt import Receipt
    from dsh_companion.core.host.status import HostStatus


class Live(QObject):
    """Signals:

    `snapshot_changed` and `host_changed`, after `snapshot` or `host` has.
    `ready`, once, when the first list is on screen: the moment for a feature to start its background work.
    `settled`, with the receipt of queued or interrupted changes.
    `unreadable`, with the reason why the home cannot be listed.
    """

    snapshot_changed = Signal()
    host_changed = Signal()
    ready = Signal()
    settled = Signal(object)
    unreadable = Signal(str)

    def __init__(self, catalog: Catalog, jobs: Jobs) -> None:
        super().__init__()
        self.snapshot = Snapshot({}, Registry())
        self.host: HostStatus | None = None  # until the first look
        self.loaded = False
        self._jobs = jobs
        self._watcher = Watcher(catalog, self._prepare, self._report)
        self._keeper = Keeper(
            catalog,
            lambda host: jobs.on_gui_thread(partial(self._show_host, host)),
            lambda receipt: jobs.on_gui_thread(partial(self._show_settled, receipt)),
        )
        self.ready.connect(self._keeper.start)
        self._watcher.start()

    @property
    def connected(self) -> bool:
        return self.host is not None and self.host.connected

    @property
    def running(self) -> bool:
        return self.host is not None and self.host.running

    def is_working(self, session_id: str) -> bool:
        """Whether a connected DSH is in a turn of the session."""
        return self.host is not None and self.host.loaded.get(session_id, False)

    def refresh(self) -> None:
        self._watcher.hint()
        self._keeper.wake()

    def catch_up(self) -> None:
        """After a change of ours, of which the catalog knows already."""
        self._watcher.wake()
        self._keeper.wake()

    def close(self) -> None:
        self._watcher.stop()
        self._keeper.stop()

    def _prepare(self, snapshot: Snapshot) -> None:
        _ = snapshot.workspaces, snapshot.archived_roots, snapshot.leftover_ids  # worked out here, off the GUI thread
        self._jobs.on_gui_thread(partial(self._show, snapshot))

    def _report(self, error: OSError) -> None:
        self._jobs.on_gui_thread(partial(self.unreadable.emit, explain(error)))

    def _show(self, snapshot: Snapshot) -> None:
        first, self.snapshot, self.loaded = not self.loaded, snapshot, True
        self.snapshot_changed.emit()
        self._keeper.wake()
        if first:
            QTimer.singleShot(50, self, self.ready.emit)

    def _show_host(self, host: "HostStatus") -> None:
        self.host = host
        self.host_changed.emit()

    def _show_settled(self, receipt: "Receipt") -> None:
        self.settled.emit(receipt)
