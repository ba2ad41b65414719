"""Log files as DSH's listing judges them: which would break it, and how to write one that does not."""

import hashlib
import json
import os
from collections.abc import Container
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from dsh_companion.core.dsh import frames
from dsh_companion.core.dsh.events import MALFORMED, Header
from dsh_companion.core.dsh.log import read_header
from dsh_companion.core.dsh.naming import CURRENT_FORMAT, log_kind, log_name, session_key
from dsh_companion.core.dsh.problems import LogError, Problem
from dsh_companion.core.dsh.writer import Json, encode_line

_RETIRED_FIELDS = frozenset({"sandboxMode", "approvalPolicy"})


class LogFile(NamedTuple):
    path: Path
    header: Header | None = None
    misframed: bool = False  # events share the header's frame
    retired: bool = False  # the header has fields that DSH has since forbidden
    wrong_version: bool = False  # the name gives another format than the header

    @property
    def compressed(self) -> bool:
        return frames.is_compressed(self.path)

    @property
    def version(self) -> int:
        kind = log_kind(self.path.name)
        return self.header.version if self.header else kind.format if kind else 0

    def proper_name(self, compressed: bool) -> str:
        return log_name(self.version, compressed)

    def needs_rewriting(self, compressed: bool) -> bool:
        return self.misframed or self.retired or self.compressed != compressed


def is_flat_log(name: str) -> bool:
    """DSH takes any such file in a project folder for a log of a layout that it no longer reads."""
    return name.endswith((".jsonl", ".jsonl.zstd"))


def inspect_log(path: Path) -> LogFile:
    try:
        line, _, rest = frames.first_chunk(path).lines.partition(b"\n")
    except LogError:
        return LogFile(path)
    fields, kind, (header, _) = _fields(line), log_kind(path.name), read_header(path)
    version = fields.get("version")
    wrong_version = kind is not None and isinstance(version, int) and version != kind.format
    header = header if header and header.version >= 0 else None
    return LogFile(path, header, bool(rest), not _RETIRED_FIELDS.isdisjoint(fields), wrong_version)


def _fields(line: bytes) -> Json:
    with suppress(*MALFORMED):
        value: Any = json.loads(line.decode(errors="replace"))
        return value if isinstance(value, dict) else {}
    return {}


def would_break_list(folder: Path, key: str, compressions: Container[bool]) -> bool:
    """Whether DSH could list no session at all, if `folder` lay at `key` under the sessions root."""
    kinds = {kind: name for name in os.listdir(folder) if (kind := log_kind(name))}
    if any(kind.compressed not in compressions for kind in kinds):
        return True
    if not kinds or (log := inspect_log(folder / kinds[max(kinds)])).misframed:
        return False
    known = log.header if log.version <= CURRENT_FORMAT else None
    misplaced = known is not None and session_key(known.cwd, known.id).lower() != key.lower()
    return misplaced or log.retired or log.wrong_version


def fingerprint(path: Path) -> bytes:
    """Equal for logs with the same lines, however they are framed. A damaged log equals only its exact copy."""
    digest = hashlib.sha256()
    try:
        for chunk in frames.read_chunks(path):
            digest.update(chunk.lines)
    except LogError:
        with path.open("rb") as file:
            return b"damaged" + hashlib.file_digest(file, "sha256").digest()
    return digest.digest()


def rewrite(log: LogFile, target: BinaryIO, compressed: bool) -> Problem | None:
    """Every line keeps its bytes, but for a header with retired fields. Gives the damage that ended the reading."""
    at_header = True
    try:
        for chunk in frames.read_chunks(log.path):
            runs = [chunk.lines]
            if at_header and chunk.lines:
                line, _, rest = chunk.lines.partition(b"\n")
                kept = {name: value for name, value in _fields(line).items() if name not in _RETIRED_FIELDS}
                runs, at_header = [encode_line(kept) if log.retired else line + b"\n", rest], False
            target.writelines(frames.compress(run) if compressed else run for run in runs if run)
    except LogError as error:
        return error.problem
    return None
