"""The write-ahead record of a change, from which the next start finishes or undoes it.

It never records how far a change got: the disk says so, since every step is one atomic rename.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from dsh_companion.core import files, places, stored
from dsh_companion.core.changes import guard
from dsh_companion.core.changes.change import Move, Steps
from dsh_companion.core.display import now_ms
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.lock import SessionLocks
from dsh_companion.core.dsh.registry import Placement
from dsh_companion.core.errors import Locked, Refused, explain
from dsh_companion.core.i18n import tr

Rename = tuple[str, str]  # two of `Home.address`


class Part(msgspec.Struct, omit_defaults=True, eq=False):
    """One change. Until it is `staged`, we have at most asked DSH to let go."""

    released: list[str] = []  # ids whose rows left DSH's page
    before: list[Placement] = []  # of the sessions that we archived in passing
    staged: bool = False
    moves: list[Rename] = []
    replacement: Rename | None = None
    followups: list[Rename] = []
    after: list[Placement] = []
    erased: list[str] = []


class _Record(stored.Record, frozen=True):
    parts: list[Part]


class Journal:
    def __init__(self, home: Home, folder: Path | None = None) -> None:
        self._home = home
        self.folder = folder or places.journal_folder(home) / f"{now_ms()}-{os.urandom(3).hex()}"
        self._file = self.folder / "journal.json"
        self.parts = stored.load(self._file, _Record).parts if self._file.exists() else []
        self._resolved: dict[Rename, Move] = {}
        self._stuck: dict[Part, Refused | OSError] = {}  # neither done nor taken back, so kept for the next start

    @classmethod
    def interrupted(cls, home: Home) -> list[Path]:
        return sorted(folder for folder in places.journal_folder(home).glob("*") if folder.is_dir())

    def save(self) -> None:
        stored.save(self._file, _Record(self.parts))
        files.sync_folders([self.folder.parent])

    @property
    def done(self) -> list[Part]:
        return [part for part in self.parts if part.staged and part not in self._stuck]

    def close(self) -> list[str]:
        """Gives notes on what has to wait. Without the record, what is left in the folder is known to be rubbish."""
        if self._stuck:
            self.parts = [msgspec.structs.replace(part, released=[], before=[]) for part in self._stuck]
            self.save()
            return list(map(unfinished_sentence, self._stuck.values()))
        self._file.unlink(missing_ok=True)
        files.sync_folders([self.folder])
        try:
            files.remove(self.folder)
        except OSError as error:
            return [tr("Some files will be removed at the next start. {cause}", cause=explain(error))]
        return []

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
        part.after, part.erased, part.staged = steps.placements, steps.erased, True

    def act(self, part: Part, locks: SessionLocks) -> None:
        """All of the part's renames, or none and the error."""
        made = list[Move]()
        try:
            for move in self._paths(part.moves):
                self._clear_way(move, locks)
                made.append(move)
                files.move(*move)
            if part.replacement:
                files.sync_folders(move.target.parent for move in made)
                files.rename(*self._paths([part.replacement])[0])
        except (Refused, OSError):
            part.staged = False
            with self._or_stuck(part):
                self._settle(made)
                self._take_back(made, locks)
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
        """After a kill. What has reached the sessions root stays, since the user may have gone on in it."""
        with self._or_stuck(part):
            moves = self._paths(part.moves)
            self._settle(moves + self._paths(part.followups))
            if made := self._up_to_last_arrival(moves):
                self._go_on(moves[made:], locks)
                part.staged = True
            elif not (part.staged and self._went_through(part)):
                part.staged = False
                self._take_back(moves, locks)
                return
            if part.replacement:  # its sibling may have been deleted and not renamed, so nothing is thrown away
                part.followups = [
                    move for move in part.followups if not self._home.path(move[1]).is_relative_to(self.folder)
                ]
            self.follow_up(part)

    @contextmanager
    def _or_stuck(self, part: Part) -> Iterator[None]:
        try:
            yield
        except (Refused, OSError) as error:
            self._stuck[part] = error

    def _clear_way(self, move: Move, locks: SessionLocks) -> None:
        guard.hold(self._home, locks, move.source)
        guard.check_id_is_free(self._home, *move)
        if not guard.make_way(self._home, locks, move.target):
            raise Refused(tr("{path} already exists, and nothing is overwritten.", path=move.target))

    def _settle(self, moves: list[Move]) -> None:
        """Of two copies ours is the spare one: DSH may have added to the other."""
        for source, target in moves:
            files.settle_move(source, target, spare=source if source.is_relative_to(self._home.companion) else target)

    def _up_to_last_arrival(self, moves: list[Move]) -> int:
        """How many of the moves are made for certain, going by those that showed DSH something."""
        arrivals = (
            count
            for count, (source, target) in enumerate(moves, start=1)
            if target.is_relative_to(self._home.sessions) and not _is_sibling(target)
            if os.path.lexists(target) and not os.path.lexists(source)
        )
        return max(arrivals, default=0)

    def _went_through(self, part: Part) -> bool:
        moves = self._paths(part.moves)
        refilled = {target for _, target in moves}
        waiting = [source for source, _ in moves if source not in refilled]
        waiting += [self._home.path(part.replacement[0])] if part.replacement else []
        return not any(map(os.path.lexists, waiting))

    def _go_on(self, moves: list[Move], locks: SessionLocks) -> None:
        """If something has taken a target since, a staged copy is left out, and anything else stays where it is."""
        for move in moves:
            try:
                if os.path.lexists(move.source):
                    self._clear_way(move, locks)
                    files.move(*move)
            except Locked:
                raise
            except Refused:
                if not move.source.is_relative_to(self.folder):
                    return

    def _take_back(self, moves: list[Move], locks: SessionLocks) -> None:
        kept = list[Path]()
        for source, target in reversed(moves):
            if not os.path.lexists(target):
                continue
            # Where both ends exist, both stay, and so does the trash entry around one of them.
            if any(path.is_relative_to(target) for path in kept) or not guard.make_way(self._home, locks, source):
                kept.append(target)
                continue
            if not _is_sibling(target):
                guard.hold(self._home, locks, target)
            files.move(target, source)

    def _paths(self, renames: list[Rename]) -> list[Move]:
        return [self._resolved.get(rename) or Move(*map(self._home.path, rename)) for rename in renames]


def unfinished_sentence(error: Refused | OSError) -> str:
    return tr("An interrupted change cannot be finished yet. {cause}", cause=explain(error))


def _is_sibling(path: Path) -> bool:
    """A replacement on its way, of which DSH knows nothing."""
    return path.name.endswith(files.TEMPORARY_SUFFIX)
