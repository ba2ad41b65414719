"""Dragging sessions out, exporting them, and importing what is dropped on the window."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from dsh_companion.core.i18n import tr
from dsh_companion.core.progress import Progress

if TYPE_CHECKING:
    from dsh_companion.gui.deleting.dialog import DeleteDialog
    from dsh_companion.gui.shell import Shell
    from dsh_companion.gui.transfer.dragging import Dragger


def install(shell: "Shell") -> None:
    table = shell.sessions.table

    @cache
    def dragger() -> "Dragger":
        from dsh_companion.gui.transfer.dragging import Dragger

        return Dragger(shell)

    def export() -> None:
        from dsh_companion.gui.transfer.export_dialog import ExportDialog

        ExportDialog(shell, table.selected_keys).open()

    def import_files(paths: list[Path] | None = None) -> None:
        from dsh_companion.gui.transfer.import_dialog import choose_archives, preview_each

        choose_archives(shell) if paths is None else preview_each(shell, paths)

    def offer_export_first(dialog: "DeleteDialog") -> None:
        from dsh_companion.gui.transfer.export_first import ExportFirst

        ExportFirst(shell, dragger(), dialog)

    def purge(_: Progress) -> None:
        from dsh_companion.core.transfer.staging import purge_staged

        purge_staged(shell.home)

    add = shell.actions.add
    add("session", tr("Export…"), export, "Ctrl+E", icon="upload", enabled=lambda: table.selected_keys, toolbar=True)
    add("file", tr("Import…"), import_files, "Ctrl+O", icon="download")
    table.drag_started.connect(lambda: dragger().begin(table.viewport(), table.selected_keys))
    shell.hooks.files_dropped.connect(import_files)
    shell.hooks.delete_dialog_opened.connect(offer_export_first)
    shell.live.ready.connect(lambda: shell.jobs.run(purge))
