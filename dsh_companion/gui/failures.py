"""Unexpected errors: a message for the user, and a log that holds no conversation text."""

import logging
import sys
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from types import TracebackType

from dsh_companion import __version__
from dsh_companion.core import places

_LOG_BYTES = 1_000_000


def log_path() -> Path:
    return places.cache_root() / "errors.log"


class _ErrorLog(logging.Handler):
    """Writes where the error arose and of what type it is. Its message is left out, since that may quote a log."""

    def __init__(self, show: Callable[[str], object]) -> None:
        super().__init__(logging.ERROR)
        self._show = show

    def emit(self, record: logging.LogRecord) -> None:
        _, error, trace = record.exc_info or (None, None, None)
        when = logging.Formatter().formatTime(record)
        frames = "".join(traceback.format_tb(trace))
        entry = f"{when} {__version__} {sys.platform} {record.name}: {type(error).__name__}\n{frames}\n"
        try:
            log_path().parent.mkdir(parents=True, exist_ok=True)
            mode = "w" if log_path().exists() and log_path().stat().st_size > _LOG_BYTES else "a"
            with log_path().open(mode, encoding="utf-8", errors="replace") as file:
                file.write(entry)
        except OSError:
            pass
        self._show(f"{type(error).__name__}: {error}")


def catch_unexpected(show: Callable[[str], object]) -> None:
    """`show` may be called on any thread."""
    logger = logging.getLogger("dsh_companion")
    logger.addHandler(_ErrorLog(show))

    def report(kind: type[BaseException], error: BaseException | None, trace: TracebackType | None) -> None:
        logger.error("unexpected", exc_info=(kind, error or kind(), trace))

    sys.excepthook = report
    threading.excepthook = lambda hook: report(hook.exc_type, hook.exc_value, hook.exc_traceback)
