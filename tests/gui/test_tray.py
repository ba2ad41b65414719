"""The tray and its balloon, on a real desktop."""

import json
import subprocess
import sys
from contextlib import ExitStack

from tests.support.desktop import Desktop, needs_desktop
from tests.support.homes import add_session
from tests.support.real_dsh import wait_until

WIDER = {"description": "x", "command": "true", "sandbox_permissions": "danger-full-access", "justification": "x"}


@needs_desktop
def test_closing_leaves_the_app_in_the_tray_and_a_click_on_a_notification_opens_it(home, start_dsh, tmp_path):
    log, dsh = add_session(home, "购物车"), start_dsh()
    with ExitStack() as running:
        desktop = Desktop(running, tmp_path)
        desktop.start("trayer", "--edge", "bottom", "--align", "right", "--widthtype", "pixel", "--width", 200)
        desktop.do("search", "--sync", "--onlyvisible", "--class", "trayer")
        app = desktop.open_window(home)

        def windows(wide):
            """The main window is wide and a balloon is narrow; the tray's icon is smaller than either."""
            try:
                found = desktop.do("search", "--onlyvisible", "--pid", app.pid).split()
                sizes = {id: desktop.do("getwindowgeometry", id).split()[-1].split("x") for id in found}
            except subprocess.CalledProcessError:
                return []
            return [id for id, (width, height) in sizes.items() if (int(width) > 800) == wide and int(height) > 40]

        def close_window():
            desktop.do("windowactivate", "--sync", windows(True)[0], "key", "alt+F4")
            wait_until(lambda: not windows(True))

        def click_balloon():
            wait_until(lambda: windows(False))
            desktop.do("mousemove", "--window", windows(False)[0], 60, 40, "click", 1)
            wait_until(lambda: windows(True) and not windows(False))

        desktop.find("购物车")
        close_window()
        click_balloon()  # it says that the app is still running
        close_window()
        assert (app.poll(), windows(False)) == (None, [])

        dsh.send(log.id, f"Do it\n!tool bash {json.dumps(WIDER)}")
        click_balloon()
        desktop.find("Transcript")

        close_window()
        assert desktop.start(sys.executable, "-m", "dsh_companion", "--home", home.root).wait(60) == 0
        wait_until(lambda: windows(True))
        desktop.do("windowactivate", "--sync", windows(True)[0], "key", "ctrl+q")
        assert app.wait(60) == 0
