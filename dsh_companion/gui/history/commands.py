"""What the History menu does with the exchanges and the message that the user has picked."""

from PySide6.QtGui import QGuiApplication

from dsh_companion.core.dsh.entries import ToolUse
from dsh_companion.core.history.reading import History, Shown
from dsh_companion.core.i18n import tr
from dsh_companion.gui.history.blocks import Message, Part, Target, entry_key, exchange_key
from dsh_companion.gui.history.view import HistoryView
from dsh_companion.gui.shell import Shell


class Commands:
    def __init__(self, shell: Shell, view: HistoryView) -> None:
        self._shell, self._view, self._reader = shell, view, view.reader

    def numbers(self, deleted: bool) -> list[int]:
        """Those of the picked exchanges that are deleted, or that are not."""
        known = (self._reader.row(number) or self._reader.pages.get(number) for number in self._view.picked)
        return [one.number for one in known if one and one.deleted == deleted]

    def message(self, part: Part | None = None) -> Message | None:
        """The picked one if it is of that part; else the exchange's opening prompt, last reply or last summary."""
        target = self._view.target
        page = self._reader.pages.get(target.number)
        fitting = [message for message in page.messages if part in (None, message.part)] if page else []
        picked = (message for message in fitting if entry_key(message.seq) == target.entry)
        return next(picked, next(iter(fitting if part in (None, "prompt") else fitting[::-1]), None))

    def editable(self, part: Part) -> Message | None:
        is_deleted = part != "summary" and bool(self.numbers(deleted=True))
        return None if is_deleted or len(self._view.picked) != 1 else self.message(part)

    def revertible(self) -> Message | None:
        """The picked message if it was edited; else the exchange's only edited one."""
        page, picked = self._reader.pages.get(self._view.target.number), self.message()
        edited = (
            [message for message in page.messages if message.edited and self.editable(message.part)] if page else []
        )
        return picked if picked in edited else edited[0] if len(edited) == 1 else None

    def last_summary(self) -> int:
        """The number of the exchange that holds it, or 0."""
        return next((row.number for row in reversed(self._reader.rows) if row.has_summary), 0)

    def copy(self) -> None:
        """The selected text; else the picked message, or the prompts of all the picked exchanges."""
        view, shell, session = self._view, self._shell, self._reader.session
        if (text := view.transcript.selected_text) and not view.outline.hasFocus():
            self._put_on_clipboard(text)
        elif session and len(numbers := view.picked) > 1:
            snapshot = shell.live.snapshot

            def prompts(_: object) -> str:
                history = History(shell.catalog, snapshot, session)
                return "\n\n".join(p.text for one in history.chosen(numbers) for p in history.show(one).prompts)

            shell.jobs.run(prompts, self._put_on_clipboard)
        elif ":" in (key := view.target.entry):
            self._reader.fetch(view.target.number, lambda shown: self._put_on_clipboard(_tool_output(shown, key)))
        elif message := self.message():
            self._put_on_clipboard(message.text)

    def toggle_folds(self) -> None:
        number, reader = self._view.target.number, self._reader
        was_open = reader.unfolded.get(exchange_key(number))
        for block in page.blocks if (page := reader.pages.get(number)) else []:
            reader.unfolded.pop(block.entry, None)
        reader.unfold(number, exchange_key(number), int(not was_open))
        self._view.go_to(Target(number), flash=False)

    def delete(self) -> None:
        from dsh_companion.gui.history.editing import delete_exchanges

        if self._reader.session:
            delete_exchanges(self._shell, self._reader.session, self.numbers(deleted=False))

    def restore(self) -> None:
        from dsh_companion.gui.history.editing import restore_exchanges

        if self._reader.session:
            restore_exchanges(self._shell, self._reader.session, self.numbers(deleted=True))

    def edit(self, part: Part) -> None:
        from dsh_companion.gui.history.editing import edit_text

        if not (session := self._reader.session):
            return
        if message := self.editable(part):
            edit_text(self._shell, session, self._view.target.number, message)
        elif part == "summary" and (number := self.last_summary()):

            def edit_last(shown: Shown) -> None:
                for last in shown.compactions[-1:]:
                    self._view.go_to(Target(number, entry_key(last.seq)))
                    message = Message(last.seq, "summary", last.summary, last.seq in shown.edited)
                    edit_text(self._shell, session, number, message)

            self._reader.fetch(number, edit_last)

    def revert(self) -> None:
        from dsh_companion.gui.history.editing import revert_text

        if self._reader.session and (message := self.revertible()):
            revert_text(self._shell, self._reader.session, self._view.target.number, message)

    def _put_on_clipboard(self, text: str) -> None:
        QGuiApplication.clipboard().setText(text)
        self._shell.status.say(tr("Copied"))


def _tool_output(shown: Shown, key: str) -> str:
    tools = (entry for entry in shown.entries if isinstance(entry, ToolUse))
    return next((tool.output or tool.arguments for tool in tools if entry_key(tool.seq, tool.call_id) == key), "")
