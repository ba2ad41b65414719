"""What the pages behind the sidebar are made of."""

from collections.abc import Sequence

from PySide6.QtGui import QFocusEvent
from PySide6.QtWidgets import QFrame, QLayout, QWidget

from dsh_companion.gui.widgets import column, label, row


class Page(QWidget):
    """A heading and `subtitle`, with controls to their right, above a body."""

    def lay_out(self, title: str, controls: Sequence[QWidget], body: QWidget, main: QWidget) -> None:
        """`main` takes the focus when the page is opened."""
        self.subtitle, self._main = label(kind="muted"), main
        top = row(column(label(title, "heading"), self.subtitle, spacing=2), *controls)
        top.setStretch(0, 1)
        self.setLayout(column(top, body, spacing=12, margins=(22, 18, 22, 8)))
        self.setAccessibleName(title)

    def focusInEvent(self, event: QFocusEvent) -> None:
        """With a focus proxy instead, Tab would skip the controls."""
        self._main.setFocus()


def card(layout: QLayout) -> QFrame:
    made = QFrame()
    made.setProperty("kind", "card")
    made.setLayout(layout)
    return made
