"""Handoffs in the real DSH, whose model alone is scripted."""

import io
import json
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pyperclip
import pytest
from msgspec.structs import replace

from dsh_companion.core.display import now_ms
from dsh_companion.core.dsh.naming import session_key
from dsh_companion.core.dsh.recap import Model
from dsh_companion.core.errors import Refused
from dsh_companion.core.handoff import records, starting
from dsh_companion.core.handoff.draft import draft_packet
from dsh_companion.core.handoff.locating import find_log
from dsh_companion.core.handoff.watchdog import Phase, Watchdog
from dsh_companion.core.host import conversing, install
from dsh_companion.core.host.status import look
from dsh_companion.core.i18n import use_language
from tests.support.homes import add_session, contents, decoded, standing
from tests.support.real_dsh import DSH_COMMAND, WHEEL_FIX, wait_until
from tests.support.successor import ADDED, SHELL, home_in_sight, play_successor

RULE = "另外以后缩进都用两个空格。"


@pytest.fixture
def home(model):
    model.script = play_successor
    with home_in_sight() as home:
        yield home


@pytest.fixture
def project(home):
    folder = home.root.with_name("商店 app")
    folder.mkdir()
    return folder


def events(home, session, kind):
    lines = map(json.loads, decoded(find_log(home, session)).splitlines())
    return [event for event in lines if event["type"] == kind]


def section(result, name):
    return Path(result.json["packet"], name).read_text("utf-8")


def tool(name, **arguments):
    return f"\n!tool {name} {json.dumps(arguments)}"


def test_successor_reads_back_in_the_sandbox_and_its_own_successor_keeps_the_rules(home, cli, project, start_dsh):
    (project / "AGENTS.md").write_text("Be kind.", "utf-8")
    dsh = start_dsh(connected=True)
    default = dsh.call("session/modelCatalog")["default"]
    old = dsh.create_session(project, agentPreset="cordis")
    chosen = {"provider": "deepseek-official", "model": "deepseek-v4-pro", "reasoningEffort": "low"}
    dsh.request("session/selectModel", sessionId=old, **chosen)
    look(home).bridge_for().call("defaultModel", selection=default)
    work = tool("write", file_path="cart.py", content="total = 0\n") + tool(SHELL, description="x", command="exit 3")
    work += tool("todo_write", todos=[{"content": "Add the totals", "status": "in_progress"}])
    work += tool(SHELL, description="serve", command="sleep 60", run_in_background=True)
    work += tool("schedule_create", title="Stock count", prompt="Count", after_seconds=86400)
    dsh.ask(old, f"做一个购物车。{RULE}{work}\n!say 做好了")
    dsh.request("session/rename", sessionId=old, title="购物车" * 8)
    wait_until(lambda: events(home, old, "session/title")[-1]["data"]["title"].startswith("购物车"))
    old_log = find_log(home, old).read_bytes()

    first = cli("handoff", old[8:16], "--goal", "Finish the checkout", "--yes", "--json")

    assert (first.status, first.json["succeeded"], first.json["reason"]) == (0, True, None), first
    successor = first.json["successor"]
    outputs = [event["data"]["message"]["content"][0]["text"] for event in events(home, successor, "tool/result")]
    assert "Add the totals" in outputs[0]
    assert re.search(rf"\[seq \d+\] user\n  做一个购物车。{RULE}", outputs[1])
    assert re.search(rf"\[seq \d+\] user: .*{RULE}", outputs[2])
    assert not events(home, successor, "approval/asked")
    expected = {
        "01-identity.md": ["Finish the checkout", "cordis", "deepseek-v4-pro (low)"],
        "02-rules.md": [RULE, "`AGENTS.md`"],
        "03-tasks.md": ["(in_progress) Add the totals"],
        "04-facts.md": [ADDED, "`cart.py`", "- exit 3 [seq"],
        "06-open.md": ["Background job: sleep 60", "Reminder: Stock count"],
    }
    assert [text for name, texts in expected.items() for text in texts if text not in section(first, name)] == []
    assert find_log(home, old).read_bytes() == old_log
    values = dsh.request("session/projections", sessionId=successor)["values"]
    assert (values["agentPreset"], values["modelSelection"]["lastUsed"]) == ("cordis", chosen)
    assert values["title"] == "购物车" * 7 + "… · handoff 1"
    assert dsh.call("session/modelCatalog")["default"] == default
    assert {old, successor} <= set(standing(home)[0][str(project)])

    dsh.ask(successor, "Never push to main.\n!say Noted.")
    Path(first.json["packet"], "02-rules.md").write_text("- Ship on Tuesdays.", "utf-8")
    use_language("zh_CN")
    draft = draft_packet(home, find_log(home, successor))
    watchdog = Watchdog(home, starting.start_through(look(home).bridge_for(), home, draft, "standard", 60))
    wait_until(lambda: watchdog.check().handoff.verdict)
    assert watchdog.handoff.succeeded
    rules = Path(watchdog.handoff.packet, "02-rules.md").read_text("utf-8")
    assert re.search(rf"“{RULE}” \[{old[8:16]} seq \d+\]", rules)
    assert "Never push to main." in rules
    assert "Ship on Tuesdays." in rules
    assert "cordis" in Path(watchdog.handoff.packet, "08-loss.md").read_text("utf-8")
    assert events(home, watchdog.handoff.successor, "session/title")[-1]["data"]["title"].endswith("… · 交接 2")
    stored = b"".join(contents(records.records_folder(home)).values()).decode()
    assert not re.search("购物车|checkout|缩进", stored)
    assert RULE in dsh.resume(old)


