"""The transcript under the mouse and the keys: selecting, unfolding, and following links."""

from PySide6.QtCore import QEvent, QPointF, Qt, QUrl, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QTextCursor

from dsh_companion.core.i18n import tr
from dsh_companion.gui.history.blocks import Target
from dsh_companion.gui.history.reader import Reader
from dsh_companion.gui.history.scrolling import Scroller
from dsh_companion.gui.history.selection import Selection
from dsh_companion.gui.history.strip import Placed
from dsh_companion.gui.history.typesetting import is_code, spanning
from dsh_companion.gui.jobs import Jobs
from dsh_companion.gui.widgets import tooltip


class Transcript(Scroller):
    """`pressed`, with the `Target` that the user points at. `link_clicked`, with a web address.

    `session_clicked`, with a subagent's id.
    """

    pressed = Signal(object)
    link_clicked = Signal(QUrl)
    session_clicked = Signal(str)

    def __init__(self, reader: Reader, jobs: Jobs) -> None:
        super().__init__(reader, jobs)
        self.setAccessibleName(tr("Transcript"))
        self.setMinimumWidth(240)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.viewport().setMouseTracking(True)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        bar = self.verticalScrollBar()
        match event.key():
            case Qt.Key.Key_Home:
                bar.setValue(0)
            case Qt.Key.Key_End:
                bar.setValue(bar.maximum())
            case Qt.Key.Key_Space:
                bar.setValue(bar.value() + bar.pageStep())
            case Qt.Key.Key_Left | Qt.Key.Key_Right:
                self._point_at_next(1 if event.key() == Qt.Key.Key_Right else -1)
            case Qt.Key.Key_Return | Qt.Key.Key_Enter if self.hovered:
                self._click(self.hovered)
            case _:
                super().keyPressEvent(event)

    def _point_at_next(self, step: int) -> None:
        """Round the blocks on screen that can be clicked."""
        if clickable := [placed for placed in self.strip.visible if placed.block.click][::step]:
            places = [placed[:2] for placed in clickable]
            at = places.index(self.hovered[:2]) if self.hovered and self.hovered[:2] in places else -1
            self._hover(placed := clickable[(at + 1) % len(clickable)])
            self._pick(placed)

    def _hover(self, placed: Placed | None) -> None:
        self.hovered = placed
        self.viewport().update()
        self.moved.emit()

    def _pick(self, placed: Placed) -> None:
        self.current, self.following = placed.number, self.following and placed.number == self.strip.count
        self.pressed.emit(Target(placed.number, placed.block.entry))
        self.viewport().update()

    def _click(self, placed: Placed) -> None:
        if (click := placed.block.click) and click.amount is None:
            self.session_clicked.emit(click.target)
        elif click and click.amount is not None:
            self.following = False  # what was clicked stays under the mouse
            self.reader.unfold(placed.number, click.target, click.amount)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if placed := self.placed_at(event.position()):
            if event.button() == Qt.MouseButton.LeftButton:
                spot = self.spot_at(placed, event.position())
                extends = event.modifiers() & Qt.KeyboardModifier.ShiftModifier and self.selection.anchor.number
                self.selection = Selection(self.selection.anchor if extends else spot, spot)
            elif self.selection.is_empty:
                self._select_code(placed, event.position())
            self._pick(placed)

    def _select_code(self, placed: Placed, point: QPointF) -> None:
        """So that Copy in the context menu takes the piece of code under the mouse."""
        spot, document = self.spot_at(placed, point), self.typesetter.setting(placed.block).document
        if document and is_code(frame := document.frameAt(spot.position)):
            self.selection = Selection.in_block(spot, frame.firstPosition(), frame.lastPosition())

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        placed = self.placed_at(event.position())
        if placed and not placed.block.click and (document := self.typesetter.setting(placed.block).document):
            spot = self.spot_at(placed, event.position())
            (word := spanning(document, spot.position, spot.position)).select(QTextCursor.SelectionType.WordUnderCursor)
            self.selection = Selection.in_block(spot, word.anchor(), word.position())
            self.viewport().update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point, is_dragging = event.position(), event.buttons() & Qt.MouseButton.LeftButton
        if is_dragging and (beyond := round(min(point.y(), 0) + max(point.y() - self.strip.room, 0))):
            self.verticalScrollBar().setValue(self.verticalScrollBar().value() + beyond)
        if (placed := self.placed_at(point)) is None:
            return
        link, shapes = self.link_at(placed, point), Qt.CursorShape
        if is_dragging and self.selection.anchor.number and not placed.block.click:
            self.selection = Selection(self.selection.anchor, self.spot_at(placed, point))
        inside = self.box_of(placed).contains(point)
        shape = shapes.IBeamCursor if inside and placed.block.html else shapes.ArrowCursor
        self.viewport().setCursor(shapes.PointingHandCursor if link or (inside and placed.block.click) else shape)
        self.viewport().setToolTip(tooltip(link))
        if is_dragging or placed != self.hovered:
            self._hover(placed)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        placed = self.placed_at(event.position())
        if not placed or event.button() != Qt.MouseButton.LeftButton or not self.selection.is_empty:
            return
        if link := self.link_at(placed, event.position()):
            self.link_clicked.emit(QUrl(link))
        elif self.box_of(placed).contains(event.position()):
            self._click(placed)

    def leaveEvent(self, event: QEvent) -> None:
        self._hover(None)
