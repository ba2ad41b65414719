"""Our own trash: a folder for each entry, with `entry.json` and the items under their numbers."""

import filecmp
import os
from contextlib import suppress
from pathlib import Path
from typing import ClassVar, Literal

import msgspec

from dsh_companion.core import files, places, stored
from dsh_companion.core.catalog.sweep import stamp_now
from dsh_companion.core.changes.change import Change, Move, Stage, Steps
from dsh_companion.core.display import now_ms
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.layout import would_break_list
from dsh_companion.core.dsh.naming import log_kind
from dsh_companion.core.dsh.registry import Placement
from dsh_companion.core.errors import Refused, Stale, explain
from dsh_companion.core.i18n import tr

DAY_MS = 86_400_000
_ENTRY_FILE = "entry.json"


class Item(msgspec.Struct, frozen=True, omit_defaults=True):
    origin: str  # the `Home.address` that a restore gives it
    kind: Literal["data", "session", "cache"] = "data"  # a cache may be missing, and DSH may have made a new one
    session_id: str | None = None
    original: bool = False  # the doctor took it out, so something else may have its place by right


class Entry(stored.Record, frozen=True, kw_only=True):
    id: str  # of the session, or a name for the group of files
    title: str
    deleted_at: int = 0
    bytes: int = 0
    cwd: str | None = None
    items: tuple[Item, ...] = ()
    placements: tuple[Placement, ...] = ()

    @property
    def session_ids(self) -> list[str]:
        return [item.session_id for item in self.items if item.kind == "session" and item.session_id]


class Trashed(msgspec.Struct, frozen=True):
    name: str  # of the entry's folder
    entry: Entry
    problem: str | None = None

    def restoration(self) -> "Restoration":
        entry = self.entry
        loose = not entry.session_ids and any(item.origin.startswith("sessions/") for item in entry.items)
        return Restoration(id=entry.id, title=entry.title, name=self.name, needs_session=loose)

    def item_paths(self, home: Home) -> list[Path]:
        return [places.trash_folder(home) / self.name / str(number) for number in range(len(self.entry.items))]

    def erase_items(self, home: Home, paths: list[Path]) -> None:
        """Delete some of `item_paths` for good. The entry goes with its last item."""
        folder, present = places.trash_folder(home) / self.name, list(filter(os.path.lexists, paths))
        left = max(0, self.entry.bytes - sum(map(files.size_on_disk, present)))
        for path in present:
            files.remove(path)
        if self.entry.placements or any(map(os.path.lexists, self.item_paths(home))):
            stored.save(folder / _ENTRY_FILE, msgspec.structs.replace(self.entry, bytes=left))
        else:
            files.remove(folder)

    def purge(self) -> "Purge":
        return Purge(id=self.entry.id, title=self.entry.title, name=self.name, bytes=self.entry.bytes)


def trashed(home: Home) -> list[Trashed]:
    """Newest first. An entry whose record cannot be read is listed with its problem."""
    found = []
    for folder in places.trash_folder(home).glob("*"):
        try:
            found.append(Trashed(folder.name, stored.load(folder / _ENTRY_FILE, Entry)))
        except (Refused, OSError) as error:
            if folder.is_dir():
                entry = Entry(id=folder.name, title=folder.name, bytes=files.size_on_disk(folder))
                found.append(Trashed(folder.name, entry, explain(error)))
    return sorted(found, key=lambda found: (found.entry.deleted_at, found.name), reverse=True)


def expired(home: Home, days: int) -> list["Purge"]:
    """For entries older than `days`, where 0 means never. The doctor's originals stay, and so do unreadable ones."""
    limit = now_ms() - days * DAY_MS
    return [
        found.purge()
        for found in (trashed(home) if days > 0 else [])
        if 0 < found.entry.deleted_at < limit and not any(item.original for item in found.entry.items)
    ]


def steps_into_trash(stage: Stage, entry: Entry, paths: list[Path], permanent: bool = False) -> Steps:
    """`paths` are where the entry's items lie now. DSH's bookkeeping forgets the sessions of its placements.

    `stage.folder` itself becomes the entry.
    A permanent delete goes by way of the trash too, so that an interruption can only keep too much.
    """
    entry = msgspec.structs.replace(entry, deleted_at=now_ms())
    name = f"{entry.deleted_at}-{os.urandom(4).hex()}"
    folder = places.trash_folder(stage.home) / name
    files.write_new(stage.folder / _ENTRY_FILE, stored.encode(entry), sync=False)
    steps = Steps(
        moves=[Move(stage.folder, folder)],
        unsynced=[stage.folder / _ENTRY_FILE],
        placements=[Placement(placement.id) for placement in entry.placements],
        bytes=entry.bytes,
        undo=None if permanent else Trashed(name, entry).restoration(),
        sequel=Trashed(name, entry).purge() if permanent else None,
    )
    for number, (item, path) in enumerate(zip(entry.items, paths, strict=True)):
        (steps.followups if item.kind == "cache" else steps.moves).append(Move(path, folder / str(number)))
    return steps


