"""A page that lists entries under a heading, with buttons that act on the selected ones."""

from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from PySide6.QtCore import QAbstractTableModel, QItemSelectionModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QPushButton, QStackedWidget, QTableView, QWidget

from dsh_companion.gui.widgets import EmptyState, column, label, row, tooltip

T = TypeVar("T")
_Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()


class Heading(NamedTuple):
    text: str
    width: int = 0  # 0 stretches


class _Cells(QAbstractTableModel):
    def __init__(self, headings: Sequence[Heading]) -> None:
        super().__init__()
        self.headings, self.cells = headings, list[Sequence[str]]()

    def rowCount(self, parent: _Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.cells)

    def columnCount(self, parent: _Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.headings)

    def data(self, index: _Index, role: int = 0) -> Any:
        if role == Qt.ItemDataRole.DisplayRole:
            return self.cells[index.row()][index.column()]
        return tooltip(self.data(index)) if role == Qt.ItemDataRole.ToolTipRole else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        wanted = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self.headings[section].text if wanted else None


class ListingPage(QWidget, Generic[T]):
    """`selection_changed`, also when the entries have."""

    selection_changed = Signal()

    def __init__(self, title: str, headings: Sequence[Heading], empty: EmptyState, *buttons: QPushButton) -> None:
        super().__init__()
        self.entries: list[T] = []
        self.subtitle, self.table, self._cells = label(kind="muted"), QTableView(), _Cells(headings)
        table, header = self.table, self.table.horizontalHeader()
        table.setModel(self._cells)
        table.setAccessibleName(title)
        table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        table.setShowGrid(False)
        table.setWordWrap(False)
        table.setTabKeyNavigation(False)
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 16)
        header.setHighlightSections(False)
        header.setSectionsClickable(False)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        for number, heading in enumerate(headings):
            header.setSectionResizeMode(
                number, QHeaderView.ResizeMode.Fixed if heading.width else QHeaderView.ResizeMode.Stretch
            )
            header.resizeSection(number, heading.width)
        self._stack = QStackedWidget()
        self._stack.addWidget(empty)
        self._stack.addWidget(table)
        top = row(column(label(title, "heading"), self.subtitle, spacing=2), *buttons)
        top.setStretch(0, 1)
        self.setLayout(column(top, self._stack, spacing=10, margins=(22, 18, 22, 8)))
        self.setFocusProxy(table)
        table.selectionModel().selectionChanged.connect(self.selection_changed)

    @property
    def selected(self) -> list[T]:
        spans = self.table.selectionModel().selection()
        rows = {row for at in range(spans.count()) for row in range(spans.at(at).top(), spans.at(at).bottom() + 1)}
        return [self.entries[row] for row in sorted(rows)]

    def show_entries(self, entries: list[T], cells: list[Sequence[str]]) -> None:
        """A few selected entries stay selected."""
        if (entries, cells) == (self.entries, self._cells.cells):
            return
        selected, scroll = self.selected[:20], self.table.verticalScrollBar().value()
        self._cells.beginResetModel()
        self.entries, self._cells.cells = entries, cells
        self._cells.endResetModel()
        flags = QItemSelectionModel.SelectionFlag
        for entry in selected if len(selected) < 20 else []:
            if entry in entries:
                self.table.selectionModel().select(
                    self._cells.index(entries.index(entry), 0), flags.Select | flags.Rows
                )
        self.table.verticalScrollBar().setValue(scroll)
        self._stack.setCurrentIndex(bool(entries))
        self.selection_changed.emit()
