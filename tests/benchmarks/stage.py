"""A generated home, and the stopwatch."""

import os
import statistics
import sys
import time

from dsh_companion.core import places
from dsh_companion.core.dsh.home import find_home
from dsh_companion.core.files import remove
from tests.benchmarks.big_home import generate


class Bench:
    def __init__(self, root, sessions, huge_turns, seed):
        print(f"Writing a home of {sessions:,} sessions", file=sys.stderr)
        manifest = generate(root, sessions, huge_turns, seed)
        self.home, self.sessions, self.huge_turns = find_home(root), sessions, huge_turns
        self.huge, self.needles = manifest["huge"] and manifest["huge"]["id"], list(manifest["needles"])
        getattr(os, "sync", list)()  # or the first sync that is timed would pay for all of this

    def forget_cache(self):
        remove(places.cache_folder(self.home))


def timed(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def median_of(runs, measure):
    return statistics.median(measure() for _ in range(runs))
