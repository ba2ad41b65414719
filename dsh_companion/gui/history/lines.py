"""The list behind the outline and the search hits, whose lines are painted by hand."""

from typing import Any, Generic, TypeVar

from PySide6.QtCore import QAbstractListModel, QItemSelection, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QHeaderView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from dsh_companion.gui import theme
from dsh_companion.gui.history.parts import fill, small_font
from dsh_companion.gui.tables import ROOT, FlatTable, Index
from dsh_companion.gui.widgets import draw_line, tooltip

T = TypeVar("T")


class LineList(FlatTable, Generic[T]):
    """A subclass paints its lines, and says what they read as. Each has room for two lines of text.

    `selection_changed`, by the user. `chosen`, with a line that the user has selected alone, or clicked again.
    """

    selection_changed = Signal()
    chosen = Signal(object)

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.lines: list[T] = []
        self.small = small_font(self.font())
        self._updating = False
        self._model = _Model(self)
        self.setModel(self._model)
        self.setItemDelegate(_Delegate(self))
        self.setVerticalScrollMode(FlatTable.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.horizontalHeader().hide()
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.verticalHeader().setDefaultSectionSize(2 * self.fontMetrics().height() + 18)
        for signal in (self.selection_changed, self.clicked, self.activated):
            signal.connect(self._choose)

    def paint_line(self, painter: QPainter, area: QRect, line: T) -> None:
        raise NotImplementedError

    def text_of(self, line: T) -> str:
        raise NotImplementedError

    @property
    def selected(self) -> list[T]:
        return [self.lines[row] for row in self.selected_rows]

    def set_lines(self, lines: list[T]) -> None:
        """Not a reset, which would end a click that is under way and lose the scroll position."""
        old, new, self._updating = len(self.lines), len(lines), True
        if new > old:
            self._model.beginInsertRows(ROOT, old, new - 1)
            self.lines = lines
            self._model.endInsertRows()
        elif new < old:
            self.selectionModel().clear()
            self._model.beginRemoveRows(ROOT, new, old - 1)
            self.lines = lines
            self._model.endRemoveRows()
        self.lines, self._updating = lines, False
        self.updateGeometries()
        self.viewport().update()

    def select_rows(self, rows: list[int]) -> None:
        """Without scrolling, and without counting as the user's choice."""
        current, self._updating = self.currentIndex().row(), True
        self.set_selection(rows, current if current in rows else next(iter(rows), -1))
        self._updating = False

    def choose_first(self) -> None:
        if self.lines:
            self.setFocus()
            self.scrollToTop()
            self.select_rows([0])
            self.selection_changed.emit()

    def _choose(self) -> None:
        if len(selected := self.selected) == 1:
            self.chosen.emit(selected[0])

    def selectionChanged(self, selected: QItemSelection, deselected: QItemSelection) -> None:
        super().selectionChanged(selected, deselected)
        if not self._updating:
            self.selection_changed.emit()


def write(painter: QPainter, area: QRect, text: str, color: str, right: bool = False) -> QRect:
    """One line, elided. Gives the room that is left beside it."""
    metrics = painter.fontMetrics()
    text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, area.width())
    side = Qt.AlignmentFlag.AlignRight if right else Qt.AlignmentFlag.AlignLeft
    painter.setPen(QColor(color))
    draw_line(painter, area, text, side)
    width = metrics.horizontalAdvance(text)
    return area.adjusted(0, 0, -width - 6, 0) if right else area.adjusted(width, 0, 0, 0)


def halves(area: QRect) -> tuple[QRect, QRect]:
    half = area.height() // 2
    return area.adjusted(0, 4, 0, -half), area.adjusted(0, half, 0, -4)


class _Model(QAbstractListModel):
    def __init__(self, view: LineList[Any]) -> None:
        super().__init__(view)
        self._view = view

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self._view.lines)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.DisplayRole:
            return self._view.text_of(self._view.lines[index.row()])
        return tooltip(self.data(index)) if role == Qt.ItemDataRole.ToolTipRole else None


class _Delegate(QStyledItemDelegate):
    def __init__(self, view: LineList[Any]) -> None:
        super().__init__(view)
        self._view = view

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        painter.save()
        painter.fillRect(option.rect, QColor(theme.colors().base))
        if option.state & QStyle.StateFlag.State_Selected:
            color = theme.colors().selection if self._view.hasFocus() else theme.colors().hover
            fill(painter, QRectF(option.rect).adjusted(4, 1, -4, -1), color, 6)
        self._view.paint_line(painter, option.rect.adjusted(10, 0, -10, 0), self._view.lines[index.row()])
        painter.restore()
