import json
import random

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication, QTextCursor
from PySide6.QtWidgets import QLineEdit

from dsh_companion.core.history.plan import MAX_TEXT_CHARACTERS
from dsh_companion.gui.history.blocks import Target
from dsh_companion.gui.history.editor import GOES_ON, Editor
from tests.support.histories import Story, events_of
from tests.support.homes import add_session, decoded, locked, new_log, sample_home
from tests.support.real_dsh import wait_until


def test_delete_several_restore_one_and_undo_everything(home, read):
    log = add_session(home, "Shop", turns=4)
    original, view = events_of(log.path), read("Shop")
    driver = view.driver

    view.pick("Shop prompt 2", "Shop prompt 3")
    driver.press("Del", view.outline)
    assert "provider" in driver.text_of(driver.dialog("Delete 2 exchanges?"))
    driver.click("Cancel")
    assert events_of(log.path) == original
    driver.press("Del", view.outline)
    driver.click("Delete exchanges", driver.dialog("Delete 2 exchanges?"))
    view.wait(lambda: view.struck == [2, 3] and view.find("Shop reply 2").block.struck)
    assert view.lines == [f"Shop prompt {number}" for number in (1, 2, 3, 4)]
    assert [number for number in (1, 2, 3, 4) if f"prompt {number}".encode() in decoded(log.path)] == [1, 4]
    assert not driver.action("Edit prompt…").isEnabled()

    view.hover(view.transcript.viewport(), view.point_at("Shop prompt 3"))
    view.wait(view.floating.buttons["restore"].isVisible)
    view.qtbot.mouseClick(view.floating.buttons["restore"], Qt.MouseButton.LeftButton)
    view.wait(lambda: view.struck == [2] and driver.message == "Restored 1 exchange")
    assert b"Shop reply 3" in decoded(log.path)

    for struck in ([2, 3], []):
        view.settle().driver.press("Ctrl+Z", view.transcript)
        view.wait(lambda struck=struck: view.struck == struck)
    assert events_of(log.path) == original


def test_a_title_that_quotes_the_prompt_gives_way_and_a_fork_is_named(home, read):
    log = new_log(home, turns=0)
    log.exchange("my secret plan", "noted")
    seq = next(event["seq"] for event in log.events if event["type"] == "user/message")
    log.add("session/title", {"title": "my secret plan", "messageSeqs": [seq], "source": {"kind": "fallback"}})
    (fork := log.fork()).title("The fork")
    path, _ = log.save(home), fork.save(home)
    view = read("my secret plan")
    view.driver.choose("Delete exchange…")
    dialog = view.driver.dialog("Delete 1 exchange?")
    assert "The fork" in view.driver.text_of(dialog)
    title = dialog.findChild(QLineEdit)
    title.selectAll()
    view.qtbot.keyClicks(title, "Plain talk")
    view.driver.click("Delete exchange")
    view.wait(lambda: "Plain talk" in view.driver.titles)
    assert b"secret" not in decoded(path)


@pytest.mark.parametrize("part", ["prompt", "reply", "compaction summary"])
def test_edit_and_revert(part, home, read):
    log, text = Story(home), "keep\u00a0this\r\nand\u2028this\r\nthe {}"
    log.exchange(text.format("prompt"), text.format("reply"))
    log.compact(text.format("compaction summary"))
    log.exchange("later", "on")
    log.title("Words")
    original = events_of(path := log.save(home))
    view = read("Words")
    if part != "compaction summary":
        view.click(f"the {part}")
    view.driver.choose(f"Edit {part}…")
    editor = view.driver.dialog("Edit the").editor
    editor.moveCursor(QTextCursor.MoveOperation.End)
    editor.insertPlainText(" 改过了")
    view.driver.click("Save")
    view.find("Edited")
    assert json.dumps(text.format(part) + " 改过了") in json.dumps(events_of(path))

    view.settle().driver.choose("Revert to the original")
    view.wait(lambda: "Edited" not in view.on_screen)
    assert events_of(path) == original


