import json
import os
import shutil
from contextlib import ExitStack
from typing import NamedTuple

import pytest

from dsh_companion.cli import main as command_line
from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.host import install
from dsh_companion.core.host.status import look
from dsh_companion.core.i18n import use_language
from tests.support.homes import empty_home
from tests.support.real_dsh import DSH_COMMAND, RealDsh, wait_until
from tests.support.scripted_model import ScriptedModel

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@pytest.fixture(autouse=True)
def private_user(tmp_path, monkeypatch):
    """No test sees the developer's own home, settings or cache."""
    user = tmp_path / "user"
    user.mkdir()
    if "XDG_CACHE_HOME" not in os.environ:  # DSH unpacks its runtime there, which need not happen for each test
        monkeypatch.setenv("XDG_CACHE_HOME", os.path.expanduser("~/.cache"))
    for name, value in {"HOME": user, "USERPROFILE": user, "LC_ALL": "C.UTF-8"}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("DSH_COMPANION_CONFIG", str(user / "config"))
    monkeypatch.setenv("DSH_COMPANION_CACHE", str(user / "cache"))
    monkeypatch.delenv("DSH_HOME", raising=False)
    # Temporary paths are long, and on Windows a test's own spelling of them must stay the product's.
    monkeypatch.setattr("dsh_companion.core.dsh.home._LONGEST_USUAL_PROJECT_PATH", 260)
    use_language("en")
    return user


@pytest.fixture
def home(tmp_path):
    return empty_home(tmp_path / "home")


@pytest.fixture
def catalog(home):
    return Catalog(home)


@pytest.fixture
def every_log_is_long(monkeypatch):
    monkeypatch.setattr("dsh_companion.core.catalog.session._LONG_LOG_BYTES", 0)


@pytest.fixture
def project(tmp_path):
    """The workspace folder of `add_session`'s sessions."""
    folder = tmp_path / "projects" / "shop"
    folder.mkdir(parents=True, exist_ok=True)
    return folder.resolve()


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(home, capsys):
    """Runs a command in this process, on `home` unless it is given another."""

    def run(*words, home=home):
        capsys.readouterr()
        try:
            status = command_line.run(command_line.parse(["--home", str(home.root), *map(str, words)]))
        except SystemExit as usage:
            status = usage.code
        return Result(status, *capsys.readouterr())

    return run


@pytest.fixture
def model():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture
def start_dsh(home, model):
    """Starts the real DSH. It ends with the test, or earlier by `dsh.quit()`."""
    if not (shutil.which(DSH_COMMAND) or os.environ.get("CI")):
        pytest.skip("DSH's Python wheel is not installed")
    with ExitStack() as running:

        def start(home=home, connected=False):
            if connected:
                install.connect(home)
            dsh = running.enter_context(RealDsh(home.root, model))
            if connected:
                wait_until(lambda: dsh.process.pid in [bridge.endpoint.pid for bridge in look(home).bridges])
            return dsh

        yield start


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    if not (chromium or os.environ.get("CI")):
        pytest.skip("no chromium on PATH, and CHROMIUM does not name one")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])
        yield launched
        launched.close()
