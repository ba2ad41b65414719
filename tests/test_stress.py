"""Two companions and a busy real DSH on one home. STRESS_CHANGES=500 is the full run."""

import json
import os
import random
import subprocess
import sys
import threading
from collections import Counter
from contextlib import suppress

import pytest

from dsh_companion.core import places
from tests.support.homes import PROJECT_ROOT, add_session, decoded, mark, standing
from tests.support.real_dsh import DshRefused, wait_until

CHANGES, SEED = int(os.environ.get("STRESS_CHANGES", "36")), int(os.environ.get("STRESS_SEED", "1"))


def random_change(rng, ids):
    id, number = rng.choice(ids), rng.randint(1, 4)
    return rng.choice(
        [
            ["delete", id],
            ["delete", id, "--stop"],
            ["trash", "restore", id],
            ["trash", "restore", id],
            ["history", "delete", id, number],
            ["history", "delete", id, number],
            ["history", "restore", id, number],
            ["history", "edit", id, number, "--prompt", f"edited {rng.random()}"],
        ]
    )


def companion(home, ids, rng, results):
    """Makes random changes, and is now and then killed in the middle of one."""
    while results["done"] < CHANGES:
        fault = ["tests.support.faults", "kill", rng.randint(1, 30)] if rng.random() < 0.15 else ["dsh_companion"]
        command = [sys.executable, "-m", *fault, "--home", home.root, *random_change(rng, ids), "--yes"]
        result = subprocess.run(list(map(str, command)), cwd=PROJECT_ROOT, capture_output=True, text=True, check=False)
        results[
            result.stderr
            if "Traceback" in result.stderr
            else {0: "done", 1: "refused"}.get(result.returncode, "killed")
        ] += 1


def prompter(dsh, ids, rng, accepted, stop):
    while not stop.wait(0.25):
        id, text = rng.choice(ids), f"said-{rng.getrandbits(64):x}"
        content = [{"type": "text", "text": f"{text}\n!sleep {rng.choice((0, 0, 0.4))}"}]
        with suppress(DshRefused):  # it is deleted, or being changed
            dsh.request("session/prompt", sessionId=id, requestId=text, mode="queue", content=content)
            accepted[text] = id


@pytest.mark.timeout(120 + 3 * CHANGES)
def test_nothing_is_lost_and_dsh_resumes_everything(home, cli, start_dsh, capsys):
    logs = [add_session(home, f"S{number}", turns=4, subagents=number % 2) for number in range(8)]
    mark(home, pinned=logs[:2])
    ids, before = [log.id for log in logs], standing(home)
    originals = {member.path: decoded(member.path) for log in logs for member in log.family}
    dsh, results, accepted, stop = start_dsh(connected=True), Counter(), {}, threading.Event()
    threads = [
        threading.Thread(target=companion, args=[home, ids, random.Random(SEED * 10 + n), results]) for n in (1, 2)
    ]
    threads.append(threading.Thread(target=prompter, args=[dsh, ids, random.Random(SEED), accepted, stop]))
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
        if thread is threads[1]:
            stop.set()
    assert results.keys() <= {"done", "refused", "killed"}
    assert accepted

    for item in cli("trash", "list", "--json").json:
        assert cli("trash", "restore", item["id"], "--yes").status == 0
    assert not list(places.journal_folder(home).glob("*"))
    members, archived, pinned = standing(home)
    assert ([sorted(found) for found in members.values()], archived, set(pinned)) == (
        [sorted(ids)],
        set(),
        set(before[2]),
    )
    assert dsh.sessions().keys() == {member.id for log in logs for member in log.family}
    for id in ids:
        wait_until(lambda: not any(session["running"] for session in dsh.sessions().values()))
        dsh.resume(id)
        for exchange in cli("history", "show", id, "--json").json:
            undoing = [("restore", id, exchange["number"])] * exchange["deleted"]
            for words in undoing + [("edit", id, exchange["number"], "--revert", "prompt")] * exchange["edited"]:
                assert (result := cli("history", *words, "--yes")).status == 0, result.err
        assert "prompt 4" in dsh.resume(id)
    dsh.quit()
    assert [path for path, lines in originals.items() if not decoded(path).startswith(lines)] == []
    texts = {log.id: decoded(log.path).decode() for log in logs}
    assert [text for text, id in accepted.items() if json.dumps(text)[:-1] not in texts[id]] == []
    with capsys.disabled():
        print(f"\nStress: {dict(results)}, {len(accepted)} prompts")
