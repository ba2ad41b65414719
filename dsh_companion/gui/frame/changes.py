"""The window's side of the road: progress, the receipt, what to do about a lock, and Undo."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.i18n import tr, trn
from dsh_companion.core.progress import Progress
from dsh_companion.gui.dialogs import Dialog, tell
from dsh_companion.gui.frame.banners import Banners
from dsh_companion.gui.frame.status import StatusBar
from dsh_companion.gui.jobs import Jobs
from dsh_companion.gui.live import Live
from dsh_companion.gui.widgets import label

if TYPE_CHECKING:  # the road is imported by the first job that needs it, not at launch
    from dsh_companion.core.changes.change import Change
    from dsh_companion.core.changes.receipt import Outcome, Receipt

Wording = Callable[["Receipt"], str]


class Changes(QObject):
    """`finished`, with each receipt. `connection_wanted`, with what to call once DSH is connected."""

    finished = Signal(object)
    connection_wanted = Signal(object)

    def __init__(
        self, window: QWidget, catalog: Catalog, live: Live, jobs: Jobs, status: StatusBar, banners: Banners
    ) -> None:
        super().__init__(window)
        self._window, self._catalog, self._live, self._jobs, self._status = window, catalog, live, jobs, status
        self._banners = banners
        self._undoable: list[Receipt] = []
        live.settled.connect(self._show_settled)

    @property
    def can_undo(self) -> bool:
        return bool(self._undoable)

    def run(
        self,
        changes: "Sequence[Change]",
        doing: str,
        did: Wording,
        *,
        stop: bool = False,
        queue: bool = False,
        ask_again: "Callable[[list[Outcome]], object] | None" = None,
        undoable: bool = True,
        then: "Callable[[Receipt], object]" = lambda _: None,
    ) -> None:
        """Carry out what the user has approved. `doing` labels the progress, and `did` words the result.

        Locked changes are queued with `queue`; else the user is offered that, or to connect.
        Those that turn out stale or busy go to `ask_again`, if there is one. `then` gets the receipt in any case.
        """

        def work(progress: Progress) -> "Receipt":
            from dsh_companion.core.changes.queue import enqueue_locked
            from dsh_companion.core.changes.road import carry_out

            receipt = carry_out(self._catalog, changes, stop=stop, progress=progress)
            return enqueue_locked(self._catalog.home, receipt) if queue else receipt

        def retry(again: "Sequence[Change]", queue: bool) -> None:
            self.run(again, doing, did, stop=stop, queue=queue, ask_again=ask_again, undoable=undoable)

        def done(receipt: "Receipt") -> None:
            then(receipt)
            self.announce(receipt, did, undoable)
            outdated = _with_code(receipt, "stale", "busy") if ask_again else []
            self._explain(receipt, ("locked", "queued", "cancelled", *(("stale", "busy") if outdated else ())))
            if locked := _with_code(receipt, "locked"):
                self._offer_ways_out(locked, retry)
            if outdated and ask_again:
                ask_again(outdated)

        self._status.unsay()  # its Undo is about to mean something else
        self._jobs.run(work, done, label=doing)

    def undo(self) -> None:
        """What has to wait, as when DSH is in a turn, stays on the stack for another try."""
        if not self._undoable:
            return
        undone = self._undoable.pop()

        def keep_the_rest(receipt: "Receipt") -> None:
            waiting = [outcome.change for outcome in _with_code(receipt, "busy", "cancelled")]
            undone.done = [outcome for outcome in undone.done if outcome.undo in waiting]
            self._undoable += [undone] if undone.done else []

        self.run(undone.inverse(), tr("Undoing…"), lambda _: tr("Undone"), undoable=False, then=keep_the_rest)

    def announce(self, receipt: "Receipt", did: Wording, undoable: bool = True) -> None:
        self._forget_spent_undos(receipt)
        undoable = undoable and bool(receipt.inverse())
        if undoable:
            self._undoable.append(receipt)
        queued = len(_with_code(receipt, "queued"))
        parts = [did(receipt)] if receipt.done else []
        parts += [trn("{n} change waits until DSH quits", "{n} changes wait until DSH quits", queued)] if queued else []
        parts += [tr("Cancelled.")] if _with_code(receipt, "cancelled") else []
        if parts:
            self._status.say("  ·  ".join(parts + receipt.notes), (tr("Undo"), self.undo) if undoable else None)
        if notes := list(dict.fromkeys(note for outcome in receipt.done for note in outcome.notes)):
            self._banners.put("notes", "\n".join(notes[:3]))
        self._live.catch_up()
        self.finished.emit(receipt)

    def _forget_spent_undos(self, receipt: "Receipt") -> None:
        """An entry that was restored or purged in the Trash view can no longer be restored by Undo."""
        spent = {getattr(outcome.change, "name", None) for outcome in receipt.done} - {None}
        for earlier in self._undoable if spent else []:
            earlier.done = [outcome for outcome in earlier.done if getattr(outcome.undo, "name", None) not in spent]
        self._undoable = [earlier for earlier in self._undoable if earlier.inverse()]

    def _explain(self, receipt: "Receipt", handled: Sequence[str]) -> None:
        if left := [outcome for outcome in (*receipt.failed, *receipt.skipped) if outcome.code not in handled]:
            lines = [f"{outcome.change.describe()}\n{outcome.reason}" for outcome in left]
            tell(self._window, trn("{n} change was not made", "{n} changes were not made", len(left)), *lines)

    def _offer_ways_out(self, locked: "list[Outcome]", retry: "Callable[[list[Change], bool], None]") -> None:
        changes = [outcome.change for outcome in locked]
        bridge_helps = not self._live.connected and not any(change.needs_dsh_stopped for change in changes)
        dialog = Dialog(
            self._window, trn("DSH is in the way of {n} change", "DSH is in the way of {n} changes", len(locked))
        )
        dialog.body.addWidget(label(locked[0].reason or ""))
        dialog.add_button(tr("Queue until DSH quits"), lambda: retry(changes, True), "" if bridge_helps else "primary")
        if bridge_helps:
            once_connected = partial(retry, changes, False)
            dialog.add_button(tr("Connect to DSH…"), lambda: self.connection_wanted.emit(once_connected), "primary")
        dialog.open()

    def _show_settled(self, receipt: "Receipt") -> None:
        self.announce(
            receipt, lambda _: trn("Made {n} queued change", "Made {n} queued changes", len(receipt.done)), True
        )


def _with_code(receipt: "Receipt", *codes: str) -> "list[Outcome]":
    return [outcome for outcome in receipt.skipped if outcome.code in codes]
