"""What a clean-up proposes, and the changes that take what the user has ticked."""

from collections import defaultdict
from collections.abc import Iterable
from enum import StrEnum

import msgspec

from dsh_companion.core.catalog.session import Session
from dsh_companion.core.catalog.snapshot import Snapshot
from dsh_companion.core.changes.change import Change, Claim
from dsh_companion.core.cleanup.space import Space
from dsh_companion.core.cleanup.sweeping import AttachmentSweep, FileSweep, LeftoverSweep, SessionSweep
from dsh_companion.core.i18n import tr, trn


class Kind(StrEnum):
    BLANK = "blank"
    ARCHIVED = "archived"
    UNUSED = "unused"
    LARGEST = "largest"
    ORPHANS = "orphans"
    SUPERSEDED = "superseded"
    LEFTOVERS = "leftovers"
    TEMPORARY = "temporary"
    ATTACHMENTS = "attachments"

    @property
    def holds_conversations(self) -> bool:
        return self in (Kind.ARCHIVED, Kind.UNUSED, Kind.LARGEST, Kind.ORPHANS)

    @property
    def takes_sessions(self) -> bool:
        return self.holds_conversations or self is Kind.BLANK


class Criteria(msgspec.Struct, frozen=True):
    unused_days: int = 90
    largest: int = 10


class Candidate(msgspec.Struct, frozen=True):
    key: str  # the same in every group that proposes the same thing
    id: str  # of a session or an attachment, or a file's address
    title: str
    detail: str
    bytes: int
    caution: str | None = None  # why it is never ticked for the user
    session: Session | None = None  # the one that goes, or whose folder holds `files`
    files: dict[str, int] = {}  # sizes by `Home.address`
    activity: tuple[int, ...] = ()  # the turns of each session that goes


class Group(msgspec.Struct, frozen=True):
    kind: Kind
    title: str
    explanation: str
    candidates: list[Candidate]
    obstacle: str | None = None  # why nothing of it can be ticked now

    @property
    def proposed(self) -> list[Candidate]:
        """What ticking the group ticks."""
        return [] if self.obstacle else [candidate for candidate in self.candidates if not candidate.caution]

    @property
    def bytes(self) -> int:
        return sum(candidate.bytes for candidate in self.candidates)


class Survey(msgspec.Struct, frozen=True):
    snapshot: Snapshot
    space: Space
    groups: list[Group]

    def suggested(self) -> set[str]:
        """The keys of what holds no conversation."""
        return {found.key for group in self.groups if not group.kind.holds_conversations for found in group.proposed}

    def ticked(self, keys: Iterable[str]) -> list[tuple[Kind, Candidate]]:
        """Each thing once. Files in a session that goes are left out, since they go with it."""
        wanted = set(keys)
        groups = [group for group in self.groups if not group.obstacle]
        found = {one.key: (group.kind, one) for group in groups for one in group.candidates if one.key in wanted}
        roots = [one.session for kind, one in found.values() if kind.takes_sessions and one.session]
        going = {session.key for root in roots for session in (root, *self.snapshot.descendants(root))}
        return [
            (kind, one) for kind, one in found.values() if not (one.files and one.session and one.session.key in going)
        ]

    def still_ticked(self, earlier: "Survey", keys: set[str]) -> set[str]:
        """A tick lapses when its reason does, or when the session has been used, pinned or given a subagent."""

        def grounds(found: Survey) -> set[tuple[str, Kind, str | None, tuple[int, ...]]]:
            return {
                (one.key, group.kind, one.caution, one.activity)
                for group in found.groups
                for one in group.candidates
                if one.key in keys and not group.obstacle
            }

        return keys - {key for key, *_ in grounds(earlier) - grounds(self)}

    def size(self, keys: Iterable[str]) -> int:
        return sum(candidate.bytes for _, candidate in self.ticked(keys))

    def changes(self, keys: Iterable[str]) -> list[Change]:
        """They describe the home as this survey saw it, so whatever has been used since is kept."""
        sessions, rest = list[Candidate](), defaultdict[Kind, list[Candidate]](list)
        for kind, candidate in self.ticked(keys):
            (sessions if kind.takes_sessions else rest[kind]).append(candidate)
        changes = list[Change]()
        if ids := tuple(candidate.id for candidate in rest[Kind.ATTACHMENTS]):
            title = trn("{n} unused attachment", "{n} unused attachments", len(ids))
            changes.append(AttachmentSweep(id=Kind.ATTACHMENTS.value, title=title, digests=ids))
        if ids := tuple(candidate.id for candidate in rest[Kind.LEFTOVERS]):
            title = trn("Records of {n} missing session", "Records of {n} missing sessions", len(ids))
            changes.append(LeftoverSweep(id=Kind.LEFTOVERS.value, title=title, ids=ids))
        loose = [candidate for candidate in rest[Kind.TEMPORARY] if not candidate.session]
        if sizes := {address: size for candidate in loose for address, size in candidate.files.items()}:
            title = trn("{n} temporary file", "{n} temporary files", len(sizes))
            changes.append(FileSweep(id=Kind.TEMPORARY.value, title=title, sizes=sizes))
        changes += [
            _sweep_inside(kind, candidate.session, candidate.files)
            for kind in (Kind.SUPERSEDED, Kind.TEMPORARY)
            for candidate in rest[kind]
            if candidate.session
        ]
        return changes + self._session_sweeps(sessions)

    def _session_sweeps(self, candidates: list[Candidate]) -> list[Change]:
        # Front to back, so that each entry in the trash remembers a neighbour that an undo puts back before it.
        places = self.snapshot.registry.placements({candidate.id for candidate in candidates})
        return [
            msgspec.structs.replace(SessionSweep.of(self.snapshot, one.session), protected=one.caution is not None)
            for one in sorted(candidates, key=lambda candidate: places[candidate.id].index)
            if one.session
        ]


def _sweep_inside(kind: Kind, session: Session, sizes: dict[str, int]) -> FileSweep:
    claims = (Claim.on(session),)
    if kind is Kind.TEMPORARY:
        title = tr("Temporary files of {title}", title=session.name)
        return FileSweep(id=kind.value, title=title, claims=claims, sizes=sizes)
    id, title = f"old-{session.id.removeprefix('session-')[:8]}", tr("Old logs of {title}", title=session.name)
    return FileSweep(id=id, title=title, claims=claims, sizes=sizes)
