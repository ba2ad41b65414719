"""The command line, each as a whole process."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from typing import NamedTuple

import psutil

from tests.benchmarks.stage import median_of
from tests.support.homes import empty_home


class Run(NamedTuple):
    seconds: float
    output: bytes


def _command(home, words):
    return [sys.executable, "-m", "dsh_companion", "--home", str(home.root), *map(str, words)]


def run(bench, *words, home=None):
    start = time.perf_counter()
    result = subprocess.run(_command(home or bench.home, words), capture_output=True, check=False)
    assert result.returncode == 0, result.stderr.decode()
    return Run(time.perf_counter() - start, result.stdout)


def _peak_megabytes(bench, *words):
    """Sampled, and so not in a run that is timed."""
    peak = 0
    with psutil.Popen(_command(bench.home, words), stdout=subprocess.DEVNULL) as process, suppress(psutil.Error):
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.002)
    return peak / 1e6


def listing(bench):
    bench.forget_cache()
    cold = run(bench, "list", "--json")
    assert len(json.loads(cold.output)) == bench.sessions
    return {"cli cold list": cold.seconds, "cli list": median_of(5, lambda: run(bench, "list", "--json").seconds)}


def searching(bench):
    bench.forget_cache()
    first = run(bench, "search", bench.needles[0], "--json")
    assert json.loads(first.output) or bench.sessions < 10
    return {
        "cli index": first.seconds,
        "cli query": median_of(3, lambda: run(bench, "search", bench.needles[0]).seconds),
    }


def working(bench):
    def seconds(*words, runs=3):
        return median_of(runs, lambda: run(bench, *words).seconds)

    huge, archive, numbers = (
        bench.huge,
        bench.home.root / "huge.zip",
        iter(range(bench.huge_turns // 3, bench.huge_turns)),
    )
    found = {
        "cli readback": seconds("readback", "index", huge),
        "cli draft": seconds("handoff", huge, "--draft"),
        "cli export": seconds("export", huge, "-o", archive, "--yes"),
        "cli export memory": _peak_megabytes(bench, "export", huge, "-o", archive, "--yes"),
        "cli import": run(bench, "import", archive, "--yes", home=empty_home(bench.home.root / "second")).seconds,
        "cli cut": median_of(3, lambda: run(bench, "history", "delete", huge, next(numbers) + 1, "--yes").seconds),
        "cli survey": seconds("cleanup"),
    }
    ids, taken = [], 0
    for row in json.loads(run(bench, "list", "--json").output):
        if not row["origin"] and row["id"] != huge and taken < bench.sessions // 2:
            ids.append(row["id"].removeprefix("session-")[:13])
            taken += 1 + row["subagents"]
    found["cli trash"] = run(bench, "delete", *ids, "--yes").seconds
    found["cli restore"] = run(bench, "trash", "restore", *ids, "--yes").seconds
    return found
