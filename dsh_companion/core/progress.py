"""How long work reports, and learns that it should stop."""

import time
from collections.abc import Callable

Progress = Callable[[int, int], None]
"""Called with the amount done and the total. It raises `Cancelled` to stop the work at that point."""


def silently(done: int, total: int) -> None:
    pass


def wait_until(condition: Callable[[], object], seconds: float, progress: Progress = silently) -> bool:
    """Whether the condition came true in time. Progress is reported with a total of 0, for "unknown"."""
    deadline, pause = time.monotonic() + seconds, 0.01
    while not condition():
        if time.monotonic() > deadline:
            return False
        progress(0, 0)
        time.sleep(pause)
        pause = min(0.2, pause * 1.3)
    return True
