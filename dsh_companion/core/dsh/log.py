"""The one streaming reader of logs."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import msgspec

from dsh_companion.core.dsh import frames
from dsh_companion.core.dsh.events import MALFORMED, Event, Header, decode_events, readable
from dsh_companion.core.dsh.naming import CURRENT_FORMAT, log_kind
from dsh_companion.core.dsh.problems import LogError, Problem


class Cursor(msgspec.Struct, frozen=True, gc=False, array_like=True):
    """The event `seq` is found by reading on from the file position `offset`."""

    offset: int = 0
    seq: int = 0


START = Cursor()


class Batch(NamedTuple):
    offset: int
    events: list[Event]


def read_header(path: Path) -> tuple[Header | None, Problem | None]:
    """The header as far as it can be read, and what would keep DSH from listing the log."""
    kind = log_kind(path.name)
    try:
        chunk = frames.first_chunk(path)
        line, _, rest = chunk.lines.partition(b"\n")
        header = msgspec.json.decode(readable(line), type=Header)
    except (LogError, *MALFORMED):
        return None, Problem.NEWER if kind and kind.format > CURRENT_FORMAT else Problem.NO_HEADER
    if header.type != "session" or not header.id:
        return None, Problem.NO_HEADER
    if kind and kind.format != header.version:
        return header, Problem.WRONG_VERSION
    if header.version > CURRENT_FORMAT:
        return header, Problem.NEWER
    return header, Problem.MISFRAMED if rest else None


class LogReader:
    """Iterates once over a log's events, in batches, and stops at any damage.

    Afterwards `problem` names the damage, and `cursor` is where a log that has grown can be read on.
    With `exactly`, the first event at `start` must be the one that it names, as after a log that was read to its end.
    """

    def __init__(self, path: Path, start: Cursor = START, exactly: bool = False) -> None:
        self._exactly = exactly
        self.path = path
        self.cursor = start
        self.problem: Problem | None = None

    def __iter__(self) -> Iterator[Batch]:
        try:
            yield from self._batches()
        except LogError as error:
            self.problem = error.problem

    def _batches(self) -> Iterator[Batch]:
        seeking = not self._exactly
        with closing(frames.read_chunks(self.path, self.cursor.offset)) as chunks:
            for chunk in chunks:
                events, all_decoded = decode_events(chunk.lines)
                seq = self.cursor.seq
                if seeking:  # past the header, and the events that share a frame with the first one wanted
                    wanted = (index for index, event in enumerate(events) if max(event.seq, event.seq0) >= seq)
                    events = events[next(wanted, len(events)) :]
                    seeking = not events
                count, seq = _in_sequence(events, seq)
                sound = all_decoded and count == len(events)
                self.cursor = Cursor(chunk.end if sound and chunk.end else chunk.start, seq)
                yield Batch(chunk.start, events[:count])
                if not sound:
                    raise LogError(Problem.SEQUENCE_GAP if count < len(events) else Problem.BAD_EVENT)


def _in_sequence(events: list[Event], seq: int) -> tuple[int, int]:
    """How many of the events count on from `seq`, and the seq that follows those."""
    for index, event in enumerate(events):
        if event.seq == seq:
            seq += 1
        elif event.seq0 == seq:
            seq = event.seqs.stop
        else:
            return index, seq
    return len(events), seq
