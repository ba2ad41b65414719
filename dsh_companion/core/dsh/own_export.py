"""The layout of the zip that DSH itself exports. It has no manifest, and `subagents/` holds the user's forks too."""

import re
from collections.abc import Collection

from dsh_companion.core.dsh.naming import log_kind

_ATTACHMENT = re.compile(r"(?:^|/)(?:media/sha256.{0,3}?|files/[0-9a-f]{2}/)([0-9a-f]{64})[./]")
_DESCENDANT = re.compile(r"subagents/[^/]+/[^/]+")


def attachment_digest(name: str) -> str | None:
    """An image's name has a colon, for which each unpacker on Windows or macOS puts something else."""
    match = _ATTACHMENT.search(name)
    return match[1] if match else None


def logs_among(names: Collection[str]) -> list[str]:
    """The session's log and then its descendants', below any top folder. Empty if the layout is another."""
    logs = [name for name in names if log_kind(name.rpartition("/")[2]) and not attachment_digest(name)]
    logs.sort(key=lambda name: name.count("/"))
    top = "".join(logs[0].rpartition("/")[:2]) if logs else ""
    fits = all(name.startswith(top) and _DESCENDANT.fullmatch(name, len(top)) for name in logs[1:])
    return logs if fits else []
