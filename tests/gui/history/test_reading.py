import hashlib
import random
import re

import pytest
from PySide6.QtCore import QPoint, Qt, QUrl, QVariantAnimation
from PySide6.QtGui import QColor, QDesktopServices, QGuiApplication, QImage, QTextDocument
from PySide6.QtWidgets import QApplication, QToolTip

from dsh_companion.core.dsh.attachments import image_path
from dsh_companion.core.dsh.builder import ToolRun
from dsh_companion.core.markdown import markdown_html
from dsh_companion.gui.history.pieces import markdown_pieces, plain_pieces
from dsh_companion.gui.history.typesetting import Document
from tests.support.histories import Story, replacing, surface_of, user_message
from tests.support.homes import add_session, contents, new_log, sample_home

LEFT = Qt.MouseButton.LeftButton


def clipboard():
    return QGuiApplication.clipboard().text()


def green_png(path):
    image = QImage(60, 40, QImage.Format.Format_RGB32)
    image.fill(QColor("#00ff00"))
    path.parent.mkdir(parents=True, exist_ok=True)
    assert image.save(str(path), "png")
    return path


def green_pixels(widget):
    image = widget.grab().toImage()
    spots = ((x, y) for x in range(0, image.width(), 5) for y in range(0, image.height(), 5))
    return sum(image.pixelColor(x, y).name() == "#00ff00" for x, y in spots)


def test_an_exchange_shows_its_parts_folded_and_browsing_writes_nothing(home, read):
    log = new_log(home, "Shop", turns=0)
    with log.turn("Fix the cart"):
        log.add("user/message", user_message("Always use tabs", "agent-instructions"))
        log.use_tool(ToolRun("bash", {"command": "pytest -q"}, "214 passed"))
        child = log.subagent("Check the totals")
        child.exchange("Add them up", "They add up")
        log.add("deliverables/presented", {"files": [{"path": "report.xlsx"}]})
        log.reply(
            "**Fixed** List<T> in\n```python\nreturn total\n```", reasoning="Hmm.\n" + "pondering " * 30 + "eureka"
        )
    for each in (log, child):
        each.save(home)
    before = contents(home.root, but=())

    view = read("Shop")
    assert view.lines == ["Fix the cart"]
    assert view.transcript.accessibleDescription().startswith("Fix the cart\n**Fixed**")
    assert all(words in view.on_screen for words in ("Fixed List<T> in", "return total", "pytest -q", "report.xlsx"))
    assert re.search(r"took [\d.]+ s.*first token 0.\d s.*\d+ tok/s", view.on_screen)
    assert not any(words in view.on_screen for words in ("214 passed", "eureka", "Always use tabs"))
    code = view.transcript.typesetter.setting(view.find("return total").block).document
    assert code.find("return").charFormat().foreground() != code.find("Fixed").charFormat().foreground()
    assert re.search(r"1 exchange.*≈\d+ tokens", view.facts.text())

    for fold, inside in (("bash", "214 passed"), ("Reasoning", "eureka"), ("Added context", "Always use tabs")):
        view.click(fold)
        assert view.find(inside).block.look != "prompt"
        view.click(inside)
        view.driver.choose("Copy")
        view.wait(lambda inside=inside: clipboard().endswith(inside))
        view.click(fold)
        view.wait(lambda inside=inside: inside not in view.on_screen)

    view.driver.press("Alt+Return", view.transcript)
    view.wait(lambda: all(words in view.on_screen for words in ("214 passed", "Always use tabs")))
    view.driver.press("Alt+Return", view.transcript)
    view.wait(lambda: "214 passed" not in view.on_screen)

    view.qtbot.mouseClick(view.transcript.viewport(), Qt.MouseButton.RightButton, pos=view.point_at("return"))
    view.driver.choose("Copy")
    view.wait(lambda: clipboard() == "return total")

    view.click("Check the totals")
    view.find("They add up")
    assert view.driver.shell.sessions.only.id == child.id
    assert contents(home.root, but=()) == before


