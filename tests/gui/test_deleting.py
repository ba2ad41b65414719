import threading

import pytest
from PySide6.QtCore import Qt

from dsh_companion.core.changes.trash import trashed
from dsh_companion.core.host.status import look
from dsh_companion.gui.deleting import dialog as delete_dialog
from tests.support.busy import keep_busy
from tests.support.homes import add_session, contents, locked, mark, standing


def planned(driver):
    dialog = driver.dialog("Delete")
    driver.wait(lambda: dialog.plan)
    return dialog


@pytest.mark.parametrize("way", ["keyboard", "menu", "toolbar"])
def test_delete_and_undo(home, launch, way):
    logs = [add_session(home, title, subagents=1) for title in ("One", "Two", "Kept")]
    (fork := logs[0].fork()).title("A fork")
    fork.save(home)
    mark(home, pinned=[logs[0]], archived=[logs[1]])
    before, driver = contents(home.root), launch()
    driver.select("One", "Two")
    {"keyboard": driver.press, "menu": driver.choose, "toolbar": driver.click}[way](
        {"keyboard": "Del", "menu": "Delete…"}.get(way, "Delete")
    )
    dialog = planned(driver)
    assert dialog.heading.text() == "Delete 2 sessions?"
    assert len(dialog.tree.findItems("helper 0", Qt.MatchFlag.MatchRecursive)) == 2
    assert all(text in driver.text_of(dialog) for text in ("2 subagents", "1 fork stays: “A fork”", "Frees"))
    assert contents(home.root) == before
    driver.click("Move to Trash")
    driver.wait(lambda: sorted(driver.titles) == ["A fork", "Kept"] and driver.message == "Moved 2 sessions to Trash")
    assert [log.path.exists() for log in logs] == [False, False, True]
    driver.press("Ctrl+Z") if way == "keyboard" else driver.click("Undo")
    driver.wait(lambda: len(driver.titles) == 4 and driver.message == "Undone")
    assert contents(home.root) == before


def test_undo_selects_what_it_restores(home, launch):
    for title in ("One", "Two", "Three"):
        add_session(home, title)
    before, driver = contents(home.sessions), launch()
    driver.select("One", "Three")
    driver.choose("Delete…")
    driver.click("Move to Trash", driver.dialog())
    driver.wait(lambda: driver.titles == ["Two"])
    driver.choose("Undo")
    driver.wait(lambda: {session.name for session in driver.shell.sessions.selected} == {"One", "Three"})
    assert contents(home.sessions) == before


def test_the_button_waits_for_the_plan(home, launch, monkeypatch):
    log, go, plan_deletion = add_session(home, "One"), threading.Event(), delete_dialog.plan_deletion
    monkeypatch.setattr(delete_dialog, "plan_deletion", lambda *given: go.wait(30) and plan_deletion(*given))
    driver = launch()
    driver.select("One")
    driver.choose("Delete…")
    assert not driver.dialog().delete_button.isEnabled()
    go.set()
    assert planned(driver).delete_button.isEnabled()
    driver.click("Cancel")
    assert log.path.exists()


def test_permanent_delete_warns_and_enter_does_not_do_it(home, launch):
    log, driver = add_session(home, "One"), launch()
    driver.select("One")
    driver.press("Shift+Del")
    dialog = planned(driver)
    assert "cannot be undone" in driver.text_of(dialog)
    driver.press("Return", dialog.permanent)
    assert (driver.settle().titles, log.path.exists()) == (["One"], True)
    driver.choose("Delete permanently…")
    driver.qtbot.mouseClick(planned(driver).delete_button, Qt.MouseButton.LeftButton)
    driver.wait(lambda: driver.message == "Deleted 1 session permanently")
    assert (log.path.exists(), trashed(home), driver.action("Undo").isEnabled()) == (False, [], False)


@pytest.mark.parametrize(("focus", "deleted"), [("dismiss_button", False), (None, True)])
def test_enter_presses_the_focused_button_which_is_the_verb_at_first(home, launch, focus, deleted):
    log, driver = add_session(home, "One"), launch()
    driver.select("One")
    driver.press("Del")
    dialog = planned(driver)
    driver.press("Return", getattr(dialog, focus) if focus else dialog.focusWidget())
    driver.settle()
    assert log.path.exists() != deleted


def test_trash_view_restores_purges_and_empties(home, cli, launch):
    logs = {title: add_session(home, title) for title in ("Back", "Purged", "Emptied")}
    cli("delete", *(log.id for log in logs.values()), "--yes")
    driver = launch()
    page = driver.go("Trash")

    def pick(title, among):
        driver.wait(lambda: len(page.entries) == among)
        page.table.selectRow([item.entry.title for item in page.entries].index(title))

    pick("Back", 3)
    driver.click("Restore")
    pick("Purged", 2)
    driver.click("Delete permanently…")
    driver.click("Delete permanently", driver.dialog())
    pick("Emptied", 1)
    driver.click("Empty Trash…")
    driver.click("Delete permanently", driver.dialog())
    driver.wait(lambda: not page.entries)
    assert ([log.path.exists() for log in logs.values()], contents(home.companion / "trash")) == (
        [True, False, False],
        {},
    )


