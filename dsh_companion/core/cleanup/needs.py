"""Whether something is still needed. A survey asks this, and each sweep asks again before it acts."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from dsh_companion.core import files, places
from dsh_companion.core.catalog.session import Session
from dsh_companion.core.catalog.snapshot import Snapshot
from dsh_companion.core.changes.trash import trashed
from dsh_companion.core.dsh import clutter
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.naming import log_kind
from dsh_companion.core.dsh.problems import LogError, Problem
from dsh_companion.core.dsh.storages import projection_folder
from dsh_companion.core.errors import Refused, explain
from dsh_companion.core.i18n import tr
from dsh_companion.core.progress import Progress, silently
from dsh_companion.core.remembering import until_changed

STALE_SECONDS = 86_400
_READ_TO_THE_END = (None, Problem.MISFRAMED, Problem.MISPLACED, Problem.WRONG_VERSION)

_attachments_named_in = until_changed(clutter.attachments_named_in)
_turn_times = until_changed(clutter.turn_times)
_has_reminder_in_log = until_changed(clutter.has_reminder_in_log)


def protection(home: Home, snapshot: Snapshot, family: Iterable[Session], reminders: Iterable[str]) -> str | None:
    """Why only the user may tick this family. `reminders` are the ids of the sessions that have one."""
    for session in family:
        if session.id in snapshot.pinned:
            return tr("Pinned")
        with suppress(OSError):
            in_log = session.format == clutter.REMINDERS_IN_LOG_FORMAT and _has_reminder_in_log(session.log(home))
            if in_log:
                return tr("Has a reminder")
        if session.id in reminders:
            return tr("Has a reminder")
    return None


def is_stale(path: Path) -> bool:
    """Nothing has written to it for so long that no write can still be under way."""
    with suppress(OSError):
        return all(time.time() - file.lstat().st_mtime > STALE_SECONDS for file in (path, *files.files_under(path)))
    return False


def superseded_logs(home: Home, session: Session) -> list[Path]:
    """None unless the newest generation reads cleanly: the older ones are then all that is left."""
    if session.problem or not session.summarized or session.stamp.bytes == session.stamp.log_size:
        return []
    folder, newest = session.folder(home), session.format or 0
    return [folder / name for name in clutter.names_in(folder) if (kind := log_kind(name)) and kind.format < newest]


def has_turns_of_its_own(old_logs: list[Path], newest: Path) -> bool:
    """DSH 0.1.2 still lists a migrated session's old log, and goes on writing to it."""
    with suppress(OSError):
        kept = _turn_times(newest) or frozenset()
        return not all(times is not None and times <= kept for times in map(_turn_times, old_logs))
    return True


def named_attachments(home: Home, snapshot: Snapshot, progress: Progress = silently) -> set[str]:
    """The digests that any log, trash entry or vault names. Raises `Refused` if one of those cannot be read."""
    named, path = set[str](), home.root
    try:
        for session in snapshot.sessions.values():
            if session.problem and session.problem not in _READ_TO_THE_END:
                path = session.log(home)
                raise LogError(session.problem)
        paths = list(_files_that_may_name_attachments(home))
        for done, path in enumerate(paths):
            progress(done, len(paths))
            if files.is_link(path) and not path.is_file():
                raise LogError(Problem.LINK)
            if path.is_file() and path.stat().st_size:
                named |= _attachments_named_in(path)
    except (LogError, OSError) as error:
        cause = f"{path}: {error}" if isinstance(error, LogError) else explain(error)
        raise Refused(tr("No attachment is called unused while a log cannot be read. {cause}", cause=cause)) from error
    return named


def _files_that_may_name_attachments(home: Home) -> Iterator[Path]:
    """An attachment in the trash is no log, and may be large. The journal holds only what is on its way."""
    store = home.address(home.attachments)
    skipped = {
        path
        for found in trashed(home)
        for item, path in zip(found.entry.items, found.item_paths(home), strict=True)
        if item.origin.startswith(store)
    }
    ours = [folder for folder in _children(home.companion) if folder != places.journal_folder(home)]
    # Profiles share the attachments, so the usual root counts even when a patch has moved this profile's.
    roots = [child for root in {home.sessions, home.root / "sessions"} for child in _children(root)]
    # A plugin may keep a file for each of its records. The projection cache only repeats the logs.
    storages = [place for place in _children(home.storages) if not projection_folder(home).is_relative_to(place)]
    for place in (*roots, *ours, *storages):
        yield from (path for path in files.files_under(place) if path not in skipped)


def _children(folder: Path) -> list[Path]:
    return list(folder.iterdir()) if os.path.isdir(folder) else []
