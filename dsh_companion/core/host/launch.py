"""Starting the user's own `dsh web`. It keeps running after we quit."""

import mmap
import os
import re
import shutil
import subprocess
import tempfile
import threading
from pathlib import Path
from typing import IO

from dsh_companion.core.display import one_line
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.errors import Cancelled, Refused
from dsh_companion.core.host.programs import NO_CONSOLE, users_environment
from dsh_companion.core.host.status import look
from dsh_companion.core.i18n import tr
from dsh_companion.core.progress import Progress, silently, wait_until

_START_SECONDS = 90
_BRIDGE_SECONDS = 12
_ADDRESS = re.compile(r"(http://127\.0\.0\.1:\d+/\?token=[\w.~%-]+)\s")


def dsh_program() -> str | None:
    return shutil.which("dsh")


def start_web(home: Home, progress: Progress = silently) -> str:
    """Gives the address that signs a browser in. Whoever reads it commands DSH, so it must not be stored."""
    program = dsh_program()
    if program is None:
        raise Refused(tr("DSH is not running, and there is no “dsh” command on the PATH. Start DSH, then try again."))
    if look(home).running:  # a second host would discard the first one's bookkeeping
        raise Refused(tr("DSH is already running."))
    # A nameless file and no pipe, which would break under DSH when we quit.
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            [program, "web", "--no-open", "--port", "0"],
            cwd=Path.home(),
            env=users_environment() | {"DSH_HOME": str(home.root)},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            creationflags=NO_CONSOLE,
        )
        threading.Thread(target=process.wait, name="dsh web", daemon=True).start()
        try:
            wait_until(
                lambda: _ADDRESS.search(_said(output)) or process.returncode is not None, _START_SECONDS, progress
            )
        except (Cancelled, KeyboardInterrupt):  # nobody could sign in to it
            process.terminate()
            raise
        said = _said(output)
        output.truncate(0)
    if not (address := _ADDRESS.search(said)):
        process.terminate()
        raise Refused(tr("“dsh web” did not start. It said: {output}", output=one_line(said[-400:], 400)))
    if look(home).installed:
        wait_until(lambda: look(home).connected, _BRIDGE_SECONDS)
    return address[1]


def _said(output: IO[bytes]) -> str:
    """Mapped, since reading would move the file position that DSH writes at."""
    if not os.fstat(output.fileno()).st_size:
        return ""
    with mmap.mmap(output.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content[:].decode(errors="replace")
