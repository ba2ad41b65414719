"""Reading a zip that anyone may have made, or the folder it was unpacked to. No name in a zip ever becomes a path."""

import hashlib
import ntpath
import stat
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

from dsh_companion.core import files
from dsh_companion.core.display import one_line, size_text
from dsh_companion.core.dsh import own_export
from dsh_companion.core.errors import Refused
from dsh_companion.core.i18n import tr
from dsh_companion.core.transfer.manifest import MANIFEST_NAME, TAIL_SUFFIX, Checked, decode_manifest

MAX_FILES = 100_000
MAX_BYTES = 64_000_000_000
MAX_MANIFEST_BYTES = 64_000_000
FREE_BYTES, MAX_EXPANSION = 100_000_000, 200  # real logs pack about 4 to 1
BLOCK = 1 << 20

_ENCRYPTED = 1
# What `zipfile` raises for bytes that are no zip, or no longer one.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OverflowError, RuntimeError)


class BadArchive(Refused):
    code = "bad-archive"


class Contents(NamedTuple):
    sessions: list[list[str]]  # for each, its logs, the current generation last
    attachments: dict[str, str]  # by digest
    digests: dict[str, str]  # of every member that states one


class _Folder:
    """Stands in for a `ZipFile`. Safari, for one, unpacks a download without being asked."""

    def __init__(self, root: Path) -> None:
        paths = (path for child in root.iterdir() for path in files.files_under(child))
        self._paths = {self._info(path, root): path for path in islice(paths, MAX_FILES + 1)}
        self.size = sum(info.file_size for info in self._paths)

    def infolist(self) -> list[zipfile.ZipInfo]:
        return list(self._paths)

    def open(self, info: zipfile.ZipInfo) -> IO[bytes]:
        return self._paths[info].open("rb")

    @staticmethod
    def _info(path: Path, root: Path) -> zipfile.ZipInfo:
        info, found = zipfile.ZipInfo(path.relative_to(root).as_posix()), path.lstat()
        mode = stat.S_IFLNK if files.is_link(path) else found.st_mode
        info.file_size, info.external_attr, info.header_offset = found.st_size, mode << 16, 0
        return info


class Zipped:
    def __init__(self, archive: zipfile.ZipFile | _Folder, size: int) -> None:
        self._archive, self._size = archive, size
        self.allowance = min(MAX_BYTES, FREE_BYTES + MAX_EXPANSION * size)
        infos = archive.infolist()
        if len(infos) > MAX_FILES:
            raise BadArchive(tr("The archive holds more than {n:,} files.", n=MAX_FILES))
        self.unpacked_bytes = sum(info.file_size for info in infos)
        self.check_size(self.unpacked_bytes)
        self._members: dict[str, zipfile.ZipInfo] = {}
        for info in infos:
            self._admit(info)
        self.contents = self._find_contents()

    def check_size(self, unpacked: int) -> None:
        if unpacked > self.allowance:
            limit = size_text(self.allowance)
            raise BadArchive(tr("The archive unpacks to more than {limit}, the limit for its size.", limit=limit))

    def size(self, name: str) -> int:
        return self._members[name].file_size

    def parts(self, log: str) -> list[str]:
        """The members that make up a log."""
        return [log, log + TAIL_SUFFIX] if log + TAIL_SUFFIX in self.contents.digests else [log]

    def blocks(self, name: str) -> Iterator[bytes]:
        """A member's bytes. They can be trusted once the last has come without a refusal."""
        digest = hashlib.sha256()
        for block in self._read(name):
            digest.update(block)
            yield block
        if self.contents.digests.get(name) not in (None, digest.hexdigest()):
            raise _wrong_checksum(name)

    def _read(self, name: str) -> Iterator[bytes]:
        try:
            with self._archive.open(self._members[name]) as member:
                yield from iter(lambda: member.read(BLOCK), b"")
        except _DAMAGE as error:
            raise _wrong_checksum(name) from error

    def _admit(self, info: zipfile.ZipInfo) -> None:
        name = info.filename.replace("\\", "/")
        parts, shown = [part for part in name.split("/") if part not in ("", ".")], one_line(name)
        if name.startswith("/") or ".." in parts or ntpath.splitdrive(name)[0]:
            raise BadArchive(tr("The path “{name}” leads out of the archive.", name=shown))
        if stat.S_IFMT(info.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
            raise BadArchive(tr("“{name}” in the archive is a link, and links are never followed.", name=shown))
        if name.endswith("/") or not parts or "__MACOSX" in parts:
            return
        if info.flag_bits & _ENCRYPTED or info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise BadArchive(tr("The archive has a password or an unusual compression. Import it unpacked."))
        if not 0 <= info.header_offset <= self._size:
            raise _wrong_checksum(name)
        if self._members.setdefault("/".join(parts), info) is not info:
            raise BadArchive(tr("The archive holds “{name}” twice.", name=shown))

    def _find_contents(self) -> Contents:
        digests = {name: digest for name in self._members if (digest := own_export.attachment_digest(name))}
        manifests = [n for n in self._members if n.rpartition("/")[2] == MANIFEST_NAME and n not in digests]
        if len(manifests) > 1:
            raise BadArchive(tr("This holds several archives. Import each by itself."))
        if manifests:
            return self._listed_contents(manifests[0])
        if logs := own_export.logs_among(self._members):
            return Contents([[log] for log in logs], {digest: name for name, digest in digests.items()}, digests)
        raise BadArchive(tr("This is no archive of DSH sessions: it has no manifest, and is not DSH's own export."))

    def _listed_contents(self, manifest_name: str) -> Contents:
        if self.size(manifest_name) > MAX_MANIFEST_BYTES:
            raise BadArchive(tr("The manifest is larger than {limit}.", limit=size_text(MAX_MANIFEST_BYTES)))
        manifest = decode_manifest(b"".join(self._read(manifest_name)))
        top = manifest_name.removesuffix(MANIFEST_NAME)
        listed: dict[str, Checked] = {top + name: checked for name, checked in manifest.files.items()}
        sessions = [[top + log for log in session.logs] for session in manifest.sessions if session.logs]
        logs = [log for session in sessions for log in session]
        for name in (*listed, *logs):
            if name not in self._members or name not in listed:
                raise BadArchive(tr("“{name}” is missing from the archive.", name=one_line(name)))
            if self.size(name) != listed[name].bytes:
                raise _wrong_checksum(name)
        if not logs or len(set(logs)) < len(logs):
            raise BadArchive(tr("The manifest lists no session, or one log twice."))
        digests = {name: checked.sha256 for name, checked in listed.items()}
        return Contents(sessions, {digest: name for name, digest in digests.items()}, digests)


@contextmanager
def open_zip(path: Path) -> Iterator[Zipped]:
    """Everything that the zip's directory can tell is checked before any content is read."""
    if path.is_dir():
        folder = _Folder(path)
        yield Zipped(folder, folder.size)
        return
    with path.open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
        except _DAMAGE as error:
            raise BadArchive(tr("{path} is not a .zip file, or is cut short.", path=path)) from error
        with archive:
            yield Zipped(archive, path.stat().st_size)


def _wrong_checksum(name: str) -> BadArchive:
    return BadArchive(tr("“{name}” in the archive is damaged or altered: its checksum is wrong.", name=one_line(name)))
