"""What the list shows of a log, folded from its events. The fold goes on where it stopped when the log grows."""

from typing import NamedTuple

import msgspec

from dsh_companion.core.dsh.events import Event, Reason, Replacement
from dsh_companion.core.dsh.log import Batch
from dsh_companion.core.dsh.numbering import NUMBERING_EVENTS, Bookmark, Numbering

ASK_USER_TOOL = "ask_user_question"
_UNREMARKABLE = frozenset({"step/start", "step/end", "agent/inbox/spliced"})  # half of a log


class Utterance(NamedTuple):
    """A prompt or a reply: what search looks through."""

    seq: int
    number: int
    is_prompt: bool
    text: str
    time: int


class Summary(msgspec.Struct, gc=False, omit_defaults=True):
    """Covers the whole log, inherited events included, as DSH's own figures do."""

    title: str | None = None
    title_sources: tuple[int, ...] = ()  # the seqs of the prompts that the title was made from
    compacted_through: int = -1  # the last seq that a compaction's summary stands for
    inherited_events: int = 0  # of a fork, from format v2 on; before that, the header tells
    label: str = ""  # what a subagent's parent called it
    turns: int = 0
    last_prompt_at: int | None = None
    tokens: int = 0
    context_tokens: int = 0
    context_window: int = 0
    model: str = ""
    turn_started_at: int = 0
    turn_ended_at: int = 0
    turn_ending: str | None = None  # None while the last turn is open
    waiting_for: tuple[str, ...] = ()  # ids of the approvals and questions that the user has not answered
    numbering: Numbering = msgspec.field(default_factory=Numbering)

    @property
    def exchanges(self) -> int:
        return self.numbering.number

    @property
    def turn_is_open(self) -> bool:
        return self.turns > 0 and self.turn_ending is None

    def copy(self) -> "Summary":
        return msgspec.structs.replace(self, numbering=msgspec.structs.replace(self.numbering))

    def fold(self, batch: Batch) -> tuple[list[Utterance], list[Bookmark]]:
        utterances, bookmarks, numbering = list[Utterance](), list[Bookmark](), self.numbering
        for event in batch.events:
            kind = event.type
            if kind in NUMBERING_EVENTS and (bookmark := numbering.advance(event, batch.offset)):
                bookmarks.append(bookmark)
            if kind == "assistant/message":
                self._count_usage(event)
                if text := event.message.text():
                    utterances.append(Utterance(event.seq, numbering.number, False, text, event.time))
            elif kind in ("user/message", "steering/message"):
                if event.is_prompt:
                    self.last_prompt_at = event.time
                    utterances.append(Utterance(event.seq, numbering.number, True, event.message.text(), event.time))
                elif isinstance(event.surface_op, Replacement) and event.is_checkpoint:
                    self.compacted_through = max(self.compacted_through, *event.surface_op.span)
            elif kind not in _UNREMARKABLE and (kind != "tool/result" or self.waiting_for):
                self._note(event)
        return utterances, bookmarks

    def _count_usage(self, event: Event) -> None:
        if usage := event.data.usage:
            self.context_tokens = usage.total
            self.tokens = (self.tokens + self.context_tokens) % 2**63

    def _note(self, event: Event) -> None:
        data = event.data
        match event.type:
            case "tool/call" if data.name == ASK_USER_TOOL:
                self.waiting_for += (data.call_id,)
            case "tool/result" | "approval/decided" if self.waiting_for:
                answered = (data.id, event.message.origin.call_id)
                self.waiting_for = tuple(asked for asked in self.waiting_for if asked not in answered)
            case "turn/start":
                self.turns, self.turn_started_at, self.turn_ending = self.turns + 1, event.time, None
            case "turn/end":
                self.turn_ending = data.reason.kind if isinstance(data.reason, Reason) else ""
                self.turn_ended_at, self.waiting_for = event.time, ()
            case "session/title" if data.title is not None:
                self.title, self.title_sources = data.title, data.message_seqs
            case "session/end-seed" if data.inherited:
                self.inherited_events = event.seq
            case "request/context":
                self.model, self.context_window = data.model, data.context_window
            case "subagent/descriptor":
                self.label = data.label
            case "approval/asked":
                self.waiting_for += (data.id,)
            case "compaction/summary" | "compaction/prune":
                self.context_tokens = max(0, self.context_tokens - data.shadowed_token_count)
