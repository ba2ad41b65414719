"""Deleting and restoring beside the real DSH, judged by its page."""

import json
import os
import signal
import sys

import pytest
from playwright.sync_api import expect

from dsh_companion.core.changes import claim
from dsh_companion.core.changes.marks import Archiving, LeftoverClearing
from dsh_companion.core.changes.road import carry_out, undo
from dsh_companion.core.cleanup.delete import plan_deletion
from dsh_companion.core.dsh.storages import projection_path
from dsh_companion.core.files import remove
from dsh_companion.core.host.bridge import Bridge
from dsh_companion.core.host.status import look
from tests.support.busy import keep_busy
from tests.support.homes import add_session, contents, mark, new_log, standing
from tests.support.real_dsh import wait_until


def row(page, title):
    return page.get_by_role("treeitem").filter(has_text=title)


def used_session(dsh, project, title):
    session = dsh.create_session(project)
    dsh.ask(session, "hello\n!say hi")
    dsh.request("session/rename", sessionId=session, title=title)
    return session


def test_stop_and_delete_leaves_no_ghost_row_and_undo_brings_it_back(home, catalog, cli, project, start_dsh, browser):
    dsh = start_dsh(connected=True)
    first, doomed, last = (used_session(dsh, project, title) for title in ("First one", "Doomed one", "Last one"))
    dsh.request("workspace/pinSession", sessionId=doomed)
    page = dsh.open_page(browser)
    row(page, "Doomed one").click()
    keep_busy(dsh, look(home).bridge_for(), doomed)
    before = standing(home)

    refused = cli("delete", doomed, "--yes", "--json")
    assert (refused.status, refused.json["skipped"][0]["code"]) == (1, "busy")
    assert all(kind in refused.err for kind in ("A turn is running", "Subagent", "Background job", "Reminder"))
    assert standing(home) == before

    assert cli("delete", doomed, "--stop", "--yes").status == 0
    expect(row(page, "Doomed one")).to_have_count(0)
    assert set(dsh.sessions()) == set(catalog.refresh().by_id) >= {first, last}
    assert doomed not in json.dumps(standing(home), default=list)
    assert not projection_path(home, doomed).exists()

    assert cli("trash", "restore", doomed, "--yes").status == 0
    expect(row(page, "Doomed one")).to_have_count(1)
    assert standing(home) == before
    assert "hello" in dsh.resume(doomed)


def test_session_absent_at_boot_returns_with_title_place_and_marks(home, cli, start_dsh, browser):
    logs = [add_session(home, title) for title in ("Alpha", "购物车", "Gamma", "Shelved")]
    mark(home, archived=[logs[3]])
    before = standing(home)
    assert cli("delete", logs[1].id, logs[3].id, "--yes").status == 0
    dsh = start_dsh(connected=True)
    page = dsh.open_page(browser)
    (members,) = before[0].values()
    members.insert(0, next(id for id in dsh.sessions() if id not in members))  # the page's own blank session
    assert cli("trash", "restore", logs[1].id, logs[3].id, "--yes").status == 0
    assert standing(home) == before
    expect(row(page, "购物车")).to_have_count(1)
    wait_until(lambda: dsh.sessions()[logs[1].id].get("projections", {}).get("values", {}).get("title") == "购物车")


def test_restored_imported_and_mended_sessions_have_titles_after_a_reload(home, cli, start_dsh, browser, tmp_path):
    restored, imported = (add_session(home, title) for title in ("Restored", "Imported"))
    cli("export", imported.id, "-o", tmp_path / "out.zip")
    cli("delete", imported.id, "--permanent", "--yes")
    dsh = start_dsh(connected=True)
    (fork := (mended := new_log(home, "Mended")).fork()).title("Forked")
    for log in (mended, fork):
        folder = log.save(home).parent
        folder.rename(f"{folder} - Copy")
    assert cli("doctor", "--fix", "--yes").status == 0
    assert cli("import", tmp_path / "out.zip", "--yes").status == 0
    assert cli("delete", restored.id, "--yes").status == cli("trash", "restore", restored.id, "--yes").status == 0
    page = dsh.open_page(browser)
    for title in ("Restored", "Imported", "Mended", "Forked"):
        expect(row(page, title)).to_have_count(1)


def test_failure_midway_leaves_the_session_pinned_listed_and_usable(home, catalog, project, start_dsh, monkeypatch):
    dsh = start_dsh(connected=True)
    session = used_session(dsh, project, "Kept")
    dsh.request("workspace/pinSession", sessionId=session)
    before = standing(home)
    (home.companion / "trash").write_text("a file where the trash should be")
    receipt = carry_out(catalog, plan_deletion(catalog, [session]).changes())
    assert [outcome.code for outcome in receipt.failed] == ["disk"]
    assert standing(home) == before

    def killed(*_):
        raise SystemExit

    with monkeypatch.context() as patch:
        dsh.resume(session)
        patch.setattr("dsh_companion.core.changes.road._Batch._stage", killed)
        with pytest.raises(SystemExit):
            carry_out(catalog, plan_deletion(catalog, [session]).changes())
    assert session in standing(home)[1]
    carry_out(catalog, [])
    assert standing(home) == before

    keep_busy(dsh, look(home).bridge_for(), session)
    request = Bridge.request
    deaf = lambda bridge, method, **fields: None if fields.get("stopActivity") else request(bridge, method, **fields)  # noqa: E731
    monkeypatch.setattr(Bridge, "request", deaf)
    monkeypatch.setattr(claim, "SETTLE_SECONDS", 0.3)
    receipt = carry_out(catalog, plan_deletion(catalog, [session]).changes(), stop=True)
    assert "did not stop" in receipt.skipped[0].reason
    assert standing(home) == before


