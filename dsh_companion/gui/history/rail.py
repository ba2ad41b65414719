"""The node rail: a tick for each exchange, or for those around the current one when they do not all fit."""

from html import escape

from PySide6.QtCore import QEvent, QPoint, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QToolTip, QWidget

from dsh_companion.core.display import one_line
from dsh_companion.core.i18n import tr
from dsh_companion.gui import theme
from dsh_companion.gui.history.parts import fill, tint
from dsh_companion.gui.history.reader import Reader
from dsh_companion.gui.history.wording import joined, moment_text, opening_text, standing_text

_WIDTH, _PITCH, _FADING, _NOTCH = 20, 12, 4, 120


class Rail(QWidget):
    """`chosen`, with the number of an exchange."""

    chosen = Signal(int)

    def __init__(self, reader: Reader) -> None:
        super().__init__()
        self._reader, self._first, self._hovered, self._turned = reader, 1, 0, 0
        self.current = 0
        self.setFixedWidth(_WIDTH)
        self.setMouseTracking(True)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName(tr("Exchanges"))
        reader.rows_changed.connect(self.update)
        reader.changed.connect(self.update)

    @property
    def numbers(self) -> range:
        """Those that have a tick."""
        fitting = min(self._reader.count, max(1, self.height() // _PITCH - 2))
        first = max(1, min(self._first, self._reader.count - fitting + 1))
        return range(first, first + fitting)

    def y_of(self, number: int) -> int:
        numbers = self.numbers
        return (self.height() - (len(numbers) - 1) * _PITCH) // 2 + (number - numbers.start) * _PITCH

    def set_current(self, number: int) -> None:
        """The ticks stay where they are until it comes near an end, so that a click does not move them."""
        self.current, numbers = number, self.numbers
        if number not in numbers[_FADING:-_FADING]:
            self._first = number - len(numbers) // 2
        self.update()

    def _number_at(self, y: float) -> int:
        number = self.numbers.start + round((y - self.y_of(self.numbers.start)) / _PITCH)
        return number if number in self.numbers else 0

    def paintEvent(self, event: QPaintEvent) -> None:
        colors, numbers, count = theme.colors(), self.numbers, self._reader.count
        with QPainter(self) as painter:
            for number in numbers if count > 1 else ():
                row, is_marked = self._reader.row(number), number in (self.current, self._hovered)
                color = colors.accent if number == self.current else colors.text if is_marked else colors.faint
                width = 14 if is_marked else 3 if row and row.deleted else 8
                # Fading ticks say that there are more beyond them.
                from_top = number - numbers.start if numbers.start > 1 else _FADING
                from_bottom = numbers[-1] - number if numbers[-1] < count else _FADING
                strength = 1 if is_marked else (1 + min(from_top, from_bottom, _FADING)) / (1 + _FADING)
                fill(painter, QRectF(_WIDTH - 5 - width, self.y_of(number) - 1, width, 2), tint(color, strength), 1)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._hovered = self._number_at(event.position().y())
        self.update()
        if row := self._reader.row(self._hovered):
            facts = joined(f"#{row.number}", moment_text(row.time), standing_text(row))
            opening, reply = escape(one_line(opening_text(row), 120)), escape(one_line(row.reply, 160))
            preview = f"<p>{escape(facts)}</p><p><b>{opening}</b></p>" + (f"<p>{reply}</p>" if reply else "")
            QToolTip.showText(self.mapToGlobal(QPoint(0, self.y_of(row.number))), preview, self)
        else:
            QToolTip.hideText()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if number := self._number_at(event.position().y()):
            self.chosen.emit(number)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._turned += event.angleDelta().y()  # a touchpad sends a notch in many small parts
        if steps := int(self._turned / _NOTCH):
            self._turned -= steps * _NOTCH
            self.chosen.emit(max(1, min(self.current - steps, self._reader.count)))

    def leaveEvent(self, event: QEvent) -> None:
        self._hovered = 0
        self.update()
