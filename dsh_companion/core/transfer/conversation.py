"""What a readable export shows, whether as Markdown or as HTML."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from dsh_companion.core.display import one_line, time_text
from dsh_companion.core.dsh.entries import Compaction, Prompt, Reply, ToolUse, TurnEnd
from dsh_companion.core.dsh.events import MALFORMED
from dsh_companion.core.dsh.surviving import Surviving
from dsh_companion.core.dsh.transcript import Exchange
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

    def __init__(self, source: Source, wording: "Wording", meter: Meter) -> None:
        self.source, self._wording, self._meter = source, wording, meter
        session = source.session
        self.is_subagent = session.is_subagent
        self.title = wording.line(session.summary.label or session.summary.title or "") or session.name
        created = [time_text(session.header.created_at)] if session.header else []
        facts = [tr("Subagent") if self.is_subagent else "", *created, session.cwd or "", session.id]
        self.facts = wording.line(" · ".join(filter(None, facts)), 1000)

    def exchanges(self) -> Iterator[tuple[int, list[Shown]]]:
        """Each with its number. Damage to the log is told last, under the number 0."""
        surviving = Surviving(self.source.log, self.source.survey.tombstones)
        for exchange in surviving.exchanges():
            self._meter.at(exchange.bookmark.cursor.offset)
            if shown := list(self._shown(exchange)):
                yield exchange.number, shown
        self._meter.passed(self.source.stat.st_size)
        if problem := surviving.problem or self.source.session.problem:
            yield 0, [Remark(problem.sentence)]

    def _shown(self, exchange: Exchange) -> Iterator[Shown]:
        # A forked subagent starts with a copy of its parent, which may have had exchanges deleted since.
        first = self.source.session.inherited_events if self.is_subagent else 0
        for entry in exchange.entries():
            if entry.seq < first:
                continue
            if isinstance(entry, Prompt | Reply | ToolUse):
                yield entry
            elif isinstance(entry, Compaction):  # its summary only repeats the conversation
                yield Remark(tr("The conversation so far was compacted."))
            elif isinstance(entry, TurnEnd) and entry.error:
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
