"""The checks on every rename that touches the sessions root. They sit here so that no caller can forget them."""

import os
from pathlib import Path

from dsh_companion.core import files
from dsh_companion.core.dsh.home import Home, parts_below
from dsh_companion.core.dsh.lock import SessionLocks
from dsh_companion.core.dsh.naming import LOCK_NAME, log_kind
from dsh_companion.core.errors import Locked, Refused
from dsh_companion.core.i18n import tr


def check_path(home: Home, path: Path) -> tuple[str, ...]:
    """The path's parts below the sessions root, none of them a link; empty for a path elsewhere."""
    if (parts := parts_below(home.sessions, path)) is None:
        return ()
    if len(parts) not in (2, 3) or ".." in parts:
        raise Refused(tr("{path} is not a session's folder or file.", path=path))
    for depth in range(len(parts)):
        if files.is_link(step := os.path.join(home.sessions, *parts[: depth + 1])):
            raise Refused(tr("{path} is a link, and links are never followed.", path=step))
    return parts


def hold(home: Home, locks: SessionLocks, path: Path) -> None:
    """Take DSH's lock on the session that `path` belongs to, if there is one."""
    parts = check_path(home, path)[:2]
    if parts and os.path.isdir(os.path.join(home.sessions, *parts)) and not locks.take("/".join(parts)):
        raise Locked(tr("DSH has this session or one of its subagents open, and keeps it locked until it quits."))


def make_way(home: Home, locks: SessionLocks, target: Path) -> bool:
    """Whether `target` is free. DSH leaves a folder with just a lock file when it looks for a missing session."""
    hold(home, locks, target)
    if target.is_dir() and not files.is_link(target) and set(os.listdir(target)) <= {LOCK_NAME}:
        files.remove(target)
        locks.release(["/".join(check_path(home, target))])
    return not os.path.lexists(target)


def check_id_is_free(home: Home, source: Path, target: Path) -> None:
    """One id under two projects would break DSH's whole list."""
    if len(parts_below(home.sessions, target) or ()) != 2 or not home.sessions.exists():
        return
    for project in os.listdir(home.sessions):
        twin = os.path.join(home.sessions, project, target.name)
        if os.path.isdir(twin) and Path(twin) != source and any(map(log_kind, os.listdir(twin))):
            raise Refused(tr("A session with the id {id} already exists.", id=target.name))
