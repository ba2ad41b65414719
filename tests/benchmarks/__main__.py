"""Times DSH Companion beside the real DSH, in one run: python -m tests.benchmarks"""

import argparse
import compileall
import os
import sys
import tempfile
from pathlib import Path

from tests.benchmarks import commands, dsh, window
from tests.benchmarks.report import print_report
from tests.benchmarks.stage import Bench
from tests.support.homes import PROJECT_ROOT


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=2000)
    parser.add_argument("--huge-turns", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--idle", type=float, default=45, metavar="SECONDS", help="how long to watch the idle window")
    options = parser.parse_args()
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    compileall.compile_dir(PROJECT_ROOT / "dsh_companion", quiet=1)  # as an install does
    with tempfile.TemporaryDirectory(prefix="dsh-benchmark-") as scratch:
        os.environ.update(
            DSH_COMPANION_CACHE=f"{scratch}/cache", DSH_COMPANION_CONFIG=f"{scratch}/config", LC_ALL="C.UTF-8"
        )
        count, turns = options.sessions, options.huge_turns
        sizes = {
            "main": (count, turns),
            "search": (min(500, count), 0),
            "tenth": (max(2, count // 10), max(3, turns // 10)),
        }
        full, search, tenth = (Bench(Path(scratch, name), *size, options.seed) for name, size in sizes.items())
        theirs = dsh.browsing(full) | dsh.searching(search)
        small = window.launching(tenth) | commands.listing(tenth)
        ours = window.launching(full) | commands.listing(full) | window.searching(search) | commands.searching(search)
        ours |= window.working(full, options.idle) | commands.working(full) | dsh.beside(full)
    print_report(options, theirs, ours, small)


main()
