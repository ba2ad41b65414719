"""The real DSH's own times, and ours beside a running one."""

import json
import shutil
import time
from contextlib import contextmanager
from http.client import HTTPConnection

import psutil
from websockets.sync.client import connect

from dsh_companion.core.host import install
from dsh_companion.core.host.status import look
from tests.benchmarks import commands, window
from tests.benchmarks.stage import median_of, timed
from tests.support.busy import keep_busy
from tests.support.real_dsh import RealDsh, wait_until
from tests.support.scripted_model import ScriptedModel

_FIRST_PAGE = {"maxMessages": 500, "turnWindow": {"minMessages": 50, "minTurns": 2}}  # as DSH's own page asks


@contextmanager
def _on_a_copy(bench, options=()):
    """Opening a session appends to its log. The first start, which also unpacks DSH, is not timed."""
    copy = bench.home.root.with_name("copy-for-dsh")
    with ScriptedModel() as model:
        with RealDsh(copy, model):
            pass
        for part in ("sessions", "storages"):
            shutil.copytree(bench.home.root / part, copy / part, dirs_exist_ok=True)
        started = time.perf_counter()
        with RealDsh(copy, model, options, timeout=900) as dsh:
            assert len(dsh.sessions()) == bench.sessions
            yield dsh, time.perf_counter() - started
    shutil.rmtree(copy)


def browsing(bench):
    with _on_a_copy(bench) as (dsh, start):
        found = {
            "start": start,
            "list": median_of(5, lambda: timed(dsh.sessions)),
            "open": timed(_open, dsh, bench.huge),
        }
        found["memory"] = psutil.Process(dsh.process.pid).memory_info().rss / 1e6
        return found | {"export": timed(_export, dsh, bench.huge)}


def searching(bench):
    patch, index = bench.home.root / "search.yml", bench.home.root / "search.db"
    patch.write_text(
        json.dumps([{"id": "session-query-sqlite", "config": {"path": str(index), "openAt": "first-search"}}])
    )
    with _on_a_copy(bench, ["--patch", str(patch)]) as (dsh, _):

        def query():
            return timed(lambda: dsh.request("session/search", query=bench.needles[0]))

        return {"index": query(), "query": median_of(3, query)}


def beside(bench):
    install.connect(bench.home)
    with ScriptedModel() as model, RealDsh(bench.home.root, model, timeout=900) as dsh:
        wait_until(lambda: look(bench.home).connected)
        session = dsh.create_session(bench.home.root / "projects" / "project-00")
        dsh.ask(session, "hello")
        found = window.following(bench, session, lambda text: dsh.send(session, text))
        keep_busy(dsh, look(bench.home).bridge_for(), session)
        return found | {"cli stop": commands.run(bench, "delete", session, "--stop", "--yes").seconds}


def _open(dsh, session):
    request = {"address": {"kind": "session", "sessionId": session}, **_FIRST_PAGE}
    opening = {"type": "open", "streamId": "1", "endpoint": "session/follow", "payload": {"args": {"request": request}}}
    url, headers = f"ws://127.0.0.1:{dsh.port}/api/remote.mux", {"Cookie": dsh.cookie}
    with connect(url, additional_headers=headers, proxy=None, max_size=None, close_timeout=0) as socket:
        socket.send(json.dumps(opening))
        assert json.loads(socket.recv(dsh.timeout))["type"] == "item"


def _export(dsh, session):
    http = HTTPConnection("127.0.0.1", dsh.port, timeout=dsh.timeout)
    http.request("GET", f"/api/session.export?sessionId={session}", headers={"Cookie": dsh.cookie})
    assert http.getresponse().read().startswith(b"PK")
    http.close()
