"""The Clean up view, and emptying the Trash of old entries."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from dsh_companion.core.display import size_text
from dsh_companion.core.i18n import tr
from dsh_companion.core.progress import Progress

if TYPE_CHECKING:
    from dsh_companion.core.changes.receipt import Receipt
    from dsh_companion.core.changes.trash import Purge
    from dsh_companion.gui.cleanup.page import CleanupPage
    from dsh_companion.gui.shell import Shell

    _OnPage = Callable[[CleanupPage], object]

PLACE = "cleanup"
_EXPIRY_CHECK_MS = 3_600_000


def install(shell: "Shell") -> None:
    commands = _Commands(shell)
    shell.pages.add(PLACE, tr("Clean up"), "brush-cleaning", commands.build)
    hourly = QTimer(shell.window, interval=_EXPIRY_CHECK_MS)
    hourly.timeout.connect(lambda: _purge_expired(shell))
    shell.live.ready.connect(hourly.start)
    shell.live.ready.connect(lambda: _purge_expired(shell))


class _Commands:
    """The page's menu entries, which exist before the page does."""

    def __init__(self, shell: "Shell") -> None:
        self._shell = shell
        self._page: CleanupPage | None = None
        self._suggesting = self._add(tr("Tick suggested"), "Ctrl+Alt+S", lambda page: page.tick_suggested(),
                                     lambda page: page.suggested)  # fmt: skip
        self._sweeping = self._add(tr("Move ticked to Trash…"), "Ctrl+Shift+T", lambda page: page.ask_to_sweep(),
                                   lambda page: page.ticked)  # fmt: skip

    def build(self) -> QWidget:
        from dsh_companion.gui.cleanup.page import CleanupPage

        self._page = CleanupPage(self._shell, self._suggesting, self._sweeping)
        return self._page

    def _add(self, text: str, shortcut: str, act: "_OnPage", enabled: "_OnPage") -> QAction:
        def in_front(use: "_OnPage") -> object:
            return self._shell.pages.current == PLACE and self._page and use(self._page)

        return self._shell.actions.add("edit", text, lambda: in_front(act), shortcut, enabled=lambda: in_front(enabled))


def _purge_expired(shell: "Shell") -> None:
    days = shell.preferences.settings.empty_trash_after_days

    def find(_: Progress) -> "list[Purge]":
        from dsh_companion.core.changes.trash import expired

        return expired(shell.home, days)

    def did(receipt: "Receipt") -> str:
        return tr("Freed {size} of old items in Trash", size=size_text(receipt.bytes))

    def purge(purges: "list[Purge]") -> None:
        if purges and days == shell.preferences.settings.empty_trash_after_days:
            shell.changes.run(purges, tr("Deleting…"), did)

    if days > 0:
        shell.jobs.run(find, purge)
