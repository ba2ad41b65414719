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
from dsh_companion.core.transfer.as_archive import Written, verify_archive, write_archive
from dsh_companion.core.transfer.as_markdown import markdown_document
from dsh_companion.core.transfer.conversation import Conversation, Wording
from dsh_companion.core.transfer.kinds import Kind
from dsh_companion.core.transfer.sources import Meter, Source, look_over
from dsh_companion.core.transfer.withholding import echoes, without_deleted_subagents


class Exported(NamedTuple):
    path: Path
    bytes: int
    ids: list[str]
    notes: list[str]
    copied: dict[str, dict[str, tuple[int, int]]]  # as in `Written`; empty unless it is an archive


def export(
    home: Home, sessions: Sequence[Session], path: Path, *, mask: bool = True, progress: Progress = silently
) -> Exported:
    """`sessions` are `families`. The file gets its name only when whole, and an archive only once verified.

    `mask` concerns Markdown and HTML; an archive is lossless.
    """
    kind = Kind.of(path)
    swept = home.sessions, home.storages, home.attachments, home.companion  # a delete could take the export along
    if any(files.real_path(path).is_relative_to(files.real_path(folder)) for folder in swept):
        raise Refused(tr("{path} lies among DSH's own files. Choose another folder.", path=path))
    passes = 4 if kind is Kind.ARCHIVE else 2
    meter = Meter(progress, passes * sum(session.stamp.log_size for session in sessions))
    sources = [look_over(home, session, meter) for session in sessions]
    sources, notes = without_deleted_subagents(sources, for_keeping=kind is Kind.ARCHIVE)
    notes += _notes(sources, kind)
    written = Written([], {})
    text = (piece.encode(errors="replace") for piece in _document(home, sources, kind, mask, meter))
    with files.replacing(path) as file:
        if kind is Kind.ARCHIVE:
            written = write_archive(file, home, sources, text, meter)
            file.flush()
            verify_archive(Path(file.name), meter)
        else:
            file.writelines(text)
        for source in sources:
            source.check_unchanged()
    return Exported(path, path.stat().st_size, [s.session.id for s in sources], notes + written.notes, written.copied)


def _document(home: Home, sources: list[Source], kind: Kind, mask: bool, meter: Meter) -> Iterable[str]:
    wording = Wording(str)
    if mask and kind is not Kind.ARCHIVE:
        from dsh_companion.core.masking import mask_credentials  # an archive is spared this import and the next

        wording = Wording(mask_credentials)
    conversations = (Conversation(source, wording, meter) for source in sources)
    if kind is Kind.PAGE:
        from dsh_companion.core.transfer.as_html import html_document

        return html_document(conversations, wording, home)
    return markdown_document(conversations, wording, tool_details=kind is Kind.MARKDOWN)


def _notes(sources: list[Source], kind: Kind) -> Iterator[str]:
    for source in sources:
        session, problem = source.session, source.survey.problem or source.session.problem
        if problem not in (None, Problem.TORN):
            yield tr("“{title}”: {cause}", title=session.name, cause=problem.sentence)
    if kind is Kind.ARCHIVE:
        yield from echoes(sources)
