"""The list of places on the left."""

from typing import NamedTuple

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from dsh_companion.core.i18n import tr
from dsh_companion.gui import theme
from dsh_companion.gui.tables import Index
from dsh_companion.gui.widgets import draw_line, tooltip


class Place(NamedTuple):
    key: str
    title: str
    icon: str | None = None  # None makes it a heading
    badge: str = ""
    hint: str = ""


class Sidebar(QListWidget):
    """`chosen`, with the key of the place that became current."""

    chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.places: list[Place] = []
        self.setProperty("kind", "sidebar")
        self.setAccessibleName(tr("Places"))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setMinimumWidth(150)
        self.setMouseTracking(True)
        self.setItemDelegate(_PlaceDelegate(self))
        self.currentRowChanged.connect(lambda row: self.chosen.emit(self.places[row].key))

    def show_places(self, places: list[Place], current: str) -> None:
        """Keeps the scroll position."""
        self.blockSignals(True)
        old, self.places = self.places, places
        while self.count() > len(places):
            self.takeItem(self.count() - 1)
        for row, place in enumerate(places):
            if row == self.count():
                self.addItem(QListWidgetItem())
            if old[row : row + 1] != [place]:
                item, flags = self.item(row), Qt.ItemFlag
                item.setText(f"{place.title} {place.badge}".strip())
                item.setToolTip(tooltip(place.hint))
                item.setFlags(flags.ItemIsEnabled | flags.ItemIsSelectable if place.icon else flags.NoItemFlags)
        if (row := [place.key for place in places].index(current)) != self.currentRow():
            self.setCurrentRow(row)
        self.blockSignals(False)


class _PlaceDelegate(QStyledItemDelegate):
    def __init__(self, sidebar: Sidebar) -> None:
        super().__init__(sidebar)
        self._sidebar = sidebar

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(100, option.fontMetrics.height() + 15)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        place, colors, align = self._sidebar.places[index.row()], theme.colors(), Qt.AlignmentFlag
        area, selected = option.rect.adjusted(9, 0, -9, 0), bool(option.state & QStyle.StateFlag.State_Selected)
        painter.save()
        if place.icon and (selected or option.state & QStyle.StateFlag.State_MouseOver):
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colors.selection if selected else colors.hover))
            painter.drawRoundedRect(option.rect.adjusted(0, 1, 0, -1), 6, 6)
        painter.setPen(QColor(colors.muted))
        draw_line(painter, area, place.badge, align.AlignRight)
        if place.icon:
            icon = theme.pixmap(place.icon, colors.accent if selected else colors.muted)
            painter.drawPixmap(area.left(), area.center().y() - 7, icon)
            area.adjust(25, 0, -option.fontMetrics.horizontalAdvance(place.badge) - 6, 0)
            painter.setPen(QColor(colors.accent if selected and self._sidebar.hasFocus() else colors.text))
        title = option.fontMetrics.elidedText(place.title, Qt.TextElideMode.ElideRight, area.width())
        draw_line(painter, area.adjusted(0, 0 if place.icon else 8, 0, 0), title)
        painter.restore()
