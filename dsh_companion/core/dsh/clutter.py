"""What DSH leaves behind in a home, and what tells whether it is still needed."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
import zstandard

from dsh_companion.core import files
from dsh_companion.core.dsh import frames
from dsh_companion.core.dsh.attachments import digest_of, digests_in
from dsh_companion.core.dsh.events import MALFORMED, readable
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.log import LogReader
from dsh_companion.core.dsh.naming import log_kind
from dsh_companion.core.dsh.problems import LogError, Problem
from dsh_companion.core.dsh.registry import decode_registry, registry_path
from dsh_companion.core.dsh.storages import projection_folder

REMINDERS_IN_LOG_FORMAT = 3

_TEMPORARY = re.compile(
    r"session(\.v\d+)?\.jsonl(\.zstd)?\.[0-9a-f]{12}\.tmp|session\.migration\.[0-9a-f]{16}\.jsonl(\.zstd)?\.tmp"
    rf"|\.dsh-mkdir-.*|[0-9a-f]*\.[0-9a-f-]{{36}}\.tmp|\.?[0-9a-f]*{re.escape(files.TEMPORARY_SUFFIX)}"
)
_CACHE_RECORD = re.compile(r"(.+)\.json(\.bak\..+)?")
_UPLOAD_BY_PATH = re.compile(rb"files[/\\]{1,8}[0-9a-f]{2}[/\\]{1,8}([0-9a-f]{64})")
_BLOCK, _OVERLAP = 1024 * 1024, 128


class StoredAttachment(NamedTuple):
    name: str  # of an upload; an image has none
    paths: list[Path]
    bytes: int  # an upload's names are hard links, and count once


def names_in(folder: Path) -> list[str]:
    """None for a folder that is missing, closed to us, or a link."""
    with suppress(OSError):
        return [] if files.is_link(folder) else sorted(os.listdir(folder))
    return []


def is_temporary(name: str) -> bool:
    return _TEMPORARY.fullmatch(name) is not None


def temporaries_outside_sessions(home: Home) -> Iterator[Path]:
    uploading, resized = home.attachments / "tmp", resized_images_folder(home)
    yield from (uploading / name for name in names_in(uploading))
    for folder in (home.storages, projection_folder(home), *(resized / name for name in names_in(resized))):
        yield from (folder / name for name in names_in(folder) if is_temporary(name))


def resized_images_folder(home: Home) -> Path:
    return home.root / "cache" / "attachments" / "request-images"


def marks_are_readable(home: Home) -> bool:
    """Whether pins and reminders are known. Their readers give none for a damaged file."""
    registry, schedules = registry_path(home), home.storages / "schedule.json"
    try:
        if registry.exists():
            decode_registry(registry.read_bytes())
        if schedules.exists():
            msgspec.json.decode(readable(schedules.read_bytes()))
    except (OSError, *MALFORMED):
        return False
    return True


def cache_records(home: Home) -> dict[str, list[Path]]:
    """By the name of their session's folder, with the copies that DSH makes of records that it finds invalid."""
    folder, found = projection_folder(home), defaultdict[str, list[Path]](list)
    for name in names_in(folder):
        if match := _CACHE_RECORD.fullmatch(name):
            found[match[1]].append(folder / name)
    return found


def stored_attachments(home: Home) -> dict[str, StoredAttachment]:
    """By digest."""
    found = defaultdict[str, list[Path]](list)
    for area in (home.attachments / name for name in ("objects", "file-objects", "files")):
        for path in (area / bucket / name for bucket in names_in(area) for name in names_in(area / bucket)):
            if digest_of(f"sha256:{path.name}"):
                with suppress(OSError):
                    found[path.name] += list(files.files_under(path))
    attachments = dict[str, StoredAttachment]()
    for digest, paths in found.items():
        with suppress(OSError):
            sizes = {info.st_ino or number: info.st_size for number, info in enumerate(map(os.lstat, paths))}
            name = next((path.name for path in paths if path.name != digest), "")
            attachments |= {digest: StoredAttachment(name, paths, sum(sizes.values()))} if paths else {}
    return attachments


def attachments_named_in(path: Path) -> frozenset[str]:
    """Digests, of a log or of any other file. Raises `LogError` for one that cannot be read to its end."""
    blocks = (chunk.lines for chunk in frames.read_chunks(path)) if log_kind(path.name) else _opaque_blocks(path)
    found = set[str]()
    for block in blocks:
        found |= digests_in(block)
        found.update(digest.decode() for digest in _UPLOAD_BY_PATH.findall(block))  # the model is given this path
    return frozenset(found)


def _opaque_blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        compressed = file.peek(4).startswith(zstandard.FRAME_HEADER)
        reader = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True) if compressed else file
        tail = b""
        try:
            while block := reader.read(_BLOCK):
                yield tail + block
                tail = block[-_OVERLAP:]
        except zstandard.ZstdError as error:
            raise LogError(Problem.DAMAGED_FRAME) from error


def turn_times(path: Path) -> frozenset[int] | None:
    """When each turn began, which a migration keeps. None if the log is damaged."""
    reader = LogReader(path)
    times = frozenset(event.time for batch in reader for event in batch.events if event.type == "turn/start")
    return None if reader.problem else times


class _Reminder(msgspec.Struct):
    id: str


class _ReminderChange(msgspec.Struct, rename="camel"):
    id: str = ""
    schedule: _Reminder | None = None
    accepted_at: str | None = None  # set when a recurring reminder fires, which does not end it


class _ReminderEvent(msgspec.Struct):
    data: _ReminderChange


def has_reminder_in_log(path: Path) -> bool:
    """DSH 0.1.5 keeps reminders as events."""
    active = set[str]()
    with suppress(LogError):
        for chunk in frames.read_chunks(path):
            for line in chunk.lines.split(b"\n") if b'"schedule/change"' in chunk.lines else ():
                with suppress(*MALFORMED):
                    if b'"schedule/change"' in line:
                        change = msgspec.json.decode(readable(line), type=_ReminderEvent).data
                        if change.schedule:
                            active.add(change.schedule.id)
                        elif change.accepted_at is None:
                            active.discard(change.id)
    return bool(active)
