"""Staging one rewrite: the new log, the vault's new records, and those that it no longer needs."""

from collections import defaultdict
from collections.abc import Callable

from msgspec.structs import replace

from dsh_companion.core import files, places, stored
from dsh_companion.core.changes.change import Move, Stage, Steps
from dsh_companion.core.changes.trash import trashed
from dsh_companion.core.display import now_ms
from dsh_companion.core.dsh.editing.copying import rewrite
from dsh_companion.core.dsh.editing.facts import Fact
from dsh_companion.core.dsh.editing.versions import Reviser, Versions, same_event
from dsh_companion.core.dsh.naming import CURRENT_FORMAT
from dsh_companion.core.dsh.problems import LogError, Problem
from dsh_companion.core.dsh.storages import projection_path, title_record
from dsh_companion.core.errors import Refused
from dsh_companion.core.history.reading import History
from dsh_companion.core.history.vault import Kept, Shelf, VaultRecord, shelf_name
from dsh_companion.core.i18n import tr

# A record covers neighbouring seqs and stays small, so that showing a page reads little of the vault.
_RECORD_CHARACTERS, _RECORD_GAP = 2_000_000, 200


def stage_rewrite(stage: Stage, history: History, reviser: Reviser) -> Steps:
    """New records arrive before the log is replaced and old ones leave after it, so either log can be restored."""
    session, header = history.session, history.session.header
    assert header
    log, copy, keeper = session.log(stage.home), stage.folder / "log", _Keeper(stage, history, reviser)
    with files.new_file(copy) as file:
        result = rewrite(log, header, file, keeper.revise)
    if not keeper.changed:
        raise Refused(tr("That would change nothing."))
    copy.chmod(log.stat().st_mode)
    steps = keeper.finish()
    steps.replacement = Move(copy, log)
    # DSH's cached outline holds the conversation's text, and without any record it would list no title.
    summary = replace(session.summary, title=result.title, last_prompt_at=result.last_prompt_at)
    files.write_new(stage.folder / "cache", title_record(header, summary, result.last_seq, result.inherited_events))
    steps.followups.insert(0, Move(stage.folder / "cache", projection_path(stage.home, session.id)))
    if stage.host.running and not stage.host.connected:
        steps.notes.append(tr("DSH may show the old title and previews until it has opened the session or restarted."))
    return steps


class _Keeper:
    """Gives the reviser each line's versions, and keeps what it changes."""

    def __init__(self, stage: Stage, history: History, reviser: Reviser) -> None:
        self.changed = False
        self._stage, self._session, self._vault, self._reviser = stage, history.session, history.vault, reviser
        self._made_at = max([now_ms(), *(shelf.made_at + 1 for shelf in self._vault.own)])
        self._steps, self._pending, self._size = Steps(), list[Kept](), 0
        self._spare = defaultdict[Shelf, set[int]](set)

    def revise(self, facts: list[Fact], line_of: Callable[[int], bytes]) -> dict[int, bytes]:
        found, lines = self._vault.within(facts[0].seq, facts[-1].seq), {}
        for seq in sorted({*found, *self._reviser.concerns(facts)}):
            line, entries = line_of(seq), found.get(seq, [])
            live = next((kept for _, kept in entries if same_event(kept.written.encode(), line)), None)
            old = Versions(line, line, line)
            if live:
                old = Versions(live.original.encode(), live.visible.encode(), live.written.encode())
            new = self._reviser.revise(old)
            if new != old:
                live, self.changed = None, True
                self._keep(seq, new)
            if new.written != old.written:
                lines[seq] = new.written
            for shelf, kept in entries:  # one that holds another original is not ours to judge, and stays
                if kept is not live and kept.original.encode() == old.original:
                    self._spare[shelf].add(seq)
        return lines

    def finish(self) -> Steps:
        self._flush()
        forked_at = self._last_forked_at() if self._spare else 0
        for shelf in self._vault.own:
            # A fork made since then has the same placeholders, and restores from this record.
            if shelf in self._spare and shelf.made_at > forked_at:
                self._shelve(shelf.made_at, [k for k in self._vault.entries(shelf) if k.seq not in self._spare[shelf]])
                self._steps.followups.append(Move(shelf.path, self._stage.folder / "spare" / shelf.path.name))
        return self._steps

    def _last_forked_at(self) -> int:
        """At the latest. Any session of the same folder that lies in the trash may be a fork."""
        session = self._session
        headers = (other.header for other in self._stage.snapshot.sessions.values() if other.parent == session.id)
        times = [header.created_at for header in headers if header and header.is_seeded]
        entries = (item.entry for item in trashed(self._stage.home))
        return max([0, *times, *(e.deleted_at for e in entries if e.session_ids and e.cwd == session.cwd)])

    def _keep(self, seq: int, versions: Versions) -> None:
        if versions.original == versions.visible == versions.written:
            return
        if self._pending and (self._size > _RECORD_CHARACTERS or seq - self._pending[-1].seq > _RECORD_GAP):
            self._flush()
        try:
            original, visible, written = (line.decode() for line in versions)
        except UnicodeDecodeError as error:
            raise LogError(Problem.BAD_EVENT) from error
        self._pending.append(Kept(seq, original, written, None if visible == original else visible))
        self._size += len(original)

    def _flush(self) -> None:
        self._shelve(self._made_at, self._pending)
        self._pending, self._size = [], 0

    def _shelve(self, made_at: int, entries: list[Kept]) -> None:
        if entries:
            name, id = shelf_name(made_at, entries), self._session.id
            record = VaultRecord(session_id=id, format=CURRENT_FORMAT, entries=entries)
            files.write_new(self._stage.folder / name, stored.encode(record))
            self._steps.moves.append(Move(self._stage.folder / name, places.vault_folder(self._stage.home, id) / name))
