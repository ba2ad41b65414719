"""Getting sessions to ourselves: DSH lets go of them, and we take its locks. All of a family, or none."""

from collections.abc import Callable

from msgspec.structs import replace

from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.catalog.snapshot import Snapshot
from dsh_companion.core.changes import guard
from dsh_companion.core.changes.change import Change, Claim
from dsh_companion.core.changes.journal import Part
from dsh_companion.core.display import one_line
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.lock import SessionLocks
from dsh_companion.core.dsh.registry import Placement
from dsh_companion.core.errors import Busy, Locked, Stale
from dsh_companion.core.host.bridge import Bridge, HostError, Standing
from dsh_companion.core.host.status import HostStatus
from dsh_companion.core.i18n import tr
from dsh_companion.core.progress import wait_until

SETTLE_SECONDS = 10
_ATTEMPTS = 3


def recheck(change: Change, snapshot: Snapshot, count_turns: bool = True) -> None:
    """Raises `Stale` unless the sessions are still what the user approved."""
    claimed = {claim.key for claim in change.claims}
    for claim in change.claims:
        session = snapshot.sessions.get(claim.key)
        if session is None:
            raise Stale(tr("The session is no longer there."))
        if count_turns and change.counts_turns and session.summary.turns != claim.turns:
            raise Stale(tr("The session has gained a turn since you chose this, so it was kept as it is."))
        if change.removes_sessions and any(child.key not in claimed for child in snapshot.children(session)):
            raise Stale(tr("The session has gained a subagent since you chose this, so it was kept as it is."))


def as_of(snapshot: Snapshot, change: Change) -> Change:
    """The same change, approved anew for its sessions as they are now."""
    present = snapshot.sessions
    return replace(change, claims=tuple(Claim.on(present[c.key]) if c.key in present else c for c in change.claims))


def may_be_unguarded(catalog: Catalog, host: HostStatus, snapshot: Snapshot) -> bool:
    """DSH 0.1.2 takes no locks, and writes no log above v0. A quick `snapshot` can have missed an upgrade."""

    def is_all_v0(seen: Snapshot) -> bool:
        return not any(session.format for session in seen.sessions.values())

    return host.running and not host.connected and is_all_v0(snapshot) and is_all_v0(catalog.refresh())


def work_in_progress(standings: list[Standing], reminders_too: bool = True) -> list[str]:
    work = [work for standing in standings for work in standing.activity if reminders_too or work.kind != "schedule"]
    return list(dict.fromkeys(one_line(line, 120) for item in work for line in item.lines()))


class Claimer:
    """Claims for one batch. `note` saves the journal, which happens before anything in DSH is touched."""

    def __init__(
        self,
        home: Home,
        host: HostStatus,
        locks: SessionLocks,
        placements: dict[str, Placement],
        note: Callable[[], None],
    ) -> None:
        self._home, self._host, self._locks, self._placements, self._note = home, host, locks, placements, note
        self._stopped = False

    def claim(self, change: Change, part: Part, stop: bool) -> bool:
        """Whether work was stopped for it. DSH may open a session between our steps, and is then asked again."""
        self._stopped = False
        for _ in range(_ATTEMPTS - 1):
            try:
                return self._try(change, part, stop)
            except Locked:
                loaded = {id for bridge in self._host.bridges for id in bridge.loaded()}
                if loaded.isdisjoint(claim.id for claim in change.claims):
                    raise
        return self._try(change, part, stop)

    def _try(self, change: Change, part: Part, stop: bool) -> bool:
        ids = [claim.id for claim in change.claims if claim.id in self._placements]
        standings = {bridge: bridge.inspect(ids) for bridge in self._host.bridges if ids}
        everywhere = [standing for found in standings.values() for standing in found]
        work = work_in_progress(everywhere, reminders_too=change.removes_sessions)
        if work and not stop:
            raise Busy(tr("DSH is working in this session. {work}.", work="; ".join(work)))
        if not all(standing.releasable for standing in everywhere):
            raise Locked(tr("This version of DSH cannot let go of an open session until it quits."))
        loaded = {standing.id for standing in everywhere if standing.loaded}
        # Those that someone else may hold come first, so that no work is stopped for a change that cannot happen.
        self._lock([claim.key for claim in change.claims if claim.id not in loaded])
        for bridge, found in standings.items():
            if involved := [standing for standing in found if standing.loaded or (work and standing.activity)]:
                self._have_released(bridge, involved, change, part, stop=bool(work))
        self._stopped |= bool(work)
        self._lock([claim.key for claim in change.claims])
        return self._stopped

    def _lock(self, keys: list[str]) -> None:
        try:
            for key in keys:
                guard.hold(self._home, self._locks, self._home.sessions / key)
        except Locked as error:
            raise Locked(f"{error} {self._host.trouble or ''}".strip()) from error

    def _have_released(self, bridge: Bridge, involved: list[Standing], change: Change, part: Part, stop: bool) -> None:
        ids = [standing.id for standing in involved]
        # Archiving is how DSH stops work for good, and it makes an open tab leave the session. Reminders forbid it.
        archiving = [
            s.id for s in involved if (stop and s.activity) or (s.id == change.claims[0].id and not s.activity)
        ]
        part.released += ids
        part.before += [self._placements[id] for id in archiving]
        self._note()
        try:
            for id in archiving:
                if stop:
                    bridge.request("workspace/unarchiveSession", sessionId=id)  # else archiving would stop nothing
                bridge.request("workspace/archiveSession", sessionId=id, stopActivity=stop)
            if stop and not wait_until(lambda: not work_in_progress(bridge.inspect(ids)), SETTLE_SECONDS):
                work = "; ".join(work_in_progress(bridge.inspect(ids)))
                raise Busy(tr("DSH's work did not stop within {n} seconds. {work}.", n=SETTLE_SECONDS, work=work))
            for id in reversed(ids):
                bridge.call("release", sessionId=id, discardInbox=change.removes_sessions)
        except HostError as error:
            if error.code in ("bridge/busy", "workspace/session-active"):
                raise Busy(tr("DSH has started work in this session, or has a message queued for it.")) from error
            raise
