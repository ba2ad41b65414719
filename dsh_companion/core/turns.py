"""Taking turns among all the windows and commands on one home."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from dsh_companion.core.errors import Refused
from dsh_companion.core.i18n import tr


@contextmanager
def turn(companion_folder: Path, lock: Path, seconds: float) -> Iterator[None]:
    """`lock` lies somewhere in the companion's folder. A thread may nest this."""
    companion_folder.mkdir(mode=0o700, exist_ok=True)
    try:
        held = FileLock(lock, timeout=seconds, is_singleton=True).acquire()
    except Timeout as error:
        raise Refused(tr("Another DSH Companion is changing this home. Try again when it has finished.")) from error
    with held:
        yield
