"""Finding a DSH home, and the places inside it."""

import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from dsh_companion.core import files
from dsh_companion.core.errors import Refused
from dsh_companion.core.i18n import tr

PATCH_NAME = "cordis.patch.yml"
_LOG_ROW, _STORAGE_ROW = "session-persistence-jsonl", "storage-json"
_HOME_PATH_CALL = re.compile(r"dshHomePath\(((?:\s*(['\"])[^'\"\\]*\2\s*,?)*)\s*\)")
_DEEPEST_CHOICE = 4  # sessions/<project>/<id>/<log>
_LONGEST_USUAL_PROJECT_PATH = 160  # of 260; a session's folder and its longest file name need the rest


class NoHome(Refused):
    code = "no-home"


class Home(msgspec.Struct, frozen=True):
    root: Path
    sessions: Path
    storages: Path
    compressed: bool = True

    @property
    def companion(self) -> Path:
        return self.root / "companion"

    @property
    def attachments(self) -> Path:
        return self.root / "attachments" / "v1"

    def address(self, path: Path) -> str:
        """A name for `path` that still holds after the home has moved."""
        for area, folder in (("sessions",), self.sessions), (("storages",), self.storages), ((), self.root):
            if (parts := parts_below(folder, path)) is not None:
                return "/".join(area + parts)
        raise Refused(tr("{path} lies outside the DSH home.", path=path))

    def path(self, address: str) -> Path:
        area, *rest = parts = address.split("/")
        if any(part in ("", ".", "..") or Path(part).name != part for part in parts):
            raise Refused(tr("{path} lies outside the DSH home.", path=address))
        return {"sessions": self.sessions, "storages": self.storages}.get(area, self.root / area).joinpath(*rest)


def parts_below(folder: Path, path: Path) -> tuple[str, ...] | None:
    """As `relative_to`, which is too slow for thousands of paths, for a path that was built from `folder`."""
    depth = len(folder.parts)
    return path.parts[depth:] if path.parts[:depth] == folder.parts else None


def typed_path(text: str | Path) -> Path:
    """A path as people paste it: quoted, padded, relative, a URL, with `~` or variables. Links stay as spelled."""
    if os.path.lexists(text):
        return Path(os.path.abspath(text))
    bare = str(text).strip().strip("\"'“”‘’")
    if bare.lower().startswith("file://"):
        from urllib.request import url2pathname

        bare = url2pathname(bare[len("file:") :].replace("//localhost/", "///", 1))
    as_dropped = bare if sys.platform == "win32" else re.sub(r"\\(.)", r"\1", bare)  # a terminal escapes spaces
    readings = [os.path.abspath(os.path.expanduser(form)) for form in (bare, os.path.expandvars(bare), as_dropped)]
    return Path(next(filter(os.path.lexists, readings), readings[0]))


def default_root(environment: Mapping[str, str] = os.environ) -> Path:
    return typed_path(environment.get("DSH_HOME", "").strip() or "~/.dsh")


def find_home(chosen: str | Path | None = None, sessions_root: str | Path | None = None) -> Home:
    """The home at `chosen`, which may also be a folder inside the home, or the one that holds `.dsh`."""
    start = typed_path(chosen) if chosen else default_root()
    if not start.exists():
        raise NoHome(tr("There is no DSH home at {path}: the folder does not exist.", path=start))
    inside = [up.parent for up in (start, *start.parents)[:_DEEPEST_CHOICE] if up.name in ("sessions", "profiles")]
    candidates = [start, *inside, start / ".dsh"]
    # A profile's folder holds a patch too, so a patch alone is the weakest sign.
    root = next((folder for folder in candidates if _has_home_folders(folder)), None)
    if root is None and not (sessions_root or (start / PATCH_NAME).exists() or _is_new_home(start)):
        raise NoHome(tr("{path} is not a DSH home: it has no sessions, storages or profiles folder.", path=start))
    home = _configured(root or start, roots_known=bool(sessions_root))
    sessions = typed_path(sessions_root) if sessions_root else home.sessions
    if sessions_root and not sessions.is_dir():
        raise NoHome(tr("The sessions folder {path} does not exist.", path=sessions_root))
    return msgspec.structs.replace(home, sessions=_reachable(sessions) if sys.platform == "win32" else sessions)


def _reachable(sessions: Path) -> Path:
    """DSH spends five characters on each Chinese one in a project's folder, so its logs can lie past Windows' limit."""
    with suppress(OSError):
        if len(str(sessions)) + max(map(len, os.listdir(sessions)), default=0) > _LONGEST_USUAL_PROJECT_PATH:
            return Path(files.extended_spelling(os.path.abspath(sessions)))
    return sessions


def _has_home_folders(folder: Path) -> bool:
    return any((folder / name).is_dir() for name in ("sessions", "storages", "profiles"))


def _is_new_home(folder: Path) -> bool:
    return folder.is_dir() and all(child.name == "companion" for child in folder.iterdir())


def _configured(root: Path, roots_known: bool) -> Home:
    """Follow the patch layers that move DSH's folders or turn compression off."""
    configs: dict[str, dict[str, str]] = {_LOG_ROW: {}, _STORAGE_ROW: {}}
    for layer in (root / "profiles" / "desktop", root / "profiles" / "web", root):
        patch = layer / PATCH_NAME
        content = patch.read_bytes() if patch.is_file() else b""
        if any(row.encode() in content for row in configs):
            from dsh_companion.core.dsh.patch import row_configs  # YAML is slow to import and seldom needed

            configs |= row_configs(content)

    def folder(row: str, default: str) -> Path:
        value = configs[row].get("root", f"dshHomePath('{default}')")
        if call := _HOME_PATH_CALL.fullmatch(value):
            return Path(os.path.abspath(root.joinpath(*re.findall(r"['\"]([^'\"]*)['\"]", call[1]))))
        if os.path.isabs(value):
            return Path(value)
        if roots_known or row != _LOG_ROW:
            return root / default
        raise NoHome(tr("A patch moves the sessions to “{value}”, which only DSH can work out. "
                        "Name that folder with --sessions-root, or in Settings.", value=value))  # fmt: skip

    compressed = configs[_LOG_ROW].get("compression") != "none"
    return Home(root, folder(_LOG_ROW, "sessions"), folder(_STORAGE_ROW, "storages"), compressed)
