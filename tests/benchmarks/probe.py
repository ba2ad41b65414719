"""The app as it starts for a user, with a scene played in its window once rows are painted."""

import faulthandler
import sys

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from dsh_companion.__main__ import main
from dsh_companion.gui.sessions.delegate import SessionDelegate

home, scene, *arguments = sys.argv[1:]
paint, painted = SessionDelegate.paint, []


def note_first_row(delegate, *cell):
    paint(delegate, *cell)
    if not painted:
        painted.append(True)
        QTimer.singleShot(0, lambda: play(delegate.parent().window().shell))


def play(shell):
    print("filled", flush=True)
    try:
        from tests.benchmarks.scenes import Scenes

        Scenes(shell).play(scene, *arguments)
    except Exception:
        sys.__excepthook__(*sys.exc_info())
        QApplication.exit(1)
    else:
        QApplication.exit(0)


faulthandler.dump_traceback_later(1800, exit=True)
SessionDelegate.paint = note_first_row
sys.argv[1:] = ["--home", home]
sys.exit(main())
