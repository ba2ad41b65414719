import logging
import subprocess
import sys
import threading

from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QComboBox,
    QHeaderView,
    QLineEdit,
    QTextEdit,
)

from dsh_companion.core.display import now_ms
from dsh_companion.core.dsh import frames
from dsh_companion.core.dsh.writer import encode_line
from dsh_companion.core.settings import load_settings
from dsh_companion.gui import failures, theme
from dsh_companion.gui.launcher import Launcher
from dsh_companion.gui.welcome import Welcome
from tests.support.homes import add_session


def test_welcome_offers_a_folder_which_is_then_remembered(home, launch):
    add_session(home, "Found")
    driver = launch(None)
    assert "does not exist" in driver.window.reason.text()
    driver.click("Choose a folder…")
    chooser = driver.dialog()
    chooser.selectFile(str(home.sessions))
    chooser.accept()
    driver.wait(lambda: not isinstance(driver.window, Welcome))
    assert driver.settle().titles == ["Found"]
    driver.launcher.quit()
    assert launch(None).titles == ["Found"]


def test_welcome_opens_a_demo_that_is_gone_after_quitting(launch):
    driver = launch(None)
    driver.click("Open the demo")
    driver.wait(lambda: not isinstance(driver.window, Welcome))
    assert {"购物车重构", "Fix the flaky checkout test"} < set(driver.settle().titles)
    root = driver.shell.home.root
    driver.window.close()  # without a tray, closing quits
    driver.wait(lambda: driver.window is None)
    assert (root.exists(), load_settings().home) == (False, None)


def test_language_theme_and_layout_apply_at_once_and_are_remembered(home, launch):
    add_session(home)
    driver = launch()
    driver.table.sort_by(2, False)
    driver.window.showNormal()
    driver.window.resize(790, 560)
    driver.choose("Settings…")
    dialog, first = driver.dialog(), driver.window
    dialog.language.setCurrentText("简体中文")
    dialog.theme.setCurrentText("Dark")
    driver.click("Save")
    driver.wait(lambda: driver.window is not first)
    assert (driver.settle().shell.status.state.text(), theme.is_dark()) == ("DSH 未运行", True)
    driver.launcher.quit()
    driver = launch()
    assert (driver.shell.pages.sidebar.places[0].title, driver.table.order, driver.window.height()) == (
        "全部会话",
        (2, False),
        560,
    )
    assert driver.window.grab().toImage().pixelColor(20, 400).lightness() < 60


def test_a_second_launch_raises_the_first(home, launch):
    driver = launch()
    driver.window.hide()
    second = Launcher(QApplication.instance())
    assert not second.start(str(home.sessions), None, False)
    second.quit()
    driver.wait(driver.window.isVisible)


def test_every_action_has_its_own_shortcut_and_every_control_a_name(launch):
    driver = launch(demo=True)
    driver.select("购物车重构")
    for place in list(driver.shell.pages.sidebar.places):
        driver.shell.pages.open(place.key) if place.icon else None
        driver.settle()
    actions = [
        a for menu in driver.shell.actions.menus.values() for a in menu.actions() if not (a.isSeparator() or a.menu())
    ]
    keys = [(action.shortcut().toString(), tuple(map(id, action.associatedObjects()[1:2]))) for action in actions]
    assert all(shortcut for shortcut, _ in keys)
    assert len(set(keys)) == len(keys)
    kinds = (QAbstractButton, QAbstractItemView, QComboBox, QLineEdit, QTextEdit)
    controls = [
        w
        for kind in kinds
        for w in driver.window.findChildren(kind)
        if w.focusPolicy().value and not isinstance(w, QHeaderView)
    ]
    own = [w for w in controls if w.window() is driver.window and not w.objectName().startswith(("qt_", "Scroll"))]
    assert [w for w in own if not (w.accessibleName() or (isinstance(w, QAbstractButton) and w.text()))] == []


def test_an_unexpected_error_is_shown_and_logged_without_its_text(launch, monkeypatch):
    driver = launch()
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    monkeypatch.setattr(threading, "excepthook", threading.excepthook)
    monkeypatch.setattr(logging.getLogger("dsh_companion"), "handlers", [])
    failures.catch_unexpected(driver.launcher.show_failure)
    private = "a private " + "prompt"
    driver.shell.jobs.run(lambda _: int(private))
    driver.click("Close", driver.dialog("Something unexpected"))
    logged = failures.log_path().read_text("utf-8")
    assert ("ValueError" in logged, "test_launcher.py" in logged, private in logged) == (True, True, False)


def append(log, type, data):
    log.add(type, data)
    with log.path.open("ab") as file:
        file.write(frames.compress(encode_line(log.events[-1])))


def test_a_waiting_approval_is_announced_once_and_not_for_subagents(home, launch, monkeypatch):
    monkeypatch.setattr("dsh_companion.core.host.processes.ProcessSearch.finds_dsh", lambda _: True)
    log, driver = add_session(home, "Clean C:\\secret\\dir with `rm -rf`", subagents=1), launch()
    append(log.family[1], "approval/asked", {"id": "a0"})
    driver.wait(lambda: driver.shell.live.snapshot.by_id[log.family[1].id].summary.waiting_for)
    assert driver.shell.banners.texts == []
    append(log, "approval/asked", {"id": "a1", "reason": "rm -rf /"})
    assert driver.wait(lambda: driver.shell.banners.texts) == ["DSH is waiting for you  ·  Clean … with …"]
    driver.click("Show")
    assert driver.shell.sessions.only.id == log.id
    driver.launcher.quit()
    assert launch().shell.banners.texts == []


def test_a_long_turn_is_announced_only_if_the_user_asked(home, launch):
    log = add_session(home, "Slow")
    for wanted in (False, True):
        driver = launch(notify_long_turns=wanted)
        log.time = now_ms() - 600_000
        append(log, "turn/start", {"turn": 2})
        log.time = now_ms()
        append(log, "turn/end", {"turn": 2, "reason": {"kind": "completed"}})
        driver.wait(lambda live=driver.shell.live: live.snapshot.by_id[log.id].summary.turn_ended_at == log.time)
        assert driver.shell.banners.texts == ["DSH has finished a long turn  ·  Slow"] * wanted
        driver.launcher.quit()


_OPEN_A_SESSION = """
import sys, threading
from PySide6.QtWidgets import QApplication
from dsh_companion.gui.app import make_application
from dsh_companion.gui.history import HistoryFeature
from dsh_companion.gui.launcher import Launcher

def note(event, arguments):
    if event == "import" and threading.current_thread() is not threading.main_thread():
        print(arguments[0])

sys.addaudithook(note)
launcher = Launcher(make_application())
launcher.start(sys.argv[1], None, False)
history, table = launcher.window.findChild(HistoryFeature), launcher.window.shell.sessions.table
while "commands" not in vars(history) or not history.view.reader.has_outline:
    table.selectRow(0)
    QApplication.processEvents()
launcher.quit()
"""


def test_no_worker_imports_a_module_that_names_qt_classes(home):
    add_session(home)
    command = [sys.executable, "-c", _OPEN_A_SESSION, str(home.root)]
    imported = subprocess.run(command, check=True, capture_output=True, text=True, timeout=120).stdout.split()
    assert "markdown_it" in imported
    assert [name for name in imported if name.startswith(("dsh_companion.gui", "PySide6"))] == []
