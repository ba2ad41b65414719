"""Painting the list's cells."""

from collections.abc import Callable, Container
from functools import cache

from PySide6.QtCore import QObject, QRect, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem

from dsh_companion.core.catalog.session import Session
from dsh_companion.core.catalog.snapshot import Mark
from dsh_companion.gui import theme
from dsh_companion.gui.sessions.columns import CONTEXT, TITLE, context_share
from dsh_companion.gui.sessions.model import SessionModel
from dsh_companion.gui.tables import Index
from dsh_companion.gui.widgets import draw_line

MARK_ICONS = {
    Mark.DAMAGED: "triangle-alert",
    Mark.PINNED: "pin",
    Mark.ARCHIVED: "archive",
    Mark.FORK: "git-fork",
    Mark.BLANK: "circle-dashed",
}
_MARGIN, _INDENT, _ICON_STEP, _DEEPEST_INDENT = 8, 16, 19, 6
_HANDOFF_SHARE = 0.6
_RIGHT = Qt.AlignmentFlag.AlignRight
_SELECTED, _FOCUSED = QStyle.StateFlag.State_Selected, QStyle.StateFlag.State_HasFocus
_ELIDE = Qt.TextElideMode.ElideRight
_color = cache(QColor)


def title_offset(depth: int) -> int:
    """Where the text begins; the expander lies to its left."""
    return _MARGIN + _INDENT * min(depth, _DEEPEST_INDENT) + _ICON_STEP


class SessionDelegate(QStyledItemDelegate):
    def __init__(
        self, parent: QObject, model: SessionModel, opened: Container[str], is_working: Callable[[str], bool]
    ) -> None:
        super().__init__(parent)
        self._model, self._opened, self._is_working = model, opened, is_working

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        (session, depth), column, colors, area = (
            self._model.rows[index.row()],
            index.column(),
            theme.colors(),
            option.rect,
        )
        if _SELECTED in option.state:
            painter.fillRect(area, _color(colors.selection))
        if column == TITLE:
            if _FOCUSED in option.state:
                painter.fillRect(area.left(), area.top(), 2, area.height(), _color(colors.accent))
            self._paint_title(painter, area, option.fontMetrics, session, depth)
            return
        color = colors.muted
        if column == CONTEXT and (share := min(1, context_share(session))) > 0:
            color = colors.warning if share >= _HANDOFF_SHARE else color
            width = option.fontMetrics.horizontalAdvance("100%")
            gauge = QRect(area.right() - _MARGIN - width + 1, area.bottom() - 5, width, 2)
            painter.fillRect(gauge, _color(colors.border))
            gauge.setWidth(round(width * share))
            painter.fillRect(gauge, _color(colors.warning if share >= _HANDOFF_SHARE else colors.accent))
        painter.setPen(_color(color))
        text = self._model.columns[column].text(self._model.snapshot, session)
        draw_line(painter, area.adjusted(0, 0, -_MARGIN, 0), text, _RIGHT)

    def _paint_title(self, painter: QPainter, area: QRect, metrics: QFontMetrics, session: Session, depth: int) -> None:
        snapshot, colors, top = self._model.snapshot, theme.colors(), area.center().y() - 6
        area = area.adjusted(title_offset(depth), 0, -4, 0)
        if snapshot.children(session):
            chevron = "chevron-down" if session.key in self._opened else "chevron-right"
            painter.drawPixmap(area.left() - _ICON_STEP, top, theme.pixmap(chevron, colors.muted, 14))
        elif session.is_subagent:
            painter.drawPixmap(area.left() - _ICON_STEP, top, theme.pixmap("bot", colors.faint, 14))
        marks = snapshot.marks(session)
        icons = [("play", colors.success)] if self._is_working(session.id) else []
        icons += [(MARK_ICONS[mark], colors.danger if mark is Mark.DAMAGED else colors.muted) for mark in marks]
        room = area.width() - len(icons) * _ICON_STEP
        # A damaged row shares its room between its name and what is wrong.
        title = metrics.elidedText(session.name, _ELIDE, room // 2 if session.problem else room)
        painter.setPen(_color(colors.muted if Mark.ARCHIVED in marks or Mark.BLANK in marks else colors.text))
        draw_line(painter, area, title)
        area.setLeft(area.left() + metrics.horizontalAdvance(title) + 6)
        for name, color in icons:
            painter.drawPixmap(area.left(), top, theme.pixmap(name, color, 14))
            area.setLeft(area.left() + _ICON_STEP)
        if session.problem:
            painter.setPen(_color(colors.danger))
            draw_line(painter, area, metrics.elidedText(session.problem.sentence, _ELIDE, area.width()))
