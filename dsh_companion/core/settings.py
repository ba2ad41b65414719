"""What the window remembers."""

from pathlib import Path
from typing import Any, Literal

from dsh_companion.core import files, places, stored
from dsh_companion.core.errors import Refused


class Settings(stored.Record, frozen=True, kw_only=True):
    home: str | None = None
    sessions_root: str | None = None
    language: str = ""  # empty: the system's
    theme: Literal["system", "light", "dark"] = "system"
    empty_trash_after_days: int = 0  # 0: never
    notify_long_turns: bool = False
    window: dict[str, Any] = {}  # layout and the like, by the name of the part that it belongs to


def _path() -> Path:
    return places.config_folder() / "settings.json"


def load_settings() -> Settings:
    try:
        return stored.load(_path(), Settings)
    except (OSError, Refused):
        return Settings()


def save_settings(settings: Settings) -> None:
    path = _path()
    try:
        stored.load(path, Settings)
    except FileNotFoundError:
        pass
    except Refused:  # damaged, or from a newer release: not ours to overwrite
        files.rename(path, path.with_suffix(".json.unreadable"))
    stored.save(path, settings)
