"""Noticing that a session waits for the user, or has finished a long turn."""

from functools import partial

from dsh_companion.core.catalog.session import Session
from dsh_companion.core.display import now_ms
from dsh_companion.core.i18n import tr
from dsh_companion.gui.connection import open_in_dsh
from dsh_companion.gui.shell import Shell
from dsh_companion.gui.tray.notifier import discreet

_LONG_TURN_MS = 120_000
_REMEMBERED = 100


def install(shell: Shell) -> None:
    attention = Attention(shell)
    shell.live.ready.connect(shell.notifier.enter_tray)
    for changed in (shell.live.snapshot_changed, shell.live.host_changed):
        changed.connect(lambda: attention.look())  # noqa: PLW0108  (keeps `attention` alive)


def is_news(shell: Shell, session_id: str, occasion: str) -> bool:
    """True only the first time, also across restarts."""
    told, name = shell.preferences.recall("notified", list[str], []), f"{session_id}:{occasion}"
    if name not in told:
        shell.preferences.remember("notified", [*told[-_REMEMBERED:], name])
    return name not in told


class Attention:
    def __init__(self, shell: Shell) -> None:
        self._shell, self._since = shell, now_ms()

    def look(self) -> None:
        shell = self._shell
        for session in shell.live.snapshot.roots:
            summary = session.summary
            recent = summary.turn_ended_at > self._since
            if not (summary.waiting_for or recent) or session.is_subagent or session.id in shell.notifier.covered:
                continue
            # A DSH that was killed leaves its question in the log, with nobody to take the answer.
            if summary.waiting_for and (
                shell.live.is_working(session.id) if shell.live.connected else shell.live.running
            ):
                self._notify_once(session, summary.waiting_for[-1], tr("DSH is waiting for you"))
            elif recent and shell.preferences.settings.notify_long_turns and _ended_long_turn(session):
                self._notify_once(session, str(summary.turn_ended_at), tr("DSH has finished a long turn"))

    def _notify_once(self, session: Session, occasion: str, title: str) -> None:
        if is_news(self._shell, session.id, occasion):
            self._shell.notifier.notify(title, discreet(session.name), partial(self._open, session))

    def _open(self, session: Session) -> None:
        self._shell.sessions.reveal(session)
        if self._shell.live.connected:
            open_in_dsh(self._shell, session.id)


def _ended_long_turn(session: Session) -> bool:
    summary = session.summary
    ended_by_itself = summary.turn_ending in ("completed", "error", "max-tokens", "blocked")
    return ended_by_itself and summary.turn_ended_at - summary.turn_started_at >= _LONG_TURN_MS
