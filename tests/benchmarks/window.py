"""The window, as a process of its own. `probe.py` works it from inside."""

import json
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager

from tests.benchmarks.stage import median_of


@contextmanager
def _window(bench, scene, *arguments):
    """Gives the seconds from the launch until rows are painted, and the process."""
    command = [sys.executable, "-m", "tests.benchmarks.probe", str(bench.home.root), scene, *map(str, arguments)]
    start = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as process:
        assert process.stdout.readline() == "filled\n"
        yield time.perf_counter() - start, process
    assert process.returncode == 0


def _play(bench, scene, *arguments):
    with _window(bench, scene, *arguments) as (launch, process):
        return launch, json.loads(process.stdout.readline())


def launching(bench):
    bench.forget_cache()
    first, found = _play(bench, "listing")
    return found | {"first launch": first, "launch": median_of(5, lambda: _play(bench, "nothing")[0])}


def searching(bench):
    bench.forget_cache()
    return _play(bench, "searching", *bench.needles)[1]


def working(bench, idle_seconds):
    return _play(bench, "working", bench.huge, idle_seconds)[1]


def following(bench, session, send):
    delays = []
    with _window(bench, "following", session) as (_, process):
        for number in range(5):
            assert process.stdout.readline() == "waiting\n"
            sent_at = time.time()
            send(f"prompt {number}")
            delays.append(float(process.stdout.readline()) - sent_at)
        return json.loads(process.stdout.readline()) | {"follow": statistics.median(delays)}
