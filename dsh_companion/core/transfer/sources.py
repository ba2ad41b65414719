"""The sessions of an export, looked over before anything is written."""

import hashlib
import os
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from dsh_companion.core.catalog.reading import starting_point
from dsh_companion.core.catalog.session import Session
from dsh_companion.core.catalog.snapshot import Snapshot
from dsh_companion.core.catalog.sweep import stamp_now, sweep, trusted_stamps
from dsh_companion.core.dsh import attachments
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.problems import Problem
from dsh_companion.core.dsh.registry import Registry
from dsh_companion.core.dsh.survey import Attached, Survey, survey
from dsh_companion.core.errors import Refused, Stale
from dsh_companion.core.i18n import tr
from dsh_companion.core.progress import Progress


class Meter:
    """Progress over several passes through the same bytes."""

    def __init__(self, progress: Progress, total: int) -> None:
        self._progress, self._total, self._passed = progress, total, 0

    def at(self, offset: int) -> None:
        """Within the current file."""
        self._progress(min(self._passed + offset, self._total), self._total)

    def passed(self, size: int) -> None:
        self._passed += size
        self.at(0)


class Source(NamedTuple):
    session: Session
    log: Path
    stat: os.stat_result  # from before the survey
    survey: Survey

    def check_unchanged(self) -> None:
        """A log may grow meanwhile, but an edit puts another file in its place."""
        if not os.path.samestat(self.stat, self.log.stat()):
            raise Stale(tr("“{title}” was edited during the export. Export it again.", title=self.session.name))


def families(home: Home, last_seen: Snapshot, wanted: Collection[str]) -> list[Session]:
    """`Snapshot.families` as they are now. An export needs only headers, and so never waits for the catalog."""
    known, trusted = last_seen.sessions, trusted_stamps(last_seen.sessions.values())
    sessions = {
        key: known[key] if key in trusted else starting_point(home, key, stamp, None)
        for key, stamp in sweep(home, trusted).items()
    }
    members = Snapshot(sessions, Registry()).families(wanted)
    for index, member in enumerate(members):
        if member.key in trusted:
            stamp = stamp_now(home, member.key)
            if not stamp or (fresh := starting_point(home, member.key, stamp, None)).header != member.header:
                return families(home, Snapshot({}, Registry()), wanted)  # it may be another family by now
            members[index] = fresh
    return members


def look_over(home: Home, session: Session, meter: Meter) -> Source:
    if session.problem in (Problem.LINK, Problem.UNREADABLE):
        raise Refused(tr("“{title}” cannot be exported. {cause}", title=session.name, cause=session.problem.sentence))
    log = session.log(home)
    stat = log.stat()
    found = survey(log, lambda chunk: meter.at(chunk.start))
    meter.passed(stat.st_size)
    return Source(replace(session, summary=found.titles, summarized=True), log, stat, found)


def stored_attachment(home: Home, attached: Attached) -> Path | None:
    """None unless the file is there and is what its digest says, so that no other file can travel under its name."""
    path = (attachments.image_path if attached.is_image else attachments.upload_path)(home, attached.digest)
    try:
        with path.open("rb") as file:
            return path if hashlib.file_digest(file, "sha256").hexdigest() == attached.digest else None
    except FileNotFoundError:
        return None
