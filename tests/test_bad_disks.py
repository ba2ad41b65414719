"""A home that is really read-only or really full, in a sandbox with mounts of its own."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support.homes import PROJECT_ROOT, add_session, contents

pytestmark = pytest.mark.skipif(
    not (shutil.which("bwrap") or (os.environ.get("CI") and sys.platform == "linux")), reason="needs bubblewrap"
)

RUN_EACH = """
import contextlib, json, os, shutil, subprocess, sys
from pathlib import Path
from tests.support.homes import contents
home, saved, commands = Path(sys.argv[1]), sys.argv[2], json.loads(sys.argv[3])
if not os.listdir(home):
    shutil.copytree(saved, home, dirs_exist_ok=True)
    with contextlib.suppress(OSError), open(home / "companion" / "ballast", "wb", buffering=0) as ballast:
        while True:
            ballast.write(bytes(4096))
before = contents(home, but=())
for words in commands:
    command = [sys.executable, "-m", "dsh_companion", "--home", home, *words]
    run = subprocess.run(command, capture_output=True, text=True)
    print(json.dumps([run.returncode, run.stderr, contents(home, but=()) == before]))
"""


@pytest.mark.parametrize(("disk", "cause"), [("read-only", "The disk is read-only"), ("full", "The disk is full")])
def test_each_change_names_the_cause_and_leaves_everything_as_it_was(home, cli, tmp_path, disk, cause):
    kept, trashed, exported = (add_session(home, title, turns=3) for title in ("Kept", "Trashed", "Exported"))
    cli("export", exported.id, "-o", tmp_path / "a.zip")
    cli("delete", exported.id, "--permanent", "--yes")
    cli("delete", trashed.id, "--yes")
    cli("history", "delete", kept.id, 1, "--yes")
    add_session(home, "Blank", turns=0)
    shutil.copytree(kept.path.parent, f"{kept.path.parent} - Copy")
    changes = [
        ["delete", kept.id],
        ["trash", "restore", trashed.id],
        ["history", "delete", kept.id, "2"],
        ["history", "restore", kept.id, "1"],
        ["import", str(tmp_path / "a.zip")],
        ["cleanup", "--blank"],
        ["doctor", "--fix"],
        ["connect"],
    ]
    reads = [["list"], ["search", "prompt"], ["export", kept.id, "-o", str(tmp_path / "b.zip")]]
    saved, before = shutil.copytree(home.root, tmp_path / "saved"), contents(home.root)
    mount = ["--ro-bind", home.root, home.root] if disk == "read-only" else ["--size", "1000000", "--tmpfs", home.root]
    commands = json.dumps([[*words, "--yes"] for words in changes] + reads)
    sandbox = ["bwrap", "--dev-bind", "/", "/", *mount, sys.executable, "-c", RUN_EACH, home.root, saved, commands]
    printed = subprocess.run(sandbox, cwd=PROJECT_ROOT, stdout=subprocess.PIPE, check=True).stdout
    found = [(status, cause in said, unchanged) for status, said, unchanged in map(json.loads, printed.splitlines())]
    assert found == [(1, True, True)] * len(changes) + [(0, False, True)] * len(reads), printed.decode()
    assert contents(home.root) == before
