"""What every list in the window shares. A table asks a Python model only about the rows on screen."""

from collections.abc import Iterable

from PySide6.QtCore import QAbstractItemModel, QItemSelection, QItemSelectionModel, QModelIndex, QPersistentModelIndex
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QTableView

Index = QModelIndex | QPersistentModelIndex
ROOT = QModelIndex()


class FlatTable(QTableView):
    """Whole rows of one line each, with no grid."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.horizontalHeader().setHighlightSections(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 16)

    def setModel(self, model: QAbstractItemModel | None) -> None:
        """A header that shared the selection would ask the model about every selected row, each time it is painted."""
        super().setModel(model)
        self.horizontalHeader().setSelectionModel(QItemSelectionModel(self.model(), self))

    @property
    def selected_rows(self) -> list[int]:
        """In order. Qt's own `selectedRows` asks the model about every cell."""
        selection = self.selectionModel().selection()
        spans = map(selection.at, range(selection.count()))
        return sorted({row for span in spans for row in range(span.top(), span.bottom() + 1)})

    def ensure_selection(self) -> None:
        """Qt selects a row only when it becomes the current one."""
        if not self.selected_rows:
            self.selectRow(max(0, self.currentIndex().row()))

    def set_selection(self, rows: Iterable[int], current: int) -> None:
        """Without scrolling. A `current` of -1 is none."""
        model, chosen, selection = self.model(), set(rows), QItemSelection()
        firsts, lasts = (sorted(row for row in chosen if row + step not in chosen) for step in (-1, 1))
        for first, last in zip(firsts, lasts, strict=True):
            selection.select(model.index(first, 0), model.index(last, self.horizontalHeader().count() - 1))
        self.setAutoScroll(False)
        self.selectionModel().setCurrentIndex(model.index(current, 0), QItemSelectionModel.SelectionFlag.NoUpdate)
        self.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        self.setAutoScroll(True)

    def paintEvent(self, event: QPaintEvent) -> None:
        """Painting from Python keeps the interpreter's lock, which each cell would otherwise have to win back."""
        super().paintEvent(event)
