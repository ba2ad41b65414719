"""The delete dialog's ways to keep a copy: a chip to drag, and "Export first…"."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication, QCheckBox, QWidget

from dsh_companion.core.cleanup.after_export import after_export
from dsh_companion.core.cleanup.delete import Deletion
from dsh_companion.core.i18n import tr
from dsh_companion.core.transfer.kinds import Kind
from dsh_companion.gui.deleting.dialog import DeleteDialog, GoAhead
from dsh_companion.gui.dialogs import tell
from dsh_companion.gui.shell import Shell
from dsh_companion.gui.transfer.dragging import Chip, Dragger
from dsh_companion.gui.transfer.saving import Destination, choose_destination, save, suggested_name
from dsh_companion.gui.widgets import ElidedLabel, column, row, tooltip


class DragChip(Chip):
    def __init__(self, name: str, dragger: Dragger, keys: Sequence[str]) -> None:
        self._invitation = tr("Drag this to a folder to keep a copy")
        super().__init__(name, self._invitation)
        self._dragger, self._keys = dragger, keys
        self._pressed_at: QPoint | None = None
        self.setCursor(Qt.CursorShape.OpenHandCursor)
        dragger.preparing.connect(self._show_state)

    def _show_state(self, preparing: bool) -> None:
        self.hint.setText(tr("Preparing the archive: keep holding…") if preparing else self._invitation)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at = event.position().toPoint() if event.button() == Qt.MouseButton.LeftButton else None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        start = self._pressed_at
        if (
            start is not None
            and (event.position().toPoint() - start).manhattanLength() >= QApplication.startDragDistance()
        ):
            self._pressed_at = None
            self._dragger.begin(self, self._keys)


class ExportFirst(QWidget):
    """It adds itself to the dialog."""

    def __init__(self, shell: Shell, dragger: Dragger, dialog: DeleteDialog) -> None:
        super().__init__()
        self._shell, self._dialog = shell, dialog
        self._wanted, self._where = QCheckBox(tr("Export first…")), ElidedLabel("muted")
        self._wanted.setToolTip(tooltip(tr("Nothing is deleted until the archive has been read back and verified.")))
        self._wanted.clicked.connect(self._toggle)
        chip = DragChip(suggested_name(shell, dialog.keys, Kind.ARCHIVE), dragger, dialog.keys)
        self.setLayout(column(chip, row(self._wanted, self._where, None), spacing=12))
        dialog.extras.addWidget(self)
        QWidget.setTabOrder(self._wanted, dialog.permanent)

    def _toggle(self, wanted: bool) -> None:
        """It shows as ticked only while there is a file to export to."""
        self._choose(None)
        if wanted:
            choose_destination(self._shell, self._dialog, self._dialog.keys, Kind.ARCHIVE, self._choose)

    def _choose(self, destination: Destination | None) -> None:
        self._dialog.gate = partial(self._export_first, destination) if destination else None
        self._wanted.setChecked(destination is not None)
        self._where.setText(str(destination.path) if destination else "")
        self._where.setToolTip(tooltip(self._where.text()))

    def _export_first(self, destination: Destination, deletions: Sequence[Deletion], go_ahead: GoAhead) -> None:
        shell, heading = self._shell, tr("The export failed, so nothing was deleted")
        save(
            shell,
            [deletion.claims[0].key for deletion in deletions],
            destination,
            then=lambda exported: go_ahead(after_export(deletions, exported.copied)),
            failed=lambda cause: tell(shell.window, heading, cause),
        )