def test_a_refused_edit_keeps_what_was_typed(home, read):
    log = add_session(home, "Held")
    before, view = log.path.read_bytes(), read("Held")
    view.driver.press("F2", view.transcript)
    dialog = view.driver.dialog("Edit the prompt")
    dialog.editor.clear()
    view.driver.click("Save")
    view.wait(lambda: "empty" in dialog.problem.text())
    dialog.editor.insertPlainText("an hour's work")
    with locked(log.path.parent):
        view.driver.click("Save")
        view.driver.click("Cancel", view.driver.dialog("DSH is in the way"))
    view.driver.press("Esc", dialog.editor)
    assert "not saved" in dialog.problem.text()
    assert (dialog.isVisible(), dialog.editor.text(), log.path.read_bytes()) == (True, "an hour's work", before)
    view.driver.click("Save", dialog)
    view.find("an hour's work")
    view.settle()
    assert b"an hour's work" in decoded(log.path)


def test_a_message_past_the_limit_with_an_enormous_line_is_cut_down(home, read):
    log, kept = new_log(home, "Paste", turns=0), "x" * 300_000 + "\r\nthe end"
    log.exchange("y" * MAX_TEXT_CHARACTERS + "\r\n" + kept, "ok")
    path = log.save(home)
    view = read("Paste")
    view.driver.choose("Edit prompt…")
    editor = (dialog := view.driver.dialog("Edit the prompt")).editor
    assert "saved whole" in view.driver.text_of(dialog)
    view.wait(lambda: not editor.isReadOnly())
    assert max(map(len, editor.toPlainText().split("\n"))) < 6000
    cursor = editor.textCursor()
    cursor.setPosition(editor.toPlainText().index("x"), QTextCursor.MoveMode.KeepAnchor)
    cursor.removeSelectedText()
    view.driver.click("Save")
    view.find("Edited")
    (prompt,) = (event["data"] for event in events_of(path) if event["type"] == "user/message")
    assert prompt["content"] == [{"type": "text", "text": kept}]


def test_a_session_that_changes_under_a_dialog(home, read, cli):
    log = add_session(home, "Moving", turns=3)
    view = read("Moving")
    view.driver.choose("Edit reply…")
    (dialog := view.driver.dialog("Edit the reply")).editor.insertPlainText("mine ")
    for command, problem in ((("history", "delete", log.id, 3), "Restore it first"), (("delete", log.id), "session")):
        assert cli(*command, "--yes").status == 0
        dialog.problem.clear()
        view.driver.click("Save", dialog)
        view.wait(lambda problem=problem: problem in dialog.problem.text())
        assert dialog.editor.text() == "mine Moving reply 3"
    view.driver.click("Cancel", dialog)
    view.driver.click("Discard", dialog)
    view.wait(lambda: "No session selected" in view.driver.text_of(view.currentWidget()))


def test_restores_in_quick_succession_are_all_made(home, read, cli):
    log = add_session(home, "Quick", turns=3)
    original = events_of(log.path)
    assert cli("history", "delete", log.id, 2, 3, "--yes").status == 0
    view = read("Quick")
    for number in (2, 3):
        view.go_to(Target(number))
        view.driver.action("Restore exchange").trigger()
    view.wait(lambda: view.struck == [])
    assert events_of(log.path) == original


def test_an_unclosed_turn_is_refused_with_the_reason(home, read):
    log = new_log(home, "Open")
    with log.turn("still going"):
        before = (path := log.save(home)).read_bytes()
    view = read("Open")
    for action in ("Delete exchange…", "Edit prompt…"):
        view.driver.choose(action)
        assert "has not ended" in view.driver.text_of(view.driver.dialog("cannot be changed"))
        view.driver.click("Close")
    assert path.read_bytes() == before


