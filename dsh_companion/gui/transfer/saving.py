"""Asking where a file is or should go, and exporting to it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import QStandardPaths, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFileDialog, QWidget

from dsh_companion.core.display import size_text
from dsh_companion.core.errors import Refused
from dsh_companion.core.i18n import tr, trn
from dsh_companion.core.progress import Progress
from dsh_companion.core.transfer.kinds import Kind, file_name
from dsh_companion.gui.dialogs import file_chooser
from dsh_companion.gui.shell import Shell

if TYPE_CHECKING:
    from dsh_companion.core.transfer.export import Exported

_LAST_FOLDER = "export-folder"


class Destination(NamedTuple):
    path: Path
    may_replace: bool  # the file dialog has asked about this very name


def file_dialog(shell: Shell, parent: QWidget, caption: str, mode: QFileDialog.FileMode) -> QFileDialog:
    """Not yet open. It starts where the last export went."""
    documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    return file_chooser(parent, caption, shell.preferences.recall(_LAST_FOLDER, str, documents), mode)


def suggested_name(shell: Shell, keys: Sequence[str], kind: Kind) -> str:
    return file_name([session for key in keys if (session := shell.live.snapshot.sessions.get(key))], kind)


def choose_destination(
    shell: Shell, parent: QWidget, keys: Sequence[str], kind: Kind, chosen: Callable[[Destination], object]
) -> None:
    def selected(name: str) -> None:
        fits = name.lower().endswith(kind.value)  # the dialog adds no suffix to a name such as "v1.2"
        shell.preferences.remember(_LAST_FOLDER, str(Path(name).parent))
        chosen(Destination(Path(name if fits else name + kind.value), may_replace=fits))

    dialog = file_dialog(shell, parent, tr("Export"), QFileDialog.FileMode.AnyFile)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setNameFilter(f"{kind.label} (*{kind.value})")
    dialog.setDefaultSuffix(kind.value)
    dialog.selectFile(suggested_name(shell, keys, kind))
    dialog.fileSelected.connect(selected)
    dialog.open()


def save(
    shell: Shell,
    keys: Sequence[str],
    destination: Destination,
    *,
    mask: bool = True,
    then: "Callable[[Exported], object]" = lambda _: None,
    failed: Callable[[str], object] | None = None,
) -> None:
    """`then` is called only once the file is whole, and an archive verified."""
    path = destination.path

    def work(progress: Progress) -> "Exported":
        from dsh_companion.core.transfer.export import export
        from dsh_companion.core.transfer.sources import families

        if not destination.may_replace and path.exists():
            raise Refused(tr("{path} already exists, and nothing is overwritten.", path=path))
        return export(shell.home, families(shell.home, shell.live.snapshot, keys), path, mask=mask, progress=progress)

    def done(exported: "Exported") -> None:
        reveal = tr("Show in folder"), lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(path.parent))
        shell.status.say(tr("Exported “{name}” ({size})", name=path.name, size=size_text(exported.bytes)), reveal)
        show_notes(shell, exported.notes)
        then(exported)

    shell.jobs.run(work, done, failed=failed, label=tr("Exporting…"))


def show_notes(shell: Shell, notes: Sequence[str]) -> None:
    shell.banners.clear("transfer")
    if notes:
        shell.banners.put("transfer", few_lines(notes), icon="triangle-alert")


def few_lines(lines: Sequence[str]) -> str:
    return "\n".join([*lines[:3], trn("and {n} more", "and {n} more", len(lines) - 3)] if len(lines) > 4 else lines)
