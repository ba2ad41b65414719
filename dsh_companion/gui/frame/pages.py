"""The sidebar's places, and the page that each shows."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QApplication, QStackedWidget, QWidget

from dsh_companion.core.catalog.snapshot import WorkspaceGroup
from dsh_companion.core.display import one_line, size_text
from dsh_companion.core.i18n import tr
from dsh_companion.gui.frame.actions import Actions
from dsh_companion.gui.frame.sidebar import Place, Sidebar
from dsh_companion.gui.live import Live
from dsh_companion.gui.sessions.page import SessionsPage
from dsh_companion.gui.sessions.scope import ALL, ARCHIVED, workspace_scope


class Pages(QStackedWidget):
    """`changed`, when another place has become current."""

    changed = Signal()

    def __init__(self, live: Live, actions: Actions, sessions: SessionsPage) -> None:
        super().__init__()
        self.sidebar, self.current = Sidebar(), ALL
        self._live, self._actions, self._sessions = live, actions, sessions
        self._places: dict[str, Place] = {}
        self._builders: dict[str, Callable[[], QWidget]] = {}
        self._built: dict[str, QWidget] = {}
        self._hidden: set[str] = set()
        self.addWidget(sessions)
        self._add_shortcut(ALL, tr("All sessions"), "messages-square")
        self._add_shortcut(ARCHIVED, tr("Archived"), "archive")
        self.sidebar.chosen.connect(self.open)
        sessions.scope_wanted.connect(self.open)
        live.snapshot_changed.connect(self._list_places)
        self._list_places()

    def add(self, key: str, title: str, icon: str, build: Callable[[], QWidget]) -> None:
        """The page is built when it is first opened. It gets a View menu entry and the next of Ctrl+1, Ctrl+2…"""
        self._places[key], self._builders[key] = Place(key, title, icon), build
        self._add_shortcut(key, title, icon)
        self._list_places()

    def set_badge(self, key: str, badge: str, listed: bool = True) -> None:
        self._places[key] = self._places[key]._replace(badge=badge)
        self._hidden = self._hidden - {key} if listed else self._hidden | {key}
        self._list_places()

    def open(self, key: str) -> None:
        self.current = key
        if key not in self._builders:
            self._sessions.show_scope(key)
        elif key not in self._built:
            self._built[key] = self._builders[key]()
            self.addWidget(self._built[key])
        page, focus = self._built.get(key, self._sessions), QApplication.focusWidget()
        leaves_focus = page is not self.currentWidget() and focus and self.isAncestorOf(focus)
        self.setCurrentWidget(page)
        if leaves_focus:  # Qt would give it to the page's first button, which may empty the Trash
            page.setFocus()
        self._list_places()
        self.changed.emit()

    def _add_shortcut(self, key: str, title: str, icon: str) -> None:
        def go() -> None:
            self.open(key)
            self._built.get(key, self._sessions).setFocus()

        number = 1 if key == ALL else len(self._places) + 2
        self._actions.add("view", title, go, f"Ctrl+{number}", icon=icon)

    def _list_places(self) -> None:
        snapshot = self._live.snapshot
        everything, archived = sum(group.bytes for group in snapshot.workspaces), snapshot.archived_roots
        places = [
            Place(ALL, tr("All sessions"), "messages-square", size_text(everything) if snapshot.roots else ""),
            Place(ARCHIVED, tr("Archived"), "archive", size_text(snapshot.size(archived)) if archived else ""),
            *(place for key, place in self._places.items() if key == self.current or key not in self._hidden),
        ]
        if snapshot.workspaces:
            places += [Place("workspaces", tr("Workspaces")), *map(_workspace_place, snapshot.workspaces)]
        if any(place.key == self.current for place in places):
            self.sidebar.show_places(places, self.current)
        else:
            self.open(ALL)


def _workspace_place(group: WorkspaceGroup) -> Place:
    size = size_text(group.bytes) if group.roots else ""
    return Place(workspace_scope(group), one_line(group.title), "folder", size, group.path or "")
