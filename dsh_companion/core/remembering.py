"""Reading a file again only when it has changed."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
_MOST_FILES = 200_000


def until_changed(read: Callable[[Path], T]) -> Callable[[Path], T]:
    """`read`, with the answer for each file kept for as long as its size, time and identity stay the same."""
    answers: dict[str, tuple[tuple[int, int, int], T]] = {}

    def remembered(path: Path) -> T:
        info, known = os.stat(path), answers.get(str(path))
        stamp = info.st_size, info.st_mtime_ns, info.st_ino
        if known is None or known[0] != stamp:
            if len(answers) >= _MOST_FILES:
                answers.clear()
            known = answers[str(path)] = stamp, read(path)
        return known[1]

    return remembered
