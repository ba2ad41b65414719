"""What an archive would add to a home. Every checksum is verified, and nothing in the home is touched."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec

from dsh_companion.core import files
from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.catalog.session import Session, Stamp
from dsh_companion.core.catalog.snapshot import Snapshot
from dsh_companion.core.display import one_line
from dsh_companion.core.dsh import frames
from dsh_companion.core.dsh.adoption import adoptable_header, is_local_folder
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.layout import inspect_log
from dsh_companion.core.dsh.log import LogReader
from dsh_companion.core.dsh.naming import CURRENT_FORMAT
from dsh_companion.core.dsh.problems import LogError, Problem
from dsh_companion.core.dsh.registry import Registry
from dsh_companion.core.dsh.summary import Summary
from dsh_companion.core.dsh.survey import Attached, survey
from dsh_companion.core.errors import Refused
from dsh_companion.core.i18n import tr
from dsh_companion.core.progress import Progress, silently
from dsh_companion.core.transfer.sources import Meter
from dsh_companion.core.transfer.staging import new_staging_folder
from dsh_companion.core.transfer.zipped import Zipped, open_zip


class Packed(msgspec.Struct, frozen=True):
    """One session in an archive."""

    session: Session  # its key is the member's name
    logs: list[str]  # members, the current generation last
    attached: set[Attached]
    inherited_events: int


class Arrival(msgspec.Struct, frozen=True):
    """A session with its subagents."""

    members: list[Packed]
    folder_is_here: bool
    refusal: str | None = None

    @property
    def root(self) -> Session:
        return self.members[0].session

    @property
    def bytes(self) -> int:
        return sum(member.session.stamp.bytes for member in self.members)


class Preview(NamedTuple):
    path: Path
    identity: tuple[int, int]  # the file's size and time
    arrivals: list[Arrival]
    notes: list[str]

    @property
    def welcome(self) -> list[Arrival]:
        return [arrival for arrival in self.arrivals if not arrival.refusal]

    @property
    def missing_folders(self) -> list[str]:
        """The workspaces for which the user must choose a folder."""
        return list(dict.fromkeys(a.root.cwd for a in self.welcome if a.root.cwd and not a.folder_is_here))


def identity_of(path: Path) -> tuple[int, int]:
    stat = path.stat()
    return stat.st_size, stat.st_mtime_ns


def preview(catalog: Catalog, path: Path, progress: Progress = silently) -> Preview:
    identity = identity_of(path)
    with open_zip(path) as zipped, _scratch(catalog.home) as scratch:
        logs = [part for session in zipped.contents.sessions for log in session for part in zipped.parts(log)]
        others = zipped.contents.digests.keys() - set(logs)
        meter = Meter(progress, 3 * sum(map(zipped.size, logs)) + sum(map(zipped.size, others)))
        for name in others:
            for block in zipped.blocks(name):
                meter.passed(len(block))
        reader = _Reader(zipped, scratch, meter)
        found = [reader.read(logs) for logs in zipped.contents.sessions]
        lacking = {a for packed, _ in found for a in packed.attached if a.digest not in zipped.contents.attachments}
    here = catalog.refresh(lambda _: meter.at(0))
    arrivals, notes = _arrivals(found, here)
    notes += _if_too_new([arrival.root for arrival in arrivals if not arrival.refusal], here)
    notes += [tr("The archive lacks the attachment “{name}”.", name=one_line(a.name)) for a in sorted(lacking)]
    return Preview(path, identity, arrivals, notes)


def unpack_log(zipped: Zipped, log: str, folder: Path, meter: Meter) -> Path:
    """Under a name that says only whether it is compressed: its header tells the rest."""
    path = folder / ("packed.zstd" if log.endswith(".zstd") else "packed")
    with files.new_file(path, sync=False) as file:
        for part in zipped.parts(log):
            for block in zipped.blocks(part):
                file.write(block)
                meter.passed(len(block))
    return path


@contextmanager
def _scratch(home: Home) -> Iterator[Path]:
    folder = new_staging_folder(home)
    try:
        yield folder
    finally:
        files.remove(folder)


class _Reader:
    def __init__(self, zipped: Zipped, scratch: Path, meter: Meter) -> None:
        self._zipped, self._scratch, self._meter, self._decoded = zipped, scratch, meter, 0

    def read(self, logs: list[str]) -> tuple[Packed, str | None]:
        """The session, and why it cannot be imported."""
        for log in logs:
            path = unpack_log(self._zipped, log, self._scratch, self._meter)
            self._weigh(path)
            self._meter.passed(self._zipped.size(log))
        stamp = Stamp("", bytes=sum(map(self._zipped.size, logs)))
        try:
            header = adoptable_header(inspect_log(path))
        except Refused as refusal:
            return Packed(Session(log, log, stamp), logs, set(), 0), str(refusal)
        found = survey(path, lambda _: self._meter.at(0))
        summary, events, is_newer = Summary(), LogReader(path), header.version > CURRENT_FORMAT
        for batch in () if is_newer else events:
            summary.fold(batch)
            self._meter.at(batch.offset)
        self._meter.passed(self._zipped.size(log))
        problem = Problem.NEWER if is_newer else events.problem
        session = Session(log, header.id, stamp, header, problem, summary, cursor=events.cursor)
        return Packed(session, logs, found.attached, header.seed_length or found.titles.inherited_events), None

    def _weigh(self, log: Path) -> None:
        """A log is compressed once more inside the zip. Only reading it tells its size, so that comes first."""
        try:
            for chunk in frames.read_chunks(log):
                self._count(len(chunk.lines))
                self._meter.at(chunk.start)
        except LogError as error:
            self._count(frames.MAX_LINE_BYTES if error.problem is Problem.EVENT_TOO_LARGE else 0)

    def _count(self, decoded: int) -> None:
        self._decoded += decoded
        self._zipped.check_size(self._decoded)


def _if_too_new(arriving: list[Session], here: Snapshot) -> Iterator[str]:
    formats = [session.format for session in here.sessions.values() if session.format is not None]
    if formats and max(formats) < max((session.header.version for session in arriving if session.header), default=0):
        yield tr("The archive has a newer log format than any session here. "
                 "An older DSH does not list it until it is updated.")  # fmt: skip


def _arrivals(found: list[tuple[Packed, str | None]], here: Snapshot) -> tuple[list[Arrival], list[str]]:
    packed = {member.session.key: member for member, _ in found}
    refusals = {member.session.key: refusal for member, refusal in found}
    inside = Snapshot({key: member.session for key, member in packed.items()}, Registry())
    # Ids that differ only in letter case would share a folder on Windows and macOS.
    taken, workspaces = {id.casefold() for id in here.by_id}, {known.path for known in here.registry.workspaces}
    arrivals, notes = list[Arrival](), list[str]()

    def refusal_of(session: Session) -> str | None:
        if not refusals[session.key] and session.id.casefold() in taken:
            return tr("A session with the id {id} already exists.", id=one_line(session.id))
        taken.add(session.id.casefold())
        return refusals[session.key]

    for root in sorted(inside.roots, key=lambda root: not inside.is_main(root)):
        members, refusal = [root], refusal_of(root)
        for subagent in inside.descendants(root):
            if reason := not refusal and refusal_of(subagent):
                notes.append(tr("The subagent “{title}” is left out. {cause}", title=subagent.name, cause=reason))
            else:
                members.append(subagent)
        damaged = [(m.name, m.problem.sentence) for m in members if m.problem and m.problem is not Problem.TORN]
        notes += [] if refusal else [tr("“{title}”: {cause}", title=title, cause=cause) for title, cause in damaged]
        is_here = not root.cwd or is_local_folder(root.cwd) or (root.cwd in workspaces and os.path.isdir(root.cwd))
        arrivals.append(Arrival([packed[member.key] for member in members], is_here, refusal))
    return arrivals, notes
