"""The Handoffs view: progress and past results, and what can be done about each."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QUrl
from PySide6.QtGui import QAction, QDesktopServices, QGuiApplication
from PySide6.QtWidgets import QFrame, QWidget

from dsh_companion.core.catalog.session import Session
from dsh_companion.core.display import age_text
from dsh_companion.core.errors import Refused
from dsh_companion.core.i18n import tr, trn
from dsh_companion.gui.connection import open_in_dsh
from dsh_companion.gui.frame.listing import Heading, ListingPage
from dsh_companion.gui.shell import Shell
from dsh_companion.gui.tray import attention
from dsh_companion.gui.tray.notifier import discreet
from dsh_companion.gui.widgets import EmptyState, action_button, column, label, row

if TYPE_CHECKING:  # the core is imported by a job once the window is up, not at launch
    from dsh_companion.core.handoff.overseer import Overseer
    from dsh_companion.core.handoff.records import Handoff
    from dsh_companion.core.handoff.watchdog import Standing

_PAGE = "handoffs"


class Handoffs:
    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._overseer: Overseer | None = None
        self._standings: dict[str, Standing] = {}
        self._problems: list[str] = []
        self._covered: set[str] = set()
        self._page: ListingPage[str] | None = None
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

        self._actions = [
            add(tr("Cancel handoff"), self._cancel, "Ctrl+.", "x", lambda one: not one.verdict),
            add(tr("Retry handoff…"), self._retry, "Ctrl+Shift+Y", "refresh-cw", self._can_retry),
            add(tr("Open packet"), self._open_packet, "Ctrl+Shift+P", "folder-open", lambda _: True),
            add(tr("Open successor in DSH"), self._open_in_dsh, "Ctrl+Shift+J", "external-link", self._can_open),
            add(tr("Copy handoff prompt"), self.copy_prompt, "Ctrl+Alt+N", "copy", _awaits_paste),
            add(tr("Remove handoff from list"), self._remove, "Ctrl+Alt+J", "trash-2", lambda one: one.verdict),
        ]
        shell.actions.menus["dsh"].addSeparator()
        shell.pages.add(_PAGE, tr("Handoffs"), "forward", self._build)
        shell.live.ready.connect(lambda: shell.jobs.run(lambda _: self._new_overseer(), self._watch))
        shell.live.snapshot_changed.connect(self._show)
        shell.changes.finished.connect(self._look_again)
        shell.hooks.closing.connect(lambda: self._overseer and self._overseer.stop())

    def launch(self, session: Session, earlier_packet: Path | None = None) -> None:
        from dsh_companion.gui.handoff.launcher import Launcher

        Launcher(self._shell, session, earlier_packet, self._started).open()

    def copy_prompt(self, handoff: "Handoff") -> None:
        from dsh_companion.core.handoff.starting import message_of

        def copy(message: str) -> None:
            QGuiApplication.clipboard().setText(message)
            self._shell.status.say(tr("Prompt copied. Paste it into a new DSH session."))

        self._shell.jobs.run(lambda _: message_of(self._shell.home, handoff), copy)

    def _started(self, handoff: "Handoff") -> None:
        if _awaits_paste(handoff):
            self.copy_prompt(handoff)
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
            self._overseer.hint()

    def _take(self, standings: "list[Standing]", problems: list[str]) -> None:
        self._standings, self._problems = {one.handoff.name: one for one in standings}, problems
        running = sum(not one.handoff.verdict for one in standings)
        self._shell.pages.set_badge(_PAGE, str(running or ""))
        self._show()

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
        by_id, covered = self._shell.live.snapshot.by_id, self._shell.notifier.covered
        covered -= self._covered
        self._covered = {
            successor.id
            for one in self._standings.values()
            if (successor := by_id.get(one.handoff.successor or "")) and one.speaks_for(successor.summary)
        }
        covered |= self._covered

    def _build(self) -> QWidget:
        headings = [
            Heading(tr("Session")),
            Heading(tr("State"), 150),
            Heading(tr("Progress")),
            Heading(tr("Started"), 120),
        ]
        advice = tr(
            "When a session grows long, select it and choose Hand off. A fresh one takes over its rules and tasks."
        )
        verbs = (tr("Cancel"), tr("Retry…"), tr("Open packet"), tr("Open in DSH"))
        self._page = page = ListingPage[str](
            tr("Handoffs"),
            headings,
            EmptyState("forward", tr("No handoffs yet"), advice),
            *map(action_button, self._actions, verbs),
        )
        self._sentence, self._packet = label(selectable=True), label(kind="muted", selectable=True)
        self._links = [
            action_button(action, verb, "link")
            for action, verb in zip(self._actions[4:], (tr("Copy prompt"), tr("Remove from list")), strict=True)
        ]
        details = row(column(self._sentence, self._packet, spacing=4), *self._links, margins=(14, 12, 10, 12))
        details.setStretch(0, 1)
        self._card = QFrame()
        self._card.setProperty("kind", "card")
        self._card.setLayout(details)
        if layout := page.layout():
            layout.addWidget(self._card)
        page.selection_changed.connect(self._show_selected)
        page.table.setSelectionMode(page.table.SelectionMode.SingleSelection)
        self._show()
        return page

    def _show(self) -> None:
        self._cover()
        if page := self._page:
            page.subtitle.setText(
                " ".join([trn("{n} handoff", "{n} handoffs", len(self._standings)), *self._problems[:1]])
            )
            page.show_entries(list(self._standings), list(map(self._cells, self._standings.values())))
            if self._wanted in self._standings:
                page.table.selectRow(page.entries.index(self._wanted))
                self._wanted = None
            elif not page.selected:
                page.table.selectRow(0)
            self._show_selected()

    def _show_selected(self) -> None:
        self._shell.actions.update()
        chosen = (
            [self._standings[name] for name in self._page.selected if name in self._standings] if self._page else []
        )
        self._card.setVisible(bool(chosen))
        for standing in chosen:
            self._sentence.setText(standing.sentence)
            self._packet.setText(standing.handoff.packet)
            self._links[0].setVisible(_awaits_paste(standing.handoff))
            self._links[1].setVisible(bool(standing.handoff.verdict))

    def _cells(self, standing: "Standing") -> Sequence[str]:
        handoff, progress = standing.handoff, standing.sentence
        if handoff.successor and not handoff.verdict:
            used, allowed = (
                f"{seconds // 60}:{seconds % 60:02}" for seconds in (standing.seconds, int(handoff.timeout))
            )
            progress = trn("{n} step, {used} of {allowed}", "{n} steps, {used} of {allowed}", standing.steps,
                           used=used, allowed=allowed)  # fmt: skip
        return self._title(handoff), standing.phase.label, progress, age_text(handoff.started_at)

    def _title(self, handoff: "Handoff") -> str:
        session = self._shell.live.snapshot.by_id.get(handoff.session)
        return session.name if session else tr("A deleted session")

    def _selected(self) -> "Standing | None":
        names = self._page.selected if self._page and self._shell.pages.current == _PAGE else []
        return self._standings.get(names[0]) if names else None

    def _reveal(self, handoff: "Handoff") -> None:
        self._wanted = handoff.name
        self._shell.pages.open(_PAGE)
        self._show()

    def _cancel(self, handoff: "Handoff") -> None:
        from dsh_companion.core.handoff.watchdog import Watchdog

        self._shell.jobs.run(lambda _: Watchdog(self._shell.home, handoff).cancel(), self._look_again)

    def _can_retry(self, handoff: "Handoff") -> bool:
        return bool(handoff.verdict) and not handoff.succeeded and handoff.session in self._shell.live.snapshot.by_id

    def _retry(self, handoff: "Handoff") -> None:
        self.launch(self._shell.live.snapshot.by_id[handoff.session], Path(handoff.packet))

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
