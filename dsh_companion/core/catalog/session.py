"""One session folder, as the catalog knows it."""

from pathlib import Path

import msgspec

from dsh_companion.core.display import one_line
from dsh_companion.core.dsh.events import Header
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.log import START, Cursor
from dsh_companion.core.dsh.naming import log_kind
from dsh_companion.core.dsh.problems import Problem
from dsh_companion.core.dsh.summary import Summary
from dsh_companion.core.i18n import tr

_LONG_LOG_BYTES = 2_000_000


class Stamp(msgspec.Struct, frozen=True, gc=False, array_like=True):
    """What a sweep sees of a folder. While it stays equal, the log need not be read."""

    log_name: str  # the highest generation; empty if the folder is a link or cannot be listed
    log_size: int = 0
    log_modified: int = 0
    log_inode: int = 0
    bytes: int = 0

    @property
    def is_long(self) -> bool:
        """Too long to read at a click, so the catalog also keeps what the session's outline needs."""
        return self.log_size > _LONG_LOG_BYTES


class Session(msgspec.Struct, frozen=True, gc=False, array_like=True):
    key: str  # `<project>/<folder>` under the sessions root
    id: str
    stamp: Stamp
    header: Header | None = None
    problem: Problem | None = None
    summary: Summary = msgspec.field(default_factory=Summary)
    summarized: bool = True  # False while only the header has been read
    cursor: Cursor = START
    anchor: int = 0  # a checksum of the bytes before the cursor, to tell a grown log from a rewritten one

    def folder(self, home: Home) -> Path:
        return home.sessions / self.key

    def log(self, home: Home) -> Path:
        return home.sessions / self.key / self.stamp.log_name

    @property
    def format(self) -> int | None:
        kind = log_kind(self.stamp.log_name)
        return kind.format if kind else None

    @property
    def cwd(self) -> str | None:
        return self.header.cwd if self.header else None

    @property
    def parent(self) -> str | None:
        return self.header.parent_session if self.header else None

    @property
    def is_subagent(self) -> bool:
        return self.header is not None and self.header.is_subagent

    @property
    def is_fork(self) -> bool:
        return self.parent is not None and not self.is_subagent

    @property
    def inherited_events(self) -> int:
        return (self.header and self.header.seed_length) or self.summary.inherited_events

    @property
    def is_blank(self) -> bool:
        return self.summarized and self.summary.turns == 0 and self.problem is None

    @property
    def active_at(self) -> int:
        """DSH's own order. The file's time says nothing, since merely opening a session appends to it."""
        created_at = self.header.created_at if self.header else self.stamp.log_modified // 1_000_000
        return max(created_at, self.summary.last_prompt_at or 0)

    @property
    def name(self) -> str:
        """A title for people, on one line."""
        if title := one_line(self.summary.label or self.summary.title or ""):
            return title
        return "…" if not self.summarized else tr("Untitled") if self.header else one_line(self.id)
