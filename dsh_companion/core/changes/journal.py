"""The write-ahead record of a change, from which the next start finishes or undoes it.

It never records how far a change got: the disk says so, since every step is one atomic rename.
"""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from dsh_companion.core import files, places, stored
from dsh_companion.core.changes import guard
from dsh_companion.core.changes.change import Move, Steps
from dsh_companion.core.display import now_ms
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.lock import SessionLocks
from dsh_companion.core.dsh.registry import Placement
from dsh_companion.core.errors import Refused
from dsh_companion.core.i18n import tr

Rename = tuple[str, str]  # two of `Home.address`


class Part(msgspec.Struct, omit_defaults=True):
    """One change. Until it is `staged`, we have at most asked DSH to let go."""

    released: list[str] = []  # ids whose rows left DSH's page
    before: list[Placement] = []  # of the sessions that we archived in passing
    staged: bool = False
    moves: list[Rename] = []
    replacement: Rename | None = None
    followups: list[Rename] = []
    after: list[Placement] = []


class _Record(stored.Record, frozen=True):
    parts: list[Part]


class Journal:
    def __init__(self, home: Home, folder: Path | None = None) -> None:
        self._home = home
        self.folder = folder or places.journal_folder(home) / f"{now_ms()}-{os.urandom(3).hex()}"
        self._file = self.folder / "journal.json"
        self.parts = stored.load(self._file, _Record).parts if self._file.exists() else []
        self._resolved: dict[Rename, Move] = {}
        self.stuck = False  # a failed change could not be taken back, so the record must stay for the next start

    @classmethod
    def interrupted(cls, home: Home) -> list[Path]:
        return sorted(folder for folder in places.journal_folder(home).glob("*") if folder.is_dir())

    def save(self) -> None:
        stored.save(self._file, _Record(self.parts))
        files.sync_folders([self.folder.parent])

    def close(self) -> None:
        """The record goes first: without it, what is left in the folder is known to be rubbish."""
        self._file.unlink(missing_ok=True)
        files.sync_folders([self.folder])
        with suppress(OSError):  # the next start tries again
            files.remove(self.folder)

    def stage(self, part: Part, steps: Steps) -> None:
        def addresses(move: Move) -> Rename:
            rename = self._home.address(move.source), self._home.address(move.target)
            self._resolved[rename] = move
            return rename

        moves = list(steps.moves)
        if steps.replacement:
            # By way of a sibling, so that the last step is a rename even if the file lies on another disk.
            source, target = steps.replacement
            sibling = target.with_name(f"{os.urandom(6).hex()}{files.TEMPORARY_SUFFIX}")
            moves.append(Move(source, sibling))
            part.replacement = addresses(Move(sibling, target))
        part.moves, part.followups = list(map(addresses, moves)), list(map(addresses, steps.followups))
        part.after, part.staged = steps.placements, True

    def act(self, part: Part, locks: SessionLocks) -> None:
        """All of the part's renames, or none and the error."""
        home, made = self._home, list[Move]()
        try:
            for source, target in self._paths(part.moves):
                guard.hold(home, locks, source)
                guard.check_id_is_free(home, source, target)
                if not guard.make_way(home, locks, target):
                    raise Refused(tr("{path} already exists, and nothing is overwritten.", path=target))
                made.append(Move(source, target))
                files.move(source, target)
            if part.replacement:
                files.sync_folders(move.target.parent for move in made)
                files.rename(*self._paths([part.replacement])[0])
        except (Refused, OSError):
            part.staged = False
            try:
                self._take_back(made, locks)
            except (Refused, OSError):
                self.stuck = True
            raise

    def follow_up(self, part: Part) -> None:
        for source, target in self._paths(part.followups):
            with suppress(OSError):
                if os.path.lexists(source):
                    files.move(source, target)

    def sync(self) -> None:
        renames = [rename for part in self.parts for rename in filter(None, [*part.moves, part.replacement])]
        files.sync_folders(path.parent for move in self._paths(renames) for path in move)

    def resume(self, part: Part, locks: SessionLocks) -> None:
        """After a kill. Leaves `part.staged` true only if the part went through."""
        moves = self._paths(part.moves)
        refilled = {target for _, target in moves}
        waiting = [source for source, _ in moves if source not in refilled]
        waiting += [self._home.path(part.replacement[0])] if part.replacement else []
        part.staged = part.staged and not any(map(os.path.lexists, waiting))
        if part.staged:
            self.follow_up(part)
        else:
            self._take_back(moves, locks)

    def _take_back(self, moves: list[Move], locks: SessionLocks) -> None:
        kept = list[Path]()
        for source, target in reversed(moves):
            if not os.path.lexists(target):
                continue
            # Where both ends exist, both stay, and so does the trash entry around one of them.
            if any(path.is_relative_to(target) for path in kept) or not guard.make_way(self._home, locks, source):
                kept.append(target)
                continue
            guard.hold(self._home, locks, target)
            files.move(target, source)

    def _paths(self, renames: list[Rename]) -> list[Move]:
        return [self._resolved.get(rename) or Move(*map(self._home.path, rename)) for rename in renames]
