"""The settings in force, saved off the GUI thread."""

import logging
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import msgspec

from dsh_companion.core.settings import Settings, save_settings

T = TypeVar("T")


class Preferences:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._writer = ThreadPoolExecutor(1, "settings")

    def change(self, **fields: Any) -> None:
        changed = msgspec.structs.replace(self.settings, **fields)
        if changed != self.settings:
            self.settings = changed
            self._writer.submit(self._save)

    def remember(self, name: str, value: object) -> None:
        """Keep a part of the layout, or any other small JSON value."""
        self.change(window=self.settings.window | {name: msgspec.to_builtins(value)})

    def recall(self, name: str, kind: type[T], default: T) -> T:
        try:
            return msgspec.convert(self.settings.window[name], kind)
        except (KeyError, msgspec.ValidationError):
            return default

    def close(self) -> None:
        self._writer.shutdown()

    def _save(self) -> None:
        try:
            save_settings(self.settings)
        except OSError:
            logging.getLogger(__name__).exception("settings were not saved")
