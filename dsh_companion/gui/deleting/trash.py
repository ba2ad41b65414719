"""The Trash view."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from dsh_companion.core.display import age_text, size_text
from dsh_companion.core.i18n import tr, trn
from dsh_companion.core.progress import Progress
from dsh_companion.gui.dialogs import ask
from dsh_companion.gui.frame.listing import Heading, ListingPage
from dsh_companion.gui.widgets import EmptyState, action_button

if TYPE_CHECKING:
    from dsh_companion.core.changes.receipt import Receipt
    from dsh_companion.core.changes.trash import Trashed
    from dsh_companion.gui.shell import Shell

_Listed = tuple[list["Trashed"], list[Sequence[str]]]


def install(shell: "Shell") -> None:
    trash = Trash(shell)
    shell.pages.add("trash", tr("Trash"), "trash-2", trash.build)
    shell.live.ready.connect(trash.reload)
    shell.changes.finished.connect(lambda: trash.reload())  # noqa: PLW0108  (drops the receipt, and keeps `trash` alive)
    shell.changes.finished.connect(partial(_select_restored, shell))
    shell.pages.changed.connect(lambda: trash.reload() if shell.pages.current == "trash" else None)


def _select_restored(shell: "Shell", receipt: "Receipt") -> None:
    """After an Undo in the list, unless the user has turned to another session meanwhile."""
    from dsh_companion.core.changes.trash import Restoration

    restored = [outcome.change.id for outcome in reversed(receipt.done) if isinstance(outcome.change, Restoration)]
    if restored and shell.sessions.in_front and not shell.sessions.selected:
        shell.sessions.reveal_once_listed(restored)


class Trash:
    def __init__(self, shell: "Shell") -> None:
        self._shell = shell
        self._listed: _Listed = [], []
        self._page: ListingPage[Trashed] | None = None
        add = shell.actions.add
        self._actions = [
            add("edit", tr("Restore from Trash"), self._restore, "Ctrl+R", icon="undo-2", enabled=self._selected),
            add(
                "edit",
                tr("Delete from Trash…"),
                lambda: self._purge(self._selected()),
                "Ctrl+Del",
                enabled=self._selected,
            ),
            add(
                "edit",
                tr("Empty Trash…"),
                lambda: self._purge(self._listed[0]),
                "Ctrl+Shift+Del",
                enabled=lambda: self._listed[0],
            ),
        ]

    def build(self) -> QWidget:
        headings = [
            Heading(tr("Title")),
            Heading(tr("Workspace")),
            Heading(tr("Deleted"), 120),
            Heading(tr("Subagents"), 100),
            Heading(tr("Size"), 90),
        ]
        empty = EmptyState(
            "trash-2", tr("The Trash is empty"), tr("Sessions that you delete wait here, and can be restored.")
        )
        verbs = (tr("Restore"), tr("Delete permanently…"), tr("Empty Trash…"))
        self._page = ListingPage(tr("Trash"), headings, empty, *map(action_button, self._actions, verbs))
        self._page.selection_changed.connect(self._shell.actions.update)
        self._show(self._listed)
        return self._page

    def reload(self) -> None:
        def read(_: Progress) -> _Listed:
            from dsh_companion.core.changes.trash import trashed

            found = trashed(self._shell.home)
            return found, list(map(_cells, found))

        self._shell.jobs.run(read, self._show, latest="trash")

    def _show(self, listed: _Listed) -> None:
        self._listed = found, _ = listed
        size = size_text(sum(item.entry.bytes for item in found))
        self._shell.pages.set_badge("trash", size if found else "")
        if self._page:
            self._page.subtitle.setText(trn("{n} item, {size}", "{n} items, {size}", len(found), size=size))
            self._page.show_entries(*listed)
        self._shell.actions.update()

    def _selected(self) -> "list[Trashed]":
        return self._page.selected if self._page and self._shell.pages.current == "trash" else []

    def _restore(self) -> None:
        self._shell.changes.run(
            [item.restoration() for item in self._selected()],
            tr("Restoring…"),
            lambda receipt: trn("Restored {n} item", "Restored {n} items", len(receipt.done)),
        )

    def _purge(self, items: "list[Trashed]") -> None:
        def purge() -> None:
            purges = [item.purge() for item in items]
            self._shell.changes.run(
                purges, tr("Deleting…"), lambda receipt: tr("Freed {size}", size=size_text(receipt.bytes))
            )

        heading = trn("Delete {n} item permanently?", "Delete {n} items permanently?", len(items))
        text = tr("This frees {size}, and cannot be undone.", size=size_text(sum(item.entry.bytes for item in items)))
        ask(self._shell.window, heading, text, tr("Delete permanently"), purge, "danger")


def _cells(item: "Trashed") -> Sequence[str]:
    entry = item.entry
    deleted = age_text(entry.deleted_at) if entry.deleted_at else "–"
    subagents = max(0, len(entry.session_ids) - 1)
    return item.problem or entry.title, entry.cwd or "", deleted, str(subagents or "–"), size_text(entry.bytes)
