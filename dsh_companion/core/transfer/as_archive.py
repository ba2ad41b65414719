"""Sessions as a zip: their logs byte for byte, their attachments, a transcript and a manifest.

Every name in it is ASCII and valid on every system, so that no file manager can alter one on the way.
"""

import hashlib
import os
import re
import stat
import time
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

from pathvalidate import sanitize_filename

from dsh_companion import __version__
from dsh_companion.core import files, places
from dsh_companion.core.display import now_ms, one_line
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.lock import SessionLocks
from dsh_companion.core.dsh.naming import log_kind, session_folder_name
from dsh_companion.core.dsh.problems import Problem
from dsh_companion.core.i18n import tr
from dsh_companion.core.transfer import manifest
from dsh_companion.core.transfer.manifest import Checked, Listed, Manifest
from dsh_companion.core.transfer.sources import Meter, Source, stored_attachment
from dsh_companion.core.transfer.zipped import BLOCK, open_zip

_LONGEST_FOLDER_NAME = 64


class Written(NamedTuple):
    notes: list[str]
    copied: dict[str, dict[str, tuple[int, int]]]  # by session key and file name: the bytes taken, and the file's time


def write_archive(
    file: BinaryIO, home: Home, sources: Sequence[Source], transcript: Iterable[bytes], meter: Meter
) -> Written:
    with zipfile.ZipFile(file, "w") as archive:
        packer = _Packer(archive, home, meter)
        packer.add(manifest.TRANSCRIPT_NAME, transcript, deflate=True)
        sessions = [packer.add_session(source) for source in sources]
        packer.add_attachments(sources)
        by = f"DSH Companion {__version__}"
        listing = Manifest(manifest.FORMAT, manifest.VERSION, sessions, dict(packer.checked), now_ms(), by)
        packer.add(manifest.MANIFEST_NAME, [listing.encode()], deflate=True)
    return packer.written


def verify_archive(path: Path, meter: Meter) -> None:
    """Read it back as an import would."""
    with open_zip(path) as zipped:
        for name in zipped.contents.digests:
            for block in zipped.blocks(name):
                meter.passed(len(block))


class _Packer:
    def __init__(self, archive: zipfile.ZipFile, home: Home, meter: Meter) -> None:
        self._archive, self._home, self._meter = archive, home, meter
        self._folders = set[str]()
        self.checked: dict[str, Checked] = {}
        self.written = Written([], {})

    def add(self, name: str, blocks: Iterable[bytes], deflate: bool = False, expected_size: int = 0) -> None:
        info, digest = zipfile.ZipInfo(name, time.localtime()[:6]), hashlib.sha256()
        info.compress_type = zipfile.ZIP_DEFLATED if deflate else zipfile.ZIP_STORED
        info._compresslevel = 1  # type: ignore[attr-defined]  # thrice as quick; public only from Python 3.13 on
        info.external_attr, info.file_size = (stat.S_IFREG | 0o644) << 16, expected_size  # which decides on ZIP64
        with self._archive.open(info, "w") as member:
            for block in blocks:
                digest.update(block)
                member.write(block)
        self.checked[name] = Checked(info.file_size, digest.hexdigest())

    def add_session(self, source: Source) -> Listed:
        session, folder = source.session, self._folder_for(source.session.id)
        copied = self.written.copied[session.key] = {}
        for log in self._superseded(source):
            info = log.stat()
            self._add_file(f"{folder}/{log.name}", log, 0, info.st_size)
            copied[log.name] = info.st_size, info.st_mtime_ns
        copied[source.log.name] = self._add_current_log(f"{folder}/{source.log.name}", source), source.stat.st_mtime_ns
        return Listed([f"{folder}/{name}" for name in copied], session.id, session.name, session.cwd, session.parent)

    def _add_current_log(self, name: str, source: Source) -> int:
        """Gives how many of its bytes are in the archive."""
        size, whole = source.stat.st_size, source.survey.whole_bytes
        if source.survey.problem not in (None, Problem.TORN) or not whole:
            whole = size
        self._add_file(name, source.log, 0, whole)
        # Where DSH is not writing, an unfinished frame is what a crash left, and may be the only copy of its lines.
        if whole >= size or SessionLocks(self._home).held_elsewhere(source.session.key):
            return whole
        self._add_file(name + manifest.TAIL_SUFFIX, source.log, whole, size)
        return size

    def add_attachments(self, sources: Sequence[Source]) -> None:
        packed = set[str]()
        for attached in sorted({attached for source in sources for attached in source.survey.attached}):
            if attached.digest in packed:
                continue
            if path := stored_attachment(self._home, attached):
                self._add_file(f"attachments/{attached.digest}{attached.suffix}", path, 0, path.stat().st_size)
                packed.add(attached.digest)
            else:
                name = one_line(attached.name or attached.digest)
                note = tr("The attachment “{name}” is missing or damaged, and is left out.", name=name)
                self.written.notes.append(note)

    def _superseded(self, source: Source) -> list[Path]:
        """Logs in older formats. They know nothing of edits, so an edited session goes without them."""
        if source.survey.has_deletions or places.vault_folder(self._home, source.session.id).exists():
            return []
        folder = source.log.parent
        older = sorted((kind, name) for name in os.listdir(folder) if (kind := log_kind(name)))
        return [folder / name for _, name in older if name != source.log.name and not files.is_link(folder / name)]

    def _folder_for(self, session_id: str) -> str:
        """Stray copies share an id, and two ids may differ only in letter case."""
        name = re.sub(r"[~.]", "_", session_folder_name(session_id))[:_LONGEST_FOLDER_NAME]
        name = sanitize_filename(name) or "session"
        name += f".{len(self._folders)}" if name.lower() in self._folders else ""
        self._folders.add(name.lower())
        return f"sessions/{name}"

    def _add_file(self, name: str, path: Path, start: int, end: int) -> None:
        self.add(name, self._blocks(path, start, end), deflate=path.suffix == ".jsonl", expected_size=end - start)

    def _blocks(self, path: Path, start: int, end: int) -> Iterator[bytes]:
        with path.open("rb") as file:
            file.seek(start)
            while block := file.read(min(BLOCK, end - file.tell())):
                yield block
                self._meter.passed(len(block))
