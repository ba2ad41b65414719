"""What the app shows when it has no home."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QLabel, QMainWindow

from dsh_companion.core.i18n import tr
from dsh_companion.gui import theme
from dsh_companion.gui.widgets import Handler, button, column, label, panel, row


class Welcome(QMainWindow):
    """`quit_wanted`, when it is closed."""

    quit_wanted = Signal()

    def __init__(self, reason: str, choose_folder: Handler, open_demo: Handler, open_settings: Handler) -> None:
        super().__init__()
        self.setWindowTitle("DSH Companion")
        picture, self.reason = QLabel(), label(reason, "muted", selectable=True)
        picture.setPixmap(theme.pixmap("app", size=72))
        texts = (
            picture,
            label(tr("Welcome to DSH Companion"), "heading"),
            label(tr("Choose DSH's home, usually .dsh in your user folder, or look around in a demo first.")),
            self.reason,
        )
        for text in texts:
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        buttons = (
            button(tr("Choose a folder…"), choose_folder, "primary", "folder-open"),
            button(tr("Open the demo"), open_demo, icon="play"),
            button(tr("Settings…"), open_settings, icon="settings"),
        )
        self.setCentralWidget(
            panel(column(None, *texts, row(None, *buttons, None), None, spacing=18, margins=(70, 30, 70, 50)))
        )
        self.resize(680, 440)

    def shut_down(self) -> None:
        self.hide()
        self.deleteLater()

    def closeEvent(self, event: QCloseEvent) -> None:
        self.quit_wanted.emit()
