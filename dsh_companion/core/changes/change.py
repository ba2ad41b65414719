"""What a feature gives the road: a frozen plan that can turn itself into renames."""

from pathlib import Path
from typing import ClassVar, NamedTuple

import msgspec

from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.catalog.session import Session
from dsh_companion.core.catalog.snapshot import Snapshot
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.registry import Placement
from dsh_companion.core.host.status import HostStatus


class Claim(msgspec.Struct, frozen=True):
    """A session that the change needs to itself, as the user saw it when approving."""

    id: str
    key: str
    turns: int

    @classmethod
    def on(cls, session: Session) -> "Claim":
        return cls(session.id, session.key, session.summary.turns)


class Move(NamedTuple):
    source: Path
    target: Path


class Stage(NamedTuple):
    """What a change may use while it prepares. Its sessions are locked and rechecked by then."""

    home: Home
    host: HostStatus
    snapshot: Snapshot
    folder: Path  # private, not yet created, and deleted with all that is in it when the change ends
    placements: dict[str, Placement]  # of the claimed sessions and of `Change.id`, before anything was touched
    catalog: Catalog


class Steps(msgspec.Struct, kw_only=True):
    """`moves`, then `replacement`, happen all or not at all, whenever the process is killed."""

    moves: list[Move] = []  # never overwrite
    replacement: Move | None = None  # overwrites one file, and so cannot be taken back
    followups: list[Move] = []  # afterwards and if they can; they overwrite, so only for caches and tidying
    placements: list[Placement] = []  # DSH's bookkeeping afterwards; DSH's page is told of these and of the claims
    erased: list[str] = []  # ids of sessions that go for good, and whose traces elsewhere go with them
    unsynced: list[Path] = []  # staged files that the road makes durable, a whole batch at once
    bytes: int = 0
    undo: "Change | None" = None
    sequel: "Change | None" = None  # carried out once this is done; then there is no undo
    notes: list[str] = []  # what the user should know about the result


class Change(msgspec.Struct, frozen=True, kw_only=True, tag_field="kind"):
    """One all-or-none unit, such as a session with its subagents. A subclass sets `tag`, which the queue stores."""

    id: str
    title: str
    claims: tuple[Claim, ...] = ()  # parents before their subagents

    removes_sessions: ClassVar[bool] = False
    """Then reminders count as work in progress, and a subagent that the plan does not know makes it stale."""

    counts_turns: ClassVar[bool] = True
    """Whether a turn gained since the plan makes it stale."""

    needs_dsh_stopped: ClassVar[bool] = False

    reads_other_logs: ClassVar[bool] = True
    """If not, its stage's snapshot tells which sessions exist, but is up to date only for those that are claimed."""

    @property
    def goes_last(self) -> bool:
        """Whether it is staged only after the other changes of its run are done, since it may build on them."""
        return False

    def describe(self) -> str:
        """One line, for a queue or a dry run."""
        raise NotImplementedError

    def stage(self, stage: Stage) -> Steps:
        """Write any new files into `stage.folder` and say what to rename, or raise `Refused`. Change nothing else."""
        raise NotImplementedError
