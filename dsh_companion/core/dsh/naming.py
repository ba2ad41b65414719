"""The names that DSH gives its folders and logs."""

import re
from functools import lru_cache
from typing import NamedTuple

CURRENT_FORMAT = 4
LOCK_NAME = "session.lock"

_LOG_NAME = re.compile(r"session(?:\.v([1-9][0-9]*))?\.jsonl(\.zstd)?")
_UNSAFE = re.compile(r"[^A-Za-z0-9._-]")


class LogKind(NamedTuple):
    format: int
    compressed: bool


def _escape(match: re.Match[str]) -> str:
    return "~" + match[0].encode("utf-16-be", "surrogatepass").hex("~", 2).upper()


def session_folder_name(session_id: str) -> str:
    return "~002E" * len(session_id) if session_id in (".", "..") else _UNSAFE.sub(_escape, session_id)


@lru_cache(maxsize=1024)
def project_folder_name(cwd: str | None) -> str:
    if cwd is None:
        return "_no-cwd"
    readable = _UNSAFE.sub(_escape, re.sub(r"[/\\:]+", "-", cwd)).lstrip("-")
    return f"--{(readable or 'root')[:251]}--"


def session_key(cwd: str | None, session_id: str) -> str:
    """`<project>/<id>`: where DSH expects a session, under the sessions root."""
    return f"{project_folder_name(cwd)}/{session_folder_name(session_id)}"


def log_name(format: int, compressed: bool) -> str:
    return "session" + (f".v{format}" if format else "") + ".jsonl" + (".zstd" if compressed else "")


@lru_cache(maxsize=64)
def log_kind(name: str) -> LogKind | None:
    """None for a name that DSH does not take for a log."""
    match = _LOG_NAME.fullmatch(name)
    return LogKind(int(match[1] or 0), bool(match[2])) if match else None
