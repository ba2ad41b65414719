"""Writes and renames that survive a crash."""

import errno
import os
import stat
import sys
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

TEMPORARY_SUFFIX = ".companion-tmp"
_SYNC_THREADS = 8
_JUNCTION_TAG = 0xA0000003
_EXTENDED, _EXTENDED_SHARE = "\\\\?\\", "\\\\?\\UNC\\"


def extended_spelling(path: str) -> str:
    """An absolute Windows path, spelled so that it may pass 260 characters whatever the system's settings."""
    path = usual_spelling(path)
    return _EXTENDED_SHARE + path[2:] if path.startswith("\\\\") else _EXTENDED + path


def usual_spelling(path: str) -> str:
    is_share = path.startswith(_EXTENDED_SHARE)
    return "\\\\" + path.removeprefix(_EXTENDED_SHARE) if is_share else path.removeprefix(_EXTENDED)


def real_path(path: Path) -> Path:
    """The one spelling by which two paths can be compared."""
    return Path(usual_spelling(str(path.resolve())))


def is_link(path: str | Path) -> bool:
    """True for a symbolic link, and for a Windows junction."""
    try:
        info = os.lstat(path)
    except FileNotFoundError:
        return False
    return stat.S_ISLNK(info.st_mode) or getattr(info, "st_reparse_tag", 0) == _JUNCTION_TAG


def files_under(path: Path) -> Iterator[Path]:
    """The path itself if it is no folder, else every file below it. Links are listed and never followed."""
    if is_link(path) or not path.is_dir():
        yield path
        return
    for child in path.iterdir():
        yield from files_under(child)


def size_on_disk(path: Path) -> int:
    return sum(file.lstat().st_size for file in files_under(path))


def sync_files(paths: Collection[Path]) -> None:
    _together(lambda path: _sync(path, os.O_RDWR), paths)


def sync_folders(folders: Iterable[Path]) -> None:
    """Make renames durable. Windows cannot open a folder this way, and NTFS journals them itself."""

    def sync_folder(folder: Path) -> None:
        with suppress(OSError):  # the folder has moved on, or its file system has no such call
            _sync(folder, os.O_RDONLY)

    if sys.platform != "win32" and (distinct := set(folders)):
        _together(sync_folder, distinct)
        _flush_drive(distinct)


def _flush_drive(paths: Iterable[Path]) -> None:
    """On macOS `fsync` stops at the drive's cache. One F_FULLFSYNC, which is slow, empties that for all files."""
    if sys.platform == "darwin":
        import fcntl

        for path in paths:
            with suppress(OSError), ExitStack() as closing:
                closing.callback(os.close, descriptor := os.open(path, os.O_RDONLY))
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
                return


def _sync(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _together(sync: Callable[[Path], None], paths: Collection[Path]) -> None:
    """A file system serves waiting syncs with one commit."""
    if len(paths) <= _SYNC_THREADS:
        for path in paths:
            sync(path)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_SYNC_THREADS) as pool:
        list(pool.map(sync, paths))


@contextmanager
def new_file(path: Path, sync: bool = True) -> Iterator[BinaryIO]:
    """A file that only its owner can read. With `sync`, it is on disk for certain once the block ends."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        yield file
        if sync:
            file.flush()
            os.fsync(file.fileno())


def write_new(path: Path, content: bytes, sync: bool = True) -> None:
    with new_file(path, sync) as file:
        file.write(content)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write `path` whole or not at all. A file that is there keeps its permissions."""
    temporary = path.with_name(f".{os.urandom(6).hex()}{TEMPORARY_SUFFIX}")
    try:
        with new_file(temporary) as file:
            yield file
        _flush_drive([temporary])
        with suppress(FileNotFoundError):
            temporary.chmod(stat.S_IMODE(path.stat().st_mode))
        rename(temporary, path)
    except BaseException:
        with suppress(OSError):
            remove(temporary)
        raise
    sync_folders([path.parent])


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def rename(source: Path, target: Path) -> None:
    """Windows refuses while a virus scanner, an indexer or our own reader has a file open, so wait a little there."""
    for pause in (0.01, 0.05, 0.2, 0.5, 1) if sys.platform == "win32" else ():
        with suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(pause)
    return os.replace(source, target)


def move(source: Path, target: Path) -> None:
    """Rename, also between disks: at every moment at least one of the two paths holds everything."""
    if not os.path.isdir(os.path.dirname(target)):
        target.parent.mkdir(parents=True, exist_ok=True)
    try:
        rename(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        _move_between_disks(source, target)


class _Transit(NamedTuple):
    """Where a move between disks works. Each lies a level deeper than its end of the move, where DSH does not look."""

    arriving: Path
    copied: Path  # a mark that `arriving` is complete; with that gone, it says that the target is our copy
    leaving: Path

    @classmethod
    def of(cls, source: Path, target: Path) -> "_Transit":
        ends = (target, "arriving"), (target, "copied"), (source, "leaving")
        return cls(*(path.with_name(TEMPORARY_SUFFIX) / f"{path.name}.{step}" for path, step in ends))

    def clear(self) -> None:
        """The mark goes first, as it means something else without the other two."""
        remove(self.copied)
        remove(self.arriving.parent)
        remove(self.leaving.parent)


def _move_between_disks(source: Path, target: Path) -> None:
    transit = _Transit.of(source, target)
    transit.clear()
    try:
        _copy(source, transit.arriving)
        write_new(transit.copied, b"")
        rename(transit.arriving, target)
    except OSError:
        transit.clear()
        raise
    sync_folders([target, target.parent])
    transit.leaving.parent.mkdir(exist_ok=True)
    rename(source, transit.leaving)
    transit.clear()


def _copy(source: Path, target: Path) -> None:
    import shutil

    target.parent.mkdir(exist_ok=True)
    if is_link(source):
        target.symlink_to(source.readlink())
        return
    if source.is_dir():
        target.mkdir(0o700)
        for child in source.iterdir():
            _copy(child, target / child.name)
    else:
        with source.open("rb") as original, new_file(target) as duplicate:
            shutil.copyfileobj(original, duplicate)
    shutil.copystat(source, target)


def settle_move(source: Path, target: Path, spare: Path) -> None:
    """Clear up after a move between disks that was cut short. If it left both ends whole, the one at `spare` goes."""
    transit = _Transit.of(source, target)
    if any(map(os.path.lexists, transit)):
        both_whole = all(map(os.path.lexists, (transit.copied, source, target)))
        if both_whole and not any(map(os.path.lexists, (transit.arriving, transit.leaving))):
            remove(spare)
        transit.clear()


def remove(path: Path) -> None:
    """Delete a file or a folder for good, if it is there. A link goes; what it points to stays."""
    if not os.path.lexists(path):
        return
    if not is_link(path) and path.is_dir():
        for child in path.iterdir():
            remove(child)
        path.rmdir()
        return
    try:
        path.unlink()
    except PermissionError:
        if sys.platform != "win32" or is_link(path):
            raise
        path.chmod(stat.S_IWRITE)  # DSH marks attachments read-only, which on Windows also forbids deleting them
        path.unlink()
