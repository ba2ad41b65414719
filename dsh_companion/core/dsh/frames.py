"""A log's bytes as runs of whole lines, in bounded memory. Compressed logs are chains of checksummed zstd frames."""

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import zstandard

from dsh_companion.core.dsh.problems import LogError, Problem

MAX_LINE_BYTES = 256_000_000
_MAGIC = zstandard.FRAME_HEADER
_WINDOW = 256 * 1024
_CHUNK = 2 * 1024 * 1024
_SIP = 1024  # zstd can expand a byte 32,000 times, so a frame of unknown size is fed in sips

bytes(4 * _CHUNK)  # once it has freed a block this large, glibc reuses memory for chunks instead of mapping each anew


class Chunk(NamedTuple):
    """Whole lines. Reading from `start` reaches them again; `end` is None while their frame is unfinished."""

    lines: bytes
    start: int
    end: int | None


def is_compressed(path: Path) -> bool:
    return path.name.endswith(".zstd")


def compress(lines: bytes) -> bytes:
    """One frame, as DSH writes it."""
    return zstandard.ZstdCompressor(write_checksum=True, write_content_size=False).compress(lines)


def read_chunks(path: Path, offset: int = 0) -> Generator[Chunk, None, None]:
    """Everything readable from `offset` on, and then a `LogError` if the log does not end cleanly."""
    with path.open("rb") as file:
        yield from _compressed_chunks(file, offset) if is_compressed(path) else _plain_chunks(file, offset)


def first_chunk(path: Path) -> Chunk:
    """The first frame or, in a plain log, the first line: where the header belongs."""
    with path.open("rb") as file:
        if not is_compressed(path):
            line = file.readline(_CHUNK)
            return Chunk(line, 0, len(line))
        return next(_one_frame(file, 0, zstandard.ZstdDecompressor()))


def _plain_chunks(file: BinaryIO, offset: int) -> Iterator[Chunk]:
    file.seek(offset)
    while block := file.read(_WINDOW):
        rest = b"" if block.endswith(b"\n") else file.readline(MAX_LINE_BYTES)
        block += rest
        if whole := block[: block.rfind(b"\n") + 1]:
            yield Chunk(whole, offset, offset := offset + len(whole))
        if len(whole) < len(block):
            raise LogError(Problem.EVENT_TOO_LARGE if len(rest) == MAX_LINE_BYTES else Problem.TORN)


def _compressed_chunks(file: BinaryIO, offset: int) -> Iterator[Chunk]:
    decompressor = zstandard.ZstdDecompressor()
    while True:
        file.seek(offset)
        if not (window := file.read(_WINDOW)):
            return
        end = offset + _whole_frames_length(window)
        if lines := _decompress_run(window[: end - offset], decompressor):
            yield Chunk(lines, offset, offset := end)
            continue
        # A large frame, or damage somewhere in the run: go frame by frame, to keep all that comes before it.
        offset = yield from _one_frame(file, offset, decompressor)
        while offset < end:
            offset = yield from _one_frame(file, offset, decompressor)


def _whole_frames_length(window: bytes) -> int:
    """Walks block headers (RFC 8878, 3.1.1), since DSH's frames do not declare their size."""
    whole, size = 0, len(window)
    try:
        while window.startswith(_MAGIC, whole):
            flags = window[whole + 4]
            at = whole + 6 if flags == 4 else whole + zstandard.frame_header_size(window[whole : whole + 18])
            block = 0
            while not block & 1:
                block = window[at] | window[at + 1] << 8 | window[at + 2] << 16
                at += 4 if block & 6 == 2 else 3 + (block >> 3)
            at += flags & 4  # the checksum's flag is also its length
            if at > size:
                break
            whole = at
    except (IndexError, zstandard.ZstdError):
        pass
    return whole


def _decompress_run(frames: bytes, decompressor: zstandard.ZstdDecompressor) -> bytes | None:
    try:
        lines = decompressor.stream_reader(frames, read_across_frames=True).read(_CHUNK)
    except zstandard.ZstdError:
        return None
    return lines if len(lines) < _CHUNK and lines.endswith(b"\n") else None


def _one_frame(file: BinaryIO, start: int, decompressor: zstandard.ZstdDecompressor) -> Generator[Chunk, None, int]:
    file.seek(start)
    if not _MAGIC.startswith(file.read(4)):
        raise LogError(Problem.DAMAGED_FRAME)
    file.seek(start)
    frame, pending = decompressor.decompressobj(), bytearray()
    while not frame.eof and (sip := file.read(_SIP)):
        try:
            piece = frame.decompress(sip)
        except zstandard.ZstdError as error:
            raise LogError(Problem.DAMAGED_FRAME) from error
        pending += piece
        if len(pending) > _CHUNK and not frame.eof and b"\n" in piece:
            yield Chunk(_take_whole_lines(pending), start, None)
        if len(pending) > MAX_LINE_BYTES:
            raise LogError(Problem.EVENT_TOO_LARGE)
    lines = _take_whole_lines(pending)
    end = file.tell() - len(frame.unused_data) if frame.eof and not pending else None
    yield Chunk(lines, start, end)
    if end is None:
        raise LogError(Problem.BAD_EVENT if frame.eof else Problem.TORN)
    return end


def _take_whole_lines(pending: bytearray) -> bytes:
    lines = bytes(pending[: pending.rfind(b"\n") + 1])
    del pending[: len(lines)]
    return lines