def test_session_resumed_between_dialog_and_click_is_kept_and_asked_about_again(home, launch):
    log, driver = add_session(home, "One"), launch()
    driver.select("One")
    driver.choose("Delete…")
    planned(driver)
    log.exchange("one more", "turn")
    log.save(home)
    driver.click("Move to Trash")
    assert "gained a turn" in driver.text_of(planned(driver))
    assert log.path.exists()
    driver.click("Move to Trash")
    driver.wait(lambda: not log.path.exists())


def test_queue_is_visible_can_be_cancelled_survives_a_restart_and_asks_again(home, launch):
    logs = {title: add_session(home, title) for title in ("Cancelled", "Grown", "Goes")}
    with locked(logs["Cancelled"].path.parent), locked(logs["Grown"].path.parent), locked(logs["Goes"].path.parent):
        driver = launch()
        driver.select(*logs)
        driver.choose("Delete…")
        assert "locked until it quits" in driver.text_of(planned(driver))
        driver.click("Delete when DSH quits")
        page = driver.go("Queue")
        driver.wait(lambda: len(page.entries) == 3)
        page.table.selectRow([queued.change.title for queued in page.entries].index("Cancelled"))
        driver.click("Take off the queue")
        driver.wait(lambda: len(page.entries) == 2)
        driver.launcher.quit()
        logs["Grown"].exchange("one more", "turn")
        logs["Grown"].save(home)
    driver = launch()
    assert driver.wait(lambda: driver.shell.banners.texts) == ["1 queued change needs your decision."]
    assert [log.path.exists() for log in logs.values()] == [True, True, False]
    driver.click("Review")
    driver.shell.pages.currentWidget().table.selectRow(0)
    driver.click("Make it now…")
    driver.click("Move to Trash")
    driver.wait(lambda: not logs["Grown"].path.exists() and not driver.shell.banners.texts)


def test_archive_and_unarchive(home, launch):
    log, driver = add_session(home, "One"), launch()
    driver.select("One")
    driver.press("Ctrl+Shift+A")
    driver.wait(driver.action("Unarchive").isEnabled)
    assert standing(home)[1] == {log.id}
    driver.choose("Unarchive")
    driver.wait(lambda: not standing(home)[1])


def test_beside_the_real_dsh_from_first_prompt_to_stop_and_delete(home, launch, start_dsh, project):
    dsh, driver = start_dsh(), launch()
    state = driver.shell.status.state
    assert state.text() == "DSH is running, not connected"
    sessions = {title: dsh.create_session(project) for title in ("Idle", "Busy", "Kept")}
    for title, session in sessions.items():
        dsh.ask(session, "hello\n!say hi")
        dsh.request("session/rename", sessionId=session, title=title)

    driver.select("Idle")
    driver.choose("Delete…")
    driver.click("Connect to DSH…", planned(driver))
    driver.click("Connect", driver.dialog("Connect to DSH?"))
    driver.click("Move to Trash", driver.dialog("Delete"))
    driver.wait(lambda: driver.message == "Moved 1 session to Trash" and state.text() == "Connected to DSH")
    assert set(dsh.sessions()) == {sessions["Busy"], sessions["Kept"]}
    driver.click("Undo")
    driver.wait(lambda: driver.message == "Undone")
    assert "hello" in dsh.resume(sessions["Idle"])

    keep_busy(dsh, look(home).bridge_for(), sessions["Busy"])
    driver.wait(lambda: driver.shell.live.is_working(sessions["Busy"]))
    driver.select("Busy")
    driver.choose("Delete…")
    shown = driver.text_of(planned(driver))
    assert all(
        text in shown for text in ("A turn is running", "slow helper", "sleep 300", "would be lost: “stock count”")
    )
    driver.click("Stop and delete")
    driver.wait(lambda: "Busy" not in driver.titles)
    driver.settle()
    assert set(dsh.sessions()) == {sessions["Idle"], sessions["Kept"]}

    driver.shell.live.snapshot.by_id[sessions["Kept"]].folder(home).rename(home.root / "removed by hand")
    driver.click("Clear leftover record")
    driver.wait(lambda: driver.message == "Cleared 1 leftover record")
    assert set(dsh.sessions()) == {sessions["Idle"]}
    dsh.quit()
    driver.wait(lambda: state.text() == "DSH is not running")
