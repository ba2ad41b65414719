"""Which window is open, on which home, in which language and theme."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from PySide6.QtCore import QDir, QLibraryInfo, QLocale, QObject, Qt, QTimer, QTranslator, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication, QFileDialog

from dsh_companion import __version__
from dsh_companion.core.dsh.home import Home, find_home
from dsh_companion.core.errors import Refused, explain
from dsh_companion.core.i18n import language, tr, use_language
from dsh_companion.core.progress import Progress
from dsh_companion.core.settings import load_settings
from dsh_companion.gui import failures, instance, theme
from dsh_companion.gui.dialogs import file_chooser, tell
from dsh_companion.gui.jobs import Jobs
from dsh_companion.gui.preferences import Preferences
from dsh_companion.gui.welcome import Welcome
from dsh_companion.gui.widgets import bring_to_front
from dsh_companion.gui.window import MainWindow


class Launcher(QObject):
    """`ended`, when everything has been shut down."""

    ended = Signal()

    def __init__(self, app: QApplication) -> None:
        super().__init__()
        self._app, self._jobs, self._translator = app, Jobs(), QTranslator(self)
        self.preferences = Preferences(load_settings())
        self.window: MainWindow | Welcome | None = None
        self._home: Home | None = None
        self._asked_for: str | None = None
        self._demo: Home | None = None
        self._until_closed, self._until_quit = ExitStack(), ExitStack()
        self._showing_failure = False
        self._jobs.refused.connect(lambda reason: self.window and tell(self.window, tr("That did not work"), reason))
        app.styleHints().colorSchemeChanged.connect(self._follow_system)

    def start(self, chosen: str | None, sessions_root: str | None, demo: bool) -> bool:
        """False if another launch already has a window on this home, and has been raised."""
        settings = self.preferences.settings
        self._dress()
        self._asked_for = chosen or os.environ.get("DSH_HOME", "").strip() or settings.home
        # The folder in the settings belongs to the home that was open when it was set.
        sessions_root = sessions_root or (settings.sessions_root if self._asked_for == settings.home else None)
        try:
            return self._open(self._make_demo() if demo else find_home(self._asked_for, sessions_root))
        except (Refused, OSError) as error:
            return self._open(None, explain(error))

    def quit(self) -> None:
        self._until_closed.close()
        self._jobs.close()
        self.preferences.close()
        self._until_quit.close()
        self.window = None
        self.ended.emit()

    def show_failure(self, error: str) -> None:
        """Any thread may call this. One message at a time is enough."""

        def show() -> None:
            if self.window and not self._showing_failure:
                self._showing_failure = True
                advice = tr("Where it happened, without any conversation text, is in {path}.", path=failures.log_path())
                dialog = tell(self.window, tr("Something unexpected went wrong"), error[:500], advice)
                dialog.destroyed.connect(lambda: setattr(self, "_showing_failure", False))

        self._jobs.on_gui_thread(show)

    def _dress(self) -> None:
        settings = self.preferences.settings
        use_language(settings.language or next(iter(QLocale.system().uiLanguages()), "en"))
        self._app.removeTranslator(self._translator)
        folder = QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)
        if language() != "en" and self._translator.load(f"qtbase_{language()}", folder):
            self._app.installTranslator(self._translator)
        QLocale.setDefault(QLocale(language()))  # also picks the Chinese forms of characters that Japanese shares
        theme.apply_theme(self._app, settings.theme)
        self._app.setWindowIcon(theme.app_icon())

    def _open(self, home: Home | None, reason: str = "") -> bool:
        if home and not (self._home and self._home.sessions == home.sessions) and instance.raise_existing(home):
            return False
        self._until_closed.close()
        self._home = home
        self.window = window = (
            self._main_window(home)
            if home
            else Welcome(reason, self._choose_home, self._open_demo, self._open_settings)
        )
        self._until_closed.callback(window.shut_down)
        window.quit_wanted.connect(self.quit, Qt.ConnectionType.QueuedConnection)
        window.show()
        return True

    def _main_window(self, home: Home) -> MainWindow:
        window = MainWindow(home, self.preferences)
        self._until_closed.callback(instance.listen(home, window, partial(bring_to_front, window)).close)
        actions = window.shell.actions
        actions.menus["file"].addSeparator()
        actions.add("file", tr("Open another home…"), self._choose_home, "Ctrl+Shift+H", icon="folder-open")
        actions.add("file", tr("Open the demo"), self._open_demo, "Ctrl+Alt+D", icon="play")
        actions.menus["file"].addSeparator()
        actions.add("file", tr("Settings…"), self._open_settings, "Ctrl+,", icon="settings").setMenuRole(
            QAction.MenuRole.PreferencesRole
        )
        actions.add("file", tr("Quit"), window.quit_wanted.emit, "Ctrl+Q").setMenuRole(QAction.MenuRole.QuitRole)
        facts = (
            tr("Version {version}, under the MIT licence.", version=__version__),
            tr("Built with Qt (LGPL) and Lucide icons (ISC)."),
            tr("DSH home: {path}", path=home.root),
        )
        actions.add(
            "help", tr("About DSH Companion"), lambda: tell(window, "DSH Companion", *facts), "F1", icon="info"
        ).setMenuRole(QAction.MenuRole.AboutRole)
        if home == self._demo:
            text = tr("This is a demo. Try anything: it is thrown away when you quit.")
            window.shell.banners.put("demo", text, (tr("Choose a folder…"), self._choose_home))
        return window

    def _choose_home(self) -> None:
        def chosen(folder: str) -> None:
            self._switch(
                lambda _: find_home(folder),
                lambda home: self.preferences.change(home=str(home.root), sessions_root=None),
            )
            self._asked_for = folder

        start = str(self._home.root) if self._home and self._home != self._demo else QDir.homePath()
        dialog = file_chooser(self.window, tr("Choose the DSH home"), start, QFileDialog.FileMode.Directory)
        dialog.setFilter(dialog.filter() | QDir.Filter.Hidden)
        dialog.fileSelected.connect(chosen)
        dialog.open()

    def _open_demo(self) -> None:
        self._switch(lambda _: self._make_demo())

    def _make_demo(self) -> Home:
        from dsh_companion.core.demo import demo_home

        self._demo = self._until_quit.enter_context(demo_home())
        return self._demo

    def _switch(self, find: Callable[[Progress], Home], found: Callable[[Home], object] = lambda _: None) -> None:
        def done(home: Home) -> None:
            found(home)
            self._open(home)

        self._jobs.run(find, done)

    def _open_settings(self) -> None:
        from dsh_companion.gui.settings_dialog import SettingsDialog

        if self.window:
            SettingsDialog(self.window, self.preferences.settings, self._save_settings).open()

    def _save_settings(self, fields: dict[str, Any]) -> None:
        old, root = self.preferences.settings, fields.pop("sessions_root")
        self.preferences.change(**fields)
        if (old.language, old.theme) != (fields["language"], fields["theme"]):
            QTimer.singleShot(0, self, self._rebuild)
        if root != old.sessions_root:
            asked_for = self._asked_for
            self._switch(
                lambda _: find_home(asked_for, root),
                lambda _: self.preferences.change(home=asked_for, sessions_root=root),
            )

    def _follow_system(self) -> None:
        """Waits while a rebuild would take something from the user."""
        window = self.window
        if not window or theme.colors_for(self.preferences.settings.theme) is theme.colors():
            return
        busy = isinstance(window, MainWindow) and any(job.label for job in window.shell.jobs.running)
        if busy or self._app.activeModalWidget() or not window.isVisible():
            QTimer.singleShot(2000, self, self._follow_system)
        else:
            self._rebuild()

    def _rebuild(self) -> None:
        reason = self.window.reason.text() if isinstance(self.window, Welcome) else ""
        self._until_closed.close()
        self.window = None
        self._dress()
        self._open(self._home, reason)
