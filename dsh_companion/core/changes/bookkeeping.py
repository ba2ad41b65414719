"""Telling DSH where sessions stand: through the bridge, in its registry file, or once it has quit."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from dsh_companion.core import files, places, stored
from dsh_companion.core.catalog.session import Session
from dsh_companion.core.catalog.snapshot import Snapshot
from dsh_companion.core.display import now_ms
from dsh_companion.core.dsh.events import MALFORMED
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.naming import CURRENT_FORMAT
from dsh_companion.core.dsh.registry import (
    Placement,
    Registry,
    neighbours_first,
    read_registry,
    registry_to_change,
    write_placements,
)
from dsh_companion.core.dsh.storages import projection_path, projection_record, sidebar_values
from dsh_companion.core.errors import Refused, explain
from dsh_companion.core.host.bridge import Bridge, HostError, HostSilent
from dsh_companion.core.host.status import HostStatus, look
from dsh_companion.core.i18n import tr

_WATCH_MS = 7 * 86_400_000


class _Placements(stored.Record, frozen=True):
    placements: list[Placement] = []
    written_at: int = 0
    seen: list[Placement] = []  # where DSH had those sessions then


def _waiting_path(home: Home) -> Path:
    return places.queue_folder(home) / "bookkeeping.json"


def _watched_path(home: Home) -> Path:
    return home.companion / "placed.json"


def _load(path: Path) -> _Placements:
    try:
        return stored.load(path, _Placements)
    except FileNotFoundError:
        return _Placements()
    except Refused:  # set aside, so that it neither blocks every change nor is lost
        with suppress(OSError):
            files.rename(path, path.with_suffix(".unreadable"))
        return _Placements()


def _save(path: Path, placements: list[Placement], seen: Iterable[Placement] = ()) -> None:
    if placements:
        stored.save(path, _Placements(placements, now_ms(), list(seen)))
    else:
        path.unlink(missing_ok=True)


def waiting_placements(home: Home) -> list[Placement]:
    """Where the user has pinned or archived a session in DSH meanwhile, those marks hold and not ours."""
    record = _load(_waiting_path(home))
    current = read_registry(home).placements({then.id for then in record.seen}) if record.seen else {}
    remarked = {then.id: current[then.id] for then in record.seen if _marks(current[then.id]) != _marks(then)}
    return [
        replace(placement, archived=now.archived, pin=now.pin) if (now := remarked.get(placement.id)) else placement
        for placement in record.placements
    ]


def intended_registry(home: Home) -> Registry:
    """The registry as it will be once DSH has been told everything."""
    registry = registry_to_change(home)
    registry.place(waiting_placements(home))
    return registry


def host_now(home: Home, snapshot: Snapshot) -> HostStatus:
    """A thorough look. DSH appends to each log that it opens, so the newest are likeliest to be locked."""
    newest_first = sorted(snapshot.sessions.values(), key=lambda session: -session.stamp.log_modified)
    return look(home, (session.key for session in newest_first if session.stamp.log_name))


def tell(
    home: Home, host: HostStatus, snapshot: Snapshot, placements: list[Placement], rows: list[str], edited: list[str]
) -> list[str]:
    """Bring DSH's page in line with the disk for `rows` and `edited`, and its registry with `placements`.

    What cannot be done now is stored, and tried again by each later call. Gives notes for the user.
    """
    stored_before = waiting_placements(home)
    latest = {placement.id: placement for placement in (*overwritten(home, snapshot), *stored_before, *placements)}
    # The disk has the last word: bookkeeping never names a session that is gone.
    wanted = [
        placement if id in snapshot.by_id or placement.leftover else Placement(id) for id, placement in latest.items()
    ]
    if not host.running:  # one may have started since, and any that we miss would overwrite what we write
        host = host_now(home, snapshot) if wanted else look(home)
    _recache(home, host, edited)
    notes, waiting, silent = list[str](), wanted, bool(host.trouble)
    if host.connected:
        rows, untold = list(dict.fromkeys([*rows, *edited, *latest])), set[Placement]()
        for bridge in host.bridges:
            try:
                untold.update(_tell_bridge(home, bridge, snapshot, wanted, rows))
            except HostSilent:
                untold, silent = set(wanted), True
        waiting = [placement for placement in wanted if placement in untold]
    elif host.running:
        # DSH may never have noticed a session's absence. Then there is nothing to put back.
        current = snapshot.registry.placements(latest)
        waiting = [placement for placement in wanted if silent or not _is_met(placement, current[placement.id])]
    elif wanted:
        try:
            write_placements(home, wanted)
            waiting = []
        except (Refused, OSError) as error:
            notes.append(explain(error))
    if placements or waiting != stored_before:
        # A DSH that hangs may yet archive a session as we asked, which must not pass for the user's doing.
        seen = {} if silent or not waiting else read_registry(home).placements({p.id for p in waiting})
        _save(_waiting_path(home), waiting, seen.values())
        _watch(home, [] if host.connected else list(set(wanted) - set(waiting)), latest)
    if placements and host.running and (waiting or not host.connected):
        notes.append(tr("DSH's sidebar catches up when its page is reloaded, and its bookkeeping when it quits."))
    return notes


def _recache(home: Home, host: HostStatus, session_ids: list[str]) -> None:
    """A running DSH serves its own copy of a cache record, which still has the text from before an edit."""
    for bridge in host.bridges:
        for id in session_ids:
            with suppress(Refused, OSError, KeyError, *MALFORMED):
                bridge.call("recache", sessionId=id, record=projection_record(home, id))


def _marks(placement: Placement) -> tuple[bool, bool]:
    return placement.archived, placement.pin is not None


def _is_met(wanted: Placement, current: Placement) -> bool:
    return (wanted.workspace, _marks(wanted)) == (current.workspace, _marks(current))


def _watch(home: Home, written: list[Placement], superseded: Iterable[str]) -> None:
    watched = _load(_watched_path(home))
    kept = {p.id: p for p in watched.placements if now_ms() - watched.written_at < _WATCH_MS}
    for id in superseded:
        kept.pop(id, None)
    _save(_watched_path(home), [*kept.values(), *written][-5000:])


def overwritten(home: Home, snapshot: Snapshot) -> list[Placement]:
    """What we wrote and an unseen DSH has undone since. Changed marks alone may be the user's doing."""
    watched = _load(_watched_path(home))
    if now_ms() - watched.written_at > _WATCH_MS:
        return []
    current = snapshot.registry.placements({placement.id for placement in watched.placements})
    folders = {workspace.path for workspace in snapshot.registry.workspaces}
    return [
        placement
        for placement in watched.placements
        if (
            placement.workspace in folders and current[placement.id].workspace is None
            if placement.id in snapshot.by_id
            else current[placement.id] != Placement(placement.id) and not placement.leftover
        )
    ]