def _entry_folder(home: Home, name: str) -> Path:
    folder = home.path(f"{home.address(places.trash_folder(home))}/{name}")
    if not folder.exists():
        raise Stale(tr("It is no longer in the trash."))
    return folder


class Restoration(Change, frozen=True, kw_only=True, tag="restore"):
    name: str
    needs_session: bool = False  # files from a session's folder, which may itself be on its way back

    reads_other_logs: ClassVar[bool] = False

    @property
    def goes_last(self) -> bool:
        return self.needs_session

    def describe(self) -> str:
        return tr("Restore “{title}”", title=self.title)

    def stage(self, stage: Stage) -> Steps:
        folder = _entry_folder(stage.home, self.name)
        entry = stored.load(folder / _ENTRY_FILE, Entry)
        steps = Steps(placements=list(entry.placements), bytes=entry.bytes)
        aside, returned = originals_folder(stage.home) / self.name, set[str | None]()
        for number, item in enumerate(entry.items):
            move = Move(folder / str(number), stage.home.path(item.origin))
            taken = item.kind == "session" and (item.session_id in returned or _has_log(stage, item.session_id))
            if item.kind == "cache":
                steps.followups.append(Move(stage.folder / str(number), move.target))
            elif not os.path.lexists(move.source):
                continue
            elif taken and not item.original:
                raise Refused(tr("A session with the id {id} already exists.", id=item.session_id))
            elif taken or (item.original and item.kind != "session") or _would_break_list(stage, move):
                steps.moves.append(Move(move.source, aside.joinpath(str(number), *item.origin.split("/")[-2:])))
                steps.notes = [
                    tr("What could break DSH's session list was not put back. It is now in {path}", path=aside)
                ]
            elif not _same_content(*move):
                _check_session_is_there(stage, move.target)
                steps.moves.append(move)
                returned.add(item.session_id)
        steps.moves.append(Move(folder, stage.folder))  # with nothing but caches left in it
        return steps


def originals_folder(home: Home) -> Path:
    """Where a restore puts what must not return to DSH's own folders."""
    return home.companion / "originals"


def _has_log(stage: Stage, session_id: str | None) -> bool:
    """The disk is asked too, since the snapshot may still list a folder that has lost its log."""
    sessions = stage.snapshot.sessions.values() if session_id in stage.snapshot.by_id else ()
    return any(stamp_now(stage.home, session.key) for session in sessions if session.id == session_id)


def _would_break_list(stage: Stage, move: Move) -> bool:
    home, (source, target) = stage.home, move
    if not target.is_relative_to(home.sessions) or files.is_link(source):
        return False
    # With no log in the configured compression, DSH may run under a patch that we cannot see.
    kinds = (log_kind(session.stamp.log_name) for session in stage.snapshot.sessions.values())
    is_sure = any(kind and kind.compressed == home.compressed for kind in kinds)
    compressions = (home.compressed,) if is_sure else (True, False)
    if not source.is_dir():
        return (kind := log_kind(target.name)) is not None and kind.compressed not in compressions
    with suppress(OSError):  # a folder that we cannot read goes back as it came
        key = target.relative_to(home.sessions).as_posix()
        return key.count("/") == 1 and would_break_list(source, key, compressions)
    return False


def _check_session_is_there(stage: Stage, target: Path) -> None:
    """A file put back alone would stand in its session's way, and an old log would pose as the session."""
    if target.parent.parent.parent == stage.home.sessions:
        key = target.parent.relative_to(stage.home.sessions).as_posix()
        if not stamp_now(stage.home, key) and (log_kind(target.name) or not target.parent.is_dir()):
            raise Refused(tr("These files belong to a session that is gone. Restore that session first."))


def _same_content(first: Path, second: Path) -> bool:
    return first.is_file() and second.is_file() and filecmp.cmp(first, second, shallow=False)


class Purge(Change, frozen=True, kw_only=True, tag="purge"):
    """The entry leaves the trash in one rename, and is deleted with the journal's folder."""

    name: str
    bytes: int = 0

    reads_other_logs: ClassVar[bool] = False

    def describe(self) -> str:
        return tr("Delete “{title}” permanently", title=self.title)

    def stage(self, stage: Stage) -> Steps:
        move = Move(_entry_folder(stage.home, self.name), stage.folder)
        with suppress(OSError):  # any of them may hold the entry's text; one that is being copied goes at a later start
            files.remove(places.staged_exports_folder(stage.home))
        steps = Steps(moves=[move], bytes=self.bytes)
        with suppress(Refused, OSError):  # a damaged entry can be purged too
            steps.erased = stored.load(move.source / _ENTRY_FILE, Entry).session_ids
        return steps