def test_the_outline_filters_sorts_expands_jumps_and_copies(home, read):
    log = new_log(home, "Long", turns=30)
    with log.turn("Heavy one"):
        log.use_tool(ToolRun("read", {"file_path": "big.txt"}, "x" * 9000))
        log.add("user/message", user_message("Steer left"))
        log.reply("filler " * 60 + "一个鳄梨。")
    log.exchange("Last one", "Bye")
    log.save(home)
    view = read("Long")
    assert view.lines[-3:] == ["Heavy one", "Steer left", "Last one"]

    view.pick("Long prompt 7")
    assert view.on_screen.strip().startswith("Long prompt 7")
    assert (view.transcript.flashed.number, view.transcript.flash.state()) == (7, QVariantAnimation.State.Running)
    view.driver.press("Ctrl+C", view.outline)
    view.wait(lambda: clipboard() == "Long prompt 7")
    view.pick("Long prompt 8", "Long prompt 10")
    view.driver.choose("Copy")
    view.wait(lambda: clipboard() == "Long prompt 8\n\nLong prompt 10")

    view.pick("Heavy one", x=12)
    assert [text[:12] for text in view.lines[-5:-1]] == ["Heavy one", "read big.txt", "Steer left", "filler fille"]
    view.pick("read big.txt")
    view.find("xxxx")
    view.pick("Heavy one", x=12)

    _, newest, largest = view.pane.orders.actions()
    newest.trigger()
    assert view.lines[:2] == ["Last one", "Heavy one"]
    largest.trigger()
    assert view.lines[0] == "Heavy one"
    view.pane.filter.setText("鳄梨")
    view.wait(lambda: view.lines == ["Heavy one", "Steer left"])
    view.pane.filter.setText("nowhere")
    view.wait(view.pane.nothing.isVisible)


