"""Finding DSH among the processes. Without the bridge, no file says that it runs."""

import os
import re
import time
from itertools import takewhile
from pathlib import Path

import psutil

from dsh_companion.core.dsh.home import Home

_PROGRAM = re.compile(r"deepseek[ _-]?harness|dsh(\.(exe|cmd|js))?$|dsh[ _-]desktop", re.IGNORECASE)
_INTERPRETER = re.compile(r"(node|nodejs|bun|deno|electron|python[\d.]*w?)(\.exe)?$", re.IGNORECASE)
_SCRIPT = re.compile(r"(^|/)dsh(\.(js|exe))?$|@deepseek-ai/dsh(@[^/]*)?(/|$)", re.IGNORECASE)
_OURSELVES = re.compile(r"(^|/)dsh[_-]companion[\w.-]*(/__main__\.py)?$", re.IGNORECASE)
_SETTLED_SECONDS = 10  # a younger process may still `exec` into DSH


class ProcessSearch:
    """Remembers which processes are not DSH, so that asking again costs next to nothing."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._strangers: set[int] = set()

    def finds_dsh(self) -> bool:
        pids = set(psutil.pids()) - {os.getpid()}
        self._strangers &= pids
        for pid in pids - self._strangers:
            try:
                process = psutil.Process(pid)
                if _is_dsh(process) and self._serves_home(process):
                    return True
                if time.time() - process.create_time() > _SETTLED_SECONDS:
                    self._strangers.add(pid)
            except (psutil.Error, OSError):  # on Windows, protected processes give plain errors
                self._strangers.add(pid)
        return False

    def _serves_home(self, process: psutil.Process) -> bool:
        try:
            environment, folder = process.environ(), process.cwd()
        except (psutil.AccessDenied, OSError):
            return True  # when unsure, assume that it does
        if not environment:
            return process.status() != psutil.STATUS_ZOMBIE
        user_home = environment.get("USERPROFILE" if os.name == "nt" else "HOME") or str(Path.home())
        setting = environment.get("DSH_HOME", "").strip() or "~/.dsh"
        served = Path(folder, user_home + setting[1:] if setting.startswith("~") else setting)
        try:
            return served.samefile(self._home.root)
        except OSError:
            return False


def _is_dsh(process: psutil.Process) -> bool:
    try:
        command = [part.replace("\\", "/") for part in process.cmdline()]
    except psutil.AccessDenied:
        command = [process.name()]
    program = command[0].rpartition("/")[2] if command else ""
    # Past our own name come our arguments, such as `--home D:/dsh`. On Windows our own launcher has them too.
    scripts = takewhile(lambda part: not _OURSELVES.search(part), command[1:])
    return bool(_PROGRAM.match(program) or (_INTERPRETER.match(program) and any(map(_SCRIPT.search, scripts))))
