"""A page that lists entries under a heading, with buttons that act on the selected ones."""

from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from PySide6.QtCore import QAbstractTableModel, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QPushButton, QStackedWidget

from dsh_companion.gui.page import Page
from dsh_companion.gui.tables import ROOT, FlatTable, Index
from dsh_companion.gui.widgets import EmptyState, tooltip

T = TypeVar("T")


class Heading(NamedTuple):
    text: str
    width: int = 0  # 0 stretches


class _Cells(QAbstractTableModel):
    def __init__(self, headings: Sequence[Heading]) -> None:
        super().__init__()
        self.headings, self.cells = headings, list[Sequence[str]]()

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.cells)

    def columnCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.headings)

    def data(self, index: Index, role: int = 0) -> Any:
        if role == Qt.ItemDataRole.DisplayRole:
            return self.cells[index.row()][index.column()]
        return tooltip(self.data(index)) if role == Qt.ItemDataRole.ToolTipRole else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        wanted = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self.headings[section].text if wanted else None


class ListingPage(Page, Generic[T]):
    """`selection_changed`, also when the entries have."""

    selection_changed = Signal()

    def __init__(self, title: str, headings: Sequence[Heading], empty: EmptyState, *buttons: QPushButton) -> None:
        super().__init__()
        self.entries: list[T] = []
        self.table, self._cells = FlatTable(title), _Cells(headings)
        table, header = self.table, self.table.horizontalHeader()
        table.setModel(self._cells)
        table.setProperty("kind", "listing")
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
        self.lay_out(title, buttons, self._stack, table)
        table.selectionModel().selectionChanged.connect(self.selection_changed)

    @property
    def selected(self) -> list[T]:
        return [self.entries[row] for row in self.table.selected_rows]

    def show_entries(self, entries: list[T], cells: list[Sequence[str]]) -> None:
        """A few selected entries stay selected."""
        if (entries, cells) == (self.entries, self._cells.cells):
            return
        selected, scroll = self.selected[:20], self.table.verticalScrollBar().value()
        self._cells.beginResetModel()
        self.entries, self._cells.cells = entries, cells
        self._cells.endResetModel()
        rows = [entries.index(entry) for entry in selected if entry in entries] if len(selected) < 20 else []
        self.table.set_selection(rows, rows[0] if rows else -1)
        self.table.verticalScrollBar().setValue(scroll)
        self._stack.setCurrentIndex(bool(entries))
        self.selection_changed.emit()
