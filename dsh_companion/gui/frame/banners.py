"""Notices across the top of the window."""

from PySide6.QtWidgets import QFrame, QLabel, QToolButton, QWidget

from dsh_companion.core.i18n import tr
from dsh_companion.gui import theme
from dsh_companion.gui.widgets import Handler, button, column, label, row


class Banners(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._layout = column(spacing=0)
        self.setLayout(self._layout)
        self._shown: dict[str, tuple[str, QFrame]] = {}
        self._dismissed: dict[str, str] = {}

    @property
    def texts(self) -> list[str]:
        return [text for text, _ in self._shown.values()]

    def put(self, key: str, text: str, action: tuple[str, Handler] | None = None, icon: str = "info") -> None:
        """Replaces the banner with that key. One that the user closed stays away until its text changes."""
        if text in (self._dismissed.get(key), self._shown.get(key, [None])[0]):
            return
        self.clear(key)
        picture, close, frame = QLabel(), QToolButton(), QFrame()
        picture.setPixmap(theme.pixmap(icon, theme.colors().accent))
        close.setIcon(theme.icon("x"))
        close.setAccessibleName(tr("Close"))
        close.clicked.connect(lambda: self._dismiss(key, text))
        buttons = [button(*action, "link")] if action else []
        layout = row(picture, label(text), *buttons, close, spacing=10, margins=(16, 5, 8, 5))
        layout.setStretch(1, 1)
        frame.setProperty("kind", "banner")
        frame.setLayout(layout)
        self._layout.addWidget(frame)
        self._shown[key] = text, frame

    def clear(self, key: str) -> None:
        self._dismissed.pop(key, None)
        if key in self._shown:
            _, frame = self._shown.pop(key)
            frame.hide()
            frame.deleteLater()

    def _dismiss(self, key: str, text: str) -> None:
        self.clear(key)
        self._dismissed[key] = text
