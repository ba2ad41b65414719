"""The main window: it lays out the frame, and has each feature install itself."""

from pathlib import Path

from PySide6.QtCore import QByteArray, Qt, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QLineEdit, QMainWindow, QSplitter

from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.i18n import tr
from dsh_companion.gui import cleanup, connection, deleting, doctor, handoff, history, theme, transfer
from dsh_companion.gui.dialogs import tell
from dsh_companion.gui.frame.actions import Actions
from dsh_companion.gui.frame.banners import Banners
from dsh_companion.gui.frame.changes import Changes
from dsh_companion.gui.frame.pages import Pages
from dsh_companion.gui.frame.status import StatusBar
from dsh_companion.gui.jobs import Jobs
from dsh_companion.gui.live import Live
from dsh_companion.gui.preferences import Preferences
from dsh_companion.gui.sessions import commands
from dsh_companion.gui.sessions.page import SessionsPage
from dsh_companion.gui.shell import Hooks, Shell
from dsh_companion.gui.tray import attention
from dsh_companion.gui.tray.notifier import Notifier
from dsh_companion.gui.widgets import column, panel, rule

# Their order is that of the toolbar, the menus, the sidebar and the tabs.
_FEATURES = (connection, history, handoff, transfer, cleanup, doctor, deleting, commands, attention)
_ROOMY_WIDTH = 1400


class MainWindow(QMainWindow):
    """`quit_wanted`, when the app should end."""

    quit_wanted = Signal()

    def __init__(self, home: Home, preferences: Preferences) -> None:
        super().__init__()
        self.setWindowTitle("DSH Companion")
        self.setAcceptDrops(True)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.shell = shell = self._build_shell(Catalog(home), preferences)
        self._splitter = QSplitter(handleWidth=1, childrenCollapsible=False)
        self._splitter.addWidget(shell.pages.sidebar)
        self._splitter.addWidget(shell.pages)
        self._splitter.setStretchFactor(1, 1)
        layout = column(rule(), shell.banners, self._splitter, spacing=0)
        layout.setStretchFactor(self._splitter, 1)
        self.setCentralWidget(panel(layout))
        self.setStatusBar(shell.status)
        self._wire()
        for feature in _FEATURES:
            feature.install(shell)
        self._restore_layout()
        shell.sessions.setFocus()

    def _build_shell(self, catalog: Catalog, preferences: Preferences) -> Shell:
        jobs, search, banners = Jobs(), _search_field(), Banners()
        live = Live(catalog, jobs)
        sessions, status = SessionsPage(live, search), StatusBar(live, jobs)
        actions = Actions(self, search, lambda: sessions.in_front)
        changes, pages = Changes(self, catalog, live, jobs, status, banners), Pages(live, actions, sessions)
        notifier = Notifier(self, banners, self.quit_wanted.emit)
        return Shell(
            self,
            catalog,
            live,
            jobs,
            preferences,
            actions,
            changes,
            pages,
            sessions,
            search,
            status,
            banners,
            notifier,
            Hooks(self),
        )

    def _wire(self) -> None:
        shell = self.shell
        live, actions = shell.live, shell.actions
        actions.add(
            "edit", tr("Undo"), shell.changes.undo, "Ctrl+Z", icon="undo-2", enabled=lambda: shell.changes.can_undo
        )
        actions.add("edit", tr("Search"), self._begin_search, "Ctrl+F", icon="search")
        actions.menus["edit"].addSeparator()
        for key, pressed in (("Esc", shell.search.clear), ("Down", shell.sessions.enter_list)):
            shell.search.addAction("", key, pressed).setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        for changed in (
            live.snapshot_changed,
            live.host_changed,
            shell.sessions.selection_changed,
            shell.pages.changed,
            shell.changes.finished,
        ):
            changed.connect(lambda: actions.update())  # noqa: PLW0108  (drops the receipt)
        shell.jobs.refused.connect(lambda reason: tell(self, tr("That did not work"), reason))
        live.unreadable.connect(lambda reason: shell.banners.put("unreadable", reason, icon="triangle-alert"))
        live.snapshot_changed.connect(lambda: shell.banners.clear("unreadable"))

    def _begin_search(self) -> None:
        self.shell.search.setFocus()
        self.shell.search.selectAll()

    def _restore_layout(self) -> None:
        recall, screen = self.shell.preferences.recall, self.screen().availableGeometry()
        if not self.restoreGeometry(QByteArray(recall("geometry", bytes, b""))):
            self.resize(min(1560, screen.width() - 40), min(920, screen.height() - 60))
            if screen.width() < _ROOMY_WIDTH:
                self.setWindowState(Qt.WindowState.WindowMaximized)
        side, rest = 210, self.width() - 210
        self._splitter.setSizes(recall("sidebar", list[int], [side, rest]))
        self.shell.sessions.setSizes(recall("panes", list[int], [rest * 44 // 100, rest * 56 // 100]))

    def shut_down(self) -> None:
        """Remember the layout, and wait for the window's threads."""
        shell = self.shell
        shell.preferences.remember("geometry", bytes(self.saveGeometry().data()))
        for name, splitter in (("sidebar", self._splitter), ("panes", shell.sessions)):
            if all(splitter.sizes()):
                shell.preferences.remember(name, splitter.sizes())
        self.hide()
        if shell.notifier.icon:
            shell.notifier.icon.hide()
        shell.hooks.closing.emit()
        shell.jobs.close()
        shell.live.close()
        self.deleteLater()

    def closeEvent(self, event: QCloseEvent) -> None:
        shell = self.shell
        if not shell.notifier.enter_tray():
            self.quit_wanted.emit()
        elif not shell.preferences.recall("told-about-tray", bool, False):
            shell.preferences.remember("told-about-tray", True)
            text = tr("It watches handoffs and tells you when DSH needs you. Quit it from the tray icon's menu.")
            shell.notifier.notify(tr("DSH Companion is still running"), text)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if event.source() is None and any(url.isLocalFile() for url in event.mimeData().urls()):
            event.setDropAction(Qt.DropAction.CopyAction)  # after a move, the file manager would delete the archive
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        self.shell.hooks.files_dropped.emit(
            [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        )


def _search_field() -> QLineEdit:
    field = QLineEdit(placeholderText=tr("Search titles and messages"), clearButtonEnabled=True)
    field.setAccessibleName(tr("Search"))
    field.setFixedWidth(360)
    field.addAction(theme.icon("search"), QLineEdit.ActionPosition.LeadingPosition).setText(tr("Search"))
    return field
