"""Making a log fit a home, for an import and for the doctor: its header, its compression and its folder."""

import ntpath
import re
import shutil
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import BinaryIO, NamedTuple

from pathvalidate import is_valid_filename

from dsh_companion.core.dsh import frames
from dsh_companion.core.dsh.events import Header
from dsh_companion.core.dsh.layout import RETIRED_FIELDS, LogFile, fields_of
from dsh_companion.core.dsh.naming import session_folder_name
from dsh_companion.core.dsh.problems import LogError, Problem
from dsh_companion.core.dsh.writer import encode_line
from dsh_companion.core.errors import Refused
from dsh_companion.core.i18n import tr

Relocate = Callable[[str], str]

_DIRECTORY_CHANGE = "working-directory/change"
_ITS_LINE = re.compile(rb"^.*%b.*\n" % _DIRECTORY_CHANGE.encode(), re.MULTILINE)


class Damage(NamedTuple):
    """What ended a rewrite, and where the last complete frame before it ends in each file."""

    problem: Problem
    read: int
    written: int


def adoptable_header(log: LogFile) -> Header:
    """Refuses one that could break DSH's list."""
    header = log.header
    if header is None or log.garbled or header.cwd == "":
        raise LogError(Problem.NO_HEADER)
    if not (0 <= header.created_at < 2**53 and is_file_name(session_folder_name(header.id))):
        raise LogError(Problem.NO_HEADER)
    if log.retired:
        raise Refused(tr("The log's header has retired fields, which would break DSH's whole session list."))
    return header


def is_file_name(name: str) -> bool:
    """Whether a name from a log can be one step of a path on this system."""
    is_unicode = name == name.encode(errors="replace").decode()
    return is_unicode and name not in (".", "..") and is_valid_filename(name, "auto", max_len=255)


def relocation(old: str, new: Path) -> Relocate:
    """Where a session works once its workspace `old`, a path of any system, is `new`. Always a folder that exists."""
    spelling = PureWindowsPath if ntpath.splitdrive(old)[0] else PurePosixPath

    def relocate(folder: str) -> str:
        inside = spelling(folder).is_relative_to(old)
        moved = str(new.joinpath(*spelling(folder).relative_to(old).parts)) if inside else folder
        return moved if (inside and Path(moved).is_dir()) or is_local_folder(moved) else str(new)

    return relocate


def is_local_folder(folder: str) -> bool:
    """A network share does not count: merely looking at one makes Windows sign in to the host that it names."""
    try:
        return Path(folder).is_absolute() and not Path(folder).drive.startswith("\\\\") and Path(folder).is_dir()
    except OSError:
        return False


def rewrite_log(source: Path, target: BinaryIO, compressed: bool, relocate: Relocate | None = None) -> Damage | None:
    """Every line keeps its bytes, but for those that name a folder and a header with retired fields.

    It ends at any damage. So a torn log loses its unfinished line, as it would in DSH.
    """
    read = written = 0
    with source.open("rb") as original:
        try:
            for chunk, runs in _fitted(source, relocate):
                is_unchanged = runs == [chunk.lines] and compressed == frames.is_compressed(source)
                if is_unchanged and chunk.end and target.tell() == written:  # else part of its frame is written
                    original.seek(read)
                    target.write(original.read(chunk.end - read))  # far quicker than compressing it again
                else:
                    target.writelines(frames.compress(run) if compressed else run for run in runs if run)
                read, written = (chunk.end, target.tell()) if chunk.end else (read, written)
        except LogError as error:
            return Damage(error.problem, read, written)
    return None


def carry_over(damage: Damage, source: Path, target: BinaryIO, compressed: bool) -> None:
    """Ends a rewritten log with the damaged bytes as they are, which cannot be done into the other compression."""
    if compressed != frames.is_compressed(source) or not damage.read:
        raise LogError(damage.problem)
    target.seek(damage.written)
    target.truncate()
    with source.open("rb") as original:
        original.seek(damage.read)
        shutil.copyfileobj(original, target)


def _fitted(source: Path, relocate: Relocate | None) -> Iterator[tuple[frames.Chunk, list[bytes]]]:
    """Each chunk, with the runs of lines that take its place. The header has a run to itself."""
    alone = frames.first_chunk(source)  # reading would join it to the frames that follow
    chunks = chain([alone], frames.read_chunks(source, alone.end)) if alone.end else frames.read_chunks(source)
    first = next(chunks)
    line, _, rest = first.lines.partition(b"\n")
    yield first, list(filter(None, [_fitted_header(line + b"\n", relocate), _relocated(rest, relocate)]))
    for chunk in chunks:
        yield chunk, [_relocated(chunk.lines, relocate)]


def _fitted_header(line: bytes, relocate: Relocate | None) -> bytes:
    fields = fields_of(line)
    fitted = {name: value for name, value in fields.items() if name not in RETIRED_FIELDS}
    if relocate and isinstance(fitted.get("cwd"), str):
        fitted["cwd"] = relocate(fitted["cwd"])
    return line if fitted == fields else encode_line(fitted)


def _relocated(lines: bytes, relocate: Relocate | None) -> bytes:
    if relocate is None or _DIRECTORY_CHANGE.encode() not in lines:
        return lines

    def moved(line: re.Match[bytes]) -> bytes:
        match event := fields_of(line[0]):
            case {"type": kind, "data": {"cwd": str(folder)}} if kind == _DIRECTORY_CHANGE:
                event["data"]["cwd"] = relocate(folder)
                return encode_line(event)
        return line[0]

    return _ITS_LINE.sub(moved, lines)
