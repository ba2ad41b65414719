"""Drafting the eight sections from a log, without a model."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec

from dsh_companion.core.dsh.events import Header
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.naming import session_folder_name
from dsh_companion.core.dsh.recap import Model, Recap
from dsh_companion.core.dsh.storages import read_reminders
from dsh_companion.core.dsh.surviving import Surviving
from dsh_companion.core.dsh.transcript import Exchange
from dsh_companion.core.errors import Refused
from dsh_companion.core.handoff import packet
from dsh_companion.core.handoff.baseline import read_baseline
from dsh_companion.core.handoff.inheritance import Inheritance, origins_of
from dsh_companion.core.handoff.locating import readable_header, surviving_in
from dsh_companion.core.handoff.sections import Sections
from dsh_companion.core.i18n import tr, trn
from dsh_companion.core.progress import Progress, silently
from dsh_companion.core.tokens import estimate_tokens

MAX_GOAL_CHARACTERS = 1_000
_MAX_LINEAGE = 50


class Draft(msgspec.Struct, frozen=True):
    session_id: str
    title: str
    workspace: str
    lineage: tuple[str, ...]  # folder names of this session and of those that it succeeded, the newest first
    preset: str
    model: Model | None
    context_tokens: int
    sections: tuple[str, ...]

    @property
    def tokens(self) -> int:
        return sum(map(estimate_tokens, self.sections))

    def edited(self, sections: Sequence[str]) -> "Draft":
        return msgspec.structs.replace(self, sections=tuple(sections))

    def adding(self, index: int, text: str) -> "Draft":
        sections = list(self.sections)
        if text not in sections[index]:
            sections[index] = f"{sections[index].rstrip()}\n\n{text}\n"
        return self.edited(sections)

    def with_goal(self, goal: str) -> "Draft":
        if len(goal := goal.strip()) > MAX_GOAL_CHARACTERS:
            raise Refused(tr("The goal may have up to {n:,} characters.", n=MAX_GOAL_CHARACTERS))
        heading = tr("The user's goal for the successor")
        return self.adding(packet.IDENTITY, f"## {heading}\n{goal}") if goal else self

    def resuming(self, folder: Path) -> "Draft":
        """With what an earlier attempt left in its packet."""
        return self.edited([packet.read_section(folder, i).strip() or text for i, text in enumerate(self.sections)])


def draft_packet(home: Home, log: Path, progress: Progress = silently) -> Draft:
    """Reads only."""
    header = readable_header(log)
    workspace = _workspace(header)

    def reporting(exchanges: Iterator[Exchange]) -> Iterator[Exchange]:
        size = log.stat().st_size
        for exchange in exchanges:
            progress(exchange.bookmark.cursor.offset, size)
            yield exchange

    with ThreadPoolExecutor(1) as background:
        baseline = background.submit(read_baseline, workspace)
        surviving = surviving_in(home, log)
        recap = surviving.read(lambda exchanges: Recap(reporting(exchanges)))
        if not recap.exchanges:
            problem = surviving.problem
            raise Refused(problem.sentence if problem else tr("This session is blank: there is nothing to hand over."))
        inheritance = Inheritance(home, workspace)
        rules = inheritance.rules(recap)
    recap.preset = recap.preset or header.agent_preset or ""
    earlier = [session for origin in reversed(origins_of(recap)) for session in origin.sessions]
    lineage = tuple(dict.fromkeys([session_folder_name(header.id), *earlier]))[:_MAX_LINEAGE]
    sections = Sections(header, recap, rules, baseline.result(), read_reminders(home).get(header.id, []))
    texts = sections.texts(_unknowns(surviving, inheritance))
    return Draft(header.id, recap.title, workspace, lineage, recap.preset, recap.model, recap.context_tokens, texts)


def _workspace(header: Header) -> str:
    if not header.cwd:
        raise Refused(tr("This session has no workspace folder, so a successor has nowhere to start."))
    if not (Path(header.cwd).is_absolute() and Path(header.cwd).is_dir()):
        raise Refused(
            tr("The workspace folder {path} no longer exists, so a successor cannot start there.", path=header.cwd)
        )
    return header.cwd


def _unknowns(surviving: Surviving, inheritance: Inheritance) -> Iterator[str]:
    if count := surviving.deleted:
        yield trn("The user deleted {n} exchange.", "The user deleted {n} exchanges.", count)
    if surviving.withheld_summaries:
        yield tr("Compaction summaries that could retell a deleted exchange are withheld.")
    if surviving.tombstones:
        yield tr("Messages that a plugin took out of the model's context are left out.")
    if surviving.problem:
        yield surviving.problem.sentence
    for session in inheritance.lost[:3]:
        yield tr("The rules of the earlier session {id} are lost: its packet and its log are gone.", id=session[:80])
