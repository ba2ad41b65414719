"""The status bar: DSH's state on the left; progress, or the last result with its Undo, on the right."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QSizePolicy, QStatusBar

from dsh_companion.core.i18n import tr, trn
from dsh_companion.gui import theme
from dsh_companion.gui.jobs import Jobs
from dsh_companion.gui.live import Live
from dsh_companion.gui.widgets import ElidedLabel, Handler, button, label, panel, row, tooltip

_MESSAGE_MS = 20_000


class StatusBar(QStatusBar):
    def __init__(self, live: Live, jobs: Jobs) -> None:
        super().__init__()
        self.setSizeGripEnabled(False)
        self._live, self._jobs = live, jobs
        self._dot, self.state, self._count = label("●", wrap=False), label(wrap=False), label("", "muted", wrap=False)
        self.left = row(self._dot, self.state, self._count, margins=(12, 0, 0, 0))
        self.addWidget(panel(self.left))

        self.message = ElidedLabel()
        self._handler: Handler | None = None
        self.action_button = button(tr("Undo"), self._act, "link")
        self._result = panel(row(self.message, self.action_button, margins=(0, 0, 10, 0)))
        self._job_label, self._bar = label(wrap=False), QProgressBar()
        self._bar.setTextVisible(False)
        self._bar.setFixedWidth(140)
        self._bar.setAccessibleName(tr("Progress"))
        self._progress = panel(row(self._job_label, self._bar, button(tr("Cancel"), self._cancel, "link")))
        for part in (self._result, self._progress):
            part.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Preferred)
            self.addPermanentWidget(part)
            part.hide()
        self._expiry = QTimer(self, singleShot=True, interval=_MESSAGE_MS)
        self._expiry.timeout.connect(self._result.hide)

        live.snapshot_changed.connect(self._show_state)
        live.host_changed.connect(self._show_state)
        jobs.changed.connect(self._show_progress)
        self._show_state()

    def say(self, text: str, action: tuple[str, Handler] | None = None) -> None:
        self.message.setText(text)
        self.message.setToolTip(tooltip(text))
        verb, self._handler = action or ("", None)
        self.action_button.setText(verb)
        self.action_button.setVisible(action is not None)
        self._result.show()
        self._expiry.start()

    def unsay(self) -> None:
        self._result.hide()

    def _act(self) -> None:
        self._result.hide()
        if self._handler:
            self._handler()

    def _show_state(self) -> None:
        live, colors = self._live, theme.colors()
        color = colors.success if live.connected else colors.warning if live.running else colors.faint
        if color not in self._dot.styleSheet():
            self._dot.setStyleSheet(f"color: {color}")
        self.state.setText(live.host.sentence if live.host else tr("Looking for DSH…"))
        self.state.setToolTip(tooltip(live.host.trouble or "") if live.host else "")
        self._count.setText("·  " + trn("{n} session", "{n} sessions", len(live.snapshot.roots)) if live.loaded else "")

    def _show_progress(self) -> None:
        labelled = [job for job in self._jobs.running if job.label]
        self._progress.setVisible(bool(labelled))
        for job in labelled[-1:]:
            self._job_label.setText(job.label or "")
            self._bar.setRange(0, 1000 if job.total else 0)
            self._bar.setValue(1000 * job.done // (job.total or 1))

    def _cancel(self) -> None:
        for job in [job for job in self._jobs.running if job.label][-1:]:
            job.cancel()