def test_an_older_log_says_how_to_upgrade_it(read, tmp_path):
    view = read(home=sample_home("v3", tmp_path)[0])
    sessions = view.driver.shell.live.snapshot.roots
    view.driver.shell.sessions.reveal(next(session for session in sessions if session.summary.exchanges))
    view.settle().driver.choose("Delete exchange…")
    assert "DSH 0.2 upgrades it" in view.driver.text_of(view.driver.dialog("cannot be changed"))
    view.driver.click("Close")


def test_the_editor_keeps_the_lines_that_were_not_touched(qtbot):
    qtbot.addWidget(editor := Editor("text"))
    editor.set_text("a\r\nb\nc\u2029d\u00a0e\rf")
    editor.moveCursor(QTextCursor.MoveOperation.End)
    qtbot.keyClick(editor, Qt.Key.Key_Return, Qt.KeyboardModifier.ShiftModifier)
    assert editor.text() == "a\r\nb\nc\u2029d\u00a0e\rf\r\n"


@pytest.mark.parametrize("seed", range(10))
def test_typing_or_pasting_at_the_end_changes_nothing_else(seed, qtbot):
    chance, short = random.Random(seed), ["", "", "same", GOES_ON, "😀\u00a0"]
    long = ["x" * 4999 + GOES_ON, "字" * 5001, GOES_ON * 45_000]
    lines = chance.choices(short * 4 + long, k=30)
    given = "".join(line + chance.choice(["\n", "\r\n"]) for line in lines)
    qtbot.addWidget(editor := Editor("text"))
    editor.set_text(given)
    qtbot.waitUntil(lambda: not editor.isReadOnly())
    editor.moveCursor(QTextCursor.MoveOperation.End)
    QGuiApplication.clipboard().setText(pasted := "z" * 12_000)
    editor.paste()
    assert editor.text() == given + pasted
    assert editor.document().lastBlock().length() < 6000
    editor.selectAll()
    assert editor.createMimeDataFromSelection().text() == "\n".join([*lines, pasted])


def test_beside_a_connected_dsh_follow_send_again_delete_and_undo(home, project, read, start_dsh, model):
    dsh = start_dsh(connected=True)
    session = dsh.create_session(project)
    dsh.ask(session, "first question\n!say first answer")
    dsh.request("session/rename", sessionId=session, title="Live one")
    view = read("Live one")
    driver = view.driver
    assert view.lines == ["first question !say first answer"]

    def turn_has_ended(count):
        summary = view.reader.session.summary
        return summary.exchanges == count and not summary.turn_is_open and view.reader.has_outline

    dsh.send(session, "doomed question\n!sleep 1\n!say doomed\\nanswer")
    view.find("doomed question")
    view.find("doomed\nanswer")
    view.wait(lambda: turn_has_ended(2) and driver.shell.live.connected)

    for recalled in ("doomed question", "first question"):
        driver.press("Up", view.composer.field)
        view.wait(lambda recalled=recalled: view.composer.field.text().startswith(recalled))
    driver.press("Return", view.composer.field)
    view.wait(lambda: turn_has_ended(3) and view.composer.field.text() == "")
    assert json.dumps(model.requests[-1]["messages"]).count("first question") == 2
    wait_until(lambda: not dsh.sessions()[session]["running"])

    view.pick(view.lines[1])
    driver.choose("Delete exchange…")
    driver.click("Delete exchange", driver.dialog("Delete 1 exchange?"))
    view.wait(lambda: view.struck == [2] and driver.shell.changes.can_undo)
    assert b"doomed" not in decoded(view.reader.session.log(home))
    assert "doomed" not in dsh.resume(session)

    view.wait(lambda: turn_has_ended(4))
    driver.press("Ctrl+Z", view.outline)
    view.wait(lambda: view.struck == [] and driver.message == "Undone")
    assert "doomed question" in dsh.resume(session)
