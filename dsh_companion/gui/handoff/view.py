"""The Handoffs view: progress and past results, and what can be done about each."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import QUrl
from PySide6.QtGui import QAction, QDesktopServices, QGuiApplication
from PySide6.QtWidgets import QWidget

from dsh_companion.core.catalog.session import Session
from dsh_companion.core.errors import Refused
from dsh_companion.core.i18n import tr
from dsh_companion.gui.connection import open_in_dsh
from dsh_companion.gui.shell import Shell
from dsh_companion.gui.tray import attention
from dsh_companion.gui.tray.notifier import discreet

if TYPE_CHECKING:  # the core is imported by a job once the window is up, not at launch
    from dsh_companion.core.handoff.overseer import Overseer
    from dsh_companion.core.handoff.records import Handoff
    from dsh_companion.core.handoff.watchdog import Standing
    from dsh_companion.gui.handoff.page import HandoffsPage

_PAGE = "handoffs"


class Commands(NamedTuple):
    cancel: QAction
    retry: QAction
    open_packet: QAction
    open_in_dsh: QAction
    copy_prompt: QAction
    remove: QAction


class Handoffs:
    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._overseer: Overseer | None = None
        self._standings: dict[str, Standing] = {}
        self._problems: list[str] = []
        self._page: HandoffsPage | None = None
        self._wanted: str | None = None  # to be selected as soon as it is listed

        def add(
            text: str, do: "Callable[[Handoff], object]", keys: str, icon: str, when: "Callable[[Handoff], object]"
        ) -> QAction:
            return shell.actions.add(
                "dsh",
                text,
                lambda: (chosen := self._selected()) and do(chosen.handoff),
                keys,
                icon=icon,
                enabled=lambda: (chosen := self._selected()) and when(chosen.handoff),
            )

        self._commands = Commands(
            add(tr("Cancel handoff"), self._cancel, "Ctrl+.", "x", lambda one: not one.verdict),
            add(tr("Retry handoff…"), self._retry, "Ctrl+Shift+Y", "refresh-cw", self._can_retry),
            add(tr("Open packet"), self._open_packet, "Ctrl+Shift+P", "folder-open", lambda _: True),
            add(tr("Open successor in DSH"), self._open_in_dsh, "Ctrl+Shift+J", "external-link", self._can_open),
            add(tr("Copy handoff prompt"), self._copy_prompt, "Ctrl+Alt+N", "copy", _awaits_paste),
            add(tr("Remove handoff from list"), self._remove, "Ctrl+Alt+J", "trash-2", lambda one: one.verdict),
        )
        shell.actions.menus["dsh"].addSeparator()
        shell.pages.add(_PAGE, tr("Handoffs"), "forward", self._build)
        shell.live.ready.connect(lambda: shell.jobs.run(lambda _: self._new_overseer(), self._watch))
        shell.live.snapshot_changed.connect(self._show)
        shell.changes.finished.connect(self._look_again)
        shell.hooks.closing.connect(lambda: self._overseer and self._overseer.stop())

    def launch(self, session: Session, earlier_packet: Path | None = None) -> None:
        from dsh_companion.gui.handoff.launcher import HandoffLauncher

        HandoffLauncher(self._shell, session, earlier_packet, self._started).open()

    def _copy_prompt(self, handoff: "Handoff") -> None:
        from dsh_companion.core.handoff.starting import message_of

        def copy(message: str) -> None:
            QGuiApplication.clipboard().setText(message)
            self._shell.status.say(tr("Prompt copied. Paste it into a new DSH session."))

        self._shell.jobs.run(lambda _: message_of(self._shell.home, handoff), copy)

    def _started(self, handoff: "Handoff") -> None:
        if _awaits_paste(handoff):
            self._copy_prompt(handoff)
        self._look_again()
        self._reveal(handoff)

    def _new_overseer(self) -> "Overseer":
        from dsh_companion.core.handoff.overseer import Overseer

        later = self._shell.jobs.on_gui_thread
        return Overseer(
            self._shell.home,
            lambda standings, problems: later(partial(self._take, standings, problems)),
            lambda standing: later(partial(self._notify, standing)),
        )

    def _watch(self, overseer: "Overseer") -> None:
        self._overseer = overseer
        overseer.start()

    def _look_again(self, _: object = None) -> None:
        if self._overseer:
            self._overseer.wake()

    def _take(self, standings: "list[Standing]", problems: list[str]) -> None:
        self._standings, self._problems = {one.handoff.name: one for one in standings}, problems
        running = sum(not one.handoff.verdict for one in standings)
        self._shell.pages.set_badge(_PAGE, str(running or ""))
        self._show()
        self._shell.actions.update()

    def _notify(self, standing: "Standing") -> None:
        from dsh_companion.core.handoff.verdict import cause

        def open_it() -> None:
            self._reveal(handoff)
            if self._can_open(handoff) and (handoff.succeeded or not handoff.verdict):
                self._open_in_dsh(handoff)

        handoff = standing.handoff
        if standing.waiting_for and not attention.is_news(
            self._shell, handoff.successor or "", standing.waiting_for[-1]
        ):
            return
        ended = tr("Handoff succeeded") if handoff.succeeded else tr("Handoff failed")
        title = ended if handoff.verdict else tr("A handoff is waiting for you")
        text = f"{discreet(self._title(handoff))} · {cause(handoff) or standing.sentence}"
        self._shell.notifier.notify(title, text, open_it)

    def _cover(self) -> None:
        """The tray's own notifications leave a successor's first turn to us."""
        by_id = self._shell.live.snapshot.by_id
        self._shell.notifier.covered = {
            successor.id
            for one in self._standings.values()
            if (successor := by_id.get(one.handoff.successor or "")) and one.speaks_for(successor.summary)
        }

    def _build(self) -> QWidget:
        from dsh_companion.gui.handoff.page import HandoffsPage

        self._page = HandoffsPage(self._commands)
        self._page.selection_changed.connect(self._shell.actions.update)
        self._show()
        return self._page

    def _show(self) -> None:
        self._cover()
        if page := self._page:
            page.show_standings(self._standings, self._title, self._problems)
            if self._wanted in self._standings:
                page.table.selectRow(page.entries.index(self._wanted))
                page.table.setFocus()
                self._wanted = None

    def _title(self, handoff: "Handoff") -> str:
        session = self._shell.live.snapshot.by_id.get(handoff.session)
        return session.name if session else tr("A deleted session")

    def _selected(self) -> "Standing | None":
        return self._page.chosen if self._page and self._shell.pages.current == _PAGE else None

    def _reveal(self, handoff: "Handoff") -> None:
        self._shell.pages.open(_PAGE)  # first, since only a page in the window can take the focus
        self._wanted = handoff.name
        self._show()

    def _cancel(self, handoff: "Handoff") -> None:
        from dsh_companion.core.handoff.watchdog import Watchdog

        self._shell.jobs.run(lambda _: Watchdog(self._shell.home, handoff).cancel(), self._look_again)

    def _can_retry(self, handoff: "Handoff") -> bool:
        return bool(handoff.verdict) and not handoff.succeeded and handoff.session in self._shell.live.snapshot.by_id

    def _retry(self, handoff: "Handoff") -> None:
        """With the edits of the last attempt, unless the session has gone on since."""
        session = self._shell.live.snapshot.by_id[handoff.session]
        self.launch(session, Path(handoff.packet) if session.active_at <= handoff.started_at else None)

    def _open_packet(self, handoff: "Handoff") -> None:
        def address(_: object) -> str:
            if not Path(handoff.packet).is_dir():
                raise Refused(tr("There is no packet folder at {path}.", path=handoff.packet))
            return handoff.packet

        self._shell.jobs.run(address, lambda folder: QDesktopServices.openUrl(QUrl.fromLocalFile(folder)))

    def _can_open(self, handoff: "Handoff") -> bool:
        return self._shell.live.connected and handoff.successor in self._shell.live.snapshot.by_id

    def _open_in_dsh(self, handoff: "Handoff") -> None:
        open_in_dsh(self._shell, handoff.successor or "")

    def _remove(self, handoff: "Handoff") -> None:
        from dsh_companion.core.handoff.records import forget

        self._shell.jobs.run(lambda _: forget(self._shell.home, handoff), self._look_again)


def _awaits_paste(handoff: "Handoff") -> bool:
    return not (handoff.successor or handoff.verdict)
