"""Reading many logs on several cores. Threads cannot, since parsing holds the interpreter.

Assistant processes start from the far end of the list. We never wait for one, so it does no harm if it is slow or dies.
"""

import os
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from dsh_companion import ASSISTANT_ARGUMENT
from dsh_companion.core.catalog.reading import summarize
from dsh_companion.core.catalog.session import Session
from dsh_companion.core.catalog.store import Excerpt
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.host.programs import NO_CONSOLE

_BYTES_PER_PROCESS = 8_000_000  # less is read before another Python has started
_MOST_ASSISTANTS = 4
_LENGTH_BYTES = 8
_BELOW_NORMAL = getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0)  # the window and DSH come first


class _Reading(NamedTuple):
    session: Session
    excerpts: list[Excerpt]


_reading_decoder = msgspec.msgpack.Decoder(_Reading)


def summarize_all(
    home: Home, sessions: list[Session], keep: Callable[[str, Excerpt], None]
) -> Generator[Session, None, None]:
    """Each session once, the first ones early. Close it to end the assistants."""
    unread_bytes = sum(session.stamp.log_size - session.cursor.offset for session in sessions)
    count = min(_MOST_ASSISTANTS + 1, os.cpu_count() or 1, len(sessions), unread_bytes // _BYTES_PER_PROCESS) - 1
    unread, arrived = {session.key for session in sessions}, deque[_Reading]()
    with ExitStack() as assistants:
        for number in range(count):
            with suppress(OSError):
                assistants.enter_context(_assistant(home, sessions[::-1][number::count], arrived.append))
        for session in sessions:
            while arrived:
                done, excerpts = arrived.popleft()
                if done.key in unread:
                    unread.remove(done.key)
                    for excerpt in excerpts:
                        keep(done.key, excerpt)
                    yield done
            if session.key in unread:
                unread.remove(session.key)
                yield summarize(session.log(home), session, partial(keep, session.key))


@contextmanager
def _assistant(home: Home, sessions: list[Session], deliver: Callable[[_Reading], None]) -> Iterator[None]:
    module = [] if getattr(sys, "frozen", False) else ["-P", "-m", "dsh_companion"]
    process = subprocess.Popen(
        [sys.executable, *module, ASSISTANT_ARGUMENT],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        creationflags=NO_CONSOLE | _BELOW_NORMAL,
    )

    def converse() -> None:
        assert process.stdin
        assert process.stdout
        with suppress(OSError, msgspec.DecodeError, ValueError, OverflowError, MemoryError), process.stdout as answers:
            with process.stdin as task:
                task.write(msgspec.msgpack.encode((os.fsencode(home.sessions), sessions)))
            while length := int.from_bytes(answers.read(_LENGTH_BYTES)):
                deliver(_reading_decoder.decode(answers.read(length)))

    # Never joined: the pipe stays open for as long as any process that has inherited it lives.
    threading.Thread(target=converse, name="assistant", daemon=True).start()
    try:
        yield
    finally:
        process.kill()
        process.wait()


def assist() -> None:
    """The whole life of an assistant. If its parent dies, the broken pipe ends it.

    No error gets out: the parent reads what is left, and a frozen program would show the error in a message box.
    """
    with suppress(Exception), open(sys.stdout.fileno(), "wb", closefd=False) as answers:
        if sys.platform != "win32":
            os.nice(10)
        folder, sessions = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=tuple[bytes, list[Session]])
        for session in sessions:
            excerpts: list[Excerpt] = []
            done = summarize(Path(os.fsdecode(folder), session.key, session.stamp.log_name), session, excerpts.append)
            answer = msgspec.msgpack.encode(_Reading(done, excerpts))
            answers.write(len(answer).to_bytes(_LENGTH_BYTES) + answer)
            answers.flush()
