"""The changes that wait for DSH to quit."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from dsh_companion.core.display import age_text
from dsh_companion.core.i18n import tr, trn
from dsh_companion.core.progress import Progress
from dsh_companion.gui.dialogs import ask
from dsh_companion.gui.frame.listing import Heading, ListingPage
from dsh_companion.gui.widgets import EmptyState, Handler, action_button

if TYPE_CHECKING:
    from dsh_companion.core.changes.queue import Queued
    from dsh_companion.gui.shell import Shell


def install(shell: "Shell") -> None:
    queue = Queue(shell)
    shell.pages.add("queue", tr("Queue"), "clock", queue.build)
    shell.pages.set_badge("queue", "", listed=False)
    shell.changes.finished.connect(lambda: queue.reload())  # noqa: PLW0108  (drops the receipt, and keeps `queue` alive)


class Queue:
    def __init__(self, shell: "Shell") -> None:
        self._shell = shell
        self._queued: list[Queued] = []
        self._page: ListingPage[Queued] | None = None
        add = shell.actions.add
        self._actions = [
            add(
                "dsh",
                tr("Make the queued change now…"),
                self._review,
                "Ctrl+Alt+Return",
                enabled=lambda: len(self._selected()) == 1 and self._selected()[0].change,
            ),
            add(
                "dsh",
                tr("Take off the queue"),
                lambda: self._dequeue(self._selected()),
                "Ctrl+Alt+Backspace",
                enabled=self._selected,
            ),
        ]

    def build(self) -> QWidget:
        headings = [Heading(tr("Change")), Heading(tr("Queued"), 120), Heading(tr("State"))]
        empty = EmptyState(
            "clock",
            tr("Nothing is queued"),
            tr("Changes to sessions that DSH has locked can wait here until it quits."),
        )
        buttons = map(action_button, self._actions, (tr("Make it now…"), tr("Take off the queue")))
        self._page = ListingPage(tr("Queue"), headings, empty, *buttons)
        self._page.subtitle.setText(
            tr("These go ahead once DSH has quit, while DSH Companion is open or when it next starts.")
        )
        self._page.selection_changed.connect(self._shell.actions.update)
        self._show(self._queued)
        return self._page

    def reload(self) -> None:
        def read(_: Progress) -> "list[Queued]":
            from dsh_companion.core.upkeep import queued_changes

            return queued_changes(self._shell.home)

        self._shell.jobs.run(read, self._show, latest="queue")

    def _show(self, queued: "list[Queued]") -> None:
        shell, self._queued = self._shell, queued
        shell.pages.set_badge("queue", str(len(queued) or ""), listed=bool(queued))
        if held := sum(bool(one.held) for one in queued):
            text = trn("{n} queued change needs your decision.", "{n} queued changes need your decision.", held)
            shell.banners.put("queue", text, (tr("Review"), lambda: shell.pages.open("queue")), "clock")
        else:
            shell.banners.clear("queue")
        if self._page:
            waiting = tr("Waiting for DSH to quit")
            cells = [
                (q.change.describe() if q.change else q.name, age_text(q.queued_at), q.held or waiting) for q in queued
            ]
            self._page.show_entries(queued, list(cells))

    def _selected(self) -> "list[Queued]":
        return self._page.selected if self._page and self._shell.pages.current == "queue" else []

    def _dequeue(self, chosen: "list[Queued]", then: Handler = lambda: None) -> None:
        from dsh_companion.core.changes.queue import dequeue

        def done(_: None) -> None:
            self.reload()
            then()

        self._shell.jobs.run(lambda _: dequeue(self._shell.home, [queued.name for queued in chosen]), done)

    def _review(self) -> None:
        """The session may have changed since, so the user is asked about it as it is now."""
        from dsh_companion.core.changes.claim import as_of
        from dsh_companion.core.cleanup.delete import Deletion
        from dsh_companion.gui.deleting.dialog import ask_to_delete

        shell, (queued,) = self._shell, self._selected()
        if isinstance(change := queued.change, Deletion):
            dialog = ask_to_delete(shell, [change.claims[0].key], change.permanent, queued.held or "")
            dialog.accepted.connect(lambda: self._dequeue([queued]))
        elif change:
            current = as_of(shell.live.snapshot, change)

            def go_ahead() -> None:
                shell.changes.run([current], tr("Working…"), lambda _: tr("Done: {action}", action=current.describe()))

            ask(
                shell.window,
                current.describe(),
                queued.held or "",
                tr("Make it now"),
                lambda: self._dequeue([queued], go_ahead),
            )
