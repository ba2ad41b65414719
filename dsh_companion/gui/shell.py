"""What a feature may use of the window."""

from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QLineEdit, QMainWindow

from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.dsh.home import Home
from dsh_companion.gui.frame.actions import Actions
from dsh_companion.gui.frame.banners import Banners
from dsh_companion.gui.frame.changes import Changes
from dsh_companion.gui.frame.pages import Pages
from dsh_companion.gui.frame.status import StatusBar
from dsh_companion.gui.jobs import Jobs
from dsh_companion.gui.live import Live
from dsh_companion.gui.preferences import Preferences
from dsh_companion.gui.sessions.page import SessionsPage
from dsh_companion.gui.tray.notifier import Notifier


class Hooks(QObject):
    """Where one feature adds to another, or to the window.

    `files_dropped`, with the list of local paths that came from outside the window.
    `delete_dialog_opened`, with the `DeleteDialog`, before its plan is ready.
    `closing`, before the window's threads are stopped: a feature stops its own here.
    """

    files_dropped = Signal(object)
    delete_dialog_opened = Signal(object)
    closing = Signal()


@dataclass(frozen=True)
class Shell:
    window: QMainWindow  # the parent for dialogs
    catalog: Catalog  # for jobs only: its methods read the disk
    live: Live
    jobs: Jobs
    preferences: Preferences
    actions: Actions
    changes: Changes
    pages: Pages
    sessions: SessionsPage
    search: QLineEdit
    status: StatusBar
    banners: Banners
    notifier: Notifier
    hooks: Hooks

    @property
    def home(self) -> Home:
        return self.catalog.home
