import configparser
import subprocess
import sys
import zipfile

from tests.support.homes import PROJECT_ROOT

OPEN_THE_DEMO = """
import sys
sys.path.insert(0, sys.argv[1])
import dsh_companion
from dsh_companion.gui.app import make_application
from dsh_companion.gui.launcher import Launcher
assert dsh_companion.__file__.startswith(sys.argv[1])
launcher = Launcher(app := make_application())
launcher.start(None, None, demo=True)
launcher.window.shell.live.ready.connect(lambda: app.exit(0))
app.exec()
print(len(launcher.window.shell.live.snapshot.roots))
launcher.quit()
"""


def test_the_wheel_works_outside_the_checkout_with_its_resources(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=PROJECT_ROOT, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(installed := tmp_path / "installed")

    def names(folder):
        return {path.relative_to(folder) for path in folder.rglob("*")}

    assert names(installed / "dsh_companion" / "_resources") == names(PROJECT_ROOT / "resources")
    entry_points = configparser.ConfigParser()
    entry_points.read(next(installed.glob("*.dist-info/entry_points.txt")))
    assert entry_points["console_scripts"]["dsh-companion"] == "dsh_companion.__main__:main"
    shown = subprocess.run(
        [sys.executable, "-c", OPEN_THE_DEMO, installed], cwd=tmp_path, capture_output=True, check=True
    )
    assert int(shown.stdout) == 10
