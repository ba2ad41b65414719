"""Keeping deleted exchanges out of an export, where they live on outside their own place in the log."""

from collections.abc import Iterator
from typing import NamedTuple

from dsh_companion.core.dsh.entries import Subagent, ToolUse
from dsh_companion.core.dsh.surviving import Surviving
from dsh_companion.core.i18n import tr
from dsh_companion.core.transfer.sources import Source


class Kept(NamedTuple):
    sources: list[Source]
    notes: list[str]


def without_deleted_subagents(sources: list[Source], for_keeping: bool) -> Kept:
    """A subagent goes with the exchange that started it, and its own subagents with it. Parents come first."""
    kept, withheld, left_out = Kept([], []), dict[str | None, set[str]](), set[str | None]()
    for source in sources:
        session = source.session
        if session.is_subagent and (session.id in withheld.get(session.parent, ()) or session.parent in left_out):
            left_out.add(session.id)
            kept.notes.append(tr("The subagent “{title}” belongs to a deleted exchange, and is left out.",
                                 title=session.name))  # fmt: skip
        else:
            kept.sources.append(source)
            withheld[session.id] = _started_by_deleted(source, for_keeping)
    return kept


def _started_by_deleted(source: Source, for_keeping: bool) -> set[str]:
    """An archive keeps one that a later exchange went on using, and whatever another plugin merely hid."""
    found = source.survey
    hidden = set() if for_keeping else found.tombstones
    if not (found.subagents and (found.has_deletions or hidden)):
        return set()
    unneeded = set(found.subagents)
    for exchange in Surviving(source.log, hidden).exchanges():
        for entry in exchange.entries():
            if isinstance(entry, Subagent):
                unneeded.discard(entry.session_id)
            elif isinstance(entry, ToolUse) and for_keeping:
                unneeded -= {id for id in unneeded if id in entry.arguments}
    return unneeded


def echoes(sources: list[Source]) -> Iterator[str]:
    """An archive's logs are exact copies, so what they still repeat of a deleted exchange can only be told."""
    parents = {source.session.parent for source in sources if source.session.is_subagent}
    for session, _, _, found in sources:
        if found.has_deletions and found.has_summaries:
            yield tr("“{title}” has deleted exchanges, which a compaction summary in its log may retell. "
                     "Markdown and HTML leave summaries out.", title=session.name)  # fmt: skip
        if found.has_deletions and session.id in parents:
            yield tr("“{title}” has deleted exchanges. Its subagents' logs may repeat them.", title=session.name)
