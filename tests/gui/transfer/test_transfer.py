import threading

import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit

from dsh_companion.core import files, places
from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.transfer import export as exporting
from dsh_companion.core.transfer.zipped import BadArchive
from tests.support.archives import members, write_zip
from tests.support.homes import add_session, contents, empty_home, new_log
from tests.support.keyboard import tab_stops

KEY = "sk-" + "0f3a9c41d27b4e6f" * 2
LEFT = Qt.MouseButton.LeftButton


def answer_file_dialog(app, path):
    """Gives the name that it had suggested. None cancels."""
    dialog = app.wait(lambda: next((d for d in app.window.findChildren(QFileDialog) if d.isVisible()), None))
    field = dialog.findChild(QLineEdit, "fileNameEdit")
    suggested = field.text()
    field.setText(str(path))
    dialog.accept() if path else dialog.reject()
    return suggested


def drop(app, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(path) for path in paths])
    for kind in (QDragEnterEvent, QDropEvent):
        event = kind(QPointF(400, 300), Qt.DropAction.CopyAction, data, LEFT, Qt.KeyboardModifier.NoModifier)
        QApplication.sendEvent(app.window, event)


@pytest.fixture
def held_verification(monkeypatch):
    """An archive is not finished until this event is set."""
    released, verify = threading.Event(), exporting.verify_archive
    monkeypatch.setattr(exporting, "verify_archive", lambda *args: released.wait(30) and verify(*args))
    yield released
    released.set()


def test_export_writes_a_masked_page_and_never_overwrites_unasked(home, launch, tmp_path):
    log = new_log(home, "报表: a/b")
    log.exchange(f"use {KEY}", "noted")
    log.save(home)
    app, page = launch(), tmp_path / "v1.2.html"
    app.select("报表: a/b")
    app.press("Ctrl+E")
    app.click("Web page (.html)")
    app.click("Export…")
    assert answer_file_dialog(app, tmp_path / "v1.2") == "报表 a b.html"
    app.wait(lambda: "Exported “v1.2.html”" in app.message)
    assert "use [masked]" in page.read_text("utf-8")

    page.write_bytes(b"mine")
    app.choose("Export…")
    app.click("Export…")
    answer_file_dialog(app, tmp_path / "v1.2")
    assert "nothing is overwritten" in app.text_of(app.dialog("did not work"))
    app.click("Close")
    assert page.read_bytes() == b"mine"


def begin_deleting_with_export(app, title, path):
    app.select(title)
    app.choose("Delete permanently…")
    app.click("Export first…")
    answer_file_dialog(app, path)
    app.wait(app.dialog("Delete").delete_button.isEnabled)
    app.dialog("Delete").delete_button.click()


def test_export_first_deletes_only_after_verifying(home, launch, tmp_path, held_verification):
    log = add_session(home, "Doomed", subagents=1)
    logs, app, archive = [member.path.read_bytes() for member in log.family], launch(), tmp_path / "out" / "kept.zip"
    archive.parent.mkdir()
    begin_deleting_with_export(app, "Doomed", archive)
    app.wait(lambda: list(archive.parent.iterdir()))
    assert (archive.exists(), log.path.exists()) == (False, True)

    held_verification.set()

    app.wait(lambda: "Deleted 1 session permanently" in app.message)
    assert not log.path.exists()
    assert set(logs) < set(members(archive).values())


def test_what_the_archive_cannot_hold_goes_to_the_trash_instead(home, cli, launch, tmp_path):
    log = add_session(home, "Edited", turns=2)
    cli("history", "delete", log.id, 1, "--yes")
    app = launch()
    begin_deleting_with_export(app, "Edited", tmp_path / "kept.zip")
    app.wait(lambda: app.message == "Moved 1 session to Trash")
    assert any("deleted exchanges" in text for text in app.shell.banners.texts)
    assert [item["id"] for item in cli("trash", "list", "--json").json] == [log.id]


@pytest.mark.parametrize("mishap", ["fails", "is cancelled"])
def test_nothing_is_deleted_if_the_export(home, launch, tmp_path, monkeypatch, held_verification, mishap):
    def fail(*_):
        raise BadArchive("its checksum is wrong")

    log = add_session(home, "Doomed")
    if mishap == "fails":
        monkeypatch.setattr(exporting, "verify_archive", fail)
    app = launch()
    begin_deleting_with_export(app, "Doomed", tmp_path / "kept.zip")
    if mishap == "fails":
        assert "checksum" in app.text_of(app.dialog("nothing was deleted"))
    app.click("Close" if mishap == "fails" else "Cancel")
    held_verification.set()
    app.settle()
    assert (log.path.exists(), (tmp_path / "kept.zip").exists()) == (True, False)


