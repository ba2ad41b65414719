import hashlib
import json
import subprocess
import sys
from http.client import HTTPConnection

import psutil
import pytest

from dsh_companion.core.host import install
from dsh_companion.core.host.bridge import Bridge, HostError
from dsh_companion.core.host.status import look
from tests.support.homes import add_session, contents, empty_home, locked, mark, standing
from tests.support.real_dsh import DSH_COMMAND, wait_until

PATCH = (
    "\ufeff# 我的设置\r\n- id: storage-json\t# ".encode()
    + "存储".encode("gbk")
    + b"\r\n\t\r\n  config:\r\n    root: !!js dshHomePath('storages')"
)


def state(cli):
    status = cli("status", "--json").json
    return status["running"], status["connected"]


def test_connect_upgrade_and_disconnect_need_no_restart_and_dsh_boots_after_each(home, cli, start_dsh, tmp_path):
    log, patch = add_session(home), home.root / "cordis.patch.yml"
    patch.write_bytes(PATCH)
    assert state(cli) == (False, False)
    dsh = start_dsh()
    assert state(cli) == (True, False)
    assert not look(empty_home(tmp_path / "another")).running
    dsh.resume(log.id)

    old = home.companion / "bridge-0.mjs"
    old.parent.mkdir()
    old.write_text("export function apply() {}")
    patch.write_bytes(install.patch.with_plugin(PATCH, "companion-bridge", "./companion/bridge-0.mjs"))
    assert cli("connect", "--yes").status == 0
    assert (state(cli), old.exists()) == ((True, True), False)
    assert cli("delete", log.id, "--yes").status == cli("trash", "restore", log.id, "--yes").status == 0

    assert cli("disconnect", "--yes").status == 0
    assert (state(cli), patch.read_bytes()) == ((True, False), PATCH)
    assert cli("connect", "--yes").status == 0
    dsh.quit()
    assert not list(home.companion.glob("run/*"))

    next(home.companion.glob("bridge-*.mjs")).unlink()
    dsh = start_dsh()
    assert log.id in dsh.sessions()
    assert cli("connect", "--yes").status == cli("disconnect", "--yes").status == 0
    dsh.quit()
    assert "A session prompt 1" in start_dsh().resume(log.id)


def test_bridge_needs_write_access_caps_requests_and_survives_bad_ones(home, cli, start_dsh):
    dsh = start_dsh(connected=True)
    bridge = look(home).bridge_for()
    listening = [c.laddr for c in psutil.Process(dsh.process.pid).net_connections() if c.status == "LISTEN"]
    assert ("127.0.0.1", bridge.endpoint.port) in listening

    def post(token, body=b"{}", **headers):
        connection = HTTPConnection("127.0.0.1", bridge.endpoint.port, timeout=10)
        connection.request("POST", "/loaded", body, {"Authorization": f"Bearer {token}", **headers})
        reply = json.load(connection.getresponse())
        connection.close()
        return reply.get("error", {}).get("code", "ok")

    readable = [text for path in bridge.folder.iterdir() for text in (path.stem, path.read_text())]
    assert {post(text) for text in ["", bridge.folder.name, *readable]} == {"bridge/unauthorized"}
    (bridge.folder / f"{hashlib.sha256(b'mine').hexdigest()}.grant").touch()
    assert post("mine") == "ok"
    assert post("mine", **{"Content-Length": "99000000"}) == "bridge/too-large"
    assert post("mine", b"{not json") == "bridge/failed"
    for operation in ("settings/update", "constructor", "inspect", "attach", "session/create"):
        with pytest.raises(HostError):
            bridge.call(operation)
    assert dsh.sessions() == {}

    assert cli("disconnect", "--yes").status == 0
    assert (state(cli), (home.root / "cordis.patch.yml").exists()) == ((True, False), False)


