"""Deleting sessions, each with its subagents, into the trash or for good."""

from collections.abc import Collection
from pathlib import Path
from typing import ClassVar

import msgspec

from dsh_companion.core import places
from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.catalog.session import Session
from dsh_companion.core.catalog.snapshot import Snapshot
from dsh_companion.core.changes.change import Change, Claim, Stage, Steps
from dsh_companion.core.changes.claim import may_be_unguarded, work_in_progress
from dsh_companion.core.changes.trash import Entry, Item, steps_into_trash
from dsh_companion.core.dsh.lock import SessionLocks
from dsh_companion.core.dsh.naming import session_key
from dsh_companion.core.dsh.problems import Problem
from dsh_companion.core.dsh.storages import projection_path, read_reminders
from dsh_companion.core.host.bridge import Standing
from dsh_companion.core.host.status import HostStatus, look
from dsh_companion.core.i18n import tr, trn


class Deletion(Change, frozen=True, kw_only=True, tag="delete"):
    permanent: bool = False

    removes_sessions: ClassVar[bool] = True
    reads_other_logs: ClassVar[bool] = False

    @classmethod
    def of(cls, snapshot: Snapshot, root: Session) -> "Deletion":
        return cls(id=root.id, title=root.name, claims=tuple(map(Claim.on, [root, *snapshot.descendants(root)])))

    def describe(self) -> str:
        subagents = len(self.claims) - 1
        what = tr("“{title}”", title=self.title)
        what = trn("{what} and {n} subagent", "{what} and {n} subagents", subagents, what=what) if subagents else what
        return tr("Delete {what} permanently", what=what) if self.permanent else tr("Move {what} to Trash", what=what)

    def stage(self, stage: Stage) -> Steps:
        home, sessions = stage.home, [stage.snapshot.sessions[claim.key] for claim in self.claims]
        items, placements = dict[Path, Item](), []
        for session in reversed(sessions):
            # A misplaced log breaks DSH's list, so a restore puts it where it belongs.
            key = session_key(session.cwd, session.id) if session.problem is Problem.MISPLACED else session.key
            items[session.folder(home)] = Item(f"sessions/{key}", "session", session.id)
            if not stage.snapshot.is_main(session):
                continue
            placements.append(stage.placements[session.id])
            if (vault := places.vault_folder(home, session.id)).exists():
                items[vault] = Item(home.address(vault))
            cache = projection_path(home, session.id)
            items[cache] = Item(home.address(cache), "cache")
        entry = Entry(
            id=self.id,
            title=self.title,
            bytes=sum(session.stamp.bytes for session in sessions),
            cwd=sessions[0].cwd,
            items=tuple(items.values()),
            placements=tuple(placements),
        )
        steps = steps_into_trash(stage, entry, list(items), self.permanent)
        # Parents leave first and return last: DSH must never upgrade an old log while its subagents are away.
        steps.moves[1:] = reversed(steps.moves[1:])
        return steps


class Doomed(msgspec.Struct, frozen=True):
    """One session with its subagents, and what stands in the way of deleting them."""

    deletion: Deletion
    subagents: list[Session]
    bytes: int
    work: list[str]  # what a connected DSH would have to stop
    locked: bool  # held by a DSH that we cannot ask


class DeletionPlan(msgspec.Struct, frozen=True):
    families: list[Doomed]
    forks: list[Session]  # they stay, and keep their copy of the conversation
    reminders: list[str]
    host: HostStatus

    @property
    def bytes(self) -> int:
        return sum(family.bytes for family in self.families)

    def changes(self, permanent: bool = False) -> list[Deletion]:
        return [msgspec.structs.replace(family.deletion, permanent=permanent) for family in self.families]


def plan_deletion(catalog: Catalog, wanted: Collection[str]) -> DeletionPlan:
    """Reads only. `wanted` are ids, prefixes of ids or session keys."""
    snapshot, host = catalog.refresh_families(wanted), look(catalog.home)
    roots = snapshot.topmost(wanted)
    deletions = [Deletion.of(snapshot, root) for root in roots]
    claims = [claim for deletion in deletions for claim in deletion.claims]
    ids = dict.fromkeys(claim.id for claim in claims if snapshot.is_main(snapshot.sessions[claim.key]))
    standings = {id: list[Standing]() for id in ids}
    for bridge in host.bridges:
        for standing in bridge.inspect(list(ids)):
            standings[standing.id].append(standing)
    unguarded, locks = may_be_unguarded(catalog, host, snapshot), SessionLocks(catalog.home)

    def is_locked(claim: Claim) -> bool:
        holders = [standing for standing in standings.get(claim.id, []) if standing.loaded]
        return not holders[0].releasable if holders else unguarded or locks.held_elsewhere(claim.key)

    families = [
        Doomed(
            deletion,
            snapshot.descendants(root),
            snapshot.family(root).bytes,
            work_in_progress([standing for claim in deletion.claims for standing in standings.get(claim.id, [])]),
            any(map(is_locked, deletion.claims)),
        )
        for root, deletion in zip(roots, deletions, strict=True)
    ]
    forks = [s for s in snapshot.sessions.values() if s.is_fork and s.parent in ids and s.id not in ids]
    reminders = [title for id, titles in read_reminders(catalog.home).items() if id in ids for title in titles]
    return DeletionPlan(families, forks, reminders, host)
