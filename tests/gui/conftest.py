import pytest
from PySide6.QtWidgets import QApplication, QDialog

from dsh_companion.core.settings import Settings, save_settings
from dsh_companion.gui.launcher import Launcher
from tests.support.driver import Driver


@pytest.fixture
def launch(qtbot, home):
    """Opens the real window on `home`, with any `Settings` fields, and gives a `Driver` once its list is there.

    The test fails if it leaves a dialog open.
    """
    launchers = []

    def start(home=home, *, demo=False, **settings):
        if settings:
            save_settings(Settings(**settings))
        launchers.append(launcher := Launcher(QApplication.instance()))
        assert launcher.start(str(home.root) if home else None, None, demo)
        return Driver(qtbot, launcher).settle()

    yield start
    left_open = [w.accessibleName() for w in QApplication.topLevelWidgets() if isinstance(w, QDialog) and w.isVisible()]
    for launcher in launchers:
        launcher.quit()
    qtbot.wait(1)
    assert left_open == []
