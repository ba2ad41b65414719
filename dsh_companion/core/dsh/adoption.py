"""Making a log from elsewhere fit a home: its header, its compression and its folder."""

import json
import ntpath
import re
from collections.abc import Callable
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import BinaryIO

from pathvalidate import is_valid_filename

from dsh_companion.core.dsh import frames
from dsh_companion.core.dsh.events import MALFORMED, Header
from dsh_companion.core.dsh.log import read_header
from dsh_companion.core.dsh.naming import CURRENT_FORMAT, session_folder_name
from dsh_companion.core.dsh.problems import LogError, Problem
from dsh_companion.core.dsh.writer import encode_line
from dsh_companion.core.errors import Refused
from dsh_companion.core.i18n import tr

Relocate = Callable[[str], str]

_DIRECTORY_CHANGE = "working-directory/change"
_ITS_LINE = re.compile(rb"^.*%b.*\n" % _DIRECTORY_CHANGE.encode(), re.MULTILINE)
_RETIRED_FIELDS = {"sandboxMode", "approvalPolicy"}  # either of them makes DSH's whole list fail


def adoptable_header(path: Path) -> tuple[Header, bool]:
    """The header, and whether it has the first frame to itself. Refuses one that could break DSH's list."""
    header, _ = read_header(path)
    if header is None:
        raise LogError(Problem.NO_HEADER)
    first = frames.first_chunk(path)
    line, newline, rest = first.lines.partition(b"\n")
    try:
        fields = json.loads(line.decode())  # as DSH reads it: `header` has lone surrogates replaced
    except MALFORMED as error:
        raise LogError(Problem.NO_HEADER) from error
    is_exact = newline and (fields["id"], fields.get("cwd")) == (header.id, header.cwd) and header.cwd != ""
    in_range = header.version >= 0 and 0 <= header.created_at < 2**53
    if not (is_exact and in_range and is_file_name(session_folder_name(header.id))):
        raise LogError(Problem.NO_HEADER)
    if _RETIRED_FIELDS & fields.keys():
        raise Refused(tr("The log's header has retired fields, which would break DSH's whole session list."))
    return header, not rest and first.end is not None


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


def rewrite_log(source: Path, target: BinaryIO, compressed: bool, relocate: Relocate | None) -> None:
    """Keeps every line but those that name a folder. A torn log loses its unfinished line, as it would in DSH.

    Damaged bytes are carried over as they are, which cannot be done into the other compression.
    """
    if (header := read_header(source)[0]) and header.version > CURRENT_FORMAT:
        raise LogError(Problem.NEWER)
    read = written = 0  # both up to the last complete frame
    try:
        for chunk in frames.read_chunks(source):
            runs = [chunk.lines]
            if target.tell() == 0:
                line, newline, rest = chunk.lines.partition(b"\n")
                runs = [_with_cwd(line + newline, relocate, None), rest]
            if relocate and _DIRECTORY_CHANGE.encode() in runs[-1]:
                runs[-1] = _ITS_LINE.sub(lambda line: _with_cwd(line[0], relocate, _DIRECTORY_CHANGE), runs[-1])
            target.writelines(frames.compress(run) if compressed else run for run in runs if run)
            read, written = (chunk.end, target.tell()) if chunk.end else (read, written)
    except LogError as error:
        if error.problem is Problem.TORN:
            return
        if compressed != frames.is_compressed(source) or not read:
            raise
        target.seek(written)
        target.truncate()
        with source.open("rb") as file:
            file.seek(read)
            target.writelines(iter(lambda: file.read(1 << 20), b""))


def _with_cwd(line: bytes, relocate: Relocate | None, event_type: str | None) -> bytes:
    """The header's line, or an event's if it has that type."""
    try:
        value = json.loads(line)
        holder = value["data"] if event_type else value
        if relocate is None or value["type"] != (event_type or "session") or not isinstance(holder["cwd"], str):
            return line
    except (KeyError, TypeError, *MALFORMED):
        return line
    holder["cwd"] = relocate(holder["cwd"])
    return encode_line(value)
