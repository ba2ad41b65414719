"""A real desktop of the test's own: an X server, a window manager, and a mouse."""

import json
import os
import shutil
import subprocess
import sys
import time

import pytest

from tests.support.homes import PROJECT_ROOT
from tests.support.real_dsh import wait_until

TOOLS = ("Xvfb", "openbox", "pcmanfm", "trayer", "xdotool", "dbus-daemon")
needs_desktop = pytest.mark.skipif(
    not (all(map(shutil.which, TOOLS)) or (os.environ.get("CI") and sys.platform == "linux")), reason=f"needs {TOOLS}"
)

# The real window, which also says where on the screen its parts are, as a person would see.
WINDOW = """
import json, sys
from pathlib import Path
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QPushButton, QWidget
from dsh_companion.gui.app import make_application
from dsh_companion.gui.launcher import Launcher
from dsh_companion.core.files import write_atomically

def report():
    top, table = app.activeModalWidget() or launcher.window, launcher.window.shell.sessions.table
    parts = {w.text() if isinstance(w, QPushButton) else w.accessibleName(): w.mapToGlobal(w.rect().center())
             for w in top.findChildren(QWidget) if w.isVisible() and w.isEnabled()}
    for row, (session, _) in enumerate(table.rows.rows):
        parts[session.name] = table.viewport().mapToGlobal(table.visualRect(table.rows.index(row, 0)).center())
    write_atomically(Path(sys.argv[2]), json.dumps({name: at.toTuple() for name, at in parts.items()}).encode())

app = make_application()
launcher = Launcher(app)
launcher.ended.connect(lambda: app.exit(0))
launcher.start(sys.argv[1], None, False)
launcher.window.setGeometry(0, 30, 1100, 700)
timer = QTimer(interval=200, timeout=report)
timer.start()
app.exec()
"""


class Desktop:
    def __init__(self, running, scratch):
        self._running, self._parts = running, scratch / "parts.json"
        self.environment = os.environ | {"QT_QPA_PLATFORM": "xcb", "NO_AT_BRIDGE": "1", "GIO_USE_VFS": "local"}
        self.environment |= dict.fromkeys(("XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"), str(scratch))
        server = self.start("Xvfb", "-displayfd", "1", "-screen", "0", "1800x900x24", "-nolisten", "tcp")
        self.environment["DISPLAY"] = ":" + server.stdout.readline().strip()
        bus = self.start("dbus-daemon", "--session", "--nofork", "--print-address")
        self.environment["DBUS_SESSION_BUS_ADDRESS"] = bus.stdout.readline().strip()
        self.start("openbox", "--startup", "echo ready").stdout.readline()

    def start(self, *command):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True, "cwd": PROJECT_ROOT}
        process = self._running.enter_context(
            subprocess.Popen(list(map(str, command)), env=self.environment, **options)
        )
        self._running.callback(process.terminate)
        return process

    def do(self, *words):
        command = ["xdotool", *map(str, words)]
        return subprocess.run(
            command, env=self.environment, check=True, capture_output=True, text=True, timeout=60
        ).stdout

    def open_folder(self, folder):
        self.start("pcmanfm", folder)
        window = self.do("search", "--sync", "--onlyvisible", "--name", f"^{folder.name}$").split()[0]
        self.do("windowsize", window, 640, 600, "windowmove", "--sync", window, 1150, 30)

    def open_window(self, home):
        return self.start(sys.executable, "-c", WINDOW, home.root, self._parts)

    def find(self, name):
        wait_until(lambda: self._parts.exists() and name in json.loads(self._parts.read_bytes()))
        time.sleep(0.5)  # a new window is placed after it is shown
        return json.loads(self._parts.read_bytes())[name]

    def drag(self, start, end):
        self.do("mousemove", *start, "mousedown", 1)
        for step in (0.03, 0.06, 0.1, 0.3, 0.5, 0.7, 0.9, 0.96, 0.98, 0.99, 1):
            self.do("mousemove", *(round(a + (b - a) * step) for a, b in zip(start, end, strict=True)), "sleep", 0.15)
        self.do("mouseup", 1)