@pytest.mark.usefixtures("start_dsh")  # for its skip where DSH is not installed
def test_bridge_is_inert_in_a_profile_without_the_web_ui(home, monkeypatch):
    install.connect(home)
    monkeypatch.setenv("DSH_HOME", str(home.root))
    monkeypatch.setenv("DSH_TELEMETRY_DISABLED", "1")
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "no/such-method"}) + "\n"
    with subprocess.Popen(
        [DSH_COMMAND, "--profile", "sdk"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as sdk:
        sdk.stdin.write(request)
        sdk.stdin.flush()
        assert json.loads(sdk.stdout.readline())["id"] == 1
        assert (look(home).running, look(home).connected) == (True, False)


def test_a_patch_that_cannot_be_parsed_is_left_alone(home, cli):
    (home.root / "cordis.patch.yml").write_text("- id: [oops\n")
    before = contents(home.root, but=())
    result = cli("connect", "--yes")
    assert (result.status, contents(home.root, but=())) == (1, before)
    assert "not valid YAML" in result.err


def test_an_older_app_does_not_replace_a_newer_bridge(home, cli):
    (home.root / "cordis.patch.yml").write_text("- insert: [{id: companion-bridge, name: ./companion/bridge-99.mjs}]")
    assert "newer" in cli("connect", "--yes").err


def test_without_the_bridge_locked_changes_and_bookkeeping_wait_until_dsh_quits(home, cli, start_dsh):
    held, grown, cancelled, free = (add_session(home, title) for title in ("Held", "Grown", "Cancelled", "Free"))
    dsh = start_dsh()
    for log in (held, grown, cancelled):
        dsh.resume(log.id)
    before = standing(home)
    assert cli("delete", held.id, "--yes", "--json").json["skipped"][0]["code"] == "locked"
    result = cli("delete", held.id, grown.id, cancelled.id, free.id, "--queue", "--yes", "--json")
    assert (result.status, [outcome["id"] for outcome in result.json["done"]]) == (0, [free.id])
    assert cli("queue", "cancel", cancelled.id, "--yes").status == 0
    assert {queued["id"] for queued in cli("queue", "list", "--json").json} == {held.id, grown.id}
    assert (len(cli("list", "--json").json), standing(home)) == (3, before)

    dsh.resume(grown.id)
    dsh.quit()
    assert {row["id"] for row in cli("list", "--json").json} == {grown.id, cancelled.id}
    assert list(standing(home)[0].values()) == [[cancelled.id, grown.id]]
    (asking,) = cli("queue", "list", "--json").json
    assert "gained a turn" in asking["held"]
    assert set(start_dsh().sessions()) == {grown.id, cancelled.id}


def test_a_dsh_that_cannot_release_is_not_disturbed(home, cli, start_dsh, monkeypatch):
    log, dsh = add_session(home), start_dsh(connected=True)
    dsh.resume(log.id)
    call = Bridge.call
    unable = lambda found: [standing | {"releasable": False} for standing in found]  # noqa: E731
    monkeypatch.setattr(Bridge, "call", lambda *a, **k: unable(call(*a, **k)) if a[1] == "inspect" else call(*a, **k))
    assert cli("delete", log.id, "--yes", "--json").json["skipped"][0]["code"] == "locked"
    assert dsh.sessions()[log.id]["agentAvailable"]


def test_another_companion_is_no_dsh_though_its_home_has_that_name(tmp_path, monkeypatch):
    home = empty_home(tmp_path / "dsh")
    (script := tmp_path / "dsh-companion").write_text("import sys; print(flush=True); sys.stdin.read()")
    monkeypatch.setenv("DSH_HOME", str(home.root))
    command = [sys.executable, script, "--home", home.root]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        assert not look(home).running


def test_a_mark_made_in_dsh_outlasts_bookkeeping_that_waited(home, cli):
    log, held = add_session(home), add_session(home)
    before = standing(home)
    cli("delete", log.id, "--yes")
    with locked(held.path.parent):
        cli("trash", "restore", log.id, "--yes")
        mark(home, pinned=[log])
    cli("list")
    assert standing(home) == (before[0], set(), [log.id])


def test_a_held_lock_counts_as_running(home, cli):
    with locked(add_session(home).path.parent):
        assert state(cli) == (True, False)


def test_an_edit_that_an_unseen_dsh_overwrote_is_made_again(home, catalog, cli):
    from dsh_companion.core.upkeep import settle

    log, registry = add_session(home), home.storages / "workspace.json"
    stale = registry.read_bytes()
    cli("delete", log.id, "--yes")
    registry.write_bytes(stale)
    settle(catalog)
    assert list(standing(home)[0].values()) == [[]]


def test_a_home_of_v0_logs_waits_for_a_dsh_that_takes_no_locks(home, cli, tmp_path, monkeypatch):
    log = add_session(home)
    log.header["version"] = 0
    log.save(home).rename(log.path.with_name("session.jsonl.zstd"))
    (script := tmp_path / "dsh").write_text("import sys; sys.stdin.read()")
    monkeypatch.setenv("DSH_HOME", str(home.root))
    with subprocess.Popen([sys.executable, script, "web"], stdin=subprocess.PIPE):
        wait_until(lambda: look(home).running)
        assert "too old to lock" in cli("delete", log.id, "--yes").err
    assert cli("delete", log.id, "--yes").status == 0
