"""A table whose rows can be ticked. It only shows the ticks: its owner keeps them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent
from PySide6.QtWidgets import QHeaderView, QTableView

from dsh_companion.gui import theme
from dsh_companion.gui.widgets import tooltip

_Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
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

    def rowCount(self, parent: _Index = _ROOT) -> int:
        return 0 if parent.isValid() else self.count

    def columnCount(self, parent: _Index = _ROOT) -> int:
        return 0 if parent.isValid() else 3

    def flags(self, index: _Index) -> Qt.ItemFlag:
        return Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable | Qt.ItemFlag.ItemIsUserCheckable

    def data(self, index: _Index, role: int = 0) -> Any:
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

    def setData(self, index: _Index, value: Any, role: int = 0) -> bool:
        self.toggled.emit([index.row()])
        return True


class Checklist(QTableView):
    """`toggled`, with the rows whose box was clicked or that Space was pressed on."""

    toggled = Signal(object)

    def __init__(self, name: str, remark_width: int) -> None:
        super().__init__()
        self._rows = _Rows()
        self._rows.toggled.connect(self.toggled)
        self.setModel(self._rows)
        self.setAccessibleName(name)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setStyleSheet("QTableView::item { padding: 0 6px; border: none; }"
                           f"QTableView::item:selected {{ background: {theme.colors().selection}; }}")  # fmt: skip
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 16)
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
            self.toggled.emit(self._selected_rows())
        else:
            super().keyPressEvent(event)

    def _selected_rows(self) -> Sequence[int]:
        spans = self.selectionModel().selection()
        rows = [row for at in range(spans.count()) for row in range(spans.at(at).top(), spans.at(at).bottom() + 1)]
        return rows or [row for row in [self.currentIndex().row()] if row >= 0]
