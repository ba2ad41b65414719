"""Painting the blocks that are on screen, and telling what lies under the mouse."""

from PySide6.QtCore import QEasingCurve, QPointF, QRectF, Qt, QVariantAnimation
from PySide6.QtGui import QColor, QFocusEvent, QPainter, QPaintEvent, QTextCursor
from PySide6.QtWidgets import QAbstractScrollArea, QFrame

from dsh_companion.core.i18n import tr
from dsh_companion.gui import theme
from dsh_companion.gui.history.blocks import Block, Target
from dsh_companion.gui.history.parts import FOUND, fill, tint
from dsh_companion.gui.history.pictures import Pictures
from dsh_companion.gui.history.reader import Reader
from dsh_companion.gui.history.selection import Selection, Spot
from dsh_companion.gui.history.strip import Placed, Strip
from dsh_companion.gui.history.typesetting import Mark, Typesetter
from dsh_companion.gui.history.wording import joined, standing_text
from dsh_companion.gui.jobs import Jobs
from dsh_companion.gui.widgets import draw_line

_FLASH_MS, _MOST_MATCHES = 1600, 50


class Canvas(QAbstractScrollArea):
    def __init__(self, reader: Reader, jobs: Jobs) -> None:
        super().__init__()
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.reader, self.typesetter, self.pictures = reader, Typesetter(self.font()), Pictures(self, jobs)
        self.strip, self.selection = Strip(self.typesetter.measure), Selection()
        self.margin = 0  # left of the text
        self.current = 0
        self.hovered: Placed | None = None
        self.flashed = Target(0)
        self._has_focus_by_key = False
        self.flash = QVariantAnimation(self, startValue=1.0, endValue=0.0, duration=_FLASH_MS)
        self.flash.setEasingCurve(QEasingCurve.Type.InCubic)
        self.flash.valueChanged.connect(lambda: self.viewport().update())
        self.pictures.arrived.connect(self.viewport().update)

    def placed_at(self, point: QPointF) -> Placed | None:
        """The nearest, if none is there."""
        visible = self.strip.visible
        return next((placed for placed in visible[::-1] if placed.y <= point.y()), next(iter(visible), None))

    def box_of(self, placed: Placed) -> QRectF:
        return self.typesetter.setting(placed.block).box.translated(self.margin, placed.y)

    def spot_at(self, placed: Placed, point: QPointF) -> Spot:
        _, origin, document = self.typesetter.setting(placed.block)
        point = point - origin - QPointF(self.margin, placed.y)
        position = document.documentLayout().hitTest(point, Qt.HitTestAccuracy.FuzzyHit) if document else 0
        return Spot(placed.number, placed.nth, max(position, 0))

    def link_at(self, placed: Placed, point: QPointF) -> str:
        _, origin, document = self.typesetter.setting(placed.block)
        return document.documentLayout().anchorAt(point - origin - QPointF(self.margin, placed.y)) if document else ""

    def matches(self, block: Block, words: str) -> list[QTextCursor]:
        found, document = list[QTextCursor](), self.typesetter.setting(block).document
        while words and document and len(found) < _MOST_MATCHES:
            if (match := document.find(words, found[-1].selectionEnd() if found else 0)).isNull():
                break
            found.append(match)
        return found

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            painter.setClipRect(event.rect())
            painter.fillRect(event.rect(), QColor(theme.colors().base))
            self._paint_flash(painter)
            for placed in self.strip.visible:
                painter.save()
                painter.translate(self.margin, placed.y)
                self._paint(painter, placed)
                painter.restore()
            if self._has_focus_by_key and self.hasFocus():
                painter.fillRect(0, 0, 2, self.height(), QColor(theme.colors().accent))
        self.pictures.trim(sum(placed.block.picture is not None for placed in self.strip.visible))

    def focusInEvent(self, event: QFocusEvent) -> None:
        if event.reason() not in (Qt.FocusReason.ActiveWindowFocusReason, Qt.FocusReason.PopupFocusReason):
            self._has_focus_by_key = event.reason() != Qt.FocusReason.MouseFocusReason
        self.viewport().update()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self.viewport().update()

    def _is_flashed(self, placed: Placed) -> bool:
        return placed.number == self.flashed.number and self.flashed.entry in ("", placed.block.entry)

    def _paint_flash(self, painter: QPainter) -> None:
        flashed = list(filter(self._is_flashed, self.strip.visible))
        if flashed and self.flash.state() == QVariantAnimation.State.Running:
            top, bottom = self.box_of(flashed[0]).top(), self.box_of(flashed[-1]).bottom()
            area = QRectF(self.margin, top, self.typesetter.width, bottom - top).adjusted(-7, -5, 7, 5)
            fill(painter, area, tint(theme.colors().accent, 0.14 * self.flash.currentValue()))

    def _paint(self, painter: QPainter, placed: Placed) -> None:
        block, colors = placed.block, theme.colors()
        box, is_hovered = self.typesetter.setting(block).box, self.hovered and self.hovered.block is block
        if block.look == "heading":
            self._paint_heading(painter, placed, box)
        elif block.picture:
            if image := self.pictures.get(block.picture, round(box.width() * self.devicePixelRatio())):
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                painter.setOpacity(0.4 if block.struck else 1)
                painter.drawImage(box, image)
            else:
                fill(painter, box, colors.panel)
            if self._has_focus_by_key and is_hovered:
                fill(painter, box, tint(colors.accent, 0.15), 0)
        else:
            if block.click and is_hovered:
                fill(painter, box.adjusted(-5, 0, 5, 0), colors.hover, 6)
            matches = self.matches(block, self.flashed.words) if self._is_flashed(placed) else []
            marks = [Mark(one.selectionStart(), one.selectionEnd(), FOUND) for one in matches]
            if span := self.selection.within(placed.number, placed.nth):
                marks.append(Mark(*span, tint(colors.accent, 0.3)))
            self.typesetter.paint(painter, block, marks)

    def _paint_heading(self, painter: QPainter, placed: Placed, box: QRectF) -> None:
        colors, row = theme.colors(), self.reader.row(placed.number)
        facts = [standing_text(row), tr("Inherited") if row.inherited else ""] if row else []
        painter.setFont(self.typesetter.small)
        for text, color in (
            (f"#{placed.number}", colors.accent if placed.number == self.current else colors.muted),
            (joined(placed.block.text, *facts), colors.muted),
        ):
            painter.setPen(QColor(color))
            draw_line(painter, box, text)
            box = box.adjusted(painter.fontMetrics().horizontalAdvance(text) + 10, 0, 0, 0)
        if box.width() > 0:
            painter.fillRect(QRectF(box.left(), box.center().y(), box.width(), 1), QColor(colors.border))
