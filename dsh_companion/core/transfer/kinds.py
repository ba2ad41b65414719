"""The three kinds of export, and what their files are called."""

import unicodedata
from collections.abc import Sequence
from enum import Enum
from pathlib import Path

from pathvalidate import sanitize_filename

from dsh_companion.core.catalog.session import Session
from dsh_companion.core.errors import Refused
from dsh_companion.core.i18n import tr, trn

_LONGEST_TITLE = 60  # characters: at four bytes each, the name stays within 255


class Kind(Enum):
    ARCHIVE = ".zip"
    MARKDOWN = ".md"
    PAGE = ".html"

    @classmethod
    def of(cls, path: Path) -> "Kind":
        suffix = path.suffix.lower()
        try:
            return cls({".markdown": ".md", ".htm": ".html"}.get(suffix, suffix))
        except ValueError as error:
            raise Refused(tr("The name “{name}” must end in .zip, .md or .html.", name=path.name)) from error

    @property
    def label(self) -> str:
        return {Kind.ARCHIVE: tr("Session archive"), Kind.MARKDOWN: "Markdown", Kind.PAGE: tr("Web page")}[self]


def file_name(sessions: Sequence[Session], kind: Kind = Kind.ARCHIVE) -> str:
    """After the first session's title, and valid on every system."""
    ids = {session.id for session in sessions}
    others = sum(not (session.is_subagent and session.parent in ids) for session in sessions[1:])
    name = sessions[0].name if sessions else ""
    if kind is not Kind.ARCHIVE:
        from dsh_companion.core.masking import mask_credentials  # slow to import

        name = mask_credentials(name)
    visible = "".join(char for char in name if unicodedata.category(char) != "Cf")  # no reversed text
    title = " ".join(sanitize_filename(visible[: _LONGEST_TITLE - (8 if others else 0)], " ").split())
    title = title.strip(" .-") or "session"
    title = trn("{title} and {n} more", "{title} and {n} more", others, title=title) if others else title
    return sanitize_filename(title + kind.value)