def _tell_bridge(
    home: Home, bridge: Bridge, snapshot: Snapshot, placements: list[Placement], rows: list[str]
) -> list[Placement]:
    """Gives the placements that this DSH did not take."""
    loaded, refused = bridge.loaded() if rows else {}, []
    for id in rows:
        with suppress(HostError):
            if id not in snapshot.by_id:
                bridge.call("removed", sessionId=id)
            elif id not in loaded:
                bridge.call("added", summary=_sidebar_row(snapshot.by_id[id]))
    for placement in neighbours_first(placements):
        try:
            bridge.place(placement)
        except HostError:
            refused.append(placement)
    if pinned := [placement for placement in placements if placement.pin is not None and not placement.archived]:
        with suppress(HostError):
            bridge.order_pins(pinned, lambda id: id in snapshot.by_id and not snapshot.by_id[id].problem)
    with suppress(HostSilent):  # DSH reads whole logs for these, and only their titles depend on it
        for session in filter(None, (snapshot.by_id.get(placement.id) for placement in placements)):
            # Without a cache record, DSH had no title for it before either. But the doctor leaves a fork's to DSH.
            if session.format == CURRENT_FORMAT and (session.is_fork or projection_path(home, session.id).exists()):
                with suppress(HostError):
                    bridge.call("remember", sessionId=session.id)
    return refused


def _sidebar_row(session: Session) -> dict[str, Any]:
    """An item of DSH's `session/list`, made here because that call reads every log's header."""
    origin, values = session.header and session.header.origin, sidebar_values(session.summary)
    optional = {"cwd": session.cwd, "parentSessionId": session.parent, "origin": origin}
    return {
        "sessionId": session.id,
        "updatedAt": session.active_at,
        "agentAvailable": False,
        "running": False,
        "blank": session.is_blank,
        "projections": {"kind": "cached", "asOfSeq": max(0, session.cursor.seq - 1), "values": values},
    } | {name: value for name, value in optional.items() if value is not None}
