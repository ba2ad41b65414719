"""Finding what a home can do without. This reads only."""

import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from dsh_companion.core import files
from dsh_companion.core.catalog.session import Session
from dsh_companion.core.catalog.snapshot import Snapshot
from dsh_companion.core.changes.bookkeeping import waiting_placements
from dsh_companion.core.changes.trash import DAY_MS, trashed
from dsh_companion.core.cleanup import needs
from dsh_companion.core.cleanup.groups import Candidate, Criteria, Group, Kind, Survey
from dsh_companion.core.cleanup.space import measure, size_of
from dsh_companion.core.display import age_text, now_ms, one_line
from dsh_companion.core.dsh import clutter
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.layout import is_flat_log
from dsh_companion.core.dsh.lock import SessionLocks
from dsh_companion.core.dsh.naming import session_folder_name
from dsh_companion.core.dsh.storages import read_reminders
from dsh_companion.core.errors import Cancelled, Refused
from dsh_companion.core.host.status import HostStatus
from dsh_companion.core.i18n import tr, trn
from dsh_companion.core.progress import Progress, silently


def survey(
    home: Home, snapshot: Snapshot, host: HostStatus, criteria: Criteria, progress: Progress = silently
) -> Survey:
    surveyor, attachments = _Surveyor(home, snapshot, host, progress), clutter.stored_attachments(home)
    groups = [
        surveyor.blank(),
        surveyor.archived(),
        surveyor.unused(criteria.unused_days),
        surveyor.largest(criteria.largest),
        surveyor.orphans(),
        surveyor.superseded(),
        surveyor.leftovers(),
        surveyor.temporary(),
        surveyor.attachments(attachments),
    ]
    for group in groups:
        group.candidates.sort(key=lambda candidate: -candidate.bytes)
    return Survey(snapshot, measure(home, snapshot, attachments), groups)


