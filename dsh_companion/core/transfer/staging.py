"""Files that exist only to be dragged or previewed. They hold conversations, so only their owner can read them."""

import os
import time
from contextlib import suppress
from pathlib import Path

from dsh_companion.core import files, places
from dsh_companion.core.dsh.home import Home

_THIS_RUN = os.urandom(4).hex()
_KEPT_SECONDS = 3600


def new_staging_folder(home: Home) -> Path:
    folder = places.staged_exports_folder(home) / f"{_THIS_RUN}-{os.urandom(4).hex()}"
    for level in (folder.parent.parent, folder.parent, folder):
        level.mkdir(0o700, parents=True, exist_ok=True)
    return folder


def purge_staged(home: Home) -> None:
    """Spares what this run staged lately: a file manager copies a dropped file some time after the drop."""
    for folder in places.staged_exports_folder(home).glob("*"):
        with suppress(OSError):  # open in another program, so it goes another time
            if not folder.name.startswith(_THIS_RUN) or time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
                files.remove(folder)
