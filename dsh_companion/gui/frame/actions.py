"""Every action, once: its menu entry, its shortcut and perhaps a toolbar button."""

from collections.abc import Callable
from typing import Literal

from PySide6.QtCore import QPoint, QSize, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu, QSizePolicy, QToolBar, QWidget

from dsh_companion.core.i18n import tr
from dsh_companion.gui import theme
from dsh_companion.gui.widgets import Handler, tooltip

MenuName = Literal["file", "edit", "session", "history", "view", "dsh", "help"]


class Actions:
    """The Session menu is also the list's context menu. It and the History menu are disabled on other pages."""

    def __init__(self, window: QMainWindow, search: QWidget, sessions_in_front: Callable[[], bool]) -> None:
        self._window, self._sessions_in_front = window, sessions_in_front
        titles: dict[MenuName, str] = {
            "file": tr("&File"),
            "edit": tr("&Edit"),
            "session": tr("&Session"),
            "history": tr("H&istory"),
            "view": tr("&View"),
            "dsh": tr("&DSH"),
            "help": tr("&Help"),
        }
        self.menus: dict[MenuName, QMenu] = {name: window.menuBar().addMenu(title) for name, title in titles.items()}
        self._conditions: dict[QAction, Callable[[], object]] = {}
        self._toolbar = QToolBar(tr("Toolbar"))
        self._toolbar.setMovable(False)
        self._toolbar.setIconSize(QSize(16, 16))
        self._toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._toolbar.toggleViewAction().setVisible(False)
        gap = QWidget()
        gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self._toolbar.addWidget(search)
        self._toolbar.addWidget(gap)
        window.addToolBar(self._toolbar)

    def add(
        self,
        menu: MenuName,
        text: str,
        triggered: Handler,
        shortcut: str,
        *,
        icon: str | None = None,
        enabled: Callable[[], object] | None = None,
        toolbar: bool = False,
        scope: QWidget | None = None,
    ) -> QAction:
        """`enabled` is asked again at each `update`. With a `scope`, the shortcut works only inside that widget."""
        action = QAction(text, self._window)
        action.setShortcut(QKeySequence(shortcut))
        action.triggered.connect(lambda: triggered())  # noqa: PLW0108  (drops the signal's argument)
        if icon:
            action.setIcon(theme.icon(icon))
        if scope:
            action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
            scope.addAction(action)
        if toolbar:
            action.setIconText(text.removesuffix("…"))
            keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            action.setToolTip(tooltip(f"{action.iconText()} ({keys})"))
            self._toolbar.addAction(action)
        anywhere = menu not in ("session", "history")
        self._conditions[action] = lambda: (anywhere or self._sessions_in_front()) and (not enabled or enabled())
        action.setEnabled(bool(self._conditions[action]()))
        self.menus[menu].addAction(action)
        return action

    def update(self) -> None:
        """Happens by itself when the selection, the page, the snapshot or DSH's state changes."""
        for action, enabled in self._conditions.items():
            action.setEnabled(bool(enabled()))

    def pop_up(self, menu: MenuName, at: QPoint) -> None:
        self.menus[menu].popup(at)
