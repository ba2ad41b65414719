"""What the doctor reports."""

from pathlib import Path
from typing import NamedTuple

import msgspec

from dsh_companion.core.changes.change import Change


class Symptom(NamedTuple):
    path: Path
    problem: str  # a sentence


class Option(NamedTuple):
    """One answer to a question that only the user can settle."""

    name: str  # what the command line takes for it: a word, or a copy's path
    label: str
    details: tuple[str, ...]
    changes: tuple[Change, ...]


class Finding(msgspec.Struct, frozen=True):
    """The faults that one mend, or one choice, puts right. With neither, they are only reported."""

    title: str
    symptoms: tuple[Symptom, ...]
    mend: Change | None = None
    options: tuple[Option, ...] = ()
    fatal: bool = True  # DSH lists no session at all
    between_copies: bool = False  # each option keeps one copy of a session

    @property
    def alarming(self) -> bool:
        """Worth a banner. A doubt that may be no fault, and damage that nobody can mend, would never leave it."""
        return self.fatal or self.mend is not None
