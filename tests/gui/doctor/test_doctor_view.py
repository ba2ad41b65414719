from PySide6.QtWidgets import QRadioButton

from dsh_companion.core.dsh.registry import registry_path
from dsh_companion.gui import doctor
from tests.support import breakages
from tests.support.homes import add_session, contents, decoded, locked, standing


def test_a_fault_that_appears_raises_a_banner_and_is_mended_only_on_request(home, launch, monkeypatch):
    monkeypatch.setattr(doctor, "_ROUND_MS", 200)
    log = add_session(home, "<img src=x>")
    sound, window = contents(home.sessions), launch()
    page = window.go("Doctor")
    window.wait(lambda: "found no faults" in window.text_of(page))
    window.go("All sessions")
    breakages.flat_notes(log)  # changes no snapshot
    assert "directly in a project folder" in window.wait(lambda: window.shell.banners.texts)[0]
    breakages.renamed_folder(log)
    window.wait(lambda: "1 more fault" in window.shell.banners.texts[0])
    assert not home.companion.exists()
    window.click("Review and mend")
    assert "Move “<img src=x>” to its right folder" in window.text_of(page)
    window.click("Mend all")
    window.wait(lambda: not window.shell.banners.texts)
    assert (contents(home.sessions), window.message) == (sound, "Mended 2 faults")


def test_the_user_chooses_between_two_differing_copies(home, launch):
    log = add_session(home, "Twice")
    stray = breakages.differing_copy(home, log)
    window = launch()
    window.click("Review and mend")
    assert not window.action("Mend all faults").isEnabled()
    window.click("Choose…")
    dialog = window.dialog("Twice")
    assert "Last prompt: “only in place”" in window.text_of(dialog)
    choices = dialog.findChildren(QRadioButton)
    assert [(choice.text()[:6], choice.isChecked()) for choice in choices] == [("2 turn", False), ("1 turn", False)]
    window.click(choices[1].text(), dialog)
    window.click("Keep this copy", dialog)
    window.wait(lambda: not window.shell.banners.texts)
    assert (stray.exists(), b"only in place" in decoded(log.path)) == (False, False)
    assert [b"only in place" in decoded(path) for path in home.companion.rglob("*.zstd")] == [True]


def test_a_choice_among_many_copies_fits_a_small_screen(home, launch, tmp_path):
    log = add_session(home, "Many")
    for number in range(9):
        breakages.same_id_elsewhere(home, log, tmp_path / str(number))
    window = launch()
    window.click("Review and mend")
    window.click("Choose…")
    dialog = window.dialog("Choose")
    assert dialog.height() < 640
    choices = dialog.findChildren(QRadioButton)
    for choice in choices[:-1]:
        window.press("Down", choice)
    window.press("Space", dialog.focusWidget())
    assert (choices[-1].isChecked(), choices[-1].visibleRegion().isEmpty()) == (True, False)
    window.click("Keep this copy", dialog)
    window.wait(lambda: not window.shell.banners.texts)
    assert len(list(home.sessions.rglob("*.zstd"))) == 1


def test_the_registry_is_repaired_once_dsh_has_quit(home, launch):
    log = add_session(home)
    before, broken = standing(home), b"\xef\xbb\xbf" + registry_path(home).read_bytes()
    registry_path(home).write_bytes(broken)
    with locked(log.path.parent):
        window = launch()
        assert "byte order mark" in window.wait(lambda: window.shell.banners.texts)[0]
        window.click("Review and mend")
        window.click("Mend")
        window.click("Queue until DSH quits", window.dialog("in the way"))
        window.wait(lambda: "waits until DSH quits" in window.message)
        assert registry_path(home).read_bytes() == broken
    window.shell.live.refresh()
    window.wait(lambda: not window.shell.banners.texts)
    assert standing(home) == before


def test_what_may_be_no_fault_raises_no_banner(home, launch):
    breakages.unpacked(add_session(home))
    window = launch()
    page = window.go("Doctor")
    window.wait(lambda: "this is no fault" in window.text_of(page))
    assert window.shell.banners.texts == []
