"""Repairing `workspace.json`. DSH reads it only when it starts, and overwrites it while it runs."""

from typing import ClassVar

from dsh_companion.core import files
from dsh_companion.core.changes.change import Change, Move, Stage, Steps
from dsh_companion.core.changes.trash import Entry, Item, steps_into_trash
from dsh_companion.core.doctor.finding import Finding, Option, Symptom
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.registry import registry_path
from dsh_companion.core.dsh.registry_repair import Folders, is_from_newer_dsh, registry_fault, repaired
from dsh_companion.core.errors import Refused, Stale, explain
from dsh_companion.core.i18n import tr


class RegistryRepair(Change, frozen=True, kw_only=True, tag="repair-registry"):
    downgrade: bool = False  # the user has agreed that a newer DSH's file may be rewritten

    needs_dsh_stopped: ClassVar[bool] = True

    def describe(self) -> str:
        return tr("Repair {name}, and keep the original in Trash", name=self.title)

    def stage(self, stage: Stage) -> Steps:
        path = registry_path(stage.home)
        content = path.read_bytes()
        if registry_fault(content) is None or is_from_newer_dsh(content) != self.downgrade:
            raise Stale(tr("The files have changed since the doctor looked at them, so they were left alone."))
        sessions = sorted(stage.snapshot.by_id.values(), key=lambda session: -session.active_at)
        cwds = {session.id: session.cwd for session in sessions if session.cwd}
        listed = {session.id: session.cwd for session in sessions if session.cwd and not session.is_subagent}
        mended = repaired(content, Folders(cwds, listed))
        if fault := registry_fault(mended):
            raise Refused(tr("{path} is damaged: {cause}", path=path, cause=fault))
        files.write_new(stage.folder / "original", content)
        files.write_new(stage.folder / "repaired", mended)
        entry = Entry(
            id=f"original-{path.name}",
            title=tr("Set aside by the doctor: {title}", title=path.name),
            bytes=len(content),
            items=(Item(stage.home.address(path), original=True),),
        )
        steps = steps_into_trash(stage._replace(folder=stage.folder / "entry"), entry, [stage.folder / "original"])
        steps.replacement = Move(stage.folder / "repaired", path)
        steps.undo = None  # undoing would bring the fault back
        return steps


def examine_registry(home: Home) -> list[Finding]:
    path = registry_path(home)
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        return []  # DSH builds it from the logs
    except OSError as error:
        return [Finding(path.name, (Symptom(path, explain(error)),))]
    if (fault := registry_fault(content)) is None:
        return []
    if not is_from_newer_dsh(content):
        problem = tr("DSH refuses its list of workspaces, and with it every session: {cause}.", cause=fault)
        return [Finding(path.name, (Symptom(path, problem),), RegistryRepair(id=path.name, title=path.name))]
    problem = tr(
        "A newer DSH wrote the list of workspaces. That is no fault, unless you have gone back to an older DSH."
    )
    option = Option(
        "downgrade",
        tr("I use an older DSH, and it shows no sessions"),
        (tr("The file is rewritten for DSH 0.2, and the original is kept in Trash."),),
        (RegistryRepair(id=path.name, title=path.name, downgrade=True),),
    )
    return [Finding(path.name, (Symptom(path, problem),), options=(option,), fatal=False)]