def test_each_bad_successor_gets_its_verdict_while_all_run_at_once(home, cli, start_dsh):
    old = add_session(home, "Cart")  # its model is one that this DSH does not offer
    dsh = start_dsh(connected=True)
    bridge, draft, default = look(home).bridge_for(), draft_packet(home, old.path), dsh.call("session/modelCatalog")

    refused = cli("handoff", old.id, "--preset", "nonesuch", "--yes")
    assert (refused.status, "standard" in refused.err) == (1, True)
    assert not Path(draft.workspace, ".handoff").exists()

    def start(part, timeout):
        return starting.start_through(bridge, home, draft.with_goal(f"act:{part}"), None, timeout)

    timeouts = {"lie": 60, "give-up": 60, "error": 60, "hang": 2, "ask": 3}
    with ThreadPoolExecutor(len(timeouts)) as pool:
        handoffs = dict(zip(timeouts, pool.map(start, timeouts, timeouts.values()), strict=True))
    assert len({handoff.packet for handoff in handoffs.values()}) == len(timeouts)
    assert dsh.call("session/modelCatalog") == default
    assert "deepseek-v4-flash" in Path(handoffs["lie"].packet, "08-loss.md").read_text("utf-8")

    def outcome(part):
        """A new watchdog each time, as after a restart."""
        wait_until(lambda: Watchdog(home, handoffs[part]).check().handoff.verdict)
        found = Watchdog(home, handoffs[part]).check()
        assert found.phase is Phase.FAILED
        return found.handoff.verdict, found.reason

    def ending(handoff):
        wait_until(lambda: events(home, handoff.successor, "turn/end"))
        return events(home, handoff.successor, "turn/end")[0]["data"]["reason"]

    assert outcome("lie")[0] == "wrong-digest"
    assert outcome("give-up") == (
        "reported",
        "The successor reported that it could not take over. “the old log makes no sense”",
    )
    assert outcome("error")[0] == "error"
    assert ending(handoffs["error"])["error"]["message"][:20] in outcome("error")[1]
    assert outcome("hang")[0] == "timeout"
    assert ending(handoffs["hang"])["kind"] == "aborted"

    wait_until(lambda: events(home, handoffs["ask"].successor, "approval/asked"))
    asked_at = events(home, handoffs["ask"].successor, "approval/asked")[0]["time"]
    wait_until(lambda: now_ms() > asked_at + 3100)
    window, restarted = Watchdog(home, handoffs["ask"]), Watchdog(home, handoffs["ask"])
    assert window.check().phase is Phase.AWAITING_USER
    assert window.cancel().handoff.verdict == "cancelled"
    assert ending(handoffs["ask"])["kind"] == "aborted"
    assert restarted.check().handoff.verdict == "cancelled"
    assert {handoff.successor for handoff in handoffs.values()} <= dsh.sessions().keys()

    # A start that was killed just after it had chosen the successor's model.
    blank = dsh.create_session(Path(draft.workspace))
    dsh.request("session/selectModel", sessionId=blank, provider="deepseek-official", model="deepseek-v4-pro")
    wait_until(lambda: dsh.call("session/modelCatalog") != default)
    left = {"successor": blank, "successor_key": session_key(draft.workspace, blank), "started_at": now_ms() - 31_000}
    pasted = starting.start_by_paste(home, draft, 60)
    handoffs["cut"] = records.update(home, pasted, displaced_default=default["default"], **left)
    assert outcome("cut")[0] == "never-started"
    assert dsh.call("session/modelCatalog") == default

    # DSH will not take the default back: the successor starts all the same, and the user is told.
    def refuse(*_):
        raise Refused("not now")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(conversing, "set_default_model", refuse)
        other = replace(draft, model=Model("deepseek-official", "deepseek-v4-pro"))
        told = starting.start_through(bridge, home, other, None, 60)
        wait_until(lambda: Watchdog(home, told).check().handoff.succeeded)
        assert "could not be put back" in Watchdog(home, told).check().sentence

    handoffs["killed"] = start("hang", 60)
    host = psutil.Process(bridge.endpoint.pid)
    wait_until(lambda: events(home, handoffs["killed"].successor, "user/message"))
    host.kill()
    assert outcome("killed")[0] == "dsh-quit"


