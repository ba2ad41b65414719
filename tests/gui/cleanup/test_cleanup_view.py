import pytest
from PySide6.QtCore import QPoint, Qt

from dsh_companion.core.changes import trash
from dsh_companion.core.display import now_ms
from tests.support.clutter import add_image, cluttered
from tests.support.homes import add_session, contents, mark, standing
from tests.support.keyboard import tab_stops


def open_view(window):
    page = window.go("Clean up")
    window.wait(lambda: page.review.survey)
    return page


def cell(table, row, column=0, role=Qt.ItemDataRole.DisplayRole):
    return table.model().index(row, column).data(role)


def row_of(table, text):
    return next(row for row in range(table.model().rowCount()) if cell(table, row).startswith(text))


def tick(window, table, text):
    area = table.visualRect(table.model().index(row_of(table, text), 0))
    window.qtbot.mouseClick(
        table.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(area.left() + 16, area.center().y())
    )


def sweep(window):
    window.click("Move to Trash…")
    dialog = window.dialog("to Trash?")
    text = window.text_of(dialog)
    window.click("Move to Trash", dialog)
    window.wait(lambda: "Moved" in window.message)
    return text


def test_the_suggestions_take_no_conversation_and_undo_gives_everything_back(home, launch):
    made = cluttered(home)
    before = contents(home.sessions), contents(home.attachments), standing(home)
    window = launch()
    page = open_view(window)
    assert (page.ticked, window.action("Move ticked to Trash…").isEnabled()) == (set(), False)
    assert not home.companion.exists()
    window.click("Tick suggested")
    sweep(window)
    kept = {f"{log.id}/session.v4.jsonl.zstd" for log in made if log is not made.blank}
    assert ({name.partition("/")[2] for name in contents(home.sessions)}, contents(home.attachments)) == (kept, {})
    window.wait(lambda: not page.suggested and page.kinds.shares[-1].bytes)
    window.choose("Undo")
    window.wait(lambda: window.message == "Undone")
    assert (contents(home.sessions), contents(home.attachments), standing(home)) == before


def test_a_pinned_session_is_ticked_only_by_its_own_box(home, launch):
    pinned, plain = add_session(home, "<b>Pinned one</b>"), add_session(home, "Plain one")
    mark(home, pinned=[pinned])
    window = launch()
    review = open_view(window).review
    tick(window, review.groups, "Unused for")
    assert len(review.ticked) == 1
    review.items.selectAll()
    for expected in (0, 1):
        window.press("Space", review.items)
        assert len(review.ticked) == expected
    assert cell(review.items, row_of(review.items, "<b>Pinned"), 1) == "Pinned"
    tick(window, review.items, "Plain one")
    tick(window, review.items, "<b>Pinned")
    assert "Pinned: 1" in sweep(window)
    assert (pinned.path.exists(), plain.path.exists()) == (False, True)


def test_a_tick_lapses_when_the_session_is_used_or_the_days_change(home, launch):
    used, _ = add_session(home, "Used"), add_session(home, "Idle")
    window = launch()
    review = open_view(window).review
    tick(window, review.groups, "Unused for")
    assert len(review.ticked) == 2
    used.exchange("one more", "fine")
    used.save(home)
    window.wait(lambda: len(review.ticked) == 1)
    review.days.setValue(3650)
    window.wait(lambda: not review.ticked)
    assert cell(review.groups, row_of(review.groups, "Unused for")) == "Unused for 3,650 days"


def test_an_unreadable_log_is_named_and_no_attachment_can_be_ticked(home, launch):
    add_image(home, b"an image")
    add_session(home).path.write_bytes(b"garbage")
    window = launch()
    page = open_view(window)
    tick(window, page.review.groups, "Unused attachments")
    assert (page.ticked, "a log cannot be read" in window.text_of(page)) == (set(), True)


def test_segments_are_to_scale_and_their_names_lead_to_their_workspace(home, launch):
    for number in range(17):
        add_session(home, f"In p{number}", turns=1 + number, project=f"p{number}")
    window = launch()
    picture = open_view(window).workspaces
    total = sum(map(len, contents(home.sessions).values()))
    widths = {share: segment.width() / picture.width() for share, segment, _ in picture.places()}
    assert widths == pytest.approx({share: share.bytes / total for share in picture.shares})
    assert sum(widths.values()) == pytest.approx(1)
    assert all(picture.rect().contains(name.toRect()) for *_, name in picture.places())
    name = next(name for share, _, name in picture.places() if share.title == "p16")
    window.qtbot.mouseClick(picture, Qt.MouseButton.LeftButton, pos=name.center().toPoint())
    assert window.titles == ["In p16"]


def test_the_keyboard_alone_ticks_one_session_and_reaches_the_buttons(home, launch):
    large, small = add_session(home, "Large", turns=5), add_session(home, "Small")
    window = launch()
    window.press("Ctrl+4")
    review = window.shell.pages.currentWidget().review
    window.wait(lambda: review.survey and review.groups.hasFocus())
    assert tab_stops(window, review.groups, 2) == ["Days", "Items"]
    assert review.items.selected_rows == [0]
    window.press("Space", review.items)
    assert tab_stops(window, window.shell.pages.sidebar, 2) == ["Move to Trash…", "Groups"]
    sweep(window)
    assert (large.path.exists(), small.path.exists()) == (False, True)


def test_an_empty_home_has_nothing_to_take(launch):
    window = launch()
    assert "Nothing to take here" in window.text_of(open_view(window))


@pytest.mark.parametrize(("settings", "left"), [({}, 2), ({"empty_trash_after_days": 30}, 1)])
def test_the_trash_is_emptied_of_old_entries_only_if_that_is_set(home, cli, launch, monkeypatch, settings, left):
    old, recent = add_session(home), add_session(home)
    with monkeypatch.context() as past:
        past.setattr(trash, "now_ms", lambda: now_ms() - 400 * trash.DAY_MS)
        cli("delete", old.id, "--yes")
    cli("delete", recent.id, "--yes")
    launch(**settings).settle()
    assert [found.entry.id for found in trash.trashed(home)] == [recent.id, old.id][:left]
