"""The transcript: scrolling over a whole session, following its end, selecting, and clicking."""

from PySide6.QtCore import QEvent, QPointF, Qt, QUrl, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPaintEvent, QResizeEvent, QTextCursor

from dsh_companion.core.i18n import tr
from dsh_companion.gui.history.blocks import Target
from dsh_companion.gui.history.canvas import Canvas
from dsh_companion.gui.history.reader import Reader
from dsh_companion.gui.history.selection import Selection
from dsh_companion.gui.history.strip import Placed
from dsh_companion.gui.history.typesetting import is_code, spanning
from dsh_companion.gui.jobs import Jobs
from dsh_companion.gui.widgets import tooltip

_MARGIN, _WIDEST, _STEP = 14, 760, 24


class Transcript(Canvas):
    """Signals:

    `page_shown`, once a session has been painted for the first time with nothing missing.
    `moved`, when other blocks are on screen or under the mouse.
    `current_changed`, when `current` has by scrolling. `pressed`, with the `Target` under a mouse button.
    `link_clicked`, with a web address. `session_clicked`, with a subagent's id.
    """

    page_shown = Signal()
    moved = Signal()
    current_changed = Signal()
    pressed = Signal(object)
    link_clicked = Signal(QUrl)
    session_clicked = Signal(str)

    def __init__(self, reader: Reader, jobs: Jobs) -> None:
        super().__init__(reader, jobs)
        self.following, self.is_shown = True, False
        self._pending: Target | None = None
        self._bar_value, self._setting_bar = 0, False
        self.setAccessibleName(tr("Transcript"))
        self.setMinimumWidth(240)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.viewport().setMouseTracking(True)
        self.verticalScrollBar().setSingleStep(_STEP)
        self.verticalScrollBar().sliderReleased.connect(self._show)
        reader.opened.connect(self._begin)
        reader.changed.connect(self._take_pages)

    @property
    def selected_text(self) -> str:
        return self.selection.text(self.strip, self.typesetter)

    def go_to(self, target: Target, flash: bool = True) -> None:
        """Unfolds the entry if there are words to show in it."""
        self.following, self.current, self._pending = False, target.number, target
        self.flashed, self.selection = target if flash else Target(0), Selection()
        if target.words or ":" in target.entry:
            self.reader.unfolded = {key: amount for key, amount in self.reader.unfolded.items() if amount}
            wanted = max(1, target.end, self.reader.unfolded.get(target.entry, 0))
            self.reader.unfold(target.number, target.entry, wanted)
        self._take_pages()

    def go_to_end(self) -> None:
        self.following, self._pending, self.selection = True, None, Selection()
        self._take_pages()

    def _begin(self) -> None:
        self.strip.clear()
        self.typesetter.clear()
        self.flashed, self.hovered, self.current, self.is_shown = Target(0), None, 0, False
        self.go_to_end()

    def _take_pages(self) -> None:
        selected = self.selected_text if len(self.selection.numbers) == 1 else None
        pages, count = self.reader.pages, self.reader.count
        if self.following and self.strip.count in pages and count == self.strip.count + 1 and count not in pages:
            count -= 1  # a new exchange comes into view once it is read, and not as a blank before that
        self.strip.update(pages, count, self.following and self.selection.is_empty)
        if selected is not None and selected != self.selected_text:
            self.selection = Selection()
        if self._pending:
            self._approach(self._pending)
        elif self.following:
            self._set_current(self.strip.count)
        self._show()

    def _approach(self, target: Target) -> None:
        if not self.reader.is_fresh(target.number):
            if all(placed.number != target.number for placed in self.strip.visible):
                self.strip.go_to(target.number)
            return
        self._pending, blocks = None, self.strip.blocks(target.number)
        own = [nth for nth, block in enumerate(blocks) if block.entry == target.entry] or [0]
        nth = next((nth for nth in own if target.words.casefold() in blocks[nth].text.casefold()), own[0])
        depth = 0
        for match in self.matches(blocks[nth], target.words)[:1]:
            line = match.block().layout().lineForTextPosition(match.positionInBlock())
            depth = round(match.document().documentLayout().blockBoundingRect(match.block()).top() + line.y())
        if depth > self.strip.room // 2 or nth > own[0]:
            self.strip.go_to(target.number, nth, self.strip.room // 3 - depth)
        else:
            self.strip.go_to(target.number, *((0, 0) if nth <= 1 else (nth, 2 * _STEP)))
        self.following = self.strip.at_end and target.number == self.strip.count
        self.flash.stop()
        self.flash.start()

    def _show(self) -> None:
        bar, visible, (above, below) = self.verticalScrollBar(), self.strip.visible, self.strip.extent
        if not bar.isSliderDown():  # the guessed heights change as they are read, which must not fight the mouse
            self._setting_bar, self._bar_value = True, above
            bar.setRange(0, above + below)
            bar.setPageStep(max(_STEP, self.strip.room - _STEP))
            bar.setValue(above)
            if (sheet := "" if above + below else "QScrollBar::handle { background: none }") != bar.styleSheet():
                bar.setStyleSheet(sheet)  # it keeps its room, or its coming would change the text's width
            self._setting_bar = False
        if visible:
            self.reader.want(range(visible[0].number, visible[-1].number + 1), self.selection.numbers)
        self.viewport().update()
        self.moved.emit()

    def _set_current(self, number: int) -> None:
        if number != self.current:
            self.current = number
            self.current_changed.emit()

    def _scrolled(self) -> None:
        self.following, self._pending, self.hovered = self.strip.at_end, None, None
        at_start = self.strip.extent[0] == 0
        if placed := self.placed_at(QPointF(0, 0 if at_start else self.strip.room / 4)):
            self._set_current(self.strip.count if self.following else placed.number)
        self._show()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        if self._setting_bar:
            return
        bar = self.verticalScrollBar()
        pixels, self._bar_value = bar.value() - self._bar_value, bar.value()
        if bar.value() == 0:
            self.strip.go_to(1)
        elif bar.value() == bar.maximum():
            self.strip.go_to_end()
        elif abs(pixels) <= 2 * self.strip.room:
            self.strip.scroll(pixels)
        else:
            self.strip.seek(bar.value())
        self._scrolled()

    def resizeEvent(self, event: QResizeEvent) -> None:
        width = self.viewport().width()
        self.typesetter.width, self.strip.room = min(_WIDEST, width - _MARGIN - _MARGIN // 2), self.viewport().height()
        self.margin = max(_MARGIN, (width - self.typesetter.width) // 2)
        self._take_pages()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        looks = {placed.block.look for placed in self.strip.visible}
        if looks and "unread" not in looks and not self.is_shown:
            self.is_shown = True
            self.page_shown.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        bar = self.verticalScrollBar()
        values: dict[int, int] = {
            Qt.Key.Key_Home: 0,
            Qt.Key.Key_End: bar.maximum(),
            Qt.Key.Key_Space: bar.value() + bar.pageStep(),
        }
        if event.key() in values:
            bar.setValue(values[event.key()])
        else:
            super().keyPressEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if placed := self.placed_at(event.position()):
            if event.button() == Qt.MouseButton.LeftButton:
                spot = self.spot_at(placed, event.position())
                extends = event.modifiers() & Qt.KeyboardModifier.ShiftModifier and self.selection.anchor.number
                self.selection = Selection(self.selection.anchor if extends else spot, spot)
            elif self.selection.is_empty:
                self._select_code(placed, event.position())
            self.current, self.following = placed.number, self.following and placed.number == self.strip.count
            self.pressed.emit(Target(placed.number, placed.block.entry))
            self.viewport().update()

    def _select_code(self, placed: Placed, point: QPointF) -> None:
        """So that Copy in the context menu takes the piece of code under the mouse."""
        spot, document = self.spot_at(placed, point), self.typesetter.setting(placed.block).document
        if document and is_code(frame := document.frameAt(spot.position)):
            self.selection = Selection(
                *(spot._replace(position=at) for at in (frame.firstPosition(), frame.lastPosition()))
            )

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        placed = self.placed_at(event.position())
        if placed and not placed.block.click and (document := self.typesetter.setting(placed.block).document):
            spot = self.spot_at(placed, event.position())
            (word := spanning(document, spot.position, spot.position)).select(QTextCursor.SelectionType.WordUnderCursor)
            self.selection = Selection(*(spot._replace(position=at) for at in (word.anchor(), word.position())))
            self.viewport().update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point, is_dragging = event.position(), event.buttons() & Qt.MouseButton.LeftButton
        if is_dragging and (beyond := round(min(point.y(), 0) + max(point.y() - self.strip.room, 0))):
            self.verticalScrollBar().setValue(self._bar_value + beyond)
        before, self.hovered = self.hovered, (placed := self.placed_at(point))
        if placed is None:
            return
        link, shapes = self.link_at(placed, point), Qt.CursorShape
        if is_dragging and self.selection.anchor.number and not placed.block.click:
            self.selection = Selection(self.selection.anchor, self.spot_at(placed, point))
        inside = self.box_of(placed).contains(point)
        shape = shapes.IBeamCursor if inside and placed.block.html else shapes.ArrowCursor
        self.viewport().setCursor(shapes.PointingHandCursor if link or (inside and placed.block.click) else shape)
        self.viewport().setToolTip(tooltip(link))
        if is_dragging or before != placed:
            self.viewport().update()
            self.moved.emit()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        placed = self.placed_at(event.position())
        if not placed or event.button() != Qt.MouseButton.LeftButton or not self.selection.is_empty:
            return
        if link := self.link_at(placed, event.position()):
            self.link_clicked.emit(QUrl(link))
        elif (click := placed.block.click) and self.box_of(placed).contains(event.position()):
            if click.amount is None:
                self.session_clicked.emit(click.target)
            else:
                self.following = False  # what was clicked stays under the mouse
                self.reader.unfold(placed.number, click.target, click.amount)

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered = None
        self.viewport().update()
        self.moved.emit()
