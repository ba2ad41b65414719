"""Decompressing the next part of a log while the caller parses this one. zstd needs no interpreter lock."""

from collections.abc import Generator
from contextlib import closing
from itertools import islice
from pathlib import Path

from dsh_companion.core.dsh.frames import Chunk, read_chunks

_WITHOUT_THREAD = 3  # most logs, and a page of any, end within so many chunks


def read_ahead(path: Path, offset: int = 0) -> Generator[Chunk, None, None]:
    """As `read_chunks`."""
    with closing(read_chunks(path, offset)) as chunks:
        yield from islice(chunks, _WITHOUT_THREAD)
        if (chunk := next(chunks, None)) is None:
            return
        from concurrent.futures import ThreadPoolExecutor  # slow to import

        with ThreadPoolExecutor(1) as worker:
            while chunk is not None:
                following = worker.submit(lambda: next(chunks, None))
                yield chunk
                chunk = following.result()
