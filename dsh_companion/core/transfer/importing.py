"""Adding the sessions of a previewed archive to a home."""

import itertools
import os
import shutil
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from msgspec.structs import replace

from dsh_companion.core import files
from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.changes.change import Change, Claim, Move, Stage, Steps
from dsh_companion.core.changes.receipt import Outcome, Receipt
from dsh_companion.core.changes.road import carry_out
from dsh_companion.core.cleanup.delete import Deletion
from dsh_companion.core.display import one_line
from dsh_companion.core.dsh import adoption, attachments
from dsh_companion.core.dsh.adoption import Relocate, adoptable_header
from dsh_companion.core.dsh.events import Header
from dsh_companion.core.dsh.layout import inspect_log
from dsh_companion.core.dsh.naming import CURRENT_FORMAT, log_name, session_key
from dsh_companion.core.dsh.problems import LogError, Problem
from dsh_companion.core.dsh.registry import Placement
from dsh_companion.core.dsh.storages import projection_path, title_record
from dsh_companion.core.dsh.survey import Attached
from dsh_companion.core.errors import Refused, Stale
from dsh_companion.core.i18n import tr, trn
from dsh_companion.core.progress import Progress, silently
from dsh_companion.core.transfer.preview import Arrival, Packed, Preview, identity_of, unpack_log
from dsh_companion.core.transfer.sources import Meter
from dsh_companion.core.transfer.zipped import Zipped, open_zip


class Admission(Change, frozen=True, kw_only=True, tag="admission"):
    """One family's line in a plan or a receipt."""

    arrival: Arrival
    new_folder: Path | None = None

    @property
    def folder(self) -> str | None:
        return str(self.new_folder) if self.new_folder else self.arrival.root.cwd

    def describe(self) -> str:
        what, subagents = tr("“{title}”", title=self.title), len(self.arrival.members) - 1
        what = trn("{what} and {n} subagent", "{what} and {n} subagents", subagents, what=what) if subagents else what
        if self.folder and not self.arrival.refusal:
            return tr("Import {what} into {folder}", what=what, folder=one_line(self.folder, 1000))
        return tr("Import {what}", what=what)


def plan_import(seen: Preview, folders: Mapping[str, Path]) -> list[Admission]:
    """`folders` gives the folder to use in place of a workspace that the archive names."""
    for missing in seen.missing_folders:
        if missing not in folders:
            raise Refused(tr("The workspace folder {path} does not exist here.", path=one_line(missing, 1000)))
    for folder in folders.values():
        if not folder.is_dir():
            raise Refused(tr("The folder {path} does not exist.", path=folder))
    new = {old: folder.resolve() for old, folder in folders.items() if str(folder.resolve()) != old}
    return [
        Admission(id=arrival.root.id, title=arrival.root.name, arrival=arrival, new_folder=new.get(cwd))
        for arrival in seen.arrivals
        for cwd in [arrival.root.cwd or ""]
    ]


def import_archive(catalog: Catalog, seen: Preview, plan: list[Admission], progress: Progress = silently) -> Receipt:
    """The receipt has a line for each family. They share attachments, so on the disk they are a single change.

    A line's undo moves the family to the trash, unless it has gained a turn or a subagent.
    """
    refusals = {each.arrival.root.key: each.arrival.refusal for each in plan if each.arrival.refusal}
    whole = _Import(id=seen.path.name, title=seen.path.name, seen=seen, plan=plan, refusals=refusals, progress=progress)
    receipt = carry_out(catalog, [whole]) if whole.welcome else Receipt()
    for outcomes in (receipt.done, receipt.skipped, receipt.failed):
        outcomes[:] = [replace(o, change=each, bytes=each.arrival.bytes) for o in outcomes for each in whole.welcome]
    receipt.done = [replace(outcome, undo=whole.undos[outcome.change.id]) for outcome in receipt.done]
    receipt.failed += [Outcome(each, "refused", why) for each in plan if (why := refusals.get(each.arrival.root.key))]
    receipt.notes += seen.notes if receipt.done else []
    return receipt


class _Import(Change, frozen=True, kw_only=True, tag="import"):
    seen: Preview
    plan: list[Admission]
    refusals: dict[str, str]  # by the key of a family's root; staging adds those that cannot be converted
    progress: Progress
    undos: dict[str, Deletion] = {}  # by the id of a family's root; staging fills it

    reads_other_logs: ClassVar[bool] = False

    @property
    def welcome(self) -> list[Admission]:
        return [admission for admission in self.plan if admission.arrival.root.key not in self.refusals]

    def stage(self, stage: Stage) -> Steps:
        if identity_of(self.seen.path) != self.seen.identity:
            raise Stale(tr("{path} has changed since its preview.", path=self.seen.path))
        with open_zip(self.seen.path) as zipped:
            unpacker = _Unpacker(zipped, stage, Meter(self.progress, zipped.unpacked_bytes))
            for admission in self.welcome:
                try:
                    claims = unpacker.add_family(admission)
                    self.undos[admission.id] = Deletion(id=admission.id, title=admission.title, claims=claims)
                except LogError as error:
                    cause = tr("It cannot be converted for this home or folder. {cause}", cause=error)
                    self.refusals[admission.arrival.root.key] = cause
        return unpacker.steps