def test_drag_that_ends_too_early_offers_no_file_and_says_so(home, launch, qtbot, tmp_path, held_verification):
    add_session(home, "Large")
    add_session(home, "Other")
    files.write_new(left_over := places.staged_exports_folder(home) / "earlier-run" / "old.zip", b"")
    app = launch()
    app.wait(lambda: not left_over.parent.exists())
    app.select("Large")
    viewport, rows = app.table.viewport(), [app.table.visualRect(app.table.rows.index(n, 0)).center() for n in (0, 1)]
    start, other = rows if app.titles[0] == "Large" else reversed(rows)
    qtbot.mousePress(viewport, LEFT, pos=start)
    for at in (start + QPoint(20, 0), start + QPoint(40, 0), other, other + QPoint(5, 0)):
        qtbot.mouseMove(viewport, at)
    qtbot.mouseRelease(viewport, LEFT, pos=other)
    app.wait(lambda: contents(places.staged_exports_folder(home)))
    assert [session.name for session in app.shell.sessions.selected] == ["Large"]
    assert not list(places.staged_exports_folder(home).rglob("*.zip"))

    held_verification.set()

    app.wait(lambda: any("“Large.zip” was not ready" in text for text in app.shell.banners.texts))
    app.click("Save as…")
    answer_file_dialog(app, tmp_path / "saved.zip")
    app.wait((tmp_path / "saved.zip").exists)


def test_dropped_archives_are_previewed_one_by_one(home, launch, cli, tmp_path):
    source, good, new = empty_home(tmp_path / "far" / "home"), tmp_path / "good.zip", tmp_path.resolve() / "new"
    log, twin = add_session(source, "<b>Returning</b>", subagents=1), add_session(source, "Twin")
    twin.save(home)
    assert cli("export", log.id, twin.id, "-o", good, home=source).status == 0
    (tmp_path / "far" / "projects" / "shop").rename(new)
    app, before = launch(), contents(home.root, but=())

    drop(app, write_zip(tmp_path / "bad.zip", {"../x": b""}), good)

    app.wait(lambda: "leads out of the archive" in app.text_of(app.dialog("bad.zip")))
    app.click("Close")
    dialog = app.dialog("good.zip")
    app.wait(lambda: "does not exist here" in app.text_of(dialog))
    assert "“Twin”: A session with the id" in app.text_of(dialog)
    assert dialog.tree.topLevelItem(0).child(0).text(0) == "<b>Returning</b>"
    app.click("Choose folder…")
    answer_file_dialog(app, new)
    assert contents(home.root, but=()) == before
    app.click("Import 1 session", dialog)

    app.wait(lambda: "<b>Returning</b>" in app.titles and "Imported 1 session" in app.message)
    assert {Catalog(home).refresh().by_id[member.id].cwd for member in log.family} == {str(new)}
    app.wait(lambda: app.shell.sessions.only and app.shell.sessions.only.id == log.id)

    app.choose("Import…")
    answer_file_dialog(app, good)
    app.wait(lambda: "nothing to import" in app.text_of(app.dialog("good.zip")))
    app.click("Close")


def test_undo_moves_an_import_to_the_trash_but_keeps_what_has_been_used_since(home, launch, cli, tmp_path):
    source, archive = empty_home(tmp_path / "far"), tmp_path / "two.zip"
    idle, used = add_session(source, "Idle", subagents=2), add_session(source, "Used")
    cli("export", idle.id, used.id, "-o", archive, home=source)
    app = launch()
    drop(app, archive)
    dialog = app.dialog("two.zip")
    app.wait(dialog.tree.isVisible)
    assert dialog.frameGeometry().center().y() == pytest.approx(app.window.frameGeometry().center().y(), abs=2)
    app.click("Import 2 sessions", dialog)
    app.wait(lambda: app.message == "Imported 2 sessions")
    used.exchange("one more", "fine")
    used.save(home)

    app.click("Undo")

    assert "gained a turn" in app.text_of(app.dialog("1 change was not made"))
    app.click("Close")
    assert list(Catalog(home).refresh().by_id) == [used.id]
    assert cli("trash", "restore", idle.id, "--yes").status == 0
    assert set(Catalog(home).refresh().by_id) == {used.id, *(member.id for member in idle.family)}


def test_the_keyboard_starts_on_the_kind_of_export_and_tabs_down_the_delete_dialog(home, launch, tmp_path):
    add_session(home, "Cart")
    app = launch()
    app.select("Cart")
    app.press("Ctrl+E")
    dialog = app.dialog("Export")
    for keys in ("Down", "Return"):
        app.press(keys, dialog.focusWidget())
    answer_file_dialog(app, tmp_path / "cart")
    app.wait((tmp_path / "cart.html").exists)

    app.choose("Delete…")
    dialog = app.dialog("Delete")
    app.wait(dialog.delete_button.isEnabled)
    assert tab_stops(app, dialog.tree, 2) == ["Export first…", "Delete permanently"]
    app.click("Cancel")
