"""The preview of an import. It shows a plan, and asks for the folders that the plan lacks."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QDir, QSize, Qt
from PySide6.QtWidgets import QFileDialog, QHeaderView, QProgressBar, QTreeWidget, QTreeWidgetItem

from dsh_companion.core.display import one_line, size_text
from dsh_companion.core.i18n import tr, trn
from dsh_companion.core.progress import Progress
from dsh_companion.core.transfer.kinds import Kind
from dsh_companion.gui import theme
from dsh_companion.gui.dialogs import Dialog, tell
from dsh_companion.gui.shell import Shell
from dsh_companion.gui.transfer.saving import few_lines, file_dialog
from dsh_companion.gui.widgets import bring_to_front, button, column, label, tooltip

if TYPE_CHECKING:
    from dsh_companion.core.changes.receipt import Receipt
    from dsh_companion.core.transfer.preview import Arrival, Preview

_MOST_ROWS = 200


def choose_archives(shell: Shell) -> None:
    dialog = file_dialog(shell, shell.window, tr("Import"), QFileDialog.FileMode.ExistingFiles)
    dialog.setNameFilter(f"{Kind.ARCHIVE.label} (*.zip)")
    dialog.filesSelected.connect(lambda names: preview_each(shell, list(map(Path, names))))
    dialog.open()


def preview_each(shell: Shell, paths: Sequence[Path]) -> None:
    """One dialog after another."""
    if paths:
        bring_to_front(shell.window)
        dialog = ImportDialog(shell, paths[0])
        dialog.finished.connect(lambda: preview_each(shell, paths[1:]))
        dialog.open()


class ImportDialog(Dialog):
    def __init__(self, shell: Shell, path: Path) -> None:
        super().__init__(shell.window, tr("Import “{name}”", name=one_line(path.name, 50)), 620)
        self._shell = shell
        self._seen: Preview | None = None
        self._folders: dict[str, Path] = {}
        self._workspace_rows: dict[str, QTreeWidgetItem] = {}
        self.tree = _tree()
        self._summary, self._warnings = label(tr("Checking the archive…")), label("", "warning")
        self._busy = QProgressBar(textVisible=False, maximum=0)
        self._busy.setAccessibleName(tr("Progress"))
        self.body.addLayout(column(self.tree, self._summary, self._busy, self._warnings, spacing=12))
        self._import_button = self.add_button(tr("Import"), self._import, "primary")
        self._import_button.setEnabled(False)
        self.tree.hide()
        self._warnings.hide()

        def look(progress: Progress) -> "Preview":
            from dsh_companion.core.transfer.preview import preview

            return preview(shell.catalog, path, progress)

        job = shell.jobs.run(look, self._show, failed=self._refuse, owner=self, label=tr("Checking the archive…"))
        self.finished.connect(lambda: job.cancel())  # noqa: PLW0108  (keeps `job` alive)

    def _refuse(self, cause: str) -> None:
        self._summary.setText(f"{cause}\n\n{tr('Nothing was changed.')}")
        self._end_checking(can_import=False)

    def _end_checking(self, can_import: bool) -> None:
        self._busy.hide()
        if not can_import:
            self._import_button.hide()
            self.dismiss_button.setText(tr("Close"))
            self.dismiss_button.setDefault(True)
        self.focus_default()
        self.fit()

    def _show(self, seen: "Preview") -> None:
        self._seen = seen
        # Every workspace gets its row, however many sessions there are: it may need a folder.
        for cwd in dict.fromkeys([*seen.missing_folders, *(arrival.root.cwd or "" for arrival in seen.arrivals)]):
            self._add_workspace(cwd, changeable=bool(cwd) and any(a.root.cwd == cwd for a in seen.welcome))
        for arrival in seen.arrivals[:_MOST_ROWS]:
            self._add_arrival(arrival)
        if len(seen.arrivals) > _MOST_ROWS:
            QTreeWidgetItem(self.tree, [trn("and {n} more", "and {n} more", len(seen.arrivals) - _MOST_ROWS)])
        self.tree.expandAll()
        self.tree.show()
        self._update(seen)
        self._end_checking(can_import=bool(seen.welcome))

    def _add_workspace(self, cwd: str, changeable: bool) -> None:
        self._workspace_rows[cwd] = item = QTreeWidgetItem(self.tree)
        if changeable:
            choose = button(tr("Choose folder…"), partial(self._ask_for_folder, cwd), "link")
            choose.setAccessibleDescription(cwd)
            choose.ensurePolished()
            item.setSizeHint(1, choose.sizeHint() + QSize(12, 10))  # the style's padding of a cell
            self.tree.setItemWidget(item, 1, choose)

    def _add_arrival(self, arrival: "Arrival") -> None:
        subagents = len(arrival.members) - 1
        facts = [trn("{n} subagent", "{n} subagents", subagents)] if subagents else []
        facts = [tr("left out")] if arrival.refusal else [*facts, size_text(arrival.bytes)]
        item = QTreeWidgetItem(self._workspace_rows[arrival.root.cwd or ""], [arrival.root.name, " · ".join(facts)])
        item.setIcon(0, theme.icon("messages-square"))
        item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        item.setToolTip(0, tooltip(arrival.refusal or arrival.root.name))
        item.setDisabled(bool(arrival.refusal))

    def _update(self, seen: "Preview") -> None:
        lacking, count = [cwd for cwd in seen.missing_folders if cwd not in self._folders], len(seen.welcome)
        for cwd, item in self._workspace_rows.items():
            item.setText(0, one_line(str(self._folders.get(cwd, cwd)), 1000) or tr("No folder"))
            item.setToolTip(0, tooltip(item.text(0)))
            item.setIcon(
                0, theme.icon("triangle-alert", theme.colors().warning) if cwd in lacking else theme.icon("folder")
            )
        if lacking:
            summary = trn(
                "{n} workspace folder does not exist here. Choose the folder to use in its place.",
                "{n} workspace folders do not exist here. Choose the folders to use in their place.",
                len(lacking),
            )
        else:
            summary = (
                tr("The archive is sound. Nothing here is overwritten.") if count else tr("There is nothing to import.")
            )
        refusals = [tr("“{title}”: {cause}", title=a.root.name, cause=a.refusal) for a in seen.arrivals if a.refusal]
        self._summary.setText(summary)
        self._warnings.setText(few_lines([*refusals, *seen.notes]))
        self._warnings.setVisible(bool(self._warnings.text()))
        self._import_button.setText(trn("Import {n} session", "Import {n} sessions", count))
        self._import_button.setEnabled(bool(count) and not lacking)

    def _ask_for_folder(self, cwd: str) -> None:
        def chosen(folder: str) -> None:
            self._folders[cwd] = Path(folder)
            if self._seen:
                self._update(self._seen)
                if self._import_button.isEnabled():
                    self.focus_default()

        dialog = file_dialog(self._shell, self, tr("Choose the workspace folder"), QFileDialog.FileMode.Directory)
        dialog.setDirectory(QDir.homePath())
        dialog.fileSelected.connect(chosen)
        dialog.open()

    def _import(self) -> None:
        if self._seen:
            _run_import(self._shell, self._seen, self._folders)


def _tree() -> QTreeWidget:
    tree = QTreeWidget(columnCount=2)
    tree.setProperty("kind", "card")
    tree.setAccessibleName(tr("Sessions"))
    tree.setHeaderHidden(True)
    tree.setRootIsDecorated(False)
    tree.setItemsExpandable(False)
    tree.setSelectionMode(QTreeWidget.SelectionMode.NoSelection)
    tree.setTextElideMode(Qt.TextElideMode.ElideMiddle)
    tree.header().setStretchLastSection(False)
    tree.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
    tree.header().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
    return tree


def _run_import(shell: Shell, seen: "Preview", folders: dict[str, Path]) -> None:
    def work(progress: Progress) -> "Receipt":
        from dsh_companion.core.transfer.importing import import_archive, plan_import

        welcome = [admission for admission in plan_import(seen, folders) if not admission.arrival.refusal]
        return import_archive(shell.catalog, seen._replace(notes=[]), welcome, progress)  # the user has seen the rest

    def attention() -> object:
        return shell.pages.current, shell.sessions.table.selected_keys

    def done(receipt: "Receipt") -> None:
        shell.changes.announce(
            receipt, lambda _: trn("Imported {n} session", "Imported {n} sessions", len(receipt.done))
        )
        if receipt.done and attention() == before:  # the user has not turned to something else meanwhile
            shell.sessions.reveal_once_listed([outcome.change.id for outcome in receipt.done])
        if left := [outcome for outcome in (*receipt.failed, *receipt.skipped) if outcome.code != "cancelled"]:
            lines = [tr("“{title}”: {cause}", title=outcome.change.title, cause=outcome.reason) for outcome in left]
            tell(shell.window, trn("{n} session was not imported", "{n} sessions were not imported", len(left)), *lines)

    before = attention()
    shell.status.unsay()
    shell.jobs.run(work, done, label=tr("Importing…"))
