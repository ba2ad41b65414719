"""Scrolling over a whole session, going to a place in it, and following its end."""

from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QPaintEvent, QResizeEvent

from dsh_companion.gui.history.blocks import Target, is_tool_key, stretch_key
from dsh_companion.gui.history.canvas import Canvas
from dsh_companion.gui.history.reader import Reader
from dsh_companion.gui.history.selection import Selection
from dsh_companion.gui.jobs import Jobs

_MARGIN, _WIDEST, _STEP = 14, 760, 24
_AROUND_A_HIT = 4000  # characters


class Scroller(Canvas):
    """Signals:

    `page_shown`, once a session has been painted for the first time with nothing missing.
    `moved`, when other blocks are on screen or under the mouse.
    `current_changed`, when `current` has by scrolling.
    """

    page_shown = Signal()
    moved = Signal()
    current_changed = Signal()

    def __init__(self, reader: Reader, jobs: Jobs) -> None:
        super().__init__(reader, jobs)
        self.following, self.is_shown = True, False
        self._pending: Target | None = None
        self._bar_value, self._setting_bar = 0, False
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.verticalScrollBar().setSingleStep(_STEP)
        self.verticalScrollBar().sliderReleased.connect(self._show)
        reader.opened.connect(self._begin)
        reader.changed.connect(self._take_pages)

    def go_to(self, target: Target, flash: bool = True) -> None:
        """Unfolds the entry if there are words to show in it."""
        self.following, self.current, self._pending = False, target.number, target
        self.flashed, self.selection = target if flash else Target(0), Selection()
        if target.words or is_tool_key(target.entry):
            unfolded = {key: amount for key, amount in self.reader.unfolded.items() if amount}
            around = stretch_key(target.entry, max(0, target.end - _AROUND_A_HIT))
            unfolded[around] = max(unfolded.get(around, 0), target.end + _AROUND_A_HIT)
            self.reader.unfolded = unfolded
            self.reader.unfold(target.number, target.entry, 1)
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
        selected = self.selection.ends(self.strip, self.typesetter)
        pages, count = self.reader.pages, self.reader.count
        if self.following and self.strip.count in pages and count == self.strip.count + 1 and count not in pages:
            count -= 1  # a new exchange comes into view once it is read, and not as a blank before that
        self.strip.update(pages, count, self.following and self.selection.is_empty)
        if selected != self.selection.ends(self.strip, self.typesetter):
            self.selection = Selection()
        if hovered := self.hovered:  # its block may have been rendered again
            by_key = {(placed.number, placed.block.key): placed for placed in self.strip.visible}
            self.hovered = by_key.get((hovered.number, hovered.block.key))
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
        with_words = [nth for nth in own if target.words.casefold() in blocks[nth].text.casefold()]
        nth = (with_words or [nth for nth in own if blocks[nth].end >= target.end] or own)[0]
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
