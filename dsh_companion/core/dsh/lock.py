"""DSH's own write lock on a session: `flock` on POSIX, a named semaphore on Windows."""

import os
import sys
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from dsh_companion.core import files
from dsh_companion.core.dsh.home import Home, default_root
from dsh_companion.core.dsh.naming import LOCK_NAME


def semaphore_name(lock_path: str) -> str:
    import hashlib

    as_dsh_spells_it = files.usual_spelling(lock_path).lower()
    return "Local\\dsh-session-lock-" + hashlib.sha256(as_dsh_spells_it.encode(errors="replace")).hexdigest()


class SessionLocks:
    """The locks that one change holds. They go with the process, so a crash leaves none behind."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._held: dict[str, ExitStack] = {}
        self._spellings = _spellings(home) if sys.platform == "win32" else []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release(list(self._held))

    def take(self, key: str) -> bool:
        """Never waits: False means that another process holds it."""
        if key not in self._held:
            with ExitStack() as cleanup:
                if not self._acquire(key, cleanup):
                    return False
                self._held[key] = cleanup.pop_all()
        return True

    def release(self, keys: Iterable[str]) -> None:
        for key in keys:
            self._held.pop(key, ExitStack()).close()

    def held_elsewhere(self, key: str) -> bool:
        """Takes the lock for an instant, so this is for the moment of a change and not for polling."""
        never_locked = sys.platform != "win32" and not os.access(f"{self._home.sessions}/{key}/{LOCK_NAME}", os.F_OK)
        if key in self._held or never_locked:
            return False
        with ExitStack() as cleanup, suppress(OSError):
            return not self._acquire(key, cleanup)
        return False

    def _acquire(self, key: str, cleanup: ExitStack) -> bool:
        if sys.platform == "win32":
            names = {semaphore_name(str(root / key / LOCK_NAME)) for root in self._spellings}
            return all(_take_semaphore(name, cleanup) for name in names)
        else:  # noqa: RET505  (the type checker needs the branch)
            return _take_flock(self._home.sessions / key, cleanup)


def _spellings(home: Home) -> list[Path]:
    """The semaphore is named after the path as DSH spells it, which may lead through a junction."""
    roots = [home.sessions, home.sessions.resolve()]
    for usual in (default_root(), default_root({})):
        with suppress(OSError):
            if (usual / "sessions").samefile(home.sessions):
                roots.append(usual / "sessions")
    return roots


if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    _WAIT_TIMEOUT = 0x102
    _kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel32.CreateSemaphoreW.restype = wintypes.HANDLE
    _kernel32.CreateSemaphoreW.argtypes = (wintypes.LPVOID, wintypes.LONG, wintypes.LONG, wintypes.LPCWSTR)
    _kernel32.WaitForSingleObject.argtypes = (wintypes.HANDLE, wintypes.DWORD)
    _kernel32.ReleaseSemaphore.argtypes = (wintypes.HANDLE, wintypes.LONG, wintypes.LPVOID)
    _kernel32.CloseHandle.argtypes = (wintypes.HANDLE,)

    def _take_semaphore(name: str, cleanup: ExitStack) -> bool:
        handle = _kernel32.CreateSemaphoreW(None, 1, 1, name)
        if not handle:
            raise ctypes.WinError(ctypes.get_last_error())
        cleanup.callback(_kernel32.CloseHandle, handle)
        result = _kernel32.WaitForSingleObject(handle, 0)
        if result == _WAIT_TIMEOUT:
            return False
        if result != 0:
            raise ctypes.WinError(ctypes.get_last_error())
        cleanup.callback(_kernel32.ReleaseSemaphore, handle, 1, None)
        return True

else:
    import fcntl
    import resource

    def _take_flock(folder: Path, cleanup: ExitStack) -> bool:
        directory = _open(str(folder), os.O_RDONLY | os.O_DIRECTORY, None, cleanup)
        created = not os.path.lexists(folder / LOCK_NAME)
        lock = _open(LOCK_NAME, os.O_RDONLY | os.O_CREAT, directory, cleanup)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # As DSH does: a lock on a file that was moved or removed meanwhile guards nothing.
            if not os.path.samestat(os.fstat(lock), os.lstat(folder / LOCK_NAME)):
                return False
        except (BlockingIOError, FileNotFoundError):
            return False
        if created:
            cleanup.callback(_unlink_lock, directory)  # leave the folder as it was, wherever it is by then
        return True

    def _unlink_lock(directory: int) -> None:
        with suppress(OSError):
            os.unlink(LOCK_NAME, dir_fd=directory)

    def _open(name: str, flags: int, directory: int | None, cleanup: ExitStack) -> int:
        descriptor = os.open(name, flags | os.O_NOFOLLOW, 0o600, dir_fd=directory)
        cleanup.callback(os.close, descriptor)
        # A large family needs more descriptors than the usual allowance, which is 256 on macOS.
        allowed, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 < allowed < descriptor + 64:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (allowed + 256, ceiling))
        return descriptor
