"""Finding a session's log by folder names alone, without the catalog and its cache."""

import os
from contextlib import suppress
from itertools import chain
from pathlib import Path

from dsh_companion.core.catalog.ids import Ids
from dsh_companion.core.catalog.sweep import stamp_of
from dsh_companion.core.dsh.events import Header
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.log import read_header
from dsh_companion.core.dsh.naming import session_folder_name, session_key
from dsh_companion.core.dsh.problems import LogError, Problem
from dsh_companion.core.dsh.surviving import Surviving
from dsh_companion.core.dsh.transcript import Exchange
from dsh_companion.core.errors import Refused
from dsh_companion.core.history.vault import shelves_of
from dsh_companion.core.i18n import tr


def find_log(home: Home, wanted: str) -> Path:
    """By an id, its folder's name, or a unique prefix."""
    projects, name = dict[str, list[str]](), session_folder_name(wanted)
    for project in os.listdir(home.sessions):
        with suppress(OSError):
            projects[project] = os.listdir(os.path.join(home.sessions, project))
    if not any(name in names for names in projects.values()):
        name = Ids(chain.from_iterable(projects.values())).match(wanted)
    logs = [log for project, names in projects.items() if name in names and (log := log_in(home, f"{project}/{name}"))]
    if not logs:
        raise Refused(tr("The session {id} has no log.", id=name))
    return max(logs, key=_is_where_it_belongs)


def log_in(home: Home, key: str) -> Path | None:
    stamp = stamp_of(str(home.sessions / key), home.compressed)
    return home.sessions / key / stamp.log_name if stamp and stamp.log_name else None


def readable_header(log: Path) -> Header:
    header, problem = read_header(log)
    if header is None or problem is Problem.NEWER:
        raise LogError(problem or Problem.NO_HEADER)
    return header


def surviving_in(home: Home, log: Path) -> Surviving:
    """What a packet and readback may show of a log."""
    shelves = shelves_of(home, readable_header(log).id)

    def deleted_at(exchange: Exchange) -> int | None:
        first, last = exchange.events[0].seq, exchange.events[-1].seq
        return next((shelf.made_at for shelf in shelves if shelf.touches(first, last)), None)

    return Surviving(log, deleted_at=deleted_at)


def _is_where_it_belongs(log: Path) -> bool:
    header, _ = read_header(log)
    return header is not None and log.parent.match(session_key(header.cwd, header.id))
