"""Real drags between the window and PCManFM, on an X server of the test's own."""

import time
from contextlib import ExitStack

from dsh_companion.core.catalog.catalog import Catalog
from tests.support.desktop import Desktop, needs_desktop
from tests.support.homes import add_session, contents, empty_home
from tests.support.real_dsh import wait_until


@needs_desktop
def test_rows_and_chip_land_in_a_file_manager_and_drop_back_in(home, cli, tmp_path):
    log, kept, blank_spot = add_session(home, "购物车: 重构", subagents=1), tmp_path / "kept", (1600, 480)
    second = add_session(home, "Second")
    original = contents(home.sessions)
    kept.mkdir()
    with ExitStack() as running:
        desktop = Desktop(running, tmp_path)
        desktop.open_window(home)
        desktop.open_folder(kept)

        desktop.drag(desktop.find("购物车: 重构"), blank_spot)
        wait_until((kept / "购物车 重构.zip").exists)

        desktop.do("mousemove", *desktop.find("Second"), "click", 1, "sleep", 0.3, "key", "Delete")
        desktop.drag(desktop.find("Second.zip"), blank_spot)
        wait_until((kept / "Second.zip").exists)
        desktop.do("mousemove", *desktop.find("Move to Trash"), "click", 1)
        wait_until(lambda: not second.path.exists())

        (kept / "购物车 重构.zip").rename(tmp_path / "row.zip")  # so that the folder's first icon is the other
        time.sleep(1)
        desktop.drag((1360, 150), (500, 500))
        desktop.do("mousemove", *desktop.find("Import 1 session"), "click", 1)
        wait_until(second.path.exists)

    assert {name: content for name, content in contents(home.sessions).items() if content} == original
    other = empty_home(tmp_path / "other")
    assert cli("import", tmp_path / "row.zip", "--yes", home=other).status == 0
    assert set(Catalog(other).refresh().by_id) == {member.id for member in log.family}
    assert (kept / "Second.zip").exists()
