"""A quick look at every session folder: names and file sizes, nothing opened."""

import os
import sys
from collections.abc import Container, Iterable, Mapping
from pathlib import Path

from dsh_companion.core import files
from dsh_companion.core.catalog.session import Session, Stamp
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.naming import LOCK_NAME, log_kind

UNLISTABLE = Stamp("")


def sweep(home: Home, trusted: Mapping[str, Stamp] = {}) -> dict[str, Stamp]:
    """A folder with a `trusted` stamp is only seen to be there, which is ten times as quick."""
    stamps = {}
    for project in _subfolders(home.sessions) if home.sessions.exists() else []:
        try:
            folders = [] if _is_link(project) else _subfolders(project.path)
        except OSError:
            continue
        for folder in folders:
            key = f"{project.name}/{folder.name}"
            if stamp := trusted.get(key) or (
                UNLISTABLE if _is_link(folder) else stamp_of(folder.path, home.compressed)
            ):
                stamps[key] = stamp
    return stamps


def trusted_stamps(sessions: Iterable[Session], but: Container[str] = ()) -> dict[str, Stamp]:
    """A sound log keeps its header, so its place among the others holds however it has grown."""
    return {s.key: s.stamp for s in sessions if s.summarized and not s.problem and s.key not in but}


def stamp_now(home: Home, key: str) -> Stamp | None:
    """What a full sweep would give for one folder."""
    folder = home.sessions / key
    return UNLISTABLE if files.is_link(folder) else stamp_of(str(folder), home.compressed)


def stamp_of(folder: str, compressed: bool, retries: int = 5) -> Stamp | None:
    """None if the folder holds no log."""
    total, best, log = 0, (-1, False), None
    try:
        for name in os.listdir(folder):
            if name == LOCK_NAME:
                continue
            # Not the listing's own figures: on Windows they lag behind a file that is being written.
            info = os.stat(f"{folder}{os.sep}{name}", follow_symlinks=False)
            kind = log_kind(name)
            total += info.st_size if kind else files.size_on_disk(Path(folder, name))
            if kind and (rank := (kind.format, kind.compressed == compressed)) > best:
                best, log = rank, (name, info.st_size, info.st_mtime_ns, info.st_ino & 0x7FFF_FFFF_FFFF_FFFF)
    except FileNotFoundError:  # a temporary file came and went, or the session did
        if not os.path.isdir(folder):
            return None
        return stamp_of(folder, compressed, retries - 1) if retries else UNLISTABLE
    except NotADirectoryError:
        return None
    except OSError:
        return UNLISTABLE
    return Stamp(*log, total) if log else None


def _subfolders(folder: str | Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return [entry for entry in entries if entry.is_dir() and _is_text(entry.name)]


def _is_text(name: str) -> bool:
    """DSH's own names are ASCII. One that is not even Unicode could be neither stored nor shown."""
    return name.isascii() or name == name.encode(errors="replace").decode()


def _is_link(entry: os.DirEntry[str]) -> bool:
    return files.is_link(entry.path) if sys.platform == "win32" else entry.is_symlink()
