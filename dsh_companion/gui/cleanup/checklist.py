"""A table whose rows can be ticked. It only shows the ticks: its owner keeps them."""

from collections.abc import Callable
from typing import Any, NamedTuple

from PySide6.QtCore import QAbstractTableModel, Qt, Signal
from PySide6.QtGui import QColor, QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QHeaderView

from dsh_companion.gui import theme
from dsh_companion.gui.tables import ROOT, FlatTable, Index
from dsh_companion.gui.widgets import tooltip

_Role, _Align = Qt.ItemDataRole, Qt.AlignmentFlag


class Row(NamedTuple):
    cells: tuple[str, str, str]  # a name, a remark and a size
    state: Qt.CheckState
    enabled: bool = True
    warning: bool = False  # about the remark


class _Rows(QAbstractTableModel):
    toggled = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.count = 0
        self.row_at: Callable[[int], Row] = list[Row]().__getitem__

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else self.count

    def columnCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else 3

    def flags(self, index: Index) -> Qt.ItemFlag:
        return Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable | Qt.ItemFlag.ItemIsUserCheckable

    def data(self, index: Index, role: int = 0) -> Any:
        column = index.column()
        match role:
            case _Role.DisplayRole:
                return self.row_at(index.row()).cells[column]
            case _Role.ToolTipRole:
                return tooltip(self.row_at(index.row()).cells[column])
            case _Role.CheckStateRole if column == 0:
                return self.row_at(index.row()).state
            case _Role.TextAlignmentRole if column:
                return _Align.AlignRight | _Align.AlignVCenter
            case _Role.ForegroundRole:
                row, colors = self.row_at(index.row()), theme.colors()
                plain = colors.text if row.enabled and column != 1 else colors.muted
                return QColor(colors.warning if row.warning and column == 1 else plain)
        return None

    def setData(self, index: Index, value: Any, role: int = 0) -> bool:
        self.toggled.emit([index.row()])
        return True


class Checklist(FlatTable):
    """`toggled`, with the rows whose box was clicked or that Space was pressed on."""

    toggled = Signal(object)

    def __init__(self, name: str, remark_width: int) -> None:
        super().__init__(name)
        self._rows = _Rows()
        self._rows.toggled.connect(self.toggled)
        self.setModel(self._rows)
        self.setStyleSheet(
            "QTableView::item { padding: 0 6px; border: none; }"
            f"QTableView::item:selected {{ background: {theme.colors().hover}; }}"
            f"QTableView::item:selected:active {{ background: {theme.colors().selection}; }}"
        )
        header, letter = self.horizontalHeader(), self.fontMetrics().horizontalAdvance("0")
        header.hide()
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.resizeSection(1, remark_width * letter)
        header.resizeSection(2, 10 * letter)

    def show_rows(self, count: int, row_at: Callable[[int], Row]) -> None:
        """With as many rows as before, the selection and the scroll position stay."""
        resized = count != self._rows.count
        if resized:
            self._rows.beginResetModel()
        self._rows.count, self._rows.row_at = count, row_at
        if resized:
            self._rows.endResetModel()
        elif count:
            self._rows.dataChanged.emit(self._rows.index(0, 0), self._rows.index(count - 1, 2))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            self.toggled.emit(self.selected_rows)
        else:
            super().keyPressEvent(event)

    def focusInEvent(self, event: QFocusEvent) -> None:
        """The selection is all that shows where the focus is, and what Space would tick."""
        super().focusInEvent(event)
        if event.reason() != Qt.FocusReason.MouseFocusReason:
            self.ensure_selection()
