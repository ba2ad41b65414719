"""The road itself. Every change to a home goes through `carry_out`."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress

from dsh_companion.core import files
from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.catalog.snapshot import Snapshot
from dsh_companion.core.changes import bookkeeping, queue
from dsh_companion.core.changes.change import Change, Stage, Steps
from dsh_companion.core.changes.claim import Claimer, may_be_unguarded, recheck
from dsh_companion.core.changes.journal import Journal, Part, unfinished_sentence
from dsh_companion.core.changes.receipt import Outcome, Receipt
from dsh_companion.core.changes.traces import erase_traces
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.lock import SessionLocks
from dsh_companion.core.errors import Cancelled, Locked, Refused, explain
from dsh_companion.core.host.bridge import HostSilent
from dsh_companion.core.host.status import HostStatus, look
from dsh_companion.core.i18n import tr
from dsh_companion.core.progress import Progress, silently
from dsh_companion.core.turns import turn

_SESSIONS_PER_BATCH = 1500  # each batch lists the home; each lock takes two of what may be only 4,096 descriptors
_TURN_SECONDS = 60


def carry_out(
    catalog: Catalog, changes: Sequence[Change], *, stop: bool = False, progress: Progress = silently
) -> Receipt:
    """Each change happens whole or not at all, and one that fails does not end the others.

    With `stop`, work that DSH is doing in the sessions is stopped; otherwise it makes a change be skipped.
    """
    receipt, finished = Receipt(), 0

    def report(done_in_batch: int, _: int) -> None:
        progress(finished + done_in_batch, len(changes))

    try:
        with exclusively(catalog.home):
            receipt.notes += recover(catalog)
            first, last = ([change for change in changes if change.goes_last == late] for late in (False, True))
            for batch in (*_batches(first), *_batches(last)):
                if sequels := _Batch(catalog, batch, receipt).run(stop, report):
                    ending = carry_out(catalog, sequels)
                    receipt.failed += ending.skipped + ending.failed
                    receipt.notes += ending.notes
                finished += len(batch)
    except (Refused, OSError) as error:
        settled = {id(outcome.change) for outcome in (*receipt.done, *receipt.skipped, *receipt.failed)}
        unsettled = [change for change in changes if id(change) not in settled]
        for change in unsettled:
            receipt.refuse(change, error)
        if not unsettled:
            receipt.notes.append(explain(error))
    receipt.notes = list(dict.fromkeys(receipt.notes))
    return receipt


def undo(catalog: Catalog, receipt: Receipt, progress: Progress = silently) -> Receipt:
    return carry_out(catalog, receipt.inverse(), progress=progress)


def exclusively(home: Home) -> AbstractContextManager[None]:
    """One DSH Companion at a time changes a home. A thread may nest this."""
    return turn(home.companion, home.companion / "change.lock", _TURN_SECONDS)


def recover(catalog: Catalog) -> list[str]:
    """Finish or undo interrupted changes, within `exclusively`. Gives notes for the user."""
    notes = []
    for folder in Journal.interrupted(catalog.home):
        try:
            journal = Journal(catalog.home, folder)
            with SessionLocks(catalog.home) as locks:
                for part in reversed(journal.parts):
                    journal.resume(part, locks)
            notes += _conclude(catalog, journal)
        except (Refused, OSError) as error:
            notes.append(unfinished_sentence(error))
    return notes


def _batches(changes: Sequence[Change]) -> Iterator[list[Change]]:
    """A batch is staged before any of it is done, so two changes to one session never share one."""
    batch, claimed = list[Change](), set[str]()
    for change in changes:
        keys = {claim.key for claim in change.claims}
        if batch and (len(claimed) + len(keys) > _SESSIONS_PER_BATCH or claimed & keys):
            yield batch
            batch, claimed = [], set()
        batch.append(change)
        claimed |= keys
    if batch:
        yield batch


def _conclude(catalog: Catalog, journal: Journal, host: HostStatus | None = None) -> list[str]:
    """Tell DSH, files first and bookkeeping second, and only then forget the change."""
    done = journal.done
    journal.sync()
    rewritten = [_session_key(part.replacement[1]) for part in done if part.replacement]
    catalog.forget(rewritten)
    placements = [placement for part in journal.parts for placement in part.before]
    placements += [placement for part in done for placement in part.after]
    rows = [id for part in journal.parts for id in part.released]
    touched = [_session_key(address) for part in journal.parts for move in part.moves for address in move]
    snapshot, notes = catalog.refresh(keys=touched), []
    edited = [snapshot.sessions[key].id for key in rewritten if key in snapshot.sessions]
    if placements or rows or edited:
        notes = bookkeeping.tell(catalog.home, host or HostStatus(), snapshot, placements, rows, edited)
    queue.dequeue_sessions(catalog.home, {placement.id for placement in placements} - snapshot.by_id.keys())
    notes += erase_traces(catalog.home, {id for part in done for id in part.erased} - snapshot.by_id.keys())
    return notes + journal.close()


def _session_key(address: str) -> str:
    return "/".join(address.split("/")[1:3])


class _Batch:
    def __init__(self, catalog: Catalog, changes: list[Change], receipt: Receipt) -> None:
        self._catalog, self._home, self._receipt = catalog, catalog.home, receipt
        self._journal = Journal(catalog.home)
        self._journal.parts = [Part() for _ in changes]
        self._live = dict(enumerate(changes))  # those that nothing has refused so far

    def run(self, stop: bool, progress: Progress) -> list[Change]:
        """Gives the sequels of the changes that were done."""
        snapshot = self._refresh()
        thorough = any(change.needs_dsh_stopped for change in self._live.values())
        host = bookkeeping.host_now(self._home, snapshot) if thorough else look(self._home)
        claims = [claim for change in self._live.values() for claim in change.claims]
        main_ids = {c.id for c in claims if c.id in snapshot.by_id and snapshot.by_id[c.id].key == c.key}
        main_ids |= {change.id for change in self._live.values() if not change.claims}
        placements = bookkeeping.intended_registry(self._home).placements(main_ids)
        with SessionLocks(self._home) as locks:
            claimer = Claimer(self._home, host, locks, placements, self._journal.save)
            try:
                stopped = self._claim(claimer, snapshot, host, stop, progress)
                stage = Stage(self._home, host, self._refresh(), self._journal.folder, placements, self._catalog)
                staged = self._stage(stage, stopped, progress)
                files.sync_files([path for steps in staged.values() for path in steps.unsynced])
                self._journal.save()
            except (Exception, KeyboardInterrupt):  # whatever it is, no session may stay archived by us
                for part in self._journal.parts:
                    part.staged = False
                with suppress(Refused, OSError):
                    _conclude(self._catalog, self._journal, host)
                raise
            self._act(staged, locks)
        self._receipt.notes += _conclude(self._catalog, self._journal, host)
        return [steps.sequel for index, steps in staged.items() if steps.sequel and index in self._live]

    def _refresh(self) -> Snapshot:
        if any(change.reads_other_logs for change in self._live.values()):
            return self._catalog.refresh()
        return self._catalog.refresh(keys=[claim.key for change in self._live.values() for claim in change.claims])

    def _claim(
        self, claimer: Claimer, snapshot: Snapshot, host: HostStatus, stop: bool, progress: Progress
    ) -> set[int]:
        stopped, unguarded = set(), may_be_unguarded(self._catalog, host, snapshot)
        for index, change in list(self._live.items()):
            progress(0, 0)
            with self._attempt(index):
                recheck(change, snapshot)
                if change.needs_dsh_stopped and host.running:
                    raise Locked(tr("This can be done only while DSH is stopped."))
                if unguarded and change.claims:
                    raise Locked(tr("This home's DSH is too old to lock sessions, so changes wait until it quits."))
                if claimer.claim(change, self._journal.parts[index], stop):
                    stopped.add(index)
        return stopped

    def _stage(self, stage: Stage, stopped: set[int], progress: Progress) -> dict[int, Steps]:
        staged = {}
        for index, change in list(self._live.items()):
            progress(index, 0)
            with self._attempt(index):
                recheck(change, stage.snapshot, count_turns=index not in stopped)  # stopping can start a last turn
                steps = change.stage(stage._replace(folder=stage.folder / str(index)))
                self._journal.stage(self._journal.parts[index], steps)
                staged[index] = steps
        return staged

    def _act(self, staged: dict[int, Steps], locks: SessionLocks) -> None:
        for index, steps in staged.items():
            part = self._journal.parts[index]
            with self._attempt(index):
                self._journal.act(part, locks)
                self._journal.follow_up(part)
                outcome = Outcome(self._live[index], bytes=steps.bytes, undo=steps.undo, notes=tuple(steps.notes))
                self._receipt.done.append(outcome)

    @contextmanager
    def _attempt(self, index: int) -> Iterator[None]:
        try:
            yield
        except (Cancelled, HostSilent):  # these would meet every other change too
            raise
        except (Refused, OSError) as error:
            self._receipt.refuse(self._live.pop(index), error)
