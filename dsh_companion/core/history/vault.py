"""The vault: the original of every line that we changed in a log. docs/history-editing.md describes its format.

It records no state of its own. An entry counts while the log holds what the entry says we wrote, so the vault is
right for the old log and for the new one, wherever an edit was interrupted.
"""

import os
import re
from pathlib import Path
from typing import NamedTuple

import msgspec

from dsh_companion.core import places, stored
from dsh_companion.core.catalog.session import Session
from dsh_companion.core.catalog.snapshot import Snapshot
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.errors import Refused, explain
from dsh_companion.core.i18n import tr

_NAME = re.compile(r"([0-9]+)-([0-9]+)-([0-9]+)-[0-9a-f]+\.json")
_REMEMBERED = 8


class Kept(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """Whole lines of a log, as text."""

    seq: int
    original: str
    written: str  # what stands in the log in its place
    edited: str | None = None  # what it reads while it is not deleted, if the user changed that

    @property
    def visible(self) -> str:
        return self.edited or self.original


class VaultRecord(stored.Record, frozen=True, kw_only=True):
    session_id: str
    format: int  # of the log that the lines were taken from
    entries: list[Kept]


class Shelf(NamedTuple):
    """A record's file. Its name says which seqs it may hold, so that only those needed are read."""

    made_at: int
    first: int
    last: int
    path: Path

    def touches(self, first: int, last: int) -> bool:
        return self.first <= last and first <= self.last


def shelf_name(made_at: int, entries: list[Kept]) -> str:
    return f"{made_at}-{entries[0].seq}-{entries[-1].seq}-{os.urandom(3).hex()}.json"


def shelves_of(home: Home, session_id: str) -> list[Shelf]:
    """Newest first."""
    named = ((_NAME.fullmatch(path.name), path) for path in places.vault_folder(home, session_id).glob("*.json"))
    return sorted((Shelf(int(m[1]), int(m[2]), int(m[3]), path) for m, path in named if m), reverse=True)


class Vault:
    """What one session can restore from: its own records, then those of the sessions that it was forked from."""

    def __init__(self, home: Home, snapshot: Snapshot, session: Session) -> None:
        self._format = session.format
        self.own = shelves_of(home, session.id)
        self.problems: dict[Path, str] = {}  # why records that were needed could not be read
        self._recent: dict[Shelf, list[Kept]] = {}
        self._shelves, seen = list(self.own), {session.id}
        while (header := session.header) and header.is_seeded and session.parent not in seen:
            if (parent := snapshot.by_id.get(session.parent or "")) is None:
                break
            # The fork took the log as it was then, so what was recorded before that comes first.
            self._shelves += sorted(shelves_of(home, parent.id), key=lambda shelf: shelf.made_at > header.created_at)
            seen.add(parent.id)
            session = parent

    def touches(self, first: int, last: int) -> bool:
        return any(shelf.touches(first, last) for shelf in self._shelves)

    def within(self, first: int, last: int) -> dict[int, list[tuple[Shelf, Kept]]]:
        """The entries for each seq from `first` to `last` that has any, the likeliest first."""
        found = dict[int, list[tuple[Shelf, Kept]]]()
        for shelf in self._shelves:
            for kept in self.entries(shelf) if shelf.touches(first, last) else ():
                if first <= kept.seq <= last:
                    found.setdefault(kept.seq, []).append((shelf, kept))
        return found

    def entries(self, shelf: Shelf) -> list[Kept]:
        """Logs are read in order, so remembering the last few records spares reading any of them twice."""
        if (entries := self._recent.get(shelf)) is None:
            entries = self._load(shelf)
            self._recent = dict([*self._recent.items(), (shelf, entries)][-_REMEMBERED:])
        return entries

    def _load(self, shelf: Shelf) -> list[Kept]:
        try:
            record = stored.load(shelf.path, VaultRecord)
            if record.format != self._format:
                raise Refused(tr("{path} was made before DSH upgraded this log, and cannot be put back into it.",
                                 path=shelf.path))  # fmt: skip
        except (Refused, OSError) as error:
            self.problems[shelf.path] = explain(error)
            return []
        return record.entries
