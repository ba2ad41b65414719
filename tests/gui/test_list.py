import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QDesktopServices, QGuiApplication

from dsh_companion.gui.sessions.details import Details
from dsh_companion.gui.sessions.model import SessionModel
from tests.support.homes import add_session, contents, mark, new_log, sample_home


def cells(driver, title):
    model, row = driver.table.model(), driver.titles.index(title)
    return {
        model.headerData(n, Qt.Orientation.Horizontal): model.index(row, n).data() for n in range(model.columnCount())
    }


def test_rows_have_their_figures_and_subagents_nest(home, launch):
    log = add_session(home, "购物车", turns=3, subagents=2)
    before, driver = contents(home.root, but=()), launch()
    assert cells(driver, "购物车").items() >= {"Subagents": "2", "Turns": "3", "Context": "1%", "Tokens": "24k"}.items()
    assert (
        cells(driver, "购物车")["Own size"]
        == f"{log.path.stat().st_size / 1000:.1f} kB"
        != cells(driver, "购物车")["Size"]
    )
    driver.select("购物车")
    for keys in ("Right", "Down", "Right"):
        driver.press(keys)
    assert [(session.name, depth) for session, depth in driver.table.rows.rows] == [
        ("购物车", 0),
        ("helper 0", 1),
        ("helper 1", 2),
    ]
    for keys in ("Left", "Left", "Left"):
        driver.press(keys)
    assert (driver.titles, driver.shell.sessions.only.id) == (["购物车"], log.id)
    assert contents(home.root, but=()) == before


def test_sidebar_search_and_header_filter_and_sort(home, launch, qtbot):
    logs = [
        add_session(home, title, turns, project)
        for title, turns, project in [("b", 9, "shop"), ("A", 1, "shop"), ("c", 4, "报表")]
    ]
    mark(home, archived=[logs[1]])
    driver = launch()
    assert driver.titles == ["b", "c", "A"]
    header = driver.table.horizontalHeader()
    qtbot.mouseClick(
        header.viewport(), Qt.MouseButton.LeftButton, pos=header.rect().adjusted(0, 0, 40 - header.width(), 0).center()
    )
    assert driver.titles == ["A", "b", "c"]
    for place, titles in (
        ("报表", ["c"]),
        ("Archived", ["A"]),
        ("shop", ["A", "b"]),
        ("All sessions", ["A", "b", "c"]),
    ):
        driver.go(place)
        assert driver.titles == titles
    driver.press("Ctrl+F")
    qtbot.keyClicks(driver.shell.search, "a")
    assert driver.titles == ["A"]
    qtbot.keyClicks(driver.shell.search, "zzz")
    assert driver.shell.sessions.empty.heading.text() == "No title matches"
    driver.press("Esc", driver.shell.search)
    assert driver.titles == ["A", "b", "c"]


def test_an_update_moves_neither_selection_nor_scroll_position(home, launch):
    for number in range(70):
        add_session(home, f"S{number}", turns=1)
    driver = launch()
    chosen = [driver.titles[50], driver.titles[52]]
    driver.select(*chosen)

    def view():
        place = driver.table.rowViewportPosition(driver.titles.index(chosen[0]))
        return [session.name for session in driver.shell.sessions.selected], place, driver.table.currentIndex().data()

    before, changes = view(), []
    driver.shell.sessions.selection_changed.connect(lambda: changes.append(1))
    add_session(home, "Newest", turns=5)
    driver.wait(lambda: driver.titles[0] == "Newest")
    assert (view(), changes) == (before, [])


def test_details_keep_log_text_plain_and_offer_id_and_folder(home, launch, monkeypatch):
    title, opened = '<img src="file:///etc/passwd"> =1+1 & ../CON', []
    log = add_session(home, title)
    log.path.write_bytes(log.path.read_bytes() + b"rot")
    monkeypatch.setattr(QDesktopServices, "openUrl", opened.append)
    driver = launch()
    driver.select(title)
    driver.choose("Details")
    details = driver.window.findChild(Details)
    driver.wait(lambda: details.heading.text() == title)
    assert (details.heading.textFormat(), "damaged frame" in details.problem.text()) == (Qt.TextFormat.PlainText, True)
    assert "<img" not in driver.table.currentIndex().data(Qt.ItemDataRole.ToolTipRole)
    driver.click("Copy ID")
    driver.click("Show folder")
    assert QGuiApplication.clipboard().text() == log.id
    assert [url.toLocalFile() for url in opened] == [log.path.parent.as_posix()]


@pytest.mark.parametrize("name", ["v0", "v4"])
def test_real_homes_show_their_titles(tmp_path, launch, name):
    home, expected = sample_home(name, tmp_path)
    assert sorted(launch(home).titles) == sorted(
        s["title"] or "Untitled" for s in expected["sessions"] if not s["origin"]
    )


def test_browsing_and_deleting_read_the_home_only_off_the_gui_thread(home, launch):
    import sys

    new_log(home, "One").save(home)
    driver, touched, watching = launch(), [], [True]

    def audit(event, arguments):
        if watching and event in ("open", "os.listdir", "os.scandir", "sqlite3.connect"):
            on_gui_thread = threading.current_thread() is threading.main_thread()
            touched.extend([on_gui_thread] if str(home.root.parent) in str(arguments[0]) else [])

    sys.addaudithook(audit)
    try:
        driver.select("One")
        driver.choose("Delete…")
        driver.click("Move to Trash")
        driver.wait(lambda: not driver.titles)
        for place in list(driver.shell.pages.sidebar.places):
            driver.shell.pages.open(place.key)
            driver.settle()
    finally:
        watching.clear()
    assert set(touched) == {False}


def test_keys_select_from_nothing_and_down_leaves_the_search_field(home, launch):
    for title in ("Old cart", "New cart", "Other"):
        add_session(home, title)
    driver = launch()
    driver.press("Home")
    assert [session.name for session in driver.shell.sessions.selected] == driver.titles[:1]
    driver.table.clearSelection()
    driver.shell.search.setText("Old")
    driver.press("Down", driver.shell.search)
    assert driver.table.hasFocus()
    assert [session.name for session in driver.shell.sessions.selected] == ["Old cart"]


def test_painting_a_long_selection_asks_only_about_rows_on_screen(home, launch, monkeypatch):
    for number in range(200):
        new_log(home, f"Session {number}").save(home)
    asked, flags = set(), SessionModel.flags
    monkeypatch.setattr(SessionModel, "flags", lambda model, index: asked.add(index.row()) or flags(model, index))
    driver = launch()
    driver.press("Ctrl+A")
    asked.clear()
    driver.window.repaint()
    assert len(driver.shell.sessions.selected) == 200
    assert 0 < len(asked) < 100
