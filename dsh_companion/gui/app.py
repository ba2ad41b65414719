"""The process of the window."""

import ctypes
import gc
import os
import signal
import sys

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from dsh_companion import __version__
from dsh_companion.core.i18n import tr
from dsh_companion.gui import failures
from dsh_companion.gui.launcher import Launcher

_COLLECT_MS = 300
_M_ARENA_MAX = -8
_SWITCH_SECONDS = 0.0002  # how long the GUI thread waits for a busy worker, each time that Qt calls back


def run_window(home: str | None, sessions_root: str | None, demo: bool) -> int:
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        print(
            tr("There is no display to open the window on. The commands work without one: see --help."), file=sys.stderr
        )
        return 1
    app = make_application()
    launcher = Launcher(app)
    failures.catch_unexpected(launcher.show_failure)
    launcher.ended.connect(lambda: app.exit(0))
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: app.exit(0))
    status = app.exec() if launcher.start(home, sessions_root, demo) else 0
    launcher.quit()
    return status


def make_application() -> QApplication:
    _glibc("mallopt", _M_ARENA_MAX, 1)  # else each thread has a heap, which keeps the memory of its largest job
    if _under_wine():
        QApplication.setDesktopSettingsAware(False)  # Qt aborts on Wine's desktop settings
    app = QApplication(["dsh-companion"])
    app.setApplicationName("DSH Companion")
    app.setApplicationVersion(__version__)
    app.setDesktopFileName("dsh-companion")
    app.setQuitOnLastWindowClosed(False)
    sys.setswitchinterval(_SWITCH_SECONDS)
    _collect_on_gui_thread(app)
    return app


def _collect_on_gui_thread(app: QApplication) -> None:
    """A collection on a worker would destroy Qt objects on the wrong thread. The timer also lets signals through."""
    gc.disable()
    gc.freeze()

    def collect() -> None:
        due = [count > limit for count, limit in zip(gc.get_count(), gc.get_threshold(), strict=True)]
        if due[0]:
            gc.collect(2 if due[2] else 1 if due[1] else 0)
            _glibc("malloc_trim", 0)

    timer = QTimer(app, interval=_COLLECT_MS)
    timer.timeout.connect(collect)
    timer.start()


def _glibc(function: str, *arguments: int) -> None:
    if sys.platform == "linux" and (call := getattr(ctypes.pythonapi, function, None)):
        call(*arguments)


def _under_wine() -> bool:
    if sys.platform != "win32":
        return False
    return hasattr(ctypes.WinDLL("ntdll"), "wine_get_version")
