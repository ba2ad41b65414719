"""Small homes for tests, and ways to look at them."""

import json
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import zstandard

from dsh_companion.core.dsh.builder import LogBuilder
from dsh_companion.core.dsh.home import find_home
from dsh_companion.core.dsh.registry import registry_path
from dsh_companion.core.dsh.storages import projection_path

PROJECT_ROOT = Path(__file__).parents[2]
SAMPLE_HOMES = PROJECT_ROOT.parent / "shared" / "homes"
T0 = 1_790_000_000_000


def empty_home(root):
    (root / "sessions").mkdir(parents=True)
    (root / "storages").mkdir()
    return find_home(root)


def sample_home(name, parent):
    """A writable copy of a home that a real DSH wrote. They hold DSH's own prompts, so they are not in the project."""
    if not SAMPLE_HOMES.is_dir():
        import pytest

        pytest.skip("the sample homes are not beside the checkout")
    root = shutil.copytree(SAMPLE_HOMES / name, parent / name, copy_function=shutil.copyfile)
    for folder in (root, *filter(Path.is_dir, root.rglob("*"))):
        folder.chmod(0o755)
    return find_home(root), json.loads((SAMPLE_HOMES / "expected.json").read_bytes())["homes"][name]


def new_log(home, title="A session", turns=1, project="shop", **header):
    """Not yet saved. Its workspace folder exists, beside the home."""
    folder = home.root.parent / "projects" / project
    folder.mkdir(parents=True, exist_ok=True)
    log = LogBuilder(str(folder.resolve()), T0, **header)
    for number in range(1, turns + 1):
        log.exchange(f"{title} prompt {number}", f"{title} reply {number}")
    log.title(title)
    return log


def add_session(home, title="A session", turns=1, project="shop", subagents=0):
    """A saved session, first in its workspace, with a cache record and a chain of `subagents` in `.family`."""
    family = [new_log(home, title, turns, project)]
    for depth in range(subagents):
        family.append(family[-1].subagent(f"helper {depth}"))
        family[-1].exchange(f"{title} task {depth}", "done")
    for member in family:
        member.path = member.save(home)
        projection_path(home, member.id).parent.mkdir(parents=True, exist_ok=True)
        projection_path(home, member.id).write_text(json.dumps({"title": title}))
    family[0].family = family
    register(home, family[0])
    return family[0]


def registry(home):
    if registry_path(home).exists():
        return json.loads(registry_path(home).read_bytes())
    state = {"initialized": True, "workspaceIds": [], "archivedSessionIds": [], "pinnedSessionIds": []}
    return {"unit": {"name": "workspace", "version": 2}, "global": state, "tables": {"workspaces": {}}}


@contextmanager
def editing_registry(home):
    document = registry(home)
    yield document
    registry_path(home).write_text(json.dumps(document, ensure_ascii=False, indent=2) + "\n", "utf-8", newline="\n")


def register(home, log):
    cwd, stamp = log.header["cwd"], "2026-09-01T00:00:00.000Z"
    with editing_registry(home) as document:
        table = document["tables"]["workspaces"]
        key = next((key for key, workspace in table.items() if workspace["path"] == cwd), f"w{len(table)}")
        if key not in table:
            table[key] = {
                "path": cwd,
                "title": Path(cwd).name,
                "sessionIds": [],
                "createdAt": stamp,
                "updatedAt": stamp,
            }
            document["global"]["workspaceIds"].append(key)
        table[key]["sessionIds"].insert(0, log.id)


def mark(home, archived=(), pinned=()):
    with editing_registry(home) as document:
        document["global"]["archivedSessionIds"] += [log.id for log in archived]
        document["global"]["pinnedSessionIds"] += [log.id for log in pinned]


def standing(home):
    """Members in order by workspace, the archived, and the pinned."""
    document = registry(home)
    members = {w["path"]: w["sessionIds"] for w in document["tables"]["workspaces"].values()}
    return members, set(document["global"]["archivedSessionIds"]), document["global"].get("pinnedSessionIds", [])


def contents(folder, but=("companion",)):
    """Every file's bytes, by its relative path."""
    found = {path.relative_to(folder): path for path in folder.rglob("*") if path.is_file()}
    return {name.as_posix(): path.read_bytes() for name, path in found.items() if name.parts[0] not in but}


def decoded(path):
    """A whole log, by other means than the product's reader."""
    with zstandard.ZstdDecompressor().stream_reader(path.read_bytes(), read_across_frames=True) as reader:
        return reader.read()


_HOLD_LOCK = """
import sys
from pathlib import Path
folder = Path(sys.argv[1])
if sys.platform == "win32":
    import ctypes, hashlib
    name = "Local\\\\dsh-session-lock-" + hashlib.sha256(str(folder / "session.lock").lower().encode()).hexdigest()
    kernel = ctypes.windll.kernel32
    assert kernel.WaitForSingleObject(kernel.CreateSemaphoreW(None, 1, 1, name), 0) == 0
else:
    import fcntl
    fcntl.flock(lock := open(folder / "session.lock", "w"), fcntl.LOCK_EX | fcntl.LOCK_NB)
print("held", flush=True)
sys.stdin.read()
"""


@contextmanager
def locked(folder):
    """Another process holds the session's lock, the way DSH takes it."""
    command = [sys.executable, "-c", _HOLD_LOCK, str(folder).removeprefix("\\\\?\\")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline().strip() == b"held"
        yield
