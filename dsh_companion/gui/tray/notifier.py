"""Notifications: through the tray, or as a banner where there is no tray."""

import re

from PySide6.QtWidgets import QMenu, QSystemTrayIcon, QWidget

from dsh_companion.core.display import one_line
from dsh_companion.core.i18n import tr
from dsh_companion.gui import theme
from dsh_companion.gui.frame.banners import Banners
from dsh_companion.gui.widgets import Handler, bring_to_front

_PATH_OR_CODE = re.compile(r"`[^`]*`?|[!-~]*[/\\][!-~]*")
_MARKUP = str.maketrans("<>&", "‹›＆")  # some notification daemons read markup, and others would show its escapes


def discreet(title: str) -> str:
    """A session's title as a notification may show it, on a lock screen too. A title can be the start of a prompt."""
    return one_line(_PATH_OR_CODE.sub("…", title), 50)


class Notifier:
    def __init__(self, window: QWidget, banners: Banners, quit: Handler) -> None:
        self._window, self._banners, self._quit = window, banners, quit
        self._clicked: Handler | None = None
        self.icon: QSystemTrayIcon | None = None
        self.covered: set[str] = set()
        """Ids of the sessions whose notifications the Handoffs view gives."""

    def enter_tray(self) -> bool:
        """Whether there is a tray. One may appear after launch, as the desktop starts."""
        if not QSystemTrayIcon.isSystemTrayAvailable():
            return False
        if self.icon is None:
            menu = QMenu(self._window)
            menu.addAction(tr("Open DSH Companion"), lambda: bring_to_front(self._window))
            menu.addAction(tr("Quit"), self._quit)
            self.icon = QSystemTrayIcon(theme.app_icon(), self._window)
            self.icon.setToolTip("DSH Companion")
            self.icon.setContextMenu(menu)
            self.icon.activated.connect(self._activate)
            self.icon.messageClicked.connect(lambda: self._open(self._clicked))
            self.icon.show()
        return True

    def notify(self, title: str, text: str, clicked: Handler | None = None) -> None:
        """A click raises the window and calls `clicked`. Pass any session title through `discreet`."""
        if self.enter_tray() and self.icon:
            self._clicked = clicked
            self.icon.showMessage(title.translate(_MARKUP), text.translate(_MARKUP), theme.app_icon())
        else:
            self._banners.clear("notification")
            self._banners.put("notification", f"{title}  ·  {text}", (tr("Show"), lambda: self._open(clicked)))

    def _activate(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        if reason == QSystemTrayIcon.ActivationReason.Trigger:
            bring_to_front(self._window)

    def _open(self, clicked: Handler | None) -> None:
        self._banners.clear("notification")
        bring_to_front(self._window)
        if clicked:
            clicked()