class _Surveyor:
    def __init__(self, home: Home, snapshot: Snapshot, host: HostStatus, progress: Progress) -> None:
        self._home, self._snapshot, self._host, self._progress = home, snapshot, host, progress
        self._reminders, self._trash = read_reminders(home), trashed(home)
        self._marks_known = clutter.marks_are_readable(home)
        self._workspaces = {root.key: group.title for group in snapshot.workspaces for root in group.roots}
        self._families = {root.key: [root, *snapshot.descendants(root)] for root in snapshot.roots}
        # A stray copy is the doctor's business.
        self._roots = [root for root in snapshot.roots if snapshot.is_main(root) and not root.is_subagent]
        self._in_projects = [
            project / name
            for project in (home.sessions / name for name in _project_names(home))
            for name in clutter.names_in(project)
            if f"{project.name}/{name}" not in snapshot.sessions
        ]

    def blank(self) -> Group:
        blank = [root for root in self._roots if all(member.is_blank for member in self._families[root.key])]
        locks, probing = SessionLocks(self._home), self._host.running and not self._host.connected
        # The one that DSH has open is its page's "New session".
        closed = [r for r in blank if r.id not in self._host.loaded and not (probing and locks.held_elsewhere(r.key))]
        return Group(Kind.BLANK, tr("Blank sessions"), tr("Started, but never given a prompt."), self._whole(closed))

    def archived(self) -> Group:
        archived = self._whole(root for root in self._roots if root.id in self._snapshot.archived)
        return Group(Kind.ARCHIVED, tr("Archived sessions"), tr("Hidden in DSH, but still on the disk."), archived)

    def unused(self, days: int) -> Group:
        unused = self._whole(root for root in self._roots if self._used_at(root) < now_ms() - days * DAY_MS)
        title = trn("Unused for {n} day", "Unused for {n} days", days)
        return Group(Kind.UNUSED, title, tr("No prompt or turn in that time, in them or their subagents."), unused)

    def largest(self, count: int) -> Group:
        largest = self._whole(sorted(self._roots, key=lambda root: -self._snapshot.family(root).bytes)[:count])
        return Group(Kind.LARGEST, tr("Largest sessions"), tr("Counted with their subagents."), largest)

    def orphans(self) -> Group:
        snapshot, candidates = self._snapshot, []
        in_trash = {id for found in self._trash for id in found.entry.session_ids}
        unknown = self._unseen_logs or any(found.problem for found in self._trash)
        for root in snapshot.roots:
            parent = root.parent or ""
            is_there = parent in snapshot.by_id or session_folder_name(parent) in snapshot.by_id
            if root.is_subagent and snapshot.is_main(root) and not is_there and parent not in self._host.loaded:
                doubt = tr("Its parent may still exist") if unknown else None
                candidates += self._whole([root], tr("Its parent is in Trash") if parent in in_trash else doubt)
        explanation = tr("The session that started them is gone, so DSH cannot show them.")
        return Group(Kind.ORPHANS, tr("Subagents without a parent"), explanation, candidates)

    def superseded(self) -> Group:
        candidates = []
        for done, session in enumerate(self._snapshot.by_id.values()):
            if logs := needs.superseded_logs(self._home, session):
                self._progress(done, len(self._snapshot.by_id))
                diverged = needs.has_turns_of_its_own(logs, session.log(self._home))
                caution = tr("May hold turns that the newer log lacks") if diverged else None
                candidates.append(self._files(Kind.SUPERSEDED, logs, session, caution))
        explanation = tr("DSH has copied them to a newer format. Only an older DSH would read them.")
        return Group(Kind.SUPERSEDED, tr("Superseded logs"), explanation, candidates)

    def leftovers(self) -> Group:
        snapshot, records = self._snapshot, clutter.cache_records(self._home)
        told = {placement.id for placement in waiting_placements(self._home)}
        booked = {session_folder_name(id): id for id in snapshot.leftover_ids if id not in told}
        present = {session_folder_name(id) for id in (*snapshot.by_id, *self._host.loaded)} | snapshot.by_id.keys()
        candidates = []
        for name in dict.fromkeys([*booked, *records]):
            if name not in present:
                id, size = booked.get(name, name), sum(map(size_of, records.get(name, [])))
                parts = [tr("Cache record")] * (name in records) + [tr("Workspace entry")] * (name in booked)
                doubt = tr("Its log may still exist") if self._unseen_logs else None
                caution = tr("Pinned") if id in snapshot.pinned else doubt
                caution = tr("Has a reminder") if id in self._reminders else caution
                candidates.append(Candidate(f"leftovers:{id}", id, one_line(id), " · ".join(parts), size, caution))
        unconnected = candidates and self._host.running and not self._host.connected
        obstacle = tr("DSH must be connected or stopped for this.") if unconnected else None
        explanation = tr("Cache records and bookkeeping of sessions that no longer exist.")
        return Group(Kind.LEFTOVERS, tr("Leftover records"), explanation, candidates, obstacle)

    def temporary(self) -> Group:
        home, candidates = self._home, []
        for session in self._snapshot.sessions.values():
            if session.stamp.bytes > session.stamp.log_size and (found := list(_stale_in(session.folder(home)))):
                candidates.append(self._files(Kind.TEMPORARY, found, session))
        loose = [path for path in clutter.temporaries_outside_sessions(home) if needs.is_stale(path)]
        for path in self._in_projects:
            loose += [path] if clutter.is_temporary(path.name) and needs.is_stale(path) else _stale_in(path)
        candidates += [self._files(Kind.TEMPORARY, [path]) for path in loose]
        explanation = tr("Left by writes that were interrupted more than a day ago.")
        return Group(Kind.TEMPORARY, tr("Temporary files"), explanation, candidates)

    def attachments(self, stored: dict[str, clutter.StoredAttachment]) -> Group:
        title, explanation = tr("Unused attachments"), tr("No log, Trash entry or deleted exchange names them.")
        try:
            named = needs.named_attachments(self._home, self._snapshot, self._progress) if stored else set()
        except Cancelled:
            raise
        except Refused as error:
            return Group(Kind.ATTACHMENTS, title, explanation, [], str(error))
        caution = tr("Its log may still exist") if self._unseen_logs else None
        candidates = [
            Candidate(
                f"attachments:{digest}", digest, one_line(found.name) or tr("Image"), digest[:12], found.bytes, caution
            )
            for digest, found in stored.items()
            if digest not in named
        ]
        running = candidates and self._host.running
        obstacle = tr("Quit DSH first: it stores an upload before any log names it.") if running else None
        return Group(Kind.ATTACHMENTS, title, explanation, candidates, obstacle)

    @cached_property
    def _unseen_logs(self) -> bool:
        """There may be sessions that the catalog cannot see, so that an absence proves nothing."""
        home, snapshot = self._home, self._snapshot
        projects = [home.sessions / name for name in _project_names(home)]
        return (
            any(files.is_link(path) or (os.path.isdir(path) and not os.access(path, os.R_OK)) for path in projects)
            or any(is_flat_log(path.name) for path in self._in_projects)
            # A patch that we cannot see may have moved them all.
            or (not snapshot.sessions and not self._trash and bool(snapshot.leftover_ids))
        )

    def _used_at(self, root: Session) -> int:
        return max(map(_last_use, self._families[root.key]))

    def _whole(self, roots: Iterable[Session], caution: str | None = None) -> list[Candidate]:
        return [
            Candidate(
                f"session:{root.key}",
                root.id,
                root.name,
                f"{one_line(self._workspaces[root.key])} · {age_text(self._used_at(root))}",
                self._snapshot.family(root).bytes,
                self._protection(root) or caution,
                root,
                activity=tuple(member.summary.turns for member in self._families[root.key]),
            )
            for root in roots
        ]

    def _protection(self, root: Session) -> str | None:
        family = self._families[root.key]
        if any(self._host.loaded.get(member.id) for member in family):
            return tr("Running")
        if not self._marks_known:
            return tr("May be pinned or have a reminder")
        return needs.protection(self._home, self._snapshot, family, self._reminders)

    def _files(
        self, kind: Kind, paths: list[Path], session: Session | None = None, caution: str | None = None
    ) -> Candidate:
        sizes = {self._home.address(path): size_of(path) for path in paths}
        first, names = next(iter(sizes)), ", ".join(path.name for path in paths)
        id, title, detail = (session.id, session.name, names) if session else (first, names, first.rpartition("/")[0])
        return Candidate(f"{kind}:{first}", id, title, detail, sum(sizes.values()), caution, session, sizes)


def _last_use(session: Session) -> int:
    """What lies beyond damage, or in a newer format, is unknown: there the file's time must do."""
    written_at = session.stamp.log_modified // 1_000_000 if session.problem else 0
    return max(session.active_at, session.summary.turn_started_at, session.summary.turn_ended_at, written_at)


def _project_names(home: Home) -> list[str]:
    return sorted(os.listdir(home.sessions)) if home.sessions.is_dir() else []


def _stale_in(folder: Path) -> Iterator[Path]:
    temporary = (folder / name for name in clutter.names_in(folder) if clutter.is_temporary(name))
    return filter(needs.is_stale, temporary)
