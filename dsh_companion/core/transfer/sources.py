"""The sessions of an export, looked over before anything is written."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from dsh_companion.core.catalog.reading import starting_point
from dsh_companion.core.catalog.session import Session
from dsh_companion.core.catalog.snapshot import Snapshot
from dsh_companion.core.catalog.sweep import sweep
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

    @property
    def inherited_events(self) -> int:
        return (self.session.header and self.session.header.seed_length) or self.survey.inherited_events


def headers_only(home: Home) -> Snapshot:
    """All that an export needs of a home. Unlike the catalog, it costs little the first time too."""
    return Snapshot({key: starting_point(home, key, stamp, None) for key, stamp in sweep(home).items()}, Registry())


def families(snapshot: Snapshot, wanted: Iterable[str]) -> list[Session]:
    """Each wanted session once, and after it its subagents."""
    chosen = {session.key: session for session in map(snapshot.find, wanted)}
    covered = {member.key for session in chosen.values() for member in snapshot.descendants(session)}
    roots = [session for key, session in chosen.items() if key not in covered]
    return [member for root in roots for member in (root, *snapshot.descendants(root))]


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
