"""The changes of a clean-up. Each checks again that what it takes is not needed, and puts it in the trash."""

import os
from pathlib import Path
from typing import ClassVar

from msgspec.structs import replace

from dsh_companion.core.changes.change import Change, Stage, Steps
from dsh_companion.core.changes.trash import Entry, Item, steps_into_trash
from dsh_companion.core.cleanup import needs
from dsh_companion.core.cleanup.delete import Deletion
from dsh_companion.core.cleanup.space import size_of
from dsh_companion.core.dsh import clutter
from dsh_companion.core.dsh.naming import log_kind, session_folder_name
from dsh_companion.core.dsh.storages import read_reminders
from dsh_companion.core.errors import Locked, Stale
from dsh_companion.core.i18n import tr


class SessionSweep(Deletion, frozen=True, kw_only=True, tag="sweep-session"):
    protected: bool = False  # the user ticked it knowing of its pin or reminder

    def stage(self, stage: Stage) -> Steps:
        family = [stage.snapshot.sessions[claim.key] for claim in self.claims]
        if not self.protected and needs.protection(stage.home, stage.snapshot, family, read_reminders(stage.home)):
            raise Stale(tr("The session has gained a pin or a reminder since you chose this, so it was kept."))
        return super().stage(stage)


class _Sweep(Change, frozen=True, kw_only=True):
    def describe(self) -> str:
        return tr("Move {what} to Trash", what=tr("“{title}”", title=self.title))

    def _into_trash(self, stage: Stage, paths: list[Path], size: int, entry: Entry | None = None) -> Steps:
        if not (paths or entry):
            raise Stale(tr("It is gone, or in use again."))
        items = tuple(Item(stage.home.address(path)) for path in paths)
        entry = replace(entry or Entry(id=self.id, title=self.title, items=items), bytes=size)
        return steps_into_trash(stage, entry, paths)


class FileSweep(_Sweep, frozen=True, kw_only=True, tag="sweep-files"):
    """Superseded logs or temporary files. If they lie in a session's folder, that session is claimed."""

    sizes: dict[str, int]  # by `Home.address`, as the user saw them

    def stage(self, stage: Stage) -> Steps:
        home = stage.home
        sessions = [stage.snapshot.sessions[claim.key] for claim in self.claims]
        superseded = [path for session in sessions for path in needs.superseded_logs(home, session)]
        seen = {home.path(address): size for address, size in self.sizes.items()}
        paths = [path for path, size in seen.items() if os.path.lexists(path) and size_of(path) == size]
        # A log is judged by its successor, and never by its age.
        paths = [path for path in paths if (path in superseded if log_kind(path.name) else needs.is_stale(path))]
        return self._into_trash(stage, paths, sum(seen[path] for path in paths))


class AttachmentSweep(_Sweep, frozen=True, kw_only=True, tag="sweep-attachments"):
    digests: tuple[str, ...]

    needs_dsh_stopped: ClassVar[bool] = True  # DSH stores an upload before any log names it

    def stage(self, stage: Stage) -> Steps:
        stored, named = clutter.stored_attachments(stage.home), needs.named_attachments(stage.home, stage.snapshot)
        unused = [stored[digest] for digest in self.digests if digest in stored and digest not in named]
        paths = [path for attachment in unused for path in attachment.paths]
        return self._into_trash(stage, paths, sum(attachment.bytes for attachment in unused))


class LeftoverSweep(_Sweep, frozen=True, kw_only=True, tag="sweep-leftovers"):
    """Cache records and bookkeeping of sessions that have no log."""

    ids: tuple[str, ...]

    def stage(self, stage: Stage) -> Steps:
        if stage.host.running and not stage.host.connected:  # it may hold a session that it has not saved yet
            raise Locked(tr("DSH must be connected or stopped for this."))
        ids = [id for id in self.ids if id not in stage.snapshot.by_id and id not in stage.host.loaded]
        records = clutter.cache_records(stage.home)
        paths = [path for id in ids for path in records.get(id) or records.get(session_folder_name(id), [])]
        booked = stage.snapshot.registry.placements(set(ids) & set(stage.snapshot.leftover_ids))
        entry = Entry(
            id=self.id,
            title=self.title,
            items=tuple(Item(stage.home.address(path), "cache") for path in paths),
            placements=tuple(replace(placement, leftover=True) for placement in booked.values()),
        )
        return self._into_trash(stage, paths, sum(map(size_of, paths)), entry if paths or booked else None)