def test_without_the_bridge_the_pasted_prompt_is_recognised(home, cli, start_dsh, monkeypatch):
    old = add_session(home, "Cart")
    dsh = start_dsh()
    blank, bystander = (dsh.create_session(Path(old.header["cwd"])) for _ in range(2))

    def paste(text):
        dsh.ask(bystander, "Something else.")
        dsh.send(blank, text)

    monkeypatch.setattr(pyperclip, "copy", paste)
    result = cli("handoff", old.id, "--yes", "--json")
    assert (result.status, result.json["successor"], result.json["succeeded"]) == (0, blank, True), result


@pytest.mark.skipif(sys.platform == "win32", reason="the user's dsh is played by a shell script")
def test_a_stopped_dsh_is_started_and_left_running(home, cli, model, start_dsh, tmp_path, monkeypatch):
    old = add_session(home, "Cart")
    install.connect(home)
    monkeypatch.setenv("PATH", os.defpath)
    assert "no “dsh” command" in cli("handoff", old.id, "--yes").err

    program = tmp_path / "dsh"
    program.write_text("#!/bin/sh\necho no such profile >&2", "utf-8")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.defpath}")
    assert "no such profile" in cli("handoff", old.id, "--yes").err

    program.write_text(f'#!/bin/sh\nNODE_OPTIONS=\'--require="{WHEEL_FIX}"\' exec "{DSH_COMMAND}" "$@"', "utf-8")
    for name, value in {
        "DEEPSEEK_BASE_URL": model.url,
        "DEEPSEEK_API_KEY": "test",
        "DSH_TELEMETRY_DISABLED": "1",
    }.items():
        monkeypatch.setenv(name, value)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(sys, "stdin", io.StringIO("n"))
    assert "--yes" in cli("handoff", old.id).err
    assert not look(home).running
    try:
        result = cli("handoff", old.id, "--yes", "--json")
        assert (result.status, result.json["succeeded"]) == (0, True), result
        assert look(home).connected
        token = re.search(r"token=(\S+)", result.err)[1].encode()
        assert not any(token in content for content in contents(home.companion).values())
    finally:
        for bridge in look(home).bridges:
            psutil.Process(bridge.endpoint.pid).terminate()
        wait_until(lambda: not look(home).running)
