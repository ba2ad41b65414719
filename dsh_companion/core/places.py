"""Where our own data lies. docs/formats.md describes each place."""

import os
import zlib
from pathlib import Path

import platformdirs

from dsh_companion.core import files
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.naming import session_folder_name

_APP = "dsh-companion"


def config_folder() -> Path:
    return Path(os.environ.get("DSH_COMPANION_CONFIG") or platformdirs.user_config_dir(_APP, appauthor=False))


def cache_root() -> Path:
    return Path(os.environ.get("DSH_COMPANION_CACHE") or platformdirs.user_cache_dir(_APP, appauthor=False))


def cache_folder(home: Home) -> Path:
    """One for each home, however its path is spelled. It can be deleted at any time."""
    identity = os.fsencode(os.path.normcase(files.real_path(home.sessions)))
    return cache_root() / f"home-{zlib.crc32(identity):08x}{zlib.adler32(identity):08x}"


def staged_exports_folder(home: Home) -> Path:
    return cache_folder(home) / "exports"


def trash_folder(home: Home) -> Path:
    return home.companion / "trash"


def journal_folder(home: Home) -> Path:
    return home.companion / "journal"


def queue_folder(home: Home) -> Path:
    return home.companion / "queue"


def vault_folder(home: Home, session_id: str) -> Path:
    return home.companion / "vault" / session_folder_name(session_id)
