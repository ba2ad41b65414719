"""The launcher: the draft to look over, and the button that starts the successor."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QComboBox, QLineEdit, QProgressBar, QStackedWidget

from dsh_companion.core.catalog.session import Session
from dsh_companion.core.demo import is_demo
from dsh_companion.core.display import count_text, one_line
from dsh_companion.core.handoff import starting
from dsh_companion.core.handoff.draft import MAX_GOAL_CHARACTERS, Draft, draft_packet
from dsh_companion.core.handoff.records import DEFAULT_TIMEOUT, Handoff
from dsh_companion.core.host import conversing, launch
from dsh_companion.core.host.conversing import Preset
from dsh_companion.core.host.status import look
from dsh_companion.core.i18n import tr
from dsh_companion.core.progress import Progress
from dsh_companion.gui.connection import connect
from dsh_companion.gui.dialogs import Dialog, ask
from dsh_companion.gui.handoff.editor import SectionEditor
from dsh_companion.gui.shell import Shell
from dsh_companion.gui.widgets import EmptyState, button, column, label, row


class HandoffLauncher(Dialog):
    def __init__(
        self, shell: Shell, session: Session, earlier_packet: Path | None, started: Callable[[Handoff], object]
    ) -> None:
        super().__init__(shell.window, tr("Hand off “{title}”", title=one_line(session.name, 60)), width=760)
        self._shell, self._started = shell, started
        self._draft: Draft | None = None
        self._starting = False
        self._may_start_dsh = not is_demo(shell.home)
        self.editor: SectionEditor | None = None
        self._lay_out()
        self.resize(940, 620)

        def draft(progress: Progress) -> Draft:
            drafted = draft_packet(shell.home, session.log(shell.home), progress)
            return drafted.resuming(earlier_packet) if earlier_packet else drafted

        self._job = shell.jobs.run(draft, self._show_draft, failed=self._show_refusal, owner=self)
        shell.live.host_changed.connect(self._follow_host)
        self._show_state()

    def _lay_out(self) -> None:
        self.goal = QLineEdit(placeholderText=tr("Optional: what the successor is to achieve"))
        self.goal.setMaxLength(MAX_GOAL_CHARACTERS)
        self.goal.textChanged.connect(self._show_size)
        self.preset = QComboBox()
        self.preset.setMinimumWidth(180)
        fields = row(spacing=12)
        for name, field in ((tr("Goal"), self.goal), (tr("Preset"), self.preset)):
            field.setAccessibleName(name)
            fields.addLayout(column(label(name, "muted"), field, spacing=4), int(field is self.goal))
        self._waiting = EmptyState("forward", tr("Drafting the packet…"), tr("Reading the session's log."))
        self._stack, self._bar = QStackedWidget(), QProgressBar(maximum=0, textVisible=False)
        self._stack.addWidget(self._waiting)
        self._bar.setAccessibleName(tr("Progress"))
        self.note, self.problem = label(kind="muted"), label(kind="danger", selectable=True)
        self.problem.hide()
        self._connect = button(tr("Connect to DSH…"), lambda: connect(self._shell), "link")
        advice = row(self.note, self._connect)
        advice.setStretch(0, 1)
        self.body.addLayout(fields)
        self.body.addWidget(self._stack, 1)
        self.body.addLayout(column(self._bar, self.problem, advice))
        self.sizes = label(wrap=False)
        self.footer.addWidget(self.sizes)
        self._copy = self.add_button(tr("Copy prompt"), self._hand_off, closes=False)
        self.start_button = self.add_button(tr("Start successor"), self._start, "primary", closes=False)
        self.goal.setFocus()

    def _show_draft(self, draft: Draft) -> None:
        self._draft, self.editor = draft, SectionEditor(draft.sections)
        self.editor.edited.connect(self._show_size)
        self._stack.setCurrentIndex(self._stack.addWidget(self.editor))
        self.preset.addItem(draft.preset or tr("DSH's default"), None)
        self._show_size()
        self._follow_host()

    def _show_refusal(self, reason: str) -> None:
        self._waiting.set_text("triangle-alert", tr("This session cannot be handed off"), reason)
        for part in (self._bar, self.note, self._connect):
            part.hide()
        self.goal.setEnabled(False)

    def _follow_host(self) -> None:
        if not self._draft:
            return
        self._show_state()
        if (host := self._shell.live.host) and host.connected and self.preset.currentData() is None:
            self._shell.jobs.run(
                lambda _: conversing.presets(host.bridge_for()), self._show_presets, failed=self._complain, owner=self
            )

    def _show_presets(self, offered: list[Preset]) -> None:
        if self._draft and self.preset.currentData() is None:
            self.preset.clear()
            for preset in offered:
                self.preset.addItem(one_line(preset.label, 40), preset.id)
            self.preset.setCurrentIndex(self.preset.findData(starting.choose_preset(offered, None, self._draft.preset)))
            self._show_state()

    def _show_state(self) -> None:
        ready = self._draft is not None and not self._starting
        self._bar.setVisible(not ready)
        self._stack.setEnabled(not self._starting)
        self.preset.setEnabled(ready and self._shell.live.connected)
        for part in (self.start_button, self._copy, self._connect):
            part.setEnabled(ready)
        if self._starting:  # DSH's state changes as it comes up, but the buttons keep their words
            self.note.setText(tr("Starting…"))
        else:
            self._offer_what_dsh_allows()

    def _offer_what_dsh_allows(self) -> None:
        live = self._shell.live
        installed = bool(live.host and live.host.installed)
        if live.connected:
            verb = tr("Start successor")
            note = tr("The successor starts in the same workspace, with the same model. This session stays as it is.")
        elif live.running:
            verb = tr("Copy prompt")
            note = tr("DSH is not connected, so you paste the prompt into a new session. It is watched from there.")
        elif not self._may_start_dsh:
            verb = tr("Copy prompt")
            note = tr("The demo starts no DSH, since any work done in it would be thrown away when you quit.")
        else:
            verb = tr("Start DSH and hand off") if installed else tr("Start DSH and copy prompt")
            note = tr("DSH is not running. Start your “dsh web” from here, or open the desktop app yourself.")
        self.start_button.setText(verb)
        self.note.setText(note)
        self._copy.setVisible(self._starts_dsh)
        self._connect.setVisible(not installed if self._starts_dsh else live.running and not live.connected)

    @property
    def _starts_dsh(self) -> bool:
        return self._may_start_dsh and not self._shell.live.running

    def _edited_draft(self) -> Draft:
        assert self._draft
        assert self.editor
        return self._draft.edited(self.editor.sections).with_goal(self.goal.text())

    def _show_size(self) -> None:
        if self._draft:
            sizes = {
                "packet": count_text(self._edited_draft().tokens),
                "context": count_text(self._draft.context_tokens),
            }
            self.sizes.setText(tr("Packet: about {packet} tokens  ·  Old context: {context} tokens", **sizes))

    def _start(self) -> None:
        if not self._starts_dsh:
            self._hand_off()
            return

        def came_up(address: str) -> None:
            """Even after Cancel: without this address, nobody could sign in to that DSH."""
            QDesktopServices.openUrl(QUrl(address))
            self._shell.live.refresh()
            if not job.cancelled:
                self._hand_off()

        self._begin()
        self._job = job = self._shell.jobs.run(
            partial(launch.start_web, self._shell.home),
            came_up,
            failed=lambda reason: None if job.cancelled else self._fail(reason),
        )

    def _hand_off(self) -> None:
        """Through the bridge if one answers by now, else by the clipboard."""
        home, draft, preset = self._shell.home, self._edited_draft(), self.preset.currentData()

        def start(_: Progress) -> Handoff:
            if (host := look(home)).connected:
                return starting.start_through(host.bridge_for(), home, draft, preset, DEFAULT_TIMEOUT)
            return starting.start_by_paste(home, draft, DEFAULT_TIMEOUT)

        def done(handoff: Handoff) -> None:
            self.accept()
            self._started(handoff)

        self._begin()
        self.dismiss_button.setEnabled(False)  # from here on, it is the Handoffs view that cancels
        self._shell.jobs.run(start, done, failed=self._fail, owner=self)

    def _begin(self) -> None:
        self._starting = True
        self.problem.hide()
        self._show_state()

    def _fail(self, reason: str) -> None:
        """The dialog stays, and with it the user's edits."""
        self._starting = False
        self._complain(reason)
        self.dismiss_button.setEnabled(True)
        self._show_state()
        self.focus_default()

    def _complain(self, reason: str) -> None:
        self.problem.setText(reason)
        self.problem.show()

    def reject(self) -> None:
        if not self.dismiss_button.isEnabled():
            return
        if self.editor and self.editor.modified:
            text = tr("The packet has not been written yet.")
            ask(self, tr("Discard your edits?"), text, tr("Discard"), self._close, "danger")
        else:
            self._close()

    def _close(self) -> None:
        self._job.cancel()
        super().reject()
