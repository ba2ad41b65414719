"""Following whether DSH runs, and doing the upkeep that each change of that allows."""

import logging
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from dsh_companion.core.background import Background
from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.errors import Refused

if TYPE_CHECKING:
    from dsh_companion.core.changes.receipt import Receipt
    from dsh_companion.core.host.status import HostStatus

_POLL_SECONDS = 2.0
_HINT_SECONDS = 0.15
_RETRY_SECONDS = 10.0


class Keeper(Background):
    """Calls back on its own thread. `wake` it when a log has changed, since a turn may have begun or ended."""

    def __init__(
        self, catalog: Catalog, host_changed: "Callable[[HostStatus], None]", settled: "Callable[[Receipt], None]"
    ) -> None:
        super().__init__("keeper")
        self._catalog, self._host_changed, self._settled = catalog, host_changed, settled

    def _run(self) -> None:
        # Imported on this thread, so that the window need not wait for them.
        from dsh_companion.core.changes.journal import Journal
        from dsh_companion.core.host.processes import ProcessSearch
        from dsh_companion.core.host.status import look
        from dsh_companion.core.upkeep import is_waiting, settle

        home = self._catalog.home
        search, last, settled_at = ProcessSearch(home), None, 0.0
        while not self._stopping.is_set():
            self._wake.clear()
            try:
                host = look(home, search=search)
                turned = last is None or (host.running, host.connected) != (last.running, last.connected)
                if host != last:
                    self._host_changed(last := host)
                # Waiting work is also tried now and then: another companion may have been killed in mid-change,
                # and a DSH that the search misses shows only by its locks.
                is_due = Journal.interrupted if host.running else is_waiting
                if turned or (time.monotonic() - settled_at > _RETRY_SECONDS and is_due(home)):
                    settled_at = time.monotonic()
                    self._settled(settle(self._catalog))
            except (Refused, OSError):
                pass  # the work stays where it is, for the next try
            except Exception:
                logging.getLogger(__name__).exception("upkeep failed")
            if self._wake.wait(_POLL_SECONDS):
                self._stopping.wait(_HINT_SECONDS)
