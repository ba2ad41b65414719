"""Noticing what breaks DSH's session list, and saying so in a banner."""

import time
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from dsh_companion.core.i18n import tr, trn
from dsh_companion.core.progress import Progress

if TYPE_CHECKING:
    from dsh_companion.core.doctor.finding import Finding
    from dsh_companion.gui.jobs import Job
    from dsh_companion.gui.shell import Shell

PLACE = "doctor"
_PAUSE_MS = 1000  # a running turn changes the home many times a second
_ROUND_MS = 10_000  # a stray file changes no snapshot, so there is also a regular round
_ROUND_DUTY, _PAUSE_DUTY = 1000, 50  # each waits at least this many times what a check costs
_FIRST_CHECK_FACTOR = 5  # it opens every log, and so takes that much longer than the later ones


def install(shell: "Shell") -> None:
    doctor = Doctor(shell)
    shell.pages.add(PLACE, tr("Doctor"), "stethoscope", doctor.build)


class Doctor(QObject):
    """`changed`, after `findings` has."""

    changed = Signal()

    def __init__(self, shell: "Shell") -> None:
        super().__init__(shell.window)
        self._shell = shell
        self.findings: list[Finding] | None = None  # until the first check
        self._job: Job | None = None
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._check_if_due)
        self._pause_ms = _PAUSE_MS
        add = shell.actions.add
        self.checking = add("dsh", tr("Check for faults"), self._open, "Ctrl+Alt+F", icon="stethoscope")
        self.mending = add("dsh", tr("Mend all faults"), lambda: self.mend(self.mendable), "Ctrl+Alt+M", icon="wrench",
                           enabled=lambda: shell.pages.current == PLACE and self.mendable)  # fmt: skip
        shell.live.ready.connect(self._begin)

    @property
    def mendable(self) -> "list[Finding]":
        return [finding for finding in self.findings or [] if finding.mend]

    def build(self) -> QWidget:
        from dsh_companion.gui.doctor.page import DoctorPage

        return DoctorPage(self._shell, self)

    def mend(self, findings: "list[Finding]") -> None:
        from dsh_companion.gui.doctor.page import carry_out

        carry_out(self._shell, [finding.mend for finding in findings if finding.mend])

    def check(self, afresh: bool = True) -> None:
        """Unless `afresh`, the list's own snapshot will do."""
        catalog, shown = self._shell.catalog, self._shell.live.snapshot

        def work(_: Progress) -> "tuple[list[Finding] | None, float]":
            from dsh_companion.core.doctor.examine import examine

            snapshot, started = catalog.refresh() if afresh else shown, time.thread_time()
            if not all(session.summarized for session in snapshot.sessions.values()):
                return None, 0  # another snapshot is on its way
            return examine(catalog.home, snapshot), time.thread_time() - started

        # The list's own banner says so when the home cannot be read.
        self._job = self._shell.jobs.run(work, lambda result: self._show(*result), failed=lambda _: None, latest=PLACE)

    def _begin(self) -> None:
        self._shell.live.snapshot_changed.connect(self._check_soon)
        self._shell.changes.finished.connect(lambda: self.check() if self.findings else None)
        application = QGuiApplication.instance()
        assert isinstance(application, QGuiApplication)
        application.applicationStateChanged.connect(self._check_on_return)
        self._timer.start(_PAUSE_MS // 4)

    def _open(self) -> None:
        self._shell.pages.open(PLACE)
        self.check()

    def _check_on_return(self, state: Qt.ApplicationState) -> None:
        if state == Qt.ApplicationState.ApplicationActive:
            self._check_soon()

    def _check_soon(self) -> None:
        if not 0 <= self._timer.remainingTime() <= self._pause_ms:
            self._timer.start(self._pause_ms)

    def _check_if_due(self) -> None:
        if self._job in self._shell.jobs.running:
            self._check_soon()
        else:
            self.check(afresh=False)

    def _show(self, findings: "list[Finding] | None", seconds: float) -> None:
        if findings is None:
            self._check_soon()
            return
        cost_ms = 1000 * seconds / (_FIRST_CHECK_FACTOR if self.findings is None else 1)
        self._pause_ms = max(_PAUSE_MS, int(cost_ms * _PAUSE_DUTY))
        if not self._timer.isActive():
            self._timer.start(max(_ROUND_MS, int(cost_ms * _ROUND_DUTY)))
        if findings != self.findings:
            self.findings = findings
            self._announce([finding for finding in findings if finding.alarming])
            self._shell.actions.update()
            self.changed.emit()

    def _announce(self, faults: "list[Finding]") -> None:
        self._shell.pages.set_badge(PLACE, f"{len(faults):,}" if faults else "")
        if not faults:
            self._shell.banners.clear(PLACE)
            return
        text = tr("“{title}”: {problem}", title=faults[0].title, problem=faults[0].symptoms[0].problem)
        if len(faults) > 1:
            text += " " + trn("There is {n} more fault.", "There are {n} more faults.", len(faults) - 1)
        self._shell.banners.put(PLACE, text, (tr("Review and mend"), self._open), "triangle-alert")
