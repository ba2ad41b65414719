"""Handing a session over: the launcher, the Handoffs view and their notifications."""

from dsh_companion.core.i18n import tr
from dsh_companion.gui.handoff.view import Handoffs
from dsh_companion.gui.shell import Shell


def install(shell: Shell) -> None:
    handoffs = Handoffs(shell)
    shell.actions.add(
        "session",
        tr("Hand off…"),
        lambda: handoffs.launch(shell.sessions.selected[0]),
        "Ctrl+Shift+N",
        icon="forward",
        enabled=lambda: shell.sessions.only,
        toolbar=True,
    )
