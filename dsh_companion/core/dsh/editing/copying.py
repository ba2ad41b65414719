"""Writing a copy of a log with some lines changed. Frames without a change are copied byte for byte."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

from dsh_companion.core.dsh import frames
from dsh_companion.core.dsh.editing.facts import Fact, fact_of, facts_of
from dsh_companion.core.dsh.editing.invariants import Invariants
from dsh_companion.core.dsh.events import Header

Revise = Callable[[list[Fact], Callable[[int], bytes]], dict[int, bytes]]
"""Gets a run of events and a way to get the line of each seq. Gives the new lines by seq. No line has its break."""


def rewrite(path: Path, header: Header, copy: BinaryIO, revise: Revise) -> Invariants:
    """Raises `LogError` if the log is damaged, and `Violation` if DSH would refuse the copy."""
    invariants, pack = Invariants(header), frames.compress if frames.is_compressed(path) else bytes
    with closing(frames.read_chunks(path)) as chunks, path.open("rb") as original:
        at_start, in_frame = True, False
        for chunk in chunks:
            cut = chunk.lines.find(b"\n") + 1 if at_start else 0
            head, body = chunk.lines[:cut], chunk.lines[cut:]
            revised = _revise(body, revise, invariants)
            if revised is body and chunk.end is not None and not in_frame:
                original.seek(chunk.start)
                copy.write(original.read(chunk.end - chunk.start))
            else:  # DSH wants the header alone in the first frame
                copy.writelines(pack(lines) for lines in (head, revised) if lines)
            at_start, in_frame = False, chunk.end is None
    invariants.finish()
    return invariants


def _revise(body: bytes, revise: Revise, invariants: Invariants) -> bytes:
    facts, lines, first = facts_of(body), list[bytes](), invariants.last_seq + 1

    def line_of(seq: int) -> bytes:
        if not lines:
            lines.extend(body.split(b"\n"))
        return lines[seq - first]

    changed = revise(facts, line_of) if facts else {}
    for seq, line in changed.items():
        lines[seq - first], facts[seq - first] = line, fact_of(line)
    for fact in facts:
        invariants.accept(fact)
    return b"\n".join(lines) if changed else body
