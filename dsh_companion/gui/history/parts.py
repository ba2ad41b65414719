"""Small things that the outline, the transcript, the composer and the search panel share."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QGuiApplication, QPainter
from PySide6.QtWidgets import QToolButton

from dsh_companion.core.i18n import tr
from dsh_companion.gui import theme
from dsh_companion.gui.shell import Shell
from dsh_companion.gui.widgets import Handler, tooltip

RADIUS = 9
FOUND = QColor(255, 196, 0, 100)  # behind the words that were searched for


def icon_button(icon: str, name: str, clicked: Handler) -> QToolButton:
    made = QToolButton()
    made.setIcon(theme.icon(icon))
    made.setAccessibleName(name)
    made.setToolTip(tooltip(name))
    made.setStyleSheet("QToolButton { padding: 2px }")
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.clicked.connect(lambda: clicked())  # noqa: PLW0108  (drops the signal's argument)
    return made


def copy_text(shell: Shell, text: str) -> None:
    if text:
        QGuiApplication.clipboard().setText(text)
    shell.status.say(tr("Copied") if text else tr("There is no text to copy."))


def small_font(font: QFont) -> QFont:
    small = QFont(font)
    small.setPointSizeF(max(8.25, font.pointSizeF() * 0.88))
    return small


def fill(painter: QPainter, area: QRectF, color: str | QColor, radius: float = RADIUS) -> None:
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(color))
    painter.drawRoundedRect(area, radius, radius)
    painter.restore()


def tint(color: str, strength: float) -> QColor:
    made = QColor(color)
    made.setAlphaF(strength)
    return made
