import shutil
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QDesktopServices, QGuiApplication, QTextCursor
from shiboken6 import isValid

from dsh_companion.core.display import now_ms
from dsh_companion.core.handoff import packet, records
from dsh_companion.core.handoff.prompt import SUCCESS
from dsh_companion.gui.tray.notifier import Notifier
from tests.support.homes import add_session, contents, new_log
from tests.support.successor import home_in_sight, play_successor


@pytest.fixture
def home():
    with home_in_sight() as home:
        yield home


@pytest.fixture
def notified(monkeypatch):
    shown, notify = [], Notifier.notify

    def record(self, title, text, clicked=None):
        shown.append((title, text))
        notify(self, title, text, clicked)

    monkeypatch.setattr(Notifier, "notify", record)
    return shown


@pytest.fixture
def opened(monkeypatch):
    urls = []
    monkeypatch.setattr(QDesktopServices, "openUrl", urls.append)
    return urls


def open_launcher(window, title):
    window.select(title)
    window.press("Ctrl+Shift+N")
    launcher = window.dialog("Hand off")
    window.wait(lambda: launcher.editor)
    return launcher


def add_rule(window, launcher, text):
    editor = launcher.editor.editors[packet.RULES]
    editor.moveCursor(QTextCursor.MoveOperation.End)
    window.qtbot.keyClicks(editor, text)


def states(window):
    model = window.go("Handoffs").table.model()
    return [model.index(row, 1).data() for row in range(model.rowCount())]


def test_start_cancel_retry_and_open_beside_the_real_dsh(home, launch, start_dsh, model, notified, opened):
    model.script = play_successor
    add_session(home, "Fix /srv/cart")
    dsh = start_dsh(connected=True)
    window = launch()
    launcher = open_launcher(window, "Fix /srv/cart")
    window.wait(lambda: launcher.preset.count() > 1)
    assert launcher.preset.currentData() == "standard"
    launcher.preset.setCurrentIndex(launcher.preset.findData("cordis"))
    before = launcher.sizes.text()
    window.qtbot.keyClicks(launcher.goal, "act:ask")
    add_rule(window, launcher, "- Releases are signed.")
    assert launcher.sizes.text() != before
    window.qtbot.keyClick(launcher.goal, Qt.Key.Key_Return)
    window.wait(lambda: notified)
    assert window.window.focusWidget() is window.shell.pages.currentWidget().table  # and not on Cancel
    assert states(window) == ["Waiting for you"]
    (first,), _ = records.load_handoffs(home)
    assert dsh.request("session/projections", sessionId=first.successor)["values"]["agentPreset"] == "cordis"

    window.launcher.quit()
    window = launch()
    window.wait(lambda: states(window) == ["Waiting for you"])
    window.click("Cancel")
    window.wait(lambda: states(window) == ["Cancelled"])
    window.wait(lambda: not dsh.sessions()[first.successor]["running"])

    window.click("Retry…")
    launcher = window.dialog("Hand off")
    window.wait(lambda: launcher.editor)
    identity = launcher.editor.editors[packet.IDENTITY]
    assert identity.find("act:ask")
    window.qtbot.keyClicks(identity, "Go on.")
    window.click("Start successor")
    window.wait(lambda: states(window) == ["Succeeded", "Cancelled"])
    second = records.load_handoffs(home)[0][0]
    assert "Releases are signed." in packet.read_section(Path(second.packet), packet.RULES)
    assert [title for title, _ in notified] == ["A handoff is waiting for you", "Handoff succeeded"]
    assert not any("/" in text for _, text in notified)

    window.go("All sessions")
    window.click("Show")
    assert window.shell.pages.current == "handoffs"
    window.wait(lambda: opened)
    window.click("Open packet")
    window.wait(lambda: len(opened) == 2)
    assert (opened[0].fragment(), Path(opened[1].toLocalFile())) == (second.successor, Path(second.packet))


def test_a_pasted_prompt_is_picked_up_after_a_restart_and_announced_once(home, launch, notified):
    add_session(home, "Cart")
    window = launch()
    assert "No handoffs yet" in window.text_of(window.go("Handoffs"))
    window.go("All sessions")
    QGuiApplication.clipboard().clear()
    open_launcher(window, "Cart")
    window.click("Copy prompt")
    message = window.wait(QGuiApplication.clipboard().text)
    table = window.shell.pages.currentWidget().table
    window.wait(table.isVisible)
    assert window.window.focusWidget() is table  # not some button that a second Enter would press
    window.wait(lambda: states(window) == ["Waiting for the paste"])
    window.launcher.quit()

    successor = new_log(home, turns=0)
    successor.time = now_ms()
    successor.exchange(message, SUCCESS["en"])
    successor.save(home)
    for _ in range(2):
        window = launch()
        window.wait(lambda window=window: states(window) == ["Failed"])
        assert notified == [("Handoff failed", "Cart · The successor's reply lacks the manifest line.")]
        window.launcher.quit()

    window = launch()
    (handoff,), _ = records.load_handoffs(home)
    window.wait(lambda: states(window))
    window.click("Remove from list")
    window.wait(lambda: not states(window))
    assert (records.load_handoffs(home), len(contents(Path(handoff.packet)))) == (([], []), 8)


def test_a_failed_start_keeps_the_edits_and_leaving_asks(home, launch, monkeypatch):
    workspace = Path(add_session(home, "Cart").header["cwd"])
    monkeypatch.setenv("PATH", "")
    window = launch()
    launcher = open_launcher(window, "Cart")
    add_rule(window, launcher, "- Mine.")
    window.click("Start DSH and copy prompt")
    window.wait(lambda: "no “dsh” command" in window.text_of(launcher))
    assert "- Mine." in launcher.editor.sections[packet.RULES]
    window.click("Cancel")
    window.click("Discard", window.dialog("Discard"))
    assert contents(workspace) == {}

    shutil.rmtree(workspace)
    window.choose("Hand off…")
    launcher = window.dialog("Hand off")
    window.wait(lambda: "no longer exists" in window.text_of(launcher))
    assert not launcher.start_button.isEnabled()
    window.click("Cancel")


@pytest.fixture
def dsh_starts(monkeypatch):
    """Records each start of `dsh web`, which ends once `ready` is set."""
    starts = SimpleNamespace(homes=[], ready=threading.Event())

    def start_web(home, _):
        starts.homes.append(home)
        starts.ready.wait(30)
        return "http://127.0.0.1:1/?token=x"

    monkeypatch.setattr("dsh_companion.core.host.launch.start_web", start_web)
    yield starts
    starts.ready.set()


def test_the_demo_starts_no_dsh_whose_work_would_be_thrown_away(launch, dsh_starts, opened):
    dsh_starts.ready.set()
    window = launch(demo=True)
    window.press("Return", open_launcher(window, "购物车重构").goal)
    window.wait(lambda: window.shell.pages.current == "handoffs")
    assert (dsh_starts.homes, opened, len(records.load_handoffs(window.shell.home)[0])) == ([], [], 1)


def test_a_dsh_that_comes_up_after_cancel_is_still_opened_and_nothing_is_handed_off(home, launch, dsh_starts, opened):
    workspace = Path(add_session(home, "Cart").header["cwd"])
    window = launch()
    launcher = open_launcher(window, "Cart")
    window.click("Start DSH and copy prompt")
    window.wait(lambda: dsh_starts.homes)
    window.click("Cancel")
    window.wait(lambda: not isValid(launcher))
    dsh_starts.ready.set()
    window.settle()
    assert (len(opened), contents(workspace)) == (1, {})
