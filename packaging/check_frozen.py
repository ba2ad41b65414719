"""Has a built app do its main job on a demo home: python packaging/check_frozen.py dist/dsh-companion"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec
from msgspec.structs import replace

from dsh_companion import ASSISTANT_ARGUMENT
from dsh_companion.core import places
from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.demo import build_demo
from dsh_companion.core.dsh.log import START
from dsh_companion.core.dsh.summary import Summary
from dsh_companion.core.files import remove
from dsh_companion.core.progress import wait_until


def check(built: Path, scratch: Path) -> None:
    os.environ.update(DSH_COMPANION_CACHE=str(scratch / "cache"), DSH_COMPANION_CONFIG=str(scratch / "config"))
    home = build_demo(scratch / "我的 文件")

    def run(*words: object) -> str:
        command = [built / "dsh-companion", "--home", home.root, *map(str, words)]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout

    def listed() -> dict[str, str]:
        return {row["id"]: row["title"] for row in json.loads(run("list", "--json"))}

    before = listed()
    session = next(id for id, title in before.items() if title == "购物车重构")
    assert "午饭" in run("readback", "index", session)
    run("history", "delete", session, 2, "--yes")
    assert "午饭" not in run("readback", "index", session)
    assert Path(json.loads(run("handoff", session, "--draft", "--json"))["packet"], "02-rules.md").exists()
    for name in ("存档.zip", "page.html"):
        run("export", session, "-o", scratch / name)
    run("delete", session, "--permanent", "--yes")
    assert len(listed()) == len(before) - 3
    run("import", scratch / "存档.zip", "--yes")
    assert listed() == before
    run("connect", "--yes")

    sessions = [replace(s, cursor=START, summary=Summary()) for s in Catalog(home).refresh().sessions.values()]
    task = msgspec.msgpack.encode((os.fsencode(home.sessions), sessions))
    for program in ("dsh-companion", "dsh-companion-window"):
        with (answers := scratch / f"{program}.answers").open("wb") as output:  # Wine's desktop would hold a pipe open
            subprocess.run([built / program, ASSISTANT_ARGUMENT], input=task, stdout=output, check=True, timeout=60)
        assert "购物车重构".encode() in answers.read_bytes(), f"{program} is no assistant to the catalog"

    remove(places.cache_root())
    with subprocess.Popen([built / "dsh-companion-window", "--home", home.root]) as window:
        try:
            assert wait_until((places.cache_folder(home) / "catalog.sqlite").exists, 60), "the window read no home"
            assert not wait_until(lambda: window.poll() is not None, 4), "the window ended"
            subprocess.run(window.args, check=True, timeout=60)  # a second launch raises the first, and ends
        finally:
            window.terminate()
    assert not (places.cache_root() / "errors.log").exists()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        check(Path(sys.argv[1]).resolve(), Path(folder).resolve())
    print("The built app works.")
