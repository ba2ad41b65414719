"""What is left to do in a home: interrupted changes, queued ones, and bookkeeping that waited for DSH."""

from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.changes import bookkeeping, queue
from dsh_companion.core.changes.journal import Journal
from dsh_companion.core.changes.marks import Archiving
from dsh_companion.core.changes.receipt import Receipt
from dsh_companion.core.changes.road import carry_out, exclusively, recover
from dsh_companion.core.changes.trash import Restoration
from dsh_companion.core.cleanup.after_export import DeletionAfterExport
from dsh_companion.core.cleanup.delete import Deletion
from dsh_companion.core.cleanup.sweeping import AttachmentSweep, FileSweep, LeftoverSweep, SessionSweep
from dsh_companion.core.doctor.mending import Mend
from dsh_companion.core.doctor.workspaces import RegistryRepair
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.history.changes import ExchangeDeletion, ExchangeRestoration, TextEdit
from dsh_companion.core.host.install import forget_dead_hosts

QUEUEABLE = (
    *(Deletion, DeletionAfterExport, Restoration, Archiving),
    *(ExchangeDeletion, ExchangeRestoration, TextEdit),
    *(SessionSweep, FileSweep, AttachmentSweep, LeftoverSweep),
    *(Mend, RegistryRepair),
)


def queued_changes(home: Home) -> list[queue.Queued]:
    return queue.read_queue(home, QUEUEABLE)


def is_waiting(home: Home) -> bool:
    due = any(queued.held is None for queued in queued_changes(home))
    return due or bool(Journal.interrupted(home) or bookkeeping.waiting_placements(home))


def settle(catalog: Catalog) -> Receipt:
    """Do whatever of it can be done now. With nothing left to do, this writes nothing."""
    home = catalog.home

    def is_due() -> bool:
        return is_waiting(home) or bool(bookkeeping.overwritten(home, catalog.refresh(keys=())))

    if not is_due():
        return Receipt()
    with exclusively(home):
        if not is_due():  # what looked interrupted was a change under way
            return Receipt()
        notes = recover(catalog)
        snapshot = catalog.refresh()
        host = bookkeeping.host_now(home, snapshot)
        notes += bookkeeping.tell(home, host, snapshot, [], [], [])
        receipt = Receipt() if host.running else _run_queue(catalog)
        forget_dead_hosts(home)
    receipt.notes = list(dict.fromkeys(receipt.notes + notes))
    return receipt


def _run_queue(catalog: Catalog) -> Receipt:
    due = [(queued, queued.change) for queued in queued_changes(catalog.home) if queued.change and not queued.held]
    receipt = carry_out(catalog, [change for _, change in due])
    outcomes = {id(outcome.change): outcome for outcome in (*receipt.done, *receipt.skipped, *receipt.failed)}
    present = catalog.refresh().sessions
    for queued, change in due:
        outcome = outcomes[id(change)]
        if outcome.code == "done" or (change.claims and change.claims[0].key not in present):
            queue.dequeue(catalog.home, [queued.name])
        elif outcome.code != "locked":
            queue.hold(catalog.home, queued, outcome.reason or outcome.code)
    return receipt