def test_scrolling_over_a_long_session_never_jumps_and_holds_few_exchanges(home, read):
    log, chance = new_log(home, "Long", turns=0), random.Random(4)
    for number in range(1, 401):
        log.exchange(f"prompt {number}", "\n\n".join(["some words " * chance.randint(1, 30)] * chance.randint(1, 3)))
    log.save(home)
    view = read("Long")
    transcript, strip = view.transcript, view.transcript.strip

    def places():
        return {
            (placed.number, placed.block.key): placed.y for placed in strip.visible if placed.block.look != "unread"
        }

    def shifts(before):
        return {y - before[key] for key, y in places().items() if key in before}

    assert "prompt 400" in view.on_screen
    seen, steps = set(), set()
    while strip.visible[0].number > 310:
        before = places()
        view.turn_wheel(transcript.viewport(), 5)
        steps |= shifts(before)
        before = places()
        view.qtbot.wait(1)
        assert shifts(before) <= {0}, "text moved when more was read"
        if any(placed.block.look == "unread" for placed in strip.visible):
            view.settle()
        seen |= {number for number, _ in places()}
    assert len(steps) == 1
    assert seen >= set(range(311, 398))
    assert len(view.reader.pages) < 70
    assert view.rail.current == view.outline.selected[0].number in {placed.number for placed in strip.visible}

    bar = transcript.verticalScrollBar()
    bar.setValue(bar.maximum() // 2)
    assert 150 < view.settle().target.number < 280
    view.driver.press("Home", transcript)
    assert view.settle().on_screen.strip().startswith("prompt 1\n")
    view.qtbot.mouseClick(view.floating.to_end, LEFT)
    view.find("prompt 400")

    view.outline.scrollToTop()
    view.qtbot.mouseClick(view.outline.viewport(), Qt.MouseButton.RightButton, pos=QPoint(60, 10))
    view.wait(view.driver.action("Edit prompt…").isEnabled)
    view.click("prompt 2")
    view.driver.press("End", transcript)
    view.settle().qtbot.mouseClick(
        transcript.viewport(), LEFT, Qt.KeyboardModifier.ShiftModifier, view.point_at("prompt 400", at_end=True)
    )
    view.driver.press("Ctrl+C", transcript)
    view.wait(lambda: re.findall(r"prompt (\d+)", clipboard()) == [str(number) for number in range(2, 401)])


@pytest.mark.usefixtures("every_log_is_long")
def test_a_long_log_has_its_outline_and_tokens_from_the_catalog(home, read):
    add_session(home, "Long", turns=5)
    view = read("Long")
    assert view.lines == [f"Long prompt {number}" for number in range(1, 6)]
    assert "tokens" in view.facts.text()


def test_the_rail_previews_jumps_and_steps(home, read):
    log = new_log(home, "Rail", turns=19)
    log.exchange("<img src=x> last", "The end")
    log.save(home)
    view = read("Rail")
    rail = view.rail
    view.hover(rail, QPoint(10, rail.y_of(20)))
    view.wait(lambda: "&lt;img src=x&gt; last" in QToolTip.text() and "The end" in QToolTip.text())
    view.qtbot.mouseClick(rail, LEFT, pos=QPoint(10, rail.y_of(4)))
    assert (rail.current, view.settle().on_screen.split("\n")[1]) == (4, "Rail prompt 4")
    view.turn_wheel(rail, -2)
    view.driver.press("Alt+Up", view.transcript)
    assert (rail.current, view.settle().on_screen.split("\n")[1]) == (5, "Rail prompt 5")


def test_a_growing_session_is_followed_only_from_its_end(home, read):
    log = Story(home).tell(*range(20))
    log.title("Live")
    log.write()
    view = read("Live")

    def grow(prompt):
        log.exchange(prompt, "ok")
        log.write()
        view.wait(lambda: prompt in view.lines)

    grow("first news")
    view.find("first news")
    view.pick("2-prompt")
    before = view.on_screen
    grow("second news")
    assert (view.settle().on_screen, view.target.number) == (before, 3)


def test_each_exchange_says_what_it_holds_in_the_context(home, read):
    log = Story(home).tell("a", "b")
    with log.turn("c" * 1000):
        note = {"id": "t", "role": "developer", "content": [], "source": {"kind": "plugin:trim"}}
        log.add("developer/message", {**log.where, "message": note}, **replacing(surface_of(log.events)[3:5]))
    log.compact("In short", keep=2).title("Weights")
    log.write()
    view = read("Weights")
    standings = [view.outline.text_of(line).rpartition("·  ")[2] for line in view.outline.lines]
    assert standings == ["Compacted", "Gone from the model's context", "≈300 tokens"]
    view.click("Compacted here")
    view.settle().driver.choose("Go to the end")
    view.find("In short")


def test_huge_exchanges_are_folded_and_laid_out_in_small_pieces(home, read):
    log = new_log(home, "Huge", turns=0)
    tools = [ToolRun("read", {"file_path": f"file{number}"}, "text") for number in range(300)]
    code = "".join(f"value_{number} = {number}\n" for number in range(5000))
    log.exchange("paste\n" * 3000, f"```python\n{code}```\nThat is all.", tools)
    log.save(home)
    view = read("Huge")

    def blocks():
        return view.reader.pages[1].blocks

    assert len(blocks()) < 25
    while "That is all." not in view.on_screen:
        view.click("Show more")
        view.settle().driver.choose("Go to the end")
    assert "value_4999" in view.on_screen
    assert max(block.text.count("\n") for block in blocks()) < 200
    view.driver.press("Home", view.transcript)
    view.transcript.verticalScrollBar().setValue(blocks()[1].height)
    view.click("300 tool calls")
    view.find("file3")


def test_wide_tables_and_windows_line_ends_stay_readable(home, read):
    log = new_log(home, "Wide", turns=0)
    log.exchange("Sparse", "|a" * 60 + "|\n" + "|-" * 60 + "|\n" + "x\n" * 400)
    headings = "| Name | Type | Default | Required | Description | Since | Owner |\n" + "|-" * 7 + "|\n"
    log.exchange("one\r\ntwo", headings + "| retries | int | 3 | no | How often | 1.2 | platform |")
    log.save(home)
    view = read("Wide")
    assert view.words_of(view.find("two").block) == "one\ntwo"
    assert "Description\nHow often\nSince\n1.2" in view.on_screen
    assert max(block.html.count("</td>") for block in view.reader.pages[1].blocks) <= 600
    view.driver.window.resize(2400, 720)
    view.find("Name\nType\nDefault")


def test_the_keys_alone_reach_every_part_and_unfold(home, read):
    log = new_log(home, "Keys", turns=0)
    log.exchange("word " * 500 + "\nthe tail", "Seen", [ToolRun("bash", {"command": "ls"}, "a.txt")])
    log.save(home)
    view = read("Keys")
    shell, panel = view.driver.shell, view.feature.search
    shell.search.insert("seen")
    view.wait(panel.hits.isVisible)
    view.driver.press("Tab")
    reached = []
    while (focused := QApplication.focusWidget()) is not view.driver.table:
        reached.append(focused)
        view.qtbot.keyClick(focused, Qt.Key.Key_Tab)
    parts = [panel.hits, shell.sessions.tabs.tabBar(), view.pane.filter, view.outline, view.transcript]
    assert (reached[0], [part for part in reached if part in parts]) == (panel.hits, parts)

    for unfolded in ("a.txt", "the tail"):
        assert unfolded not in view.settle().on_screen
        for key in ("Left", "Return"):
            view.driver.press(key, view.transcript)
        view.find(unfolded)

    view.driver.press("Return", view.pane.filter)
    for key, line in (("Right", 0), ("Down", 1), ("Left", 0), ("Left", 0)):
        view.driver.press(key, view.outline)
        assert view.settle().outline.selected_rows == [line]
    assert len(view.lines) == 1


def test_only_images_from_the_store_are_loaded_and_a_link_asks_first(home, read, tmp_path, monkeypatch):
    outside = green_png(tmp_path / "outside.png")
    digest = hashlib.sha256(outside.read_bytes()).hexdigest()
    green_png(image_path(home, digest))
    tricks = f'<img src="{outside}"> ![a]({outside}) ![b]({outside.as_uri()}) [c]({outside.as_uri()})'

    def image(id):
        return {"type": "image", "attachment": {"attachmentId": id, "mediaType": "image/png", "name": tricks}}

    hostile, honest = new_log(home, "Hostile", turns=0), new_log(home, "Honest", turns=0)
    with hostile.turn([{"type": "text", "text": f'<img src="{outside}">'}, image(f"sha256:{outside}")]):
        hostile.use_tool(ToolRun(tricks, {"command": tricks}, tricks))
        hostile.reply(f"{tricks}\n\n[your bank](https://bаnk.example/login)")
    with honest.turn([image(f"sha256:{digest}")]):
        honest.reply("A green square")
    for log in (hostile, honest):
        log.save(home)
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", opened.append)

    view = read("Honest")
    view.wait(lambda: green_pixels(view.driver.window))
    view.open("Hostile")
    assert "<img src=" in view.on_screen
    assert green_pixels(view.driver.window) == 0
    assert not any(re.search('<img|href="file', block.html) for block in view.reader.pages[1].blocks)
    assert Document().resource(QTextDocument.ResourceType.ImageResource, QUrl.fromLocalFile(outside)).width() == 1

    view.click("your bank")
    assert "https://xn--bnk-6cd.example/login" in view.driver.text_of(view.driver.dialog("xn--bnk-6cd.example"))
    assert opened == []
    view.driver.click("Open link")
    assert [url.path() for url in opened] == ["/login"]


def test_text_is_selected_across_messages(home, read):
    add_session(home, "Pick", turns=2)
    view = read("Pick")
    viewport, start, end = view.transcript.viewport(), view.point_at("prompt 2"), view.point_at("Pick reply 2", True)
    view.qtbot.mousePress(viewport, LEFT, pos=start)
    view.qtbot.mouseMove(viewport, end)
    view.qtbot.mouseRelease(viewport, LEFT, pos=end)
    view.driver.press("Ctrl+C", view.transcript)
    view.wait(lambda: clipboard() == "prompt 2\nPick reply 2")


def test_the_composer_recalls_whole_prompts_and_keeps_the_draft(home, read):
    log, long = new_log(home, "Recall", turns=1), "one\r\ntwo\u00a0" + "word " * 200
    log.exchange(long, "ok")
    log.save(home)
    add_session(home, "Other")
    view = read("Recall")
    field = view.composer.field
    view.qtbot.keyClicks(field, "draft")
    for key, text in (("Up", long), ("Up", "Recall prompt 1"), ("Down", long), ("Down", "draft")):
        view.driver.press(key, field)
        view.wait(lambda text=text: field.text() == text)
    assert not view.composer.send_button.isEnabled()
    assert view.open("Other").composer.field.text() == ""
    assert view.open("Recall").composer.field.text() == "draft"

    def press(key, text):
        view.driver.press(key, field)
        view.wait(lambda: field.text() == text)

    press("Up", long)
    press("Up", "Recall prompt 1")
    press("Ctrl+Backspace", "Recall prompt ")
    press("Down", long)
    assert view.open("Other").open("Recall").composer.field.text() == "draft"
    press("Up", long)
    press("Up", "Recall prompt ")


def test_torn_blank_and_odd_sessions_say_what_they_are(home, read):
    torn, odd = add_session(home, "Torn", turns=0), new_log(home, "Odd", turns=0)
    torn.exchange("whole prompt", "whole reply")
    torn.exchange("cut prompt", "cut reply")
    torn.save(home).write_bytes(torn.path.read_bytes()[:-10])
    odd.exchange("half \ud83d emoji", "fine")
    with odd.turn("woken by a plugin", kind="plugin:other"):
        odd.reply("awake")
    odd.save(home)
    add_session(home, "Blank", turns=0)
    view = read("Torn")
    assert "whole reply" in view.on_screen
    assert "torn" in view.problem.text()
    assert view.open("Odd").lines == ["half \ufffd emoji"]
    assert "woken by a plugin" not in view.on_screen
    view.driver.select("Blank")
    assert "Nothing has been said yet" in view.driver.text_of(view.currentWidget())
    assert not view.driver.action("Delete exchange…").isEnabled()


@pytest.mark.parametrize("name", ["v0", "v4"])
def test_every_session_that_dsh_wrote_is_shown(name, read, tmp_path):
    view = read(home=sample_home(name, tmp_path)[0])
    sessions = [one for one in view.driver.shell.live.snapshot.sessions.values() if one.summary.exchanges]
    assert sessions
    for session in sessions:
        view.driver.shell.sessions.reveal(session)
        assert len(view.settle().reader.rows) == session.summary.exchanges
        assert view.on_screen.strip()


@pytest.mark.parametrize("seed", range(10))
def test_cutting_into_pieces_loses_nothing_and_keeps_code_as_code(seed):
    chance = random.Random(seed)
    parts = [
        lambda: "prose " * chance.randint(1, 900),
        lambda: "````py\n" + "CODE\n\n```\n" * chance.randint(1, 300) + "````",
        lambda: "| a | b |\n|---|---|\n" + "| CELL | 2 |\n" * chance.randint(1, 300),
    ]
    text = "\n\n".join(chance.choice(parts)() for _ in range(8))
    assert "".join(piece.text for piece in plain_pieces(text)) == text
    pieces = [piece.text for piece in markdown_pieces(text)]
    html = "".join(map(markdown_html, pieces))
    assert max(map(len, pieces)) < 6500
    assert html.count("<td>CELL</td>") == text.count("CELL")
    assert "".join(re.findall("<pre.*?</pre>", html, re.DOTALL)).count("CODE") == text.count("CODE")
    assert "prose" not in "".join(re.findall("<pre.*?</pre>", html, re.DOTALL))
