"""Deleting, restoring and editing: each asks the core for a plan, shows it, and hands it to the road."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from PySide6.QtWidgets import QFormLayout, QLineEdit, QWidget

from dsh_companion.core.catalog.session import Session
from dsh_companion.core.changes.receipt import Receipt
from dsh_companion.core.history import plan as plans
from dsh_companion.core.history.plan import Plan
from dsh_companion.core.i18n import tr, trn
from dsh_companion.gui.dialogs import Dialog, line_list, tell
from dsh_companion.gui.history.blocks import Message
from dsh_companion.gui.history.editor import GOES_ON, Editor, is_shown_in_parts
from dsh_companion.gui.shell import Shell
from dsh_companion.gui.widgets import label, panel, row

T = TypeVar("T")
_ASKING = "history-dialog"  # a key that is pressed twice opens one dialog


def delete_exchanges(shell: Shell, session: Session, numbers: list[int]) -> None:
    plan = partial(plans.plan_exchange_deletion, shell.catalog, session.key, numbers)

    def carry_out(approved: Plan) -> None:
        did = trn("Deleted {n} exchange", "Deleted {n} exchanges", len(numbers))
        shell.changes.run([approved.change], tr("Deleting…"), lambda _: did)

    def confirm(proposed: Plan) -> None:
        dialog = Dialog(shell.window, trn("Delete {n} exchange?", "Delete {n} exchanges?", len(numbers)))
        more = len(numbers) - len(proposed.previews)
        lines = proposed.previews + [trn("and {n} more", "and {n} more", more)] * (more > 0)
        previews = line_list(lines, tr("Exchanges"))
        previews.setWordWrap(False)
        previews.setFixedHeight(previews.sizeHintForRow(0) * len(lines) + 12)
        dialog.body.addWidget(previews)
        effect = tr("The message, its replies and its tool calls leave DSH's page and the model's context. "
                    "They stay here, struck through, until you restore them.")  # fmt: skip
        dialog.body.addWidget(label(effect))
        dialog.body.addWidget(_bullets(proposed.truths))
        title = QLineEdit(proposed.new_title or "", dialog, maxLength=80)
        title.setAccessibleName(tr("New title"))
        title.setVisible(proposed.new_title is not None)
        if proposed.new_title is not None:
            dialog.body.addLayout(row(label(tr("New title"), wrap=False), title))

        def agree() -> None:
            if title.isModified():
                _plan(shell, partial(plan, title.text()), carry_out)
            else:
                carry_out(proposed)

        dialog.add_button(trn("Delete exchange", "Delete exchanges", len(numbers)), agree, "danger")
        dialog.open()

    _plan(shell, plan, confirm, _ASKING)


def restore_exchanges(shell: Shell, session: Session, numbers: list[int]) -> None:
    did = trn("Restored {n} exchange", "Restored {n} exchanges", len(numbers))

    def carry_out(plan: Plan) -> None:
        def announce(_: object) -> str:
            if plan.truths:
                shell.banners.put("restored", " ".join(plan.truths))
            return did

        shell.changes.run([plan.change], tr("Restoring…"), announce)

    _plan(shell, lambda: plans.plan_exchange_restoration(shell.catalog, session.key, numbers), carry_out)


def revert_text(shell: Shell, session: Session, number: int, message: Message) -> None:
    _plan(
        shell,
        lambda: plans.plan_text_edit(shell.catalog, session.key, number, message.seq, None),
        lambda plan: shell.changes.run([plan.change], tr("Saving…"), lambda _: tr("Reverted to the original")),
    )


def edit_text(shell: Shell, session: Session, number: int, message: Message) -> None:
    """A trial plan refuses before the user has typed anything, and gives the truths to show beside the text."""

    def notes() -> list[str]:
        other_text = "?" if message.text == "." else "."  # short, so that one past the limit can be cut down
        trial = plans.plan_text_edit(shell.catalog, session.key, number, message.seq, other_text)
        in_parts = tr("A very long line is shown in parts that end in {sign}. It is saved whole.", sign=GOES_ON)
        return trial.truths + [in_parts] * is_shown_in_parts(message.text)

    _plan(shell, notes, lambda found: EditDialog(shell, session, number, message, found).open(), _ASKING)


class EditDialog(Dialog):
    """It stays open until the text is saved or queued, so that a refusal loses nothing that was typed."""

    def __init__(self, shell: Shell, session: Session, number: int, message: Message, notes: list[str]) -> None:
        headings = {
            "prompt": tr("Edit the prompt of exchange {n}", n=number),
            "reply": tr("Edit the reply in exchange {n}", n=number),
            "summary": tr("Edit the compaction summary"),
        }
        super().__init__(shell.window, headings[message.part], width=640)
        self._shell, self._session, self._number, self._message = shell, session, number, message
        self._saving: Plan | None = None
        self.editor, self.problem = Editor(self.heading.text()), label(kind="danger")
        self.editor.set_text(message.text)
        self.editor.setMinimumHeight(240)
        self.problem.hide()
        kept = tr("DSH's page and the model get the new text. The original is kept, so you can revert to it.")
        for part in (self.editor, _bullets([kept, *notes]), self.problem):
            self.body.addWidget(part, part is self.editor)
        if message.edited:
            self.add_button(tr("Revert to the original"), lambda: revert_text(shell, session, number, message))
        self._save_button = self.add_button(tr("Save"), self._save, "primary", closes=False)
        self._discard_button = self.add_button(tr("Discard"), super().reject, closes=False)
        self._discard_button.hide()
        self._save_button.setShortcut("Ctrl+Return")
        self._save_button.setEnabled(False)
        self.editor.textChanged.connect(lambda: self._save_button.setEnabled(self.editor.is_edited))
        self.editor.setFocus()
        shell.changes.finished.connect(self._finish)
        shell.jobs.refused.connect(self._refuse)

    def reject(self) -> None:
        """Not with a second dialog: when two close at once, a window manager may leave the window without focus."""
        if not self.editor.is_edited:
            super().reject()
            return
        self._say(tr("What you have typed here is not saved."))
        self.dismiss_button.hide()
        self._discard_button.show()
        self._discard_button.setFocus()

    def _save(self) -> None:
        shell, message, text = self._shell, self._message, self.editor.text_for_job()
        plan = partial(plans.plan_text_edit, shell.catalog, self._session.key, self._number, message.seq)

        def work(_: object) -> Plan | None:
            return None if (new := text()) == message.text else plan(new)

        self._set_busy(True)
        shell.jobs.run(work, self._carry_out, failed=self._refuse, owner=self)

    def _set_busy(self, is_busy: bool) -> None:
        if self.editor.is_edited:  # else nothing is being saved, and the text may still be arriving
            self.editor.setFocus()
            self.editor.setReadOnly(is_busy)
            self._save_button.setEnabled(not is_busy)

    def _carry_out(self, plan: Plan | None) -> None:
        self._saving = plan
        if plan:
            self._shell.changes.run([plan.change], tr("Saving…"), lambda _: tr("Saved the new text"))
        else:
            self.accept()

    def _say(self, problem: str) -> None:
        self.problem.setText(problem)
        self.problem.show()

    def _refuse(self, reason: str) -> None:
        self._say(reason)
        self._set_busy(False)

    def _finish(self, receipt: Receipt) -> None:
        accepted = [*receipt.done, *(outcome for outcome in receipt.skipped if outcome.code == "queued")]
        if self._saving and any(outcome.change == self._saving.change for outcome in accepted):
            self.accept()
        else:
            self._set_busy(False)


def _plan(shell: Shell, make: Callable[[], T], then: Callable[[T], object], latest: str | None = None) -> None:
    def refuse(reason: str) -> None:
        tell(shell.window, tr("The history cannot be changed"), reason)

    shell.jobs.run(lambda _: make(), then, failed=refuse, latest=latest)


def _bullets(lines: list[str]) -> QWidget:
    form = QFormLayout(horizontalSpacing=8, verticalSpacing=4)
    form.setContentsMargins(0, 0, 0, 0)
    form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for line in lines:
        form.addRow(label("•", "muted"), label(line, "muted"))
    return panel(form)
