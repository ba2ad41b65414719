"""Leaving one sound copy of a session in its right folder. Whatever is replaced or removed goes to the trash."""

import os
import shutil
from pathlib import Path
from typing import Literal

import msgspec

from dsh_companion.core import files
from dsh_companion.core.catalog.snapshot import Snapshot
from dsh_companion.core.changes.change import Change, Claim, Move, Stage, Steps
from dsh_companion.core.changes.trash import Entry, Item, steps_into_trash
from dsh_companion.core.doctor.copies import Copy, gist_of
from dsh_companion.core.dsh import layout
from dsh_companion.core.dsh.adoption import rewrite_log
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.naming import CURRENT_FORMAT, LOCK_NAME, log_kind
from dsh_companion.core.dsh.registry import Placement, folder_identity
from dsh_companion.core.dsh.storages import projection_path, title_record
from dsh_companion.core.errors import Stale
from dsh_companion.core.i18n import tr

_MAY_GROW = -1
Action = Literal["discard", "move", "rewrite", "choose"]


class Discard(msgspec.Struct, frozen=True):
    address: str
    item: Item


class Mend(Change, frozen=True, kw_only=True, tag="mend"):
    """All paths are of `Home.address`."""

    action: Action
    subject: str  # the path that the description names
    sizes: dict[str, int]  # of every log concerned, as the user saw them
    discards: tuple[Discard, ...] = ()
    head: str | None = None  # the newest log of the copy that stays
    rewrites: tuple[str, ...] = ()
    folder: str | None = None  # of the copy that stays, if it has one
    destination: str | None = None  # where that copy goes, unless it is there
    compressed: bool = True

    @classmethod
    def keeping(cls, snapshot: Snapshot, kept: Copy, others: list[Copy], title: str) -> "Mend":
        home, differing = kept.home, [copy for copy in others if copy.header and not kept.holds(copy)]
        assert kept.header
        discards = [discard for copy in others for discard in _discards(copy, copy in differing)]
        rewrites = kept.faulty_logs if kept.folder else list(kept.logs.values())
        touched = [copy.head.path.parent for copy in (*([] if kept.is_sound else [kept]), *others)]
        action: Action = (
            "choose" if differing else "discard" if kept.is_sound else "rewrite" if kept.in_place else "move"
        )
        return cls(
            id=kept.header.id,
            title=title,
            claims=claims_on(home, snapshot, touched),
            action=action,
            subject=home.address(others[0].path if action == "discard" else kept.path),
            sizes={
                home.address(log.path): _MAY_GROW if copy.is_sound and log is copy.head else log.path.stat().st_size
                for copy in (kept, *others)
                for log in copy.logs.values()
            },
            # Files before folders, since a folder may hold one of them.
            discards=tuple(sorted(discards, key=lambda discard: -discard.address.count("/"))),
            head=home.address(kept.head.path),
            rewrites=tuple(home.address(log.path) for log in rewrites),
            folder=home.address(kept.folder) if kept.folder else None,
            destination=None if kept.in_place else home.address(kept.destination),
            compressed=home.compressed,
        )

    @classmethod
    def discarding(cls, home: Home, snapshot: Snapshot, path: Path) -> "Mend":
        address = home.address(path)
        return cls(
            id=path.name,
            title=path.name,
            claims=claims_on(home, snapshot, [path.parent]),
            action="discard",
            subject=address,
            sizes={address: path.stat().st_size},
            discards=(Discard(address, Item(address, original=True)),),
        )

    def describe(self) -> str:
        path = self.subject.split("/", 2)[-1]
        if self.action == "discard":
            return tr("Move “{path}” to Trash", path=path)
        if self.action == "move":
            return tr("Move “{title}” to its right folder", title=self.title)
        if self.action == "rewrite":
            return tr("Rewrite the log of “{title}”, and keep the original in Trash", title=self.title)
        return tr("Keep the copy of “{title}” at {path}, and move the rest to Trash", title=self.title,
                  path=self.subject)  # fmt: skip

    def stage(self, stage: Stage) -> Steps:
        home = stage.home
        for address, size in self.sizes.items():
            if not home.path(address).exists() or size not in (_MAY_GROW, home.path(address).stat().st_size):
                raise Stale(tr("The files have changed since the doctor looked at them, so they were left alone."))
        new_folder = stage.folder / "session"
        replaced = {home.path(address): Item(address, original=True) for address in self.rewrites}
        discarded = {home.path(discard.address): discard.item for discard in self.discards}
        # A loose log may lie in a folder that goes. A folder that moves must not be empty while its target is taken,
        # or taking an interrupted mend back would mistake the one for the other.
        leaving = discarded | replaced if self.folder else replaced | discarded
        logs = [layout.inspect_log(home.path(address)) for address in self.rewrites]
        notes = [note for log in logs if (note := self._write(log, new_folder))]
        if any(log.retired for log in logs):
            notes.append(
                tr("The old header's permission settings no longer apply. Check the session's permissions in DSH.")
            )
        arrivals = []
        if self.folder:
            names = [log.proper_name(self.compressed) for log in logs]
            arrivals = [Move(new_folder / name, home.path(self.folder) / name) for name in names]
        if self.destination:
            arrivals.append(Move(home.path(self.folder) if self.folder else new_folder, home.path(self.destination)))
            leaving = _husk(home, home.path(self.destination), leaving) | leaving
        steps = self._into_trash(stage, leaving)
        steps.moves += arrivals
        steps.notes, steps.undo = notes, None  # undoing would bring the fault back
        if self.head and self.action != "discard":
            self._tell_dsh(stage, steps, home.path(self.head))
        return steps

    def _write(self, log: layout.LogFile, folder: Path) -> str | None:
        with files.new_file(folder / log.proper_name(self.compressed)) as target:
            if not log.needs_rewriting(self.compressed):
                with log.path.open("rb") as source:
                    shutil.copyfileobj(source, target)
            elif rewrite_log(log.path, target, self.compressed):
                return tr("The log is damaged, so the new one ends where the damage begins. The original is in Trash.")
        return None

    def _into_trash(self, stage: Stage, leaving: dict[Path, Item]) -> Steps:
        if not leaving:
            return Steps()
        entry = Entry(
            id="original-" + (self.id.removeprefix("session-")[:8] if self.head else self.id),
            title=tr("Set aside by the doctor: {title}", title=self.title),
            bytes=sum(files.size_on_disk(path) for path in leaving if path.parent not in leaving),
            items=tuple(leaving.values()),
        )
        return steps_into_trash(stage._replace(folder=stage.folder / "entry"), entry, list(leaving))

    def _tell_dsh(self, stage: Stage, steps: Steps, head: Path) -> None:
        """The session that stays has its title and its workspace in DSH's sidebar."""
        header, cache = layout.inspect_log(head).header, projection_path(stage.home, self.id)
        assert header
        outdated = self.action == "choose"  # DSH's record may describe a copy that goes
        # A fork's record needs a count of inherited events, which DSH works out when it opens the session.
        if (outdated or not cache.exists()) and header.version == CURRENT_FORMAT and not header.is_seeded:
            files.write_new(stage.folder / "record", title_record(header, *gist_of(head)[:2]))
            steps.followups.append(Move(stage.folder / "record", cache))
        elif outdated:
            steps.followups.append(Move(cache, stage.folder / "record"))
        if self.destination or outdated:
            registry = stage.snapshot.registry
            placement = registry.placements({self.id})[self.id]
            folders = {folder_identity(workspace.path): workspace.path for workspace in registry.workspaces}
            folder = folders.get(folder_identity(header.cwd)) if header.cwd and not header.is_subagent else None
            if folder and folder != placement.workspace:
                steps.placements.append(Placement(self.id, folder, archived=placement.archived, pin=placement.pin))


def claims_on(home: Home, snapshot: Snapshot, folders: list[Path]) -> tuple[Claim, ...]:
    keys = dict.fromkeys(folder.relative_to(home.sessions).as_posix() for folder in folders)
    return tuple(Claim.on(snapshot.sessions[key]) for key in keys if key in snapshot.sessions)


def _discards(copy: Copy, differs: bool) -> list[Discard]:
    home = copy.home
    if differs and copy.folder and copy.header:  # it can take the other's place, once that has been deleted
        item = Item(home.address(copy.destination), "session", copy.header.id, original=True)
        return [Discard(home.address(copy.folder), item)]
    addresses = map(home.address, [copy.folder] if copy.folder else [log.path for log in copy.logs.values()])
    return [Discard(address, Item(address, original=True)) for address in addresses]


def _husk(home: Home, folder: Path, leaving: dict[Path, Item]) -> dict[Path, Item]:
    """A folder at the destination that has lost its logs, and holds other files still."""
    if folder in leaving or files.is_link(folder) or not folder.is_dir():
        return {}
    rest = [name for name in os.listdir(folder) if name != LOCK_NAME]
    return {folder: Item(home.address(folder), original=True)} if rest and not any(map(log_kind, rest)) else {}
