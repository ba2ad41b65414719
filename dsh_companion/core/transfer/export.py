"""Writing sessions, each with its subagents, to one file. It reads the home and changes nothing in it."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from dsh_companion.core import files
from dsh_companion.core.catalog.session import Session
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.problems import Problem
from dsh_companion.core.errors import Refused
from dsh_companion.core.i18n import tr
from dsh_companion.core.progress import Progress, silently
from dsh_companion.core.transfer.as_archive import verify_archive, write_archive
from dsh_companion.core.transfer.as_markdown import markdown_document
from dsh_companion.core.transfer.conversation import Wording, conversations
from dsh_companion.core.transfer.kinds import Kind
from dsh_companion.core.transfer.sources import Meter, Source, look_over


class Exported(NamedTuple):
    path: Path
    bytes: int
    ids: list[str]
    notes: list[str]


def export(
    home: Home, sessions: Sequence[Session], path: Path, *, mask: bool = True, progress: Progress = silently
) -> Exported:
    """`sessions` are `families`. The file gets its name only when whole, and an archive only once verified.

    `mask` concerns Markdown and HTML; an archive is lossless.
    """
    kind = Kind.of(path)
    if any(path.resolve().is_relative_to(own.resolve()) for own in (home.sessions, home.storages, home.attachments)):
        raise Refused(tr("{path} lies among DSH's own files. Choose another folder.", path=path))
    passes = 4 if kind is Kind.ARCHIVE else 2
    meter = Meter(progress, passes * sum(session.stamp.log_size for session in sessions))
    sources = [look_over(home, session, meter) for session in sessions]
    notes = list(_notes(sources, kind))
    text = (piece.encode(errors="replace") for piece in _document(home, sources, kind, mask, meter))
    with files.replacing(path) as file:
        if kind is Kind.ARCHIVE:
            notes += write_archive(file, home, sources, text, meter)
            file.flush()
            verify_archive(Path(file.name), meter)
        else:
            file.writelines(text)
        for source in sources:
            source.check_unchanged()
    return Exported(path, path.stat().st_size, [session.id for session in sessions], notes)


def _document(home: Home, sources: list[Source], kind: Kind, mask: bool, meter: Meter) -> Iterable[str]:
    wording = Wording(str)
    if mask and kind is not Kind.ARCHIVE:
        from dsh_companion.core.masking import mask_credentials  # an archive is spared this import and the next

        wording = Wording(mask_credentials)
    if kind is Kind.PAGE:
        from dsh_companion.core.transfer.as_html import html_document

        return html_document(conversations(sources, wording, meter), wording, home)
    return markdown_document(conversations(sources, wording, meter), wording, tool_details=kind is Kind.MARKDOWN)


def _notes(sources: list[Source], kind: Kind) -> Iterator[str]:
    parents = {source.session.parent for source in sources if source.session.is_subagent}
    for source in sources:
        session, problem = source.session, source.survey.problem or source.session.problem
        if problem not in (None, Problem.TORN):
            yield tr("“{title}”: {cause}", title=session.name, cause=problem.sentence)
        if kind is Kind.ARCHIVE and source.survey.has_deletions and session.id in parents:
            yield tr("“{title}” has deleted exchanges. Its subagents' logs may repeat them.", title=session.name)
