"""Whether DSH runs on a home, and whether we can talk to it."""

from collections.abc import Iterable

import msgspec
import psutil

from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.lock import SessionLocks
from dsh_companion.core.errors import Refused
from dsh_companion.core.host.bridge import PROTOCOL, Bridge, announced_bridges
from dsh_companion.core.host.processes import ProcessSearch
from dsh_companion.core.i18n import tr

_PROBE_TIMEOUT = 3.0


class HostStatus(msgspec.Struct, frozen=True):
    running: bool = False
    bridges: tuple[Bridge, ...] = ()
    loaded: dict[str, bool] = {}  # session id: whether it is in a turn
    trouble: str | None = None  # why a bridge that announced itself does not answer
    installed: bool = False  # whether the home has the bridge, loaded or not

    @property
    def connected(self) -> bool:
        return bool(self.bridges)

    @property
    def sentence(self) -> str:
        if self.connected:
            return tr("Connected to DSH")
        return tr("DSH is running, not connected") if self.running else tr("DSH is not running")

    def bridge_for(self, session_id: str | None = None) -> Bridge:
        """The DSH that holds the session, else any."""
        if not self.bridges:
            raise Refused(self.trouble or tr("This needs a running DSH that is connected."))
        holders = (bridge for bridge in self.bridges if session_id in self.loaded and session_id in bridge.loaded())
        return next(holders, self.bridges[0])


def look(home: Home, session_keys: Iterable[str] = (), search: ProcessSearch | None = None) -> HostStatus:
    """A search of processes can miss DSH, so a held lock on any of `session_keys` counts as running too."""
    bridges, loaded, trouble = list[Bridge](), dict[str, bool](), None
    for bridge in announced_bridges(home):
        if bridge.endpoint.protocol != PROTOCOL or not is_alive(bridge):
            continue
        try:
            loaded |= bridge.loaded(_PROBE_TIMEOUT)
            bridges.append(bridge)
        except Refused as error:
            trouble = str(error)
    running = (
        bool(bridges or trouble)
        or (search or ProcessSearch(home)).finds_dsh()
        or any(map(SessionLocks(home).held_elsewhere, session_keys))
    )
    return HostStatus(running, tuple(bridges), loaded, trouble, any(home.companion.glob("bridge-*.mjs")))


def is_alive(bridge: Bridge) -> bool:
    """A process that began after the announcement has merely inherited the number of a dead DSH."""
    try:
        process = psutil.Process(bridge.endpoint.pid)
        announced_at = (bridge.folder / "endpoint.json").stat().st_mtime
        return process.status() != psutil.STATUS_ZOMBIE and process.create_time() < announced_at + 60
    except (psutil.Error, OSError, ValueError):
        return False
