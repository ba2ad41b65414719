"""DSH's store of images and uploads. It is addressed by content, so sessions share its files."""

import re
from pathlib import Path

from dsh_companion.core.dsh.home import Home

_ID = re.compile(r"sha256:([0-9a-f]{64})")
_ID_IN_JSON = re.compile(_ID.pattern.encode())


def digest_of(attachment_id: str) -> str | None:
    """None for anything but a well-formed id, so that text from a log never becomes a path."""
    match = _ID.fullmatch(attachment_id)
    return match[1] if match else None


def image_path(home: Home, digest: str) -> Path:
    return home.attachments / "objects" / digest[:2] / digest


def upload_path(home: Home, digest: str) -> Path:
    return home.attachments / "file-objects" / digest[:2] / digest


def upload_names_folder(home: Home, digest: str) -> Path:
    """Holds a hard link to the upload under each name that it was given."""
    return home.attachments / "files" / digest[:2] / digest


def digests_in(content: bytes) -> set[str]:
    """Every id that the bytes mention, in whatever event: for keeping files, too many is the safe side."""
    return {digest.decode() for digest in _ID_IN_JSON.findall(content)}
