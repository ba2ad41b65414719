"""Using the window as a person does: by what it shows."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QAbstractButton, QApplication, QDialog, QLabel

from dsh_companion.gui.window import MainWindow

PATIENCE_MS = 30_000


class Driver:
    def __init__(self, qtbot, launcher):
        self.qtbot, self.launcher = qtbot, launcher

    @property
    def window(self):
        return self.launcher.window

    @property
    def shell(self):
        return self.window.shell

    @property
    def table(self):
        return self.shell.sessions.table

    @property
    def titles(self):
        return [session.name for session, _ in self.table.rows.rows]

    @property
    def message(self):
        return self.shell.status.message.text()

    def wait(self, condition):
        """Gives the condition's first true value."""
        found = []
        self.qtbot.waitUntil(lambda: bool(found.append(condition()) or found[-1]), timeout=PATIENCE_MS)
        return found[-1]

    def settle(self):
        """Until the list is read, DSH has been looked for, and no job runs."""
        if isinstance(self.window, MainWindow):
            live = self.shell.live
            self.wait(lambda: live.host and all(session.summarized for session in live.snapshot.sessions.values()))
            self.wait(lambda: not self.shell.jobs.running)
        return self

    def select(self, *titles):
        for number, title in enumerate(titles):
            self.wait(lambda title=title: title in self.titles)
            index = self.table.model().index(self.titles.index(title), 0)
            self.table.scrollTo(index)
            modifier = Qt.KeyboardModifier.ControlModifier if number else Qt.KeyboardModifier.NoModifier
            at = self.table.visualRect(index).center()
            self.qtbot.mouseClick(self.table.viewport(), Qt.MouseButton.LeftButton, modifier, at)

    def go(self, place):
        """Click a place in the sidebar, and give its page."""
        sidebar = self.shell.pages.sidebar
        row = self.wait(lambda: [row for row, known in enumerate(sidebar.places) if known.title == place])[0]
        at = sidebar.visualItemRect(sidebar.item(row)).center()
        self.qtbot.mouseClick(sidebar.viewport(), Qt.MouseButton.LeftButton, pos=at)
        return self.shell.pages.currentWidget()

    def action(self, text):
        return next(a for menu in self.shell.actions.menus.values() for a in menu.actions() if a.text() == text)

    def choose(self, text):
        """A menu entry, once it is enabled."""
        self.wait(self.action(text).isEnabled)
        self.action(text).trigger()

    def press(self, keys, widget=None):
        """A shortcut, with the focus in `widget` or the list."""
        widget = widget or self.table
        widget.window().activateWindow()
        widget.setFocus()
        self.wait(widget.hasFocus)
        self.qtbot.keySequence(widget, QKeySequence(keys))

    def dialog(self, heading=""):
        """The open dialog whose heading contains the text."""

        def find():
            dialogs = [w for w in QApplication.topLevelWidgets() if isinstance(w, QDialog) and w.isVisible()]
            return next((d for d in dialogs if not heading or heading in d.heading.text()), None)

        return self.wait(find)

    def click(self, text, inside=None):
        """A visible button, once it is enabled."""

        def find():
            buttons = (inside or QApplication.activeModalWidget() or self.window).findChildren(QAbstractButton)
            return next((b for b in buttons if b.text() == text and b.isVisible() and b.isEnabled()), None)

        found = self.wait(find)
        self.qtbot.mouseClick(found, Qt.MouseButton.LeftButton, pos=QPoint(8, found.height() // 2))

    def text_of(self, widget):
        return "\n".join(label.text() for label in widget.findChildren(QLabel) if label.isVisible())
