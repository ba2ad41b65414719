"""What a readable export shows, whether as Markdown or as HTML."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from dsh_companion.core.display import one_line, time_text
from dsh_companion.core.dsh.entries import Compaction, Prompt, Reply, Subagent, ToolUse, TurnEnd
from dsh_companion.core.dsh.events import MALFORMED
from dsh_companion.core.dsh.transcript import Exchange, Transcript
from dsh_companion.core.i18n import tr, trn
from dsh_companion.core.transfer.sources import Meter, Source

MAX_TOOL_CHARACTERS = 10_000

Mask = Callable[[str], str]


class Remark(NamedTuple):
    """Something that happened, in our own words."""

    text: str


Shown = Prompt | Reply | ToolUse | Remark


class Conversation:
    """One session. Text from its log leaves this class and `Wording` only by way of the mask."""

    def __init__(self, source: Source, wording: "Wording", meter: Meter, withheld: set[str]) -> None:
        self.source, self._wording, self._meter, self._withheld = source, wording, meter, withheld
        session = source.session
        self.is_subagent = session.is_subagent
        self.title = wording.line(session.summary.label or session.summary.title or "") or session.name
        created = [time_text(session.header.created_at)] if session.header else []
        facts = [tr("Subagent") if self.is_subagent else "", *created, session.cwd or "", session.id]
        self.facts = wording.line(" · ".join(filter(None, facts)), 1000)

    def exchanges(self) -> Iterator[tuple[int, list[Shown]]]:
        """Each with its number. Damage to the log is told last, under the number 0."""
        transcript = Transcript(self.source.log)
        for exchange in transcript:
            self._meter.at(exchange.bookmark.cursor.offset)
            if shown := list(self._shown(exchange)):
                yield exchange.number, shown
        self._meter.passed(self.source.stat.st_size)
        if problem := transcript.problem or self.source.session.problem:
            yield 0, [Remark(problem.sentence)]

    def _shown(self, exchange: Exchange) -> Iterator[Shown]:
        # A forked subagent starts with a copy of its parent, which may have had exchanges deleted since.
        first = self.source.inherited_events if self.is_subagent else 0
        deleted, start, end = exchange.deleted, exchange.events[0].seq, exchange.events[-1].seqs.stop
        removed = [(low, high) for low, high in self.source.survey.tombstones if low <= end and start <= high]
        for entry in exchange.entries():
            if entry.seq < first:
                continue
            if any(low <= entry.seq <= high for low, high in removed):
                deleted = deleted or isinstance(entry, Prompt)
            elif isinstance(entry, Prompt | Reply | ToolUse):
                yield entry
            elif isinstance(entry, Compaction):  # its summary may retell what was deleted
                yield Remark(tr("The conversation so far was compacted."))
            elif isinstance(entry, Subagent) and deleted:
                self._withheld.add(entry.session_id)
            elif isinstance(entry, TurnEnd) and entry.error and not deleted:
                yield Remark(tr("The turn failed: {cause}", cause=self._wording.line(entry.error)))


class Wording:
    """Masks first and cuts afterwards: half of a secret would not be recognized."""

    def __init__(self, mask: Mask) -> None:
        self.text = mask

    def line(self, text: str, limit: int = 200) -> str:
        return one_line(self.text(text), limit)

    def excerpt(self, text: str) -> str:
        masked = self.text(text)
        if (rest := len(masked) - MAX_TOOL_CHARACTERS) <= 0:
            return masked
        return masked[:MAX_TOOL_CHARACTERS] + "\n" + trn("… {n} more character", "… {n} more characters", rest)

    def tool_line(self, tool: ToolUse) -> str:
        return self.line(f"{tool.name} {tool.arguments}", 120)

    def tool_input(self, tool: ToolUse) -> str:
        """Each argument on lines of its own, with its line breaks as they were meant."""
        with suppress(AttributeError, *MALFORMED):
            named = json.loads(self.text(tool.arguments)).items()  # while quotes still show where a secret ends
            spelled = ((k, v if isinstance(v, str) else json.dumps(v, ensure_ascii=False)) for k, v in named)
            return self.excerpt("\n".join(f"{name}: {value}" for name, value in spelled))
        return self.excerpt(tool.arguments)


def conversations(sources: Sequence[Source], wording: Wording, meter: Meter) -> Iterator[Conversation]:
    """Read each to its end before the next: only then is it known which subagents belong to deleted exchanges."""
    withheld = set[str]()
    for source in sources:
        session = source.session
        if session.is_subagent and {session.id, session.parent} & withheld:
            withheld.add(session.id)
        else:
            yield Conversation(source, wording, meter, withheld)
