"""Reading one session for the catalog: from the start, or from where it was left if the log has only grown."""

import zlib
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from dsh_companion.core import files
from dsh_companion.core.catalog.session import Session, Stamp
from dsh_companion.core.catalog.store import Excerpt
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.log import START, LogReader, read_header
from dsh_companion.core.dsh.naming import session_key
from dsh_companion.core.dsh.problems import Problem
from dsh_companion.core.dsh.surface import nodes_of

_ANCHOR_BYTES = 256
_BODY_IS_READABLE = (None, Problem.MISFRAMED, Problem.MISPLACED)


def starting_point(home: Home, key: str, stamp: Stamp, known: Session | None) -> Session:
    """The session under its new stamp, with `summarized` false if events remain to be read from its cursor."""
    folder_name, log = key.partition("/")[2], home.sessions.joinpath(key, stamp.log_name)
    try:
        if known and _continues(home, known, stamp):
            return replace(known, stamp=stamp, summarized=stamp.log_size == known.cursor.offset)
        if (linked := files.is_link(log)) or not stamp.log_name:
            return Session(key, folder_name, stamp, problem=Problem.LINK if linked else Problem.UNREADABLE)
        header, problem = read_header(log)
    except OSError:
        return Session(key, folder_name, stamp, problem=Problem.UNREADABLE)
    if header and problem is None and not _is_in_place(home, key, session_key(header.cwd, header.id)):
        problem = Problem.MISPLACED
    return Session(key, header.id if header else folder_name, stamp, header, problem,
                   summarized=problem not in _BODY_IS_READABLE)  # fmt: skip


def summarize(path: Path, session: Session, keep: Callable[[Excerpt], None]) -> Session:
    summary = session.summary.copy()
    reader = LogReader(path, session.cursor, exactly=session.cursor != START)
    try:
        for batch in reader:
            keep(Excerpt(*summary.fold(batch), nodes_of(batch.events) if session.stamp.is_long else []))
        problem, anchor = session.problem or reader.problem, _anchor(path, reader.cursor.offset)
    except OSError:
        problem, anchor = Problem.UNREADABLE, 0
    return replace(session, summary=summary, summarized=True, problem=problem, cursor=reader.cursor, anchor=anchor)


def _continues(home: Home, known: Session, stamp: Stamp) -> bool:
    old = known.stamp
    same_file = (stamp.log_name, stamp.log_inode) == (old.log_name, old.log_inode)
    if known.problem or not known.summarized or not same_file or stamp.is_long != old.is_long:
        return False
    if stamp.log_size <= old.log_size:
        return (stamp.log_size, stamp.log_modified) == (old.log_size, old.log_modified)
    return _anchor(known.log(home), known.cursor.offset) == known.anchor


def _anchor(path: Path, offset: int) -> int:
    with path.open("rb") as file:
        file.seek(start := max(0, offset - _ANCHOR_BYTES))
        return zlib.crc32(file.read(offset - start))


def _is_in_place(home: Home, key: str, expected: str) -> bool:
    """As in DSH, another spelling will do where the file system ignores letter case."""
    if key == expected:
        return True
    wanted = home.sessions / expected
    return key.lower() == expected.lower() and wanted.exists() and wanted.samefile(home.sessions / key)
