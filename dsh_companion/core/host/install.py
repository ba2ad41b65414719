"""Connecting: the bridge's module goes under `<home>/companion/`, and one line into the home's patch."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from dsh_companion.core import files
from dsh_companion.core.dsh import patch
from dsh_companion.core.dsh.home import PATCH_NAME, Home
from dsh_companion.core.errors import Refused
from dsh_companion.core.host.bridge import announced_bridges
from dsh_companion.core.host.status import HostStatus, is_alive, look
from dsh_companion.core.i18n import tr
from dsh_companion.core.progress import Progress, silently, wait_until
from dsh_companion.core.resources import RESOURCES

BRIDGE_VERSION = 1
"""DSH keeps running the code that it first loaded under a file name, so changed code needs a new number."""

_PLUGIN_ID = "companion-bridge"
_MODULE = f"bridge-{BRIDGE_VERSION}.mjs"
_LOAD_SECONDS = 12
_NOTICE_SECONDS = 3


def explanation() -> str:
    return tr(
        "This adds a small plugin to DSH, so that DSH Companion can stop, delete, edit and hand off sessions while "
        "DSH is running. It is one file in the home's companion folder and one line in cordis.patch.yml, listens "
        "only on this computer, and Disconnect removes both."
    )


def not_loaded_sentence() -> str:
    return tr(
        "The plugin is installed, but the running DSH has not loaded it. It needs DSH 0.2 or later, "
        "as the web UI or the desktop app; restarting DSH may help."
    )


def installed_version(home: Home) -> int | None:
    with _patch_of(home) as (_, content):
        module = None if content is None else patch.plugin_module(content, _PLUGIN_ID)
    number = re.search(r"bridge-(\d+)\.mjs$", module or "")
    return None if module is None else int(number[1]) if number else 0


def connect(home: Home, progress: Progress = silently) -> HostStatus:
    """Install or update the bridge, and wait for a running DSH to load it."""
    version = installed_version(home)
    if version is not None and version > BRIDGE_VERSION:
        raise Refused(tr("A newer DSH Companion has connected this home. Update this one."))
    module, source = home.companion / _MODULE, (RESOURCES / "bridge" / _MODULE).read_bytes()
    if version is not None and not (version == BRIDGE_VERSION and module.exists() and module.read_bytes() == source):
        disconnect(home)
        if look(home).running:  # DSH loads an entry anew only after it has seen it go
            wait_until(lambda: False, _NOTICE_SECONDS, progress)
        version = None
    if version is None:
        home.companion.mkdir(mode=0o700, exist_ok=True)
        files.write_atomically(module, source)
        try:
            _change_patch(home, lambda content: patch.with_plugin(content, _PLUGIN_ID, f"./companion/{_MODULE}"))
        except (Refused, OSError):
            if installed_version(home) is None:  # else another companion was quicker, and its entry needs the module
                module.unlink()
            raise
    if look(home).running:
        wait_until(lambda: look(home).connected, _LOAD_SECONDS, progress)
    return look(home)


def disconnect(home: Home) -> None:
    """The entry goes before the module: an older DSH does not boot with an entry whose module is missing."""
    _change_patch(home, lambda content: content and patch.without_plugin(content, _PLUGIN_ID))
    wait_until(lambda: not any(map(is_alive, announced_bridges(home))), _LOAD_SECONDS)
    for module in home.companion.glob("bridge-*.mjs"):
        module.unlink()
    forget_dead_hosts(home)


def forget_dead_hosts(home: Home) -> None:
    for bridge in announced_bridges(home):
        if not is_alive(bridge):
            files.remove(bridge.folder)


def _change_patch(home: Home, change: Callable[[bytes | None], bytes | None]) -> None:
    with _patch_of(home) as (path, content):
        changed = change(content)
    file = path.resolve()  # a link into the user's dotfiles stays a link
    if changed is None:
        file.unlink(missing_ok=True)
    elif changed != content:
        files.write_atomically(file, changed)


@contextmanager
def _patch_of(home: Home) -> Iterator[tuple[Path, bytes | None]]:
    path = home.root / PATCH_NAME
    try:
        yield path, path.read_bytes() if path.exists() else None
    except Refused as error:
        raise Refused(tr("{path} was left as it is. {cause}", path=path, cause=error)) from error
