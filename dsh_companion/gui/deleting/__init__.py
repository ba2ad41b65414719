"""Deleting sessions, the Trash view and the queue."""

from typing import TYPE_CHECKING

from PySide6.QtGui import QKeySequence

from dsh_companion.core.i18n import tr
from dsh_companion.gui.deleting import queue, trash

if TYPE_CHECKING:
    from dsh_companion.gui.shell import Shell


def install(shell: "Shell") -> None:
    def delete(permanent: bool) -> None:
        from dsh_companion.gui.deleting.dialog import ask_to_delete

        ask_to_delete(shell, shell.sessions.table.selected_keys, permanent)

    table, add = shell.sessions.table, shell.actions.add
    trashing = add("session", tr("Delete…"), lambda: delete(False), "Del", icon="trash-2",
                   enabled=lambda: table.selected_keys, toolbar=True, scope=table)  # fmt: skip
    trashing.setShortcuts([trashing.shortcut(), QKeySequence("Ctrl+Backspace")])  # a Mac's keyboard has no Del
    add(
        "session",
        tr("Delete permanently…"),
        lambda: delete(True),
        "Shift+Del",
        enabled=lambda: table.selected_keys,
        scope=table,
    )
    trash.install(shell)
    queue.install(shell)
