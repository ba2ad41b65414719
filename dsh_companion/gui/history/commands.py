"""What the History menu does with the exchanges and the message that the user has picked."""

from collections.abc import Collection, Iterator
from functools import partial

from dsh_companion.core.history.reading import History, Shown
from dsh_companion.gui import theme
from dsh_companion.gui.history.blocks import Message, Part, Target, entry_key, exchange_key, stretch_of
from dsh_companion.gui.history.parts import copy_text
from dsh_companion.gui.history.rendering import render, text_to_copy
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
        if len(self._view.picked) != 1 or (part != "summary" and self.numbers(deleted=True)):
            return None
        return self.message(part)

    def revertible(self) -> Message | None:
        """The picked message if it was edited; else the exchange's only edited one."""
        page, picked = self._reader.pages.get(self._view.target.number), self.message()
        messages = page.messages if page else []
        edited = [message for message in messages if message.edited and self.editable(message.part)]
        return picked if picked in edited else edited[0] if len(edited) == 1 else None

    def last_summary(self) -> int:
        """The number of the exchange that holds it, or 0."""
        return next((row.number for row in reversed(self._reader.rows) if row.has_summary), 0)

    def copy(self) -> None:
        """The selected text; else the picked entry, or the prompts of all the picked exchanges."""
        view, shell, transcript = self._view, self._shell, self._view.transcript
        if not (session := self._reader.session):
            return
        snapshot, numbers, key, selection = shell.live.snapshot, view.picked, view.target.entry, transcript.selection
        blocks = {number: page.blocks for number, page in self._reader.pages.items()}
        ends = selection.ends(transcript.strip, transcript.typesetter)
        unfolded, dark = dict(self._reader.unfolded), theme.is_dark()

        def read(numbers: Collection[int]) -> Iterator[Shown]:
            history = History(shell.catalog, snapshot, session)
            return map(history.show, history.chosen(numbers))

        def selected(_: object) -> str:
            for shown in read(set(selection.numbers) - blocks.keys()):  # those that the user has leapt over
                blocks[shown.number] = render(shown, unfolded, shell.home, dark).blocks
            return selection.text(blocks, ends)

        def picked(_: object) -> str:
            if len(numbers) == 1:
                return text_to_copy(next(read(numbers)), key)
            return "\n\n".join(prompt.text for shown in read(numbers) for prompt in shown.prompts)

        work = picked if selection.is_empty or view.outline.hasFocus() else selected
        shell.jobs.run(work, partial(copy_text, shell), latest="history-copy")

    def toggle_folds(self) -> None:
        number, reader = self._view.target.number, self._reader
        was_open = reader.unfolded.get(exchange_key(number))
        entries = {block.entry for block in self._view.transcript.strip.blocks(number)}
        for key in [key for key in reader.unfolded if (stretch_of(key) or (key,))[0] in entries]:
            del reader.unfolded[key]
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
