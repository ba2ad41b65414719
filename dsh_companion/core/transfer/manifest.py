"""`manifest.json`, which says what one of our archives holds. Every later release must read every version of it."""

import msgspec

from dsh_companion.core.errors import Refused
from dsh_companion.core.i18n import tr

MANIFEST_NAME = "manifest.json"
TRANSCRIPT_NAME = "transcript.md"
TAIL_SUFFIX = ".tail"
FORMAT = "dsh-companion-archive"
VERSION = 1


class Checked(msgspec.Struct, frozen=True):
    bytes: int
    sha256: str


class Listed(msgspec.Struct, frozen=True):
    """A session. Only `logs` is read back, since a log's own header is what DSH goes by; the rest is for people."""

    logs: list[str]  # the current generation last
    id: str = ""
    title: str = ""
    cwd: str | None = None
    parent: str | None = None


class _Versioned(msgspec.Struct, frozen=True):
    format: str
    version: int


class Manifest(_Versioned, frozen=True):
    sessions: list[Listed]
    files: dict[str, Checked]  # every other file, by its path from the manifest's folder
    created_at: int = 0
    created_by: str = ""

    def encode(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"


def decode_manifest(content: bytes) -> Manifest:
    try:
        versioned = msgspec.json.decode(content, type=_Versioned)
        if versioned.format != FORMAT:
            raise ValueError(versioned.format[:80])
        if versioned.version > VERSION:
            raise Refused(tr("A newer DSH Companion wrote this archive. Update this one to open it."))
        return msgspec.json.decode(content, type=Manifest)
    except (ValueError, RecursionError) as error:
        raise Refused(
            tr("This is no archive of DSH sessions, or its manifest is damaged: {cause}", cause=error)
        ) from error
