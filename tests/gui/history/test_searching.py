from PySide6.QtCore import Qt

from dsh_companion.core.dsh.builder import ToolRun
from tests.support.homes import add_session, new_log


def type_in(view, words):
    view.driver.shell.search.selectAll()
    with view.qtbot.waitSignal(view.feature.search.results_shown, check_params_cb=lambda shown: shown == words):
        view.driver.shell.search.insert(words)
    return view.feature.search


def snippets(panel):
    return [hit.snippet for hit in panel.hits.lines]


def test_a_hit_opens_its_message_even_deep_in_folded_text(home, read):
    log = new_log(home, "Fruit", turns=3)
    log.exchange("A list", "filler line\n\n" * 3000 + "我想买一个鳄梨做早餐\n\n" + "filler line\n\n" * 50)
    for number in range(40):
        log.exchange(f"later {number}", "ok")
    log.save(home)
    add_session(home, "Other")
    view = read()
    view.driver.choose("Details")
    panel = type_in(view, "鳄梨")
    assert (panel.isVisible(), panel.count.text()) == (True, "1 message")

    view.driver.press("Return", view.driver.shell.search)
    assert 0 < view.point_at("鳄梨").y() < view.transcript.height()
    assert (view.driver.shell.sessions.only.id, view.transcript.flashed.number) == (log.id, 4)
    assert view.transcript.matches(view.find("鳄梨").block, view.transcript.flashed.words)

    blocks = view.reader.pages[4].blocks
    assert sum(len(block.text) for block in blocks) < 30_000, "what lies between the beginning and the hit is left out"
    assert sum("Show more" in block.html for block in blocks) == 1

    view.driver.shell.search.setText("other reply")
    view.qtbot.keyClick(view.driver.shell.search, Qt.Key.Key_Return)  # before its hits are there
    view.find("Other reply 1")

    assert snippets(type_in(view, "OTHER PROMPT")) == ["Other prompt 1"]
    assert type_in(view, "nowhere").nothing.isVisible()
    view.driver.press("Esc", view.driver.shell.search)
    assert not panel.isVisible()


def test_tool_output_is_searched_on_request(home, read):
    log = new_log(home, "Tools", turns=0)
    quiet = [ToolRun("read", {"file_path": "a"}, "nothing")] * 5
    log.exchange("Look", "Seen", [*quiet, ToolRun("bash", {"command": "ls"}, "noise\n" * 5000 + "Quixotrope"), *quiet])
    log.save(home)
    view = read()
    panel = type_in(view, "quixo")
    assert snippets(panel) == []
    view.driver.click("Search tool output")
    assert panel.count.text().endswith("so far")
    view.wait(lambda: panel.count.text().endswith("1 tool call"))
    view.driver.press("Return", view.driver.shell.search)
    assert 0 < view.point_at("Quixotrope").y() < view.transcript.height()


def test_more_hits_come_with_scrolling_and_deleted_ones_go(home, read, cli):
    log = add_session(home, "Many", turns=100)
    view = read()
    panel = type_in(view, "many prompt")
    assert (panel.count.text(), len(snippets(panel)) < 100) == ("100 messages", True)
    panel.hits.scrollToBottom()
    view.wait(lambda: len(snippets(panel)) == 100)
    assert cli("history", "delete", log.id, 50, "--yes").status == 0
    view.wait(lambda: panel.count.text() == "99 messages")
    assert "Many prompt 50" not in snippets(panel)
