"""Our own stored records: JSON, each with a format version."""

from pathlib import Path
from typing import TypeVar

import msgspec

from dsh_companion.core import files
from dsh_companion.core.errors import Refused
from dsh_companion.core.i18n import tr

FORMAT_VERSION = 1


class Record(msgspec.Struct, kw_only=True, frozen=True):
    version: int = FORMAT_VERSION


R = TypeVar("R", bound=Record)


def encode(record: Record) -> bytes:
    return msgspec.json.encode(record) + b"\n"


def save(path: Path, record: Record) -> None:
    files.write_atomically(path, encode(record))


def load(path: Path, kind: type[R]) -> R:
    content = path.read_bytes()
    try:
        if msgspec.json.decode(content, type=Record).version > FORMAT_VERSION:
            raise Refused(tr("A newer DSH Companion wrote {path}. Update this one to open it.", path=path))
        return msgspec.json.decode(content, type=kind)
    except (ValueError, RecursionError) as error:
        raise Refused(tr("{path} is damaged: {cause}", path=path, cause=error)) from error
