"""The delete dialog. It shows a plan, and holds no logic of deleting."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QHeaderView, QTreeWidget, QTreeWidgetItem
from shiboken6 import isValid

from dsh_companion.core.changes.receipt import Outcome, Receipt
from dsh_companion.core.cleanup.delete import Deletion, DeletionPlan, plan_deletion
from dsh_companion.core.display import one_line, size_text
from dsh_companion.core.i18n import tr, trn
from dsh_companion.gui import theme
from dsh_companion.gui.dialogs import Dialog
from dsh_companion.gui.shell import Shell
from dsh_companion.gui.widgets import column, label

GoAhead = Callable[[Sequence[Deletion]], None]
Gate = Callable[[Sequence[Deletion], GoAhead], None]

_MOST_ROWS, _ROWS_IN_SIGHT, _MOST_NAMES = 200, 6.5, 4


def ask_to_delete(shell: Shell, keys: Sequence[str], permanent: bool = False, why_again: str = "") -> "DeleteDialog":
    dialog = DeleteDialog(shell, list(keys), permanent, why_again)
    shell.hooks.delete_dialog_opened.emit(dialog)
    dialog.open()
    return dialog


class DeleteDialog(Dialog):
    """`plan_ready`, when `plan` is set.

    Another feature may put widgets in `extras` or `footer`, and set `gate`. The gate is called once the user has
    agreed and the dialog has closed, with the deletions and what to call for them to go ahead.
    """

    plan_ready = Signal()

    def __init__(self, shell: Shell, keys: list[str], permanent: bool, why_again: str) -> None:
        super().__init__(shell.window, trn("Delete {n} session?", "Delete {n} sessions?", len(keys)), 560)
        self._shell, self.keys = shell, keys
        self.plan: DeletionPlan | None = None
        self.gate: Gate | None = None
        self.tree = QTreeWidget(columnCount=2)
        self.tree.setHeaderHidden(True)
        self.tree.setRootIsDecorated(False)
        self.tree.setProperty("kind", "card")
        self.tree.setAccessibleName(tr("Sessions"))
        self.tree.setSelectionMode(QTreeWidget.SelectionMode.NoSelection)
        self.tree.setItemsExpandable(False)
        self.tree.setFixedHeight(70)
        self.tree.header().setStretchLastSection(False)
        self.tree.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.summary, self.obstacles = label(tr("Looking at what goes with it…")), label(why_again, "warning")
        self.permanent, self.extras = QCheckBox(tr("Delete permanently")), column()
        self.warning = label(tr("This cannot be undone: the sessions do not go to the Trash."), "danger")
        self._why_again = why_again
        self.obstacles.setVisible(bool(why_again))
        self.body.addLayout(
            column(self.tree, self.summary, self.obstacles, self.extras, self.permanent, self.warning, spacing=12)
        )
        self.connect_button = self.add_button(tr("Connect to DSH…"), self._connect, closes=False)
        self.connect_button.hide()
        self.delete_button = self.add_button("", self._delete, "primary")
        self.permanent.setChecked(permanent)
        self.permanent.toggled.connect(self._word_button)
        self._make_plan()

    def _make_plan(self) -> None:
        self.plan = None
        self._word_button()
        catalog, keys = self._shell.catalog, self.keys
        self._shell.jobs.run(
            lambda _: plan_deletion(catalog, keys), self._show, failed=self.summary.setText, owner=self
        )

    def _show(self, plan: DeletionPlan) -> None:
        self.plan = plan
        self.heading.setText(trn("Delete {n} session?", "Delete {n} sessions?", len(plan.families)))
        self._list(plan)
        self.summary.setText("\n".join(_consequences(plan)))
        self.obstacles.setText("\n".join(filter(None, [self._why_again, *_obstacles(plan)])))
        self.obstacles.setVisible(bool(self.obstacles.text()))
        self.connect_button.setVisible(any(family.locked for family in plan.families) and not plan.host.connected)
        self._word_button()
        self.plan_ready.emit()
        if self.focusWidget() is self.dismiss_button:
            self.focus_default()
        self.fit()

    def _list(self, plan: DeletionPlan) -> None:
        self.tree.clear()
        rows = [
            row
            for family in plan.families
            for row in [
                (family.deletion.title, family.bytes, False),
                *((s.name, s.stamp.bytes, True) for s in family.subagents),
            ]
        ]
        parent: QTreeWidget | QTreeWidgetItem = self.tree
        for title, size, is_subagent in rows[:_MOST_ROWS]:
            item = QTreeWidgetItem(parent if is_subagent else self.tree, [title, size_text(size)])
            item.setIcon(0, theme.icon("bot" if is_subagent else "messages-square"))
            item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            parent = parent if is_subagent else item
        if len(rows) > _MOST_ROWS:
            QTreeWidgetItem(self.tree, [trn("and {n} more", "and {n} more", len(rows) - _MOST_ROWS)])
        self.tree.expandAll()
        self.tree.setFixedHeight(round(self.tree.sizeHintForRow(0) * min(len(rows), _ROWS_IN_SIGHT)) + 12)

    def _word_button(self) -> None:
        permanent, families = self.permanent.isChecked(), self.plan.families if self.plan else []
        if any(family.work for family in families):
            verb = tr("Stop and delete permanently") if permanent else tr("Stop and delete")
        elif families and all(family.locked for family in families):
            verb = tr("Delete when DSH quits")
        elif any(family.locked for family in families):
            verb = tr("Delete, and queue the locked")
        else:
            verb = tr("Delete permanently") if permanent else tr("Move to Trash")
        self.delete_button.setText(verb)
        self.delete_button.setEnabled(self.plan is not None)
        self.set_kind(
            self.delete_button, "danger" if permanent or any(family.work for family in families) else "primary"
        )
        self.warning.setVisible(permanent)

    def _connect(self) -> None:
        self._shell.changes.connection_wanted.emit(lambda: self._make_plan() if isValid(self) else None)

    def _delete(self) -> None:
        if self.plan:
            deletions = self.plan.changes(self.permanent.isChecked())
            # Should the user be asked again, a choice made at a gate is lost, so "permanently" must not carry over.
            go_ahead = partial(_carry_out, self._shell, self.plan, self.permanent.isChecked() and not self.gate)
            self.gate(deletions, go_ahead) if self.gate else go_ahead(deletions)


def _carry_out(shell: Shell, plan: DeletionPlan, still_permanent: bool, deletions: Sequence[Deletion]) -> None:
    def did(receipt: Receipt) -> str:
        trashed = len(receipt.inverse())
        gone = len(receipt.done) - trashed
        parts = [trn("Deleted {n} session permanently", "Deleted {n} sessions permanently", gone)] if gone else []
        parts += [trn("Moved {n} session to Trash", "Moved {n} sessions to Trash", trashed)] if trashed else []
        return "  ·  ".join(parts)

    def ask_again(kept: list[Outcome]) -> None:
        if keys := [key for outcome in kept if (key := outcome.change.claims[0].key) in shell.live.snapshot.sessions]:
            ask_to_delete(shell, keys, still_permanent, kept[0].reason or "")

    stop, queue = any(family.work for family in plan.families), any(family.locked for family in plan.families)
    shell.changes.run(deletions, tr("Deleting…"), did, stop=stop, queue=queue, ask_again=ask_again)


def _names(titles: list[str]) -> str:
    return ", ".join(
        [*(tr("“{title}”", title=one_line(t, 40)) for t in titles[:_MOST_NAMES]), *["…"][: len(titles) > _MOST_NAMES]]
    )


def _consequences(plan: DeletionPlan) -> list[str]:
    subagents, forks = sum(len(family.subagents) for family in plan.families), [fork.name for fork in plan.forks]
    lines = [tr("Frees {size} once it has left the Trash.", size=size_text(plan.bytes))]
    if subagents:
        lines.append(trn("{n} subagent is deleted too.", "{n} subagents are deleted too.", subagents))
    if forks:
        lines.append(trn("{n} fork stays: {names}", "{n} forks stay: {names}", len(forks), names=_names(forks)))
    return lines


def _obstacles(plan: DeletionPlan) -> list[str]:
    lines, work = [], [line for family in plan.families for line in family.work]
    if plan.reminders:
        names = _names(plan.reminders)
        lines.append(
            trn(
                "{n} reminder would be lost: {names}",
                "{n} reminders would be lost: {names}",
                len(plan.reminders),
                names=names,
            )
        )
    if work:
        lines += [tr("DSH is working here. Deleting stops:"), *(f"•  {line}" for line in work[:8])]
        lines += [trn("and {n} more", "and {n} more", len(work) - 8)] if len(work) > 8 else []
    if locked := [family.deletion.title for family in plan.families if family.locked]:
        lines.append(tr("DSH keeps {names} locked until it quits.", names=_names(locked)))
        lines += [] if plan.host.connected else [plan.host.trouble or tr("Connect to DSH to delete at once.")]
    return lines
