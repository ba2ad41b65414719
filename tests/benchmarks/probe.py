"""The app as it starts for a user, with a scene played in its window once rows are painted."""

import sys

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from dsh_companion.__main__ import main
from dsh_companion.gui.sessions.table import SessionTable

home, scene, *arguments = sys.argv[1:]
paint = SessionTable.paintEvent
filled = False


def note_first_rows(table, event):
    global filled  # noqa: PLW0603
    paint(table, event)
    if table.rows.rows and not filled:
        filled = True
        QTimer.singleShot(0, lambda: play(table.window().shell))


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


SessionTable.paintEvent = note_first_rows
sys.argv[1:] = ["--home", home]
sys.exit(main())
