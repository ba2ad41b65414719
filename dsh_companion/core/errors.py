"""Refusals, each with a sentence that names its cause."""

import errno

from dsh_companion.core.i18n import tr

_WINDOWS_FILE_IN_USE = (32, 33)


class Refused(Exception):
    """Something cannot be done, and nothing was lost. The message is for the user, `code` for programs."""

    code = "refused"


class Locked(Refused):
    """A DSH that we cannot ask holds the session, or must quit first."""

    code = "locked"


class Busy(Refused):
    """DSH is working in the session."""

    code = "busy"


class Stale(Refused):
    """What the user approved no longer describes the session."""

    code = "stale"


class Cancelled(Refused):
    code = "cancelled"

    def __init__(self) -> None:
        super().__init__(tr("Cancelled."))


def explain(error: Refused | OSError) -> str:
    if isinstance(error, Refused):
        return str(error)
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        cause = tr("The disk is full")
    elif error.errno == errno.EROFS:
        cause = tr("The disk is read-only")
    elif getattr(error, "winerror", None) in _WINDOWS_FILE_IN_USE:
        cause = tr("Another program has the file open")
    elif isinstance(error, PermissionError):
        cause = tr("Permission denied, or another program has a file open")
    elif isinstance(error, FileNotFoundError):
        cause = tr("No such file or folder")
    else:
        cause = error.strerror or str(error)
    return tr("{cause}: {path}", cause=cause, path=error.filename) if error.filename else cause
