"""Log files as DSH's listing judges them: which of them would break it."""

import hashlib
import json
import os
from collections.abc import Container
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from dsh_companion.core.dsh import frames
from dsh_companion.core.dsh.events import MALFORMED, Header
from dsh_companion.core.dsh.log import read_header
from dsh_companion.core.dsh.naming import CURRENT_FORMAT, log_kind, log_name, session_key
from dsh_companion.core.dsh.problems import LogError
from dsh_companion.core.dsh.writer import Json

RETIRED_FIELDS = frozenset({"sandboxMode", "approvalPolicy"})  # either of them makes DSH's whole list fail


class LogFile(NamedTuple):
    path: Path
    header: Header | None = None
    misframed: bool = False  # events share the header's frame
    retired: bool = False  # the header has fields that DSH has since forbidden
    wrong_version: bool = False  # the name gives another format than the header
    garbled: bool = False  # DSH reads another id or folder than `header` has, in which lone surrogates are replaced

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
    fields, kind, (header, _) = fields_of(line), log_kind(path.name), read_header(path)
    version = fields.get("version")
    wrong_version = kind is not None and isinstance(version, int) and version != kind.format
    header = header if header and header.version >= 0 else None
    garbled = header is not None and (fields.get("id"), fields.get("cwd")) != (header.id, header.cwd)
    return LogFile(path, header, bool(rest), not RETIRED_FIELDS.isdisjoint(fields), wrong_version, garbled)


def fields_of(line: bytes) -> Json:
    """Empty unless the line is a JSON object."""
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
