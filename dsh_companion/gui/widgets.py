"""Small parts that every view uses. Text from a log stays text in all of them."""

import html
from collections.abc import Callable, Sequence
from functools import cache
from typing import Literal

from PySide6.QtCore import QRect, QRectF, QSize, Qt
from PySide6.QtGui import QAction, QPainter, QPaintEvent, QTextOption
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from dsh_companion.gui import theme

Handler = Callable[[], object]
TextKind = Literal["", "muted", "heading", "strong", "danger", "warning"]
ButtonKind = Literal["", "primary", "danger", "link"]
Member = QWidget | QLayout | None
"""None stands for a stretch."""


def label(text: str = "", kind: TextKind = "", *, wrap: bool = True, selectable: bool = False) -> QLabel:
    made = QLabel()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setText(text)
    made.setProperty("kind", kind)
    made.setWordWrap(wrap)
    if selectable:
        made.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return made


def tooltip(text: str) -> str:
    """Tooltips have no plain-text mode."""
    return f'<p style="white-space: pre-wrap">{html.escape(text)}</p>' if text else ""


def button(text: str, clicked: Handler, kind: ButtonKind = "", icon: str | None = None) -> QPushButton:
    made = QPushButton(text)
    made.setProperty("kind", kind)
    made.setAutoDefault(True)  # Enter presses the button that has the focus
    if icon:
        made.setIcon(theme.icon(icon, "#ffffff" if kind in ("primary", "danger") else None))
    made.clicked.connect(lambda: clicked())  # noqa: PLW0108  (drops the signal's argument)
    return made


def action_button(action: QAction, text: str | None = None, kind: ButtonKind = "") -> QPushButton:
    """Enabled whenever the action is."""
    made = button(text or action.text(), action.trigger, kind)
    made.setEnabled(action.isEnabled())
    action.enabledChanged.connect(made.setEnabled)
    return made


def draw_line(
    painter: QPainter, area: QRect | QRectF, text: str, side: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignLeft
) -> None:
    """The `drawText` that takes flags gives up the interpreter, and must then win it back from any busy worker."""
    painter.drawText(QRectF(area), text, _one_line(side))


@cache
def _one_line(side: Qt.AlignmentFlag) -> QTextOption:
    option = QTextOption(side | Qt.AlignmentFlag.AlignVCenter)
    option.setWrapMode(QTextOption.WrapMode.NoWrap)
    return option


def bring_to_front(window: QWidget) -> None:
    window.setWindowState(window.windowState() & ~Qt.WindowState.WindowMinimized)
    window.show()
    window.raise_()
    window.activateWindow()


def row(*members: Member, spacing: int = 8, margins: Sequence[int] = (0, 0, 0, 0)) -> QBoxLayout:
    return _fill(QHBoxLayout(), members, spacing, margins)


def column(*members: Member, spacing: int = 8, margins: Sequence[int] = (0, 0, 0, 0)) -> QBoxLayout:
    return _fill(QVBoxLayout(), members, spacing, margins)


def _fill(layout: QBoxLayout, members: Sequence[Member], spacing: int, margins: Sequence[int]) -> QBoxLayout:
    layout.setSpacing(spacing)
    layout.setContentsMargins(*margins)
    for member in members:
        if member is None:
            layout.addStretch()
        elif isinstance(member, QLayout):
            layout.addLayout(member)
        else:
            layout.addWidget(member)
    return layout


def rule() -> QFrame:
    """A hairline across a column."""
    made = QFrame()
    made.setProperty("kind", "rule")
    made.setFixedHeight(1)
    return made


def panel(layout: QLayout) -> QWidget:
    made = QWidget()
    made.setLayout(layout)
    return made


class ElidedLabel(QLabel):
    """One line that gives way instead of widening the window."""

    def __init__(self, kind: TextKind = "") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("kind", kind)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        shown = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width() + 1)
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), shown)


class EmptyState(QWidget):
    """What a view shows when it has nothing: why, and what to do next."""

    def __init__(self, icon: str, heading: str = "", advice: str = "", *buttons: QPushButton) -> None:
        super().__init__()
        self._picture, self.heading, self.advice = QLabel(), label(kind="strong"), label(kind="muted")
        for part in (self._picture, self.heading, self.advice):
            part.setAlignment(Qt.AlignmentFlag.AlignCenter)
        parts = (self._picture, self.heading, self.advice, row(None, *buttons, None))
        self.setLayout(column(None, *parts, None, spacing=10, margins=(40, 16, 40, 40)))
        self.set_text(icon, heading, advice)

    def set_text(self, icon: str, heading: str, advice: str) -> None:
        self._picture.setPixmap(theme.pixmap(icon, theme.colors().faint, 36))
        self.heading.setText(heading)
        self.advice.setText(advice)