class _Unpacker:
    def __init__(self, zipped: Zipped, stage: Stage, meter: Meter) -> None:
        self._zipped, self._stage, self._home, self._meter = zipped, stage, stage.home, meter
        self._staged: dict[Path, Path] = {}
        self._paths = (stage.folder / str(number) for number in itertools.count())
        self.steps = Steps()

    def add_family(self, admission: Admission) -> tuple[Claim, ...]:
        """Adds no step unless every log of the family fits. Gives the sessions as they will arrive."""
        root, members, new = admission.arrival.root, admission.arrival.members, admission.new_folder
        relocate = adoption.relocation(root.cwd, new) if new and root.cwd else None
        staged = [(member, *self._stage_session(member, relocate)) for member in members]
        for attached in sorted({attached for member in members for attached in member.attached}):
            self._add_attachment(attached)
        for member, folder, header in reversed(staged):  # a session comes into sight after all that it needs
            self.steps.moves.append(Move(folder, self._home.sessions / session_key(header.cwd, header.id)))
            session, cache = member.session, next(self._paths)
            record = title_record(header, session.summary, session.cursor.seq - 1, member.inherited_events)
            files.write_new(cache, record, sync=False)  # DSH replaces a record that a crash has spoiled
            self.steps.followups.append(Move(cache, projection_path(self._home, header.id)))
            # DSH knows a workspace by its real path.
            workspace = os.path.realpath(header.cwd) if header.cwd and not header.is_subagent else None
            self.steps.placements.append(Placement(header.id, workspace))
        return tuple(
            Claim(header.id, session_key(header.cwd, header.id), member.session.summary.turns)
            for member, _, header in staged
        )

    def _stage_session(self, member: Packed, relocate: Relocate | None) -> tuple[Path, Header]:
        if member.session.id in self._stage.snapshot.by_id:
            raise Stale(tr("A session with the id {id} already exists.", id=member.session.id))
        folder, (*superseded, current) = next(self._paths), member.logs
        header = self._stage_log(member, current, folder, relocate, None)
        for log in superseded:
            with suppress(LogError):  # DSH reads only the newest, which is there
                self._stage_log(member, log, folder, relocate, header)
        return folder, header

    def _stage_log(
        self, member: Packed, log: str, folder: Path, relocate: Relocate | None, newest: Header | None
    ) -> Header:
        """Byte for byte, unless DSH could not open it here. Gives the header as it is then."""
        path, compressed = unpack_log(self._zipped, log, self._stage.folder, self._meter), self._home.compressed
        found = inspect_log(path)
        header, is_torn = adoptable_header(found), newest is None and member.session.problem is Problem.TORN
        if relocate or is_torn or found.needs_rewriting(compressed):
            if header.version > CURRENT_FORMAT:
                raise LogError(Problem.NEWER)
            path = self._rewritten(path, relocate)
            header = adoptable_header(inspect_log(path))
        if not newest or ((header.id, header.cwd) == (newest.id, newest.cwd) and header.version < newest.version):
            staged = folder / log_name(header.version, compressed)
            files.move(path, staged)
            self.steps.unsynced.append(staged)
        return header

    def _rewritten(self, packed: Path, relocate: Relocate | None) -> Path:
        compressed = self._home.compressed
        path = packed.with_name("fitted.zstd" if compressed else "fitted")
        with files.new_file(path, sync=False) as file:
            damage = adoption.rewrite_log(packed, file, compressed, relocate)
            if damage and damage.problem is not Problem.TORN:
                adoption.carry_over(damage, packed, file, compressed)
        return path

    def _add_attachment(self, attached: Attached) -> None:
        home, digest = self._home, attached.digest
        stored = (attachments.image_path if attached.is_image else attachments.upload_path)(home, digest)
        if not (member := self._zipped.contents.attachments.get(digest)):
            return
        if staged := self._stage_for(stored):
            with files.new_file(staged) as file:
                for block in self._zipped.blocks(member):
                    file.write(block)
                    self._meter.passed(len(block))
            staged.chmod(stat.S_IREAD)
        if attached.is_image or not adoption.is_file_name(attached.name):
            return
        if named := self._stage_for(attachments.upload_names_folder(home, digest) / attached.name):
            try:
                os.link(self._staged.get(stored, stored), named)
            except OSError:  # exFAT and some shares have no hard links
                shutil.copy(self._staged.get(stored, stored), named)

    def _stage_for(self, target: Path) -> Path | None:
        """Where to write a file that will become `target`; None if that is there already, or on its way."""
        if target in self._staged or os.path.lexists(target):
            return None
        self._staged[target] = next(self._paths)
        self.steps.moves.append(Move(self._staged[target], target))
        return self._staged[target]
