"""The Clean up view."""

from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import QTimer
from PySide6.QtGui import QAction, QShowEvent
from PySide6.QtWidgets import QFrame, QStackedWidget, QWidget

from dsh_companion.core.changes.change import Change
from dsh_companion.core.changes.receipt import Receipt
from dsh_companion.core.cleanup.groups import Criteria, Survey
from dsh_companion.core.cleanup.survey import survey
from dsh_companion.core.display import size_text
from dsh_companion.core.host.status import look
from dsh_companion.core.i18n import tr, trn
from dsh_companion.core.progress import Progress
from dsh_companion.gui.cleanup import PLACE
from dsh_companion.gui.cleanup.picture import ShareBar, WorkspaceBar
from dsh_companion.gui.cleanup.review import Review
from dsh_companion.gui.dialogs import Dialog
from dsh_companion.gui.jobs import Job
from dsh_companion.gui.page import Page, card
from dsh_companion.gui.sessions.scope import workspace_scope
from dsh_companion.gui.widgets import EmptyState, action_button, button, column, label, panel, row

if TYPE_CHECKING:
    from dsh_companion.gui.shell import Shell

_PAUSE_MS = 1500  # a running turn changes the home many times a second


class _Plan(NamedTuple):
    changes: list[Change]
    bytes: int
    sorts: Counter[str]  # of the things that go
    cautions: Counter[str]  # that the user has overruled


class CleanupPage(Page):
    def __init__(self, shell: "Shell", suggesting: QAction, sweeping: QAction) -> None:
        super().__init__()
        self._shell = shell
        self._job: Job | None = None
        self.suggested: set[str] = set()
        self.kinds, self.workspaces = ShareBar(tr("By kind")), WorkspaceBar(tr("By workspace"))
        self.review = Review(shell.preferences.recall(PLACE, Criteria, Criteria()))
        self._ticks = label(kind="muted", wrap=False)
        self._retry = button(tr("Look again"), self._look)
        self._waiting = EmptyState("brush-cleaning", "", "", self._retry)
        self._stack = QStackedWidget()
        self._stack.addWidget(self._waiting)
        pictures = row(_titled(self.kinds), _titled(self.workspaces), spacing=14)
        self._stack.addWidget(panel(column(pictures, self.review, spacing=14)))
        buttons = action_button(suggesting), action_button(sweeping, tr("Move to Trash…"), "primary")
        self.lay_out(tr("Clean up"), [self._ticks, *buttons], self._stack, self.review.groups)

        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self._look_if_due)
        self.review.ticks_changed.connect(self._show_ticks)
        self.review.criteria_changed.connect(self._apply_criteria)
        self.workspaces.chosen.connect(self._open_workspace)
        shell.live.snapshot_changed.connect(self._look_soon)
        shell.live.host_changed.connect(self._look_soon)
        shell.changes.finished.connect(self._look_if_shown)
        shell.jobs.changed.connect(self._show_waiting)

    @property
    def ticked(self) -> set[str]:
        return self.review.ticked

    def tick_suggested(self) -> None:
        self.review.tick(self.ticked | self.suggested)

    def ask_to_sweep(self) -> None:
        found, keys = self.review.survey, set(self.ticked)
        assert found
        self._shell.jobs.run(lambda _: _plan(found, keys), self._ask, owner=self, latest="cleanup-plan")

    def showEvent(self, event: QShowEvent) -> None:
        self._look()

    def _look(self) -> None:
        shell, criteria, host = self._shell, self.review.criteria, self._shell.live.host

        def work(progress: Progress) -> Survey:
            return survey(shell.home, shell.catalog.refresh(), host or look(shell.home), criteria, progress)

        doing = None if self.review.survey else tr("Measuring…")
        self._job = shell.jobs.run(work, self._show, owner=self, label=doing, latest=PLACE)
        self._show_waiting()

    def _look_if_shown(self) -> None:
        if self.isVisible():
            self._look()

    def _look_soon(self) -> None:
        if self.isVisible() and not self._pause.isActive():
            self._pause.start()

    def _look_if_due(self) -> None:
        """Not while the last look still runs, or a busy home would never be shown."""
        if self._job in self._shell.jobs.running:
            self._look_soon()
        elif self.review.survey:
            self._look_if_shown()

    def _apply_criteria(self) -> None:
        self._shell.preferences.remember(PLACE, self.review.criteria)
        self._look()

    def _show_waiting(self) -> None:
        measuring = self._job in self._shell.jobs.running
        heading = tr("Measuring…") if measuring else tr("The home has not been measured")
        self._waiting.set_text(
            "brush-cleaning", heading, tr("Nothing is changed until you tick something and confirm.")
        )
        self._retry.setVisible(not measuring)

    def _show(self, found: Survey) -> None:
        space, self.suggested = found.space, found.suggested()
        suggested = size_text(found.size(self.suggested))
        parts = [tr("{size} in all", size=size_text(space.bytes))]
        parts += [tr("{size} can go without losing a conversation", size=suggested)] if self.suggested else []
        self.subtitle.setText(" · ".join(parts))
        self._shell.pages.set_badge(PLACE, suggested if self.suggested else "")
        self.kinds.show_shares(space.kinds)
        self.workspaces.show_shares(space.workspaces)
        self.review.show_survey(found)
        self._stack.setCurrentIndex(1)

    def _show_ticks(self) -> None:
        assert self.review.survey
        size = size_text(self.review.survey.size(self.ticked))
        self._ticks.setText(trn("{n} ticked, {size}", "{n} ticked, {size}", len(self.ticked), size=size))
        self._ticks.setVisible(bool(self.ticked))
        self._shell.actions.update()

    def _open_workspace(self, folder: str) -> None:
        for group in self._shell.live.snapshot.workspaces:
            if group.path == folder:
                self._shell.pages.open(workspace_scope(group))

    def _ask(self, plan: _Plan) -> None:
        def did(receipt: Receipt) -> str:
            return tr("Moved {size} to Trash", size=size_text(receipt.bytes))

        def sweep() -> None:
            self.review.tick(set())
            self._shell.changes.run(plan.changes, tr("Cleaning up…"), did)

        dialog = Dialog(self._shell.window, tr("Move {size} to Trash?", size=size_text(plan.bytes)))
        dialog.body.addWidget(label(_tally(plan.sorts)))
        if plan.cautions:
            dialog.body.addWidget(label(_tally(plan.cautions), "warning"))
        dialog.body.addWidget(label(tr("You can undo this. The space is freed when you empty the Trash."), "muted"))
        dialog.add_button(tr("Move to Trash"), sweep, "primary")
        dialog.open()


def _plan(found: Survey, keys: set[str]) -> _Plan:
    ticked, titles = found.ticked(keys), {group.kind: group.title for group in found.groups}
    sorts = Counter(tr("Sessions, with their subagents") if kind.takes_sessions else titles[kind] for kind, _ in ticked)
    cautions = Counter(candidate.caution for _, candidate in ticked if candidate.caution)
    return _Plan(found.changes(keys), found.size(keys), sorts, cautions)


def _tally(counts: Counter[str]) -> str:
    return "\n".join(tr("{name}: {count}", name=name, count=f"{count:,}") for name, count in counts.items())


def _titled(picture: QWidget) -> QFrame:
    return card(column(label(picture.accessibleName(), "strong"), picture, margins=(14, 10, 14, 10)))
