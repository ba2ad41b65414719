"""The client of the bridge, one for each running DSH."""

import atexit
import hashlib
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from selectors import EVENT_READ, DefaultSelector
from typing import Any
from urllib.parse import quote

import msgspec

from dsh_companion.core.dsh.events import MALFORMED, readable
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.registry import Placement, with_pins
from dsh_companion.core.errors import Refused
from dsh_companion.core.i18n import tr

PROTOCOL = 1
CALL_TIMEOUT = 6.0
_SLOW_CALL_SECONDS = 60


class HostError(Refused):
    """DSH answered with an error; `code` is its own."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(tr("DSH refused: {message}", message=message))
        self.code = code


class HostSilent(Refused):
    code = "host-silent"


class Endpoint(msgspec.Struct, rename="camel", frozen=True):
    protocol: int
    pid: int
    port: int
    web_port: int | None = None


class WorkItem(msgspec.Struct, frozen=True):
    id: str = ""
    label: str = ""


class Work(msgspec.Struct, frozen=True):
    kind: str  # turn, subagent, job or schedule
    items: tuple[WorkItem, ...] = ()

    def lines(self) -> list[str]:
        names = {
            "turn": tr("A turn is running"),
            "subagent": tr("Subagent"),
            "job": tr("Background job"),
            "schedule": tr("Reminder"),
        }
        name = names.get(self.kind, self.kind)
        return [tr("{kind}: {label}", kind=name, label=item.label or item.id) for item in self.items] or [name]


class Standing(msgspec.Struct, frozen=True):
    """What one DSH is doing with a session."""

    id: str
    loaded: bool
    releasable: bool
    activity: tuple[Work, ...]


_tokens: dict[Path, str] = {}
_tokens_guard = threading.Lock()


class Bridge(msgspec.Struct, frozen=True):
    folder: Path
    endpoint: Endpoint

    def call(self, operation: str, /, *, timeout: float = CALL_TIMEOUT, **args: Any) -> Any:
        headers = {"Authorization": f"Bearer {self._token()}"}
        connection = HTTPConnection("127.0.0.1", self.endpoint.port, timeout=timeout)
        try:
            connection.request("POST", f"/{operation}", msgspec.json.encode(args), headers)
            if operation != "loaded":
                self._wait_while_alive(connection)
            reply = msgspec.json.decode(readable(connection.getresponse().read()), type=dict[str, Any])
        except TimeoutError as error:
            raise HostSilent(tr("DSH did not answer within {seconds:g} seconds.", seconds=timeout)) from error
        except (OSError, HTTPException, *MALFORMED) as error:
            raise HostSilent(tr("The connection to DSH broke; it may have quit.")) from error
        finally:
            connection.close()
        if not reply.get("ok"):
            failure = reply.get("error", {})
            raise HostError(failure.get("code", "bridge/failed"), failure.get("message", ""))
        return reply.get("value")

    def _wait_while_alive(self, connection: HTTPConnection) -> None:
        """On a large home some calls are slow. Unlike a hung DSH, a slow one answers others meanwhile."""
        with DefaultSelector() as reply:
            reply.register(connection.sock, EVENT_READ)
            deadline = time.monotonic() + _SLOW_CALL_SECONDS
            while not reply.select(1):
                if time.monotonic() > deadline:
                    raise HostSilent(tr("DSH did not answer within {seconds:g} seconds.", seconds=_SLOW_CALL_SECONDS))
                self.loaded()

    def request(self, method: str, /, **fields: Any) -> Any:
        """One of DSH's own calls, most of which take a single `request`."""
        return self.call(method, request=fields)

    def loaded(self, timeout: float = CALL_TIMEOUT) -> dict[str, bool]:
        """The sessions that DSH holds, and whether each is in a turn."""
        return msgspec.convert(self.call("loaded", timeout=timeout) or {}, dict[str, bool])

    def inspect(self, session_ids: list[str]) -> list[Standing]:
        return msgspec.convert(self.call("inspect", sessionIds=session_ids), list[Standing])

    def place(self, placement: Placement) -> None:
        """Marks come first: they must be right even if the workspace's folder is gone and DSH refuses the rest."""
        id = placement.id
        if placement.archived:
            self.request("workspace/archiveSession", sessionId=id)
        else:
            self.request("workspace/unarchiveSession", sessionId=id)
            self.request("workspace/unpinSession" if placement.pin is None else "workspace/pinSession", sessionId=id)
        if placement.workspace is None:
            self.call("detach", sessionId=id)
            return
        workspace = self.call("attach", sessionId=id, path=placement.workspace)
        others = [member for member in workspace["sessionIds"] if member != id]
        position = placement.position(others)
        following = {"beforeSessionId": others[position]} if position < len(others) else {}
        self.request("workspace/insertSessionBefore", workspaceId=workspace["workspaceId"], sessionId=id, **following)

    def order_pins(self, pinned: list[Placement], is_listed: Callable[[str], bool]) -> None:
        """`place` has put them at the top. Gives each its old place among the others."""
        current = self.request("workspace/pinSession", sessionId=pinned[0].id)["pinnedSessionIds"]
        wanted = with_pins(current, [placement for placement in pinned if placement.id in current])
        while wanted and wanted[-1] == current[-1]:
            del wanted[-1], current[-1]
        if wanted:
            self.call("repin", sessionIds=list(filter(is_listed, reversed(wanted))))

    def session_url(self, session_id: str) -> str:
        """Shows the session in a browser that is signed in to this DSH."""
        return f"http://127.0.0.1:{self.endpoint.web_port}/api/companion.open#{quote(session_id, safe='')}"

    def _token(self) -> str:
        """Made for this host alone and kept in memory: the home, which sandboxed agents can read, gets its digest."""
        with _tokens_guard:
            if self.folder not in _tokens:
                token = os.urandom(32).hex()
                grant = self.folder / f"{hashlib.sha256(token.encode()).hexdigest()}.grant"
                try:
                    grant.touch(0o600)
                except OSError as error:
                    raise HostSilent(tr("Commanding DSH needs the right to write in its home.")) from error
                atexit.register(_revoke, grant)
                _tokens[self.folder] = token
            return _tokens[self.folder]


def _revoke(grant: Path) -> None:
    with suppress(OSError):
        grant.unlink()


def run_folder(home: Home) -> Path:
    return home.companion / "run"


def announced_bridges(home: Home) -> list[Bridge]:
    """A killed DSH leaves its announcement behind, so these may be dead."""
    bridges = []
    for path in sorted(run_folder(home).glob("*/endpoint.json")):
        with suppress(OSError, *MALFORMED):
            bridges.append(Bridge(path.parent, msgspec.json.decode(path.read_bytes(), type=Endpoint)))
    return bridges