def test_archive_and_clearing_a_leftover(home, catalog, project, start_dsh, browser):
    dsh = start_dsh(connected=True)
    pinned, ghost = used_session(dsh, project, "Pinned one"), used_session(dsh, project, "Ghost")
    dsh.request("workspace/pinSession", sessionId=pinned)
    page, before = dsh.open_page(browser), standing(home)
    expect(row(page, "Ghost")).to_have_count(1)

    receipt = carry_out(catalog, [Archiving.of(catalog.refresh().by_id[pinned], True)])
    assert standing(home)[1:] == ({pinned}, [])
    expect(row(page, "Pinned one")).to_have_count(0)
    undo(catalog, receipt)
    assert standing(home) == before

    page.goto(look(home).bridge_for(pinned).session_url(pinned))
    expect(row(page, "Pinned one")).to_have_attribute("aria-selected", "true")

    remove(catalog.refresh().by_id[ghost].folder(home))
    assert catalog.refresh().leftover_ids == [ghost]
    assert carry_out(catalog, [LeftoverClearing(id=ghost, title=ghost)]).complete
    expect(row(page, "Ghost")).to_have_count(0)
    assert ghost not in dsh.sessions()
    assert catalog.refresh().leftover_ids == []


def test_pins_keep_their_order_and_a_session_opened_between_our_steps_is_released(home, cli, start_dsh, monkeypatch):
    logs = [add_session(home, turns=2) for _ in range(4)]
    mark(home, pinned=logs)
    dsh, before, inspect = start_dsh(connected=True), standing(home), Bridge.inspect
    assert cli("delete", logs[1].id, logs[3].id, "--yes").status == 0
    assert cli("trash", "restore", logs[1].id, logs[3].id, "--yes").status == 0
    assert standing(home) == before

    def opened_just_after(bridge, ids):
        found = inspect(bridge, ids)
        if sys._getframe(1).f_globals is vars(claim):
            monkeypatch.setattr(Bridge, "inspect", inspect)
            dsh.resume(logs[2].id)
        return found

    monkeypatch.setattr(Bridge, "inspect", opened_just_after)
    assert cli("history", "delete", logs[2].id, 1, "--yes").status == 0
    assert Bridge.inspect is inspect
    assert standing(home) == before


def test_a_running_subagent_goes_alone_and_its_parent_works_on(home, catalog, cli, project, start_dsh):
    dsh = start_dsh(connected=True)
    parent, bridge = dsh.create_session(project), look(home).bridge_for()
    keep_busy(dsh, bridge, parent)
    wait_until(lambda: len(catalog.refresh().by_id) == 2)
    (subagent,) = catalog.refresh().by_id.keys() - {parent}
    before = standing(home)
    assert cli("delete", subagent, "--stop", "--yes").status == 0
    assert (list(dsh.sessions()), standing(home)) == ([parent], before)
    assert {work.kind for work in bridge.inspect([parent])[0].activity} == {"turn", "job", "schedule"}


def test_two_hosts_on_one_home_both_let_go(home, cli, start_dsh):
    logs = [add_session(home, title) for title in ("One", "Two", "Stays")]
    hosts = [start_dsh(connected=True), start_dsh(connected=True)]
    for dsh, log in zip(hosts, logs, strict=False):
        dsh.resume(log.id)
    assert cli("status", "--json").json["hosts"] == 2
    assert cli("delete", logs[0].id, logs[1].id, "--yes").status == 0
    for dsh in hosts:
        assert list(dsh.sessions()) == [logs[2].id]
    assert list(standing(home)[0].values()) == [[logs[2].id]]


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGSTOP")
def test_hung_then_dead_dsh_gives_clear_answers(home, cli, start_dsh):
    log = add_session(home)
    dsh = start_dsh(connected=True)
    dsh.resume(log.id)
    os.kill(dsh.process.pid, signal.SIGSTOP)
    before = contents(home.root)
    result = cli("delete", log.id, "--yes")
    assert result.status == 1
    assert "did not answer within 3 seconds" in result.err
    assert contents(home.root) == before
    dsh.process.kill()
    dsh.process.wait()
    assert cli("status", "--json").json.items() >= {"running": False, "connected": False}.items()
    assert cli("delete", log.id, "--yes").status == 0
