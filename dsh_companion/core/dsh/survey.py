"""What a copy of a log must know beforehand. It decodes only the few lines that say so, and is quick for that."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from dsh_companion.core.dsh import frames
from dsh_companion.core.dsh.attachments import digest_of
from dsh_companion.core.dsh.entries import Subagent, entries_of
from dsh_companion.core.dsh.events import HIDDEN_ID, MALFORMED, Event, decode_events
from dsh_companion.core.dsh.log import Batch
from dsh_companion.core.dsh.problems import LogError, Problem
from dsh_companion.core.dsh.summary import Summary
from dsh_companion.core.dsh.surface import Tombstones

# Quotes inside a string are escaped, so text that merely mentions one of these does not match.
_ABOUT_SESSION, _ABOUT_SUBAGENT, _REPLACING = b'"session/', b'"subagent/', b'"replace"'
_ATTACHMENT = b'"attachmentId"'
_PLACEHOLDER = f'"{HIDDEN_ID}'.encode()
_PLAIN_SUFFIX = re.compile(r"\.[A-Za-z0-9]{1,8}\Z")


class Attached(NamedTuple):
    """An image, or an upload under one of its names."""

    digest: str
    is_image: bool
    name: str
    suffix: str  # ASCII, or empty


class Survey(msgspec.Struct):
    titles: Summary = msgspec.field(default_factory=Summary)  # only its title, label and inherited events
    attached: set[Attached] = set()
    has_deletions: bool = False
    has_summaries: bool = False
    subagents: set[str] = set()  # the ids of those that it started
    tombstones: set[tuple[int, int]] = set()  # spans of seqs that another plugin has removed
    whole_bytes: int = 0  # up to the end of the last complete frame
    problem: Problem | None = None


def survey(path: Path, on_chunk: Callable[[frames.Chunk], None]) -> Survey:
    found, tombstones = Survey(), Tombstones()
    try:
        for chunk in frames.read_chunks(path):
            on_chunk(chunk)
            found.whole_bytes = chunk.end or found.whole_bytes
            found.has_deletions = found.has_deletions or _PLACEHOLDER in chunk.lines
            for line in _lines_with(chunk.lines, _ATTACHMENT):
                found.attached.update(_attached_in(line))
            _note(found, _events_with(chunk.lines, _ABOUT_SESSION) + _events_with(chunk.lines, _ABOUT_SUBAGENT))
            replacing = _events_with(chunk.lines, _REPLACING)
            found.has_summaries = found.has_summaries or any(event.is_checkpoint for event in replacing)
            tombstones.note(replacing)
    except LogError as error:
        found.problem = error.problem
    found.tombstones = tombstones.spans
    return found


def _events_with(lines: bytes, needle: bytes) -> list[Event]:
    return decode_events(b"".join(_lines_with(lines, needle)))[0]


def _lines_with(lines: bytes, needle: bytes) -> Iterator[bytes]:
    end = 0
    while (hit := lines.find(needle, end)) >= 0:
        end = lines.index(b"\n", hit) + 1
        yield lines[lines.rfind(b"\n", 0, hit) + 1 : end]


def _note(found: Survey, events: list[Event]) -> None:
    found.titles.fold(Batch(0, events))
    found.subagents |= {entry.session_id for entry in entries_of(events) if isinstance(entry, Subagent)}


def _attached_in(line: bytes) -> list[Attached]:
    """Blocks lie at many depths, in events of many types."""
    attached = []

    def visit(block: dict[str, Any]) -> dict[str, Any]:
        kind, about = block.get("type"), block.get("attachment")
        if kind in ("image", "file") and isinstance(about, dict):
            name = str(about.get("name", ""))
            suffix = _PLAIN_SUFFIX.search(str(about.get("mediaType")).replace("/", ".") if kind == "image" else name)
            if digest := digest_of(str(about.get("attachmentId"))):
                attached.append(Attached(digest, kind == "image", name, suffix[0].lower() if suffix else ""))
        return block

    with suppress(*MALFORMED):
        json.loads(line, object_hook=visit)
    return attached
