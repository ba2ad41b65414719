"""Logs that other processes read give the same catalog, and those processes cannot hold it up or outlive it."""

import os
import subprocess
import sys

import msgspec
import psutil
import pytest

from dsh_companion import ASSISTANT_ARGUMENT
from dsh_companion.core import files, places
from dsh_companion.core.catalog import assistants, catalog
from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.dsh.builder import ToolRun
from dsh_companion.core.errors import Cancelled
from tests.support.homes import add_session, empty_home, new_log
from tests.support.real_dsh import wait_until


@pytest.fixture
def home(tmp_path):
    home = empty_home(tmp_path / "我的 文件")
    logs = [add_session(home, f"会话 {number}", turns=number + 1, subagents=number % 2) for number in range(6)]
    logs[2].path.write_bytes(logs[2].path.read_bytes()[:-9])
    long = new_log(home, "Long")
    long.exchange("read it", "done", [ToolRun("read", {}, os.urandom(2_500_000).hex())])
    long.save(home)
    return home


@pytest.fixture
def started(monkeypatch):
    """Two assistants help with any amount of work. Gives their processes."""
    processes, start = [], subprocess.Popen
    monkeypatch.setattr(assistants, "_BYTES_PER_PROCESS", 1)
    monkeypatch.setattr(os, "cpu_count", lambda: 3)
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: processes.append(start(*a, **k)) or processes[-1])
    return processes


def read_afresh(home):
    files.remove(places.cache_folder(home))
    sessions = (fresh := Catalog(home)).refresh().sessions
    kept = fresh.query(
        lambda store: {key: (store.gist(key), store.bookmarks(key), store.nodes(key)) for key in sessions}
    )
    assert Catalog(home).cached().sessions == sessions
    return sessions, kept


def test_assistants_give_the_same_catalog(home, request, monkeypatch):
    alone, read_here, summarize = read_afresh(home), [], assistants.summarize
    processes = request.getfixturevalue("started")

    def slowly(path, session, keep):
        wait_until(lambda: all(process.stdout.closed for process in processes))
        read_here.append(session)
        return summarize(path, session, keep)

    monkeypatch.setattr(assistants, "summarize", slowly)
    assert read_afresh(home) == alone
    assert len(processes) == 2
    assert len(read_here) <= 1
    assert any(nodes for _, _, nodes in alone[1].values())


@pytest.mark.parametrize("life", ["import time; time.sleep(600)", "raise SystemExit(1)", "print('no answer at all')"])
def test_assistants_that_hang_die_or_babble_change_nothing(home, request, monkeypatch, life):
    alone, processes = read_afresh(home), request.getfixturevalue("started")
    start = subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda _, **options: start([sys.executable, "-c", life], **options))
    assert read_afresh(home) == alone
    assert [process.poll() is not None for process in processes] == [True, True]


def test_cancelling_ends_the_assistants(home, started, monkeypatch):
    def cancel(snapshot):
        if started:
            raise Cancelled

    monkeypatch.setattr(catalog, "_PREVIEW_SECONDS", 0)
    with pytest.raises(Cancelled):
        Catalog(home).refresh(cancel)
    assert len(started) == 2
    assert not any(psutil.pid_exists(process.pid) for process in started if sys.platform != "win32")
    assert all(process.returncode is not None for process in started)


@pytest.mark.parametrize("sent", [0, 20, None], ids=["before-the-task", "within-it", "after-it"])
def test_an_assistant_whose_parent_dies_ends_without_an_error(home, sent):
    """A frozen program without a console would show any error in a message box."""
    task = msgspec.msgpack.encode((os.fsencode(home.sessions), list(Catalog(home).refresh().sessions.values())))
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-m", "dsh_companion", ASSISTANT_ARGUMENT], **pipes) as process:
        process.stdout.close()
        process.stdin.write(task[:sent])
        process.stdin.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0
