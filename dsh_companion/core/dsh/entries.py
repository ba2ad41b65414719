"""What a reader of a conversation sees, whichever format it was logged in."""

from collections.abc import Iterable
from itertools import islice

import msgspec

from dsh_companion.core.display import one_line
from dsh_companion.core.dsh.events import Attachment, Event, Message, Reason, Replacement, parse
from dsh_companion.core.dsh.timing import STREAM_ROWS, first_token_time


class Entry(msgspec.Struct, gc=False):
    seq: int
    time: int


class Prompt(Entry):
    text: str
    attachments: list[Attachment]

    @property
    def preview(self) -> str:
        return one_line(self.text or ", ".join(attachment.name for attachment in self.attachments))


class Reply(Entry):
    text: str
    reasoning: str


class ToolUse(Entry):
    """`seq` is that of the message which asked for it; `output` is None until a result is logged."""

    call_id: str
    name: str
    arguments: str
    output: str | None = None
    result_seq: int | None = None
    failed: bool = False
    attachments: list[Attachment] = []


class Injected(Entry):
    """Context from DSH or a plugin. It has the user's role, but is never the user's words."""

    kind: str
    text: str


class Compaction(Entry):
    """The model sees `summary` in place of the messages from seq `span[0]` to seq `span[1]`."""

    summary: str
    span: tuple[int, int]


class Tombstone(Entry):
    """Another plugin took the messages from seq `span[0]` to seq `span[1]` out of the model's context."""

    span: tuple[int, int]


class Subagent(Entry):
    session_id: str
    label: str


class Delivered(msgspec.Struct, gc=False):
    path: str = ""
    description: str = ""


class TurnEnd(Entry):
    ending: str
    error: str
    started_at: int
    files: list[Delivered]
    steps: list[Event]  # each step's start and the model's answers, to time only when asked

    def speed(self) -> tuple[int | None, float | None]:
        """Milliseconds to the turn's first token, and output tokens per second."""
        latency, started, first_token, tokens, elapsed = None, 0, None, 0, 0
        for event in self.steps:
            if event.type == "step/start":
                started, first_token = event.time, None
            elif (first_token := first_token or first_token_time(event)) and event.type == "assistant/message":
                latency = max(0, first_token - started) if latency is None else latency
                tokens += event.data.usage.output_tokens if event.data.usage else 0
                elapsed += max(0, event.time - first_token)
        return latency, tokens * 1000 / elapsed if elapsed else None


def entries_of(events: Iterable[Event]) -> list[Entry]:
    """Placeholders of deleted messages, and events of other plugins, give no entry."""
    entries, calls = list[Entry](), dict[str, ToolUse]()
    started_at, steps, delivered = 0, list[Event](), list[Delivered]()
    for event in events:
        kind, data, at = event.type, event.data, (event.seq, event.time)
        if isinstance(event.surface_op, Replacement):
            entries += _replacing(event, event.surface_op.span)
        elif kind in ("step/start", "assistant/attempt") or kind in STREAM_ROWS:
            steps.append(event)
        elif kind == "assistant/message" and not event.is_hidden:
            steps.append(event)
            message = event.message
            text, reasoning = message.text(), message.text("reasoning")
            if text or reasoning:
                entries.append(Reply(*at, text, reasoning))
            for block in message.content:
                if block.type == "tool-call":
                    calls[block.id] = ToolUse(*at, block.id, block.name, block.arguments)
                    entries.append(calls[block.id])
        elif kind == "tool/result":
            message = event.message
            if call := calls.pop(message.origin.call_id, None):
                call.output, call.result_seq, call.failed = message.text(), event.seq, message.failed
                call.attachments = _attachments(message)
        elif event.is_prompt:
            entries.append(Prompt(*at, event.message.text(), _attachments(event.message)))
        elif kind == "user/message":
            entries.append(Injected(*at, data.origin.plugin or data.origin.kind, data.text()))
        elif kind == "subagent/catalog":
            entries.append(Subagent(*at, data.child_id, data.label))
        elif kind == "deliverables/presented":
            delivered += parse(data.files, list[Delivered], [])
        elif kind == "turn/start":
            started_at, steps, delivered = event.time, [], []
        elif kind == "turn/end":
            reason = data.reason if isinstance(data.reason, Reason) else Reason()
            error = reason.error.message if reason.error else ""
            entries.append(TurnEnd(*at, reason.kind, error, started_at, delivered, steps))
    return entries


def gist_of(events: list[Event]) -> list[Event]:
    """The prompts and the last reply with text: all that an outline needs entries for."""
    replies = (event for event in reversed(events) if event.type == "assistant/message" and event.message.text())
    return [event for event in events if event.is_prompt] + list(islice(replies, 1))


def _replacing(event: Event, span: tuple[int, int]) -> list[Entry]:
    if event.is_checkpoint:
        texts = [block.text for block in event.message.content]
        summary = texts[1:-1] or texts  # DSH wraps it in an opening and a closing block
        return [Compaction(event.seq, event.time, "\n\n".join(summary), span)]
    if event.type in ("tool/result", "system/message") or event.is_hidden:  # a pruned result, a new system prompt
        return []
    return [Tombstone(event.seq, event.time, span)]


def _attachments(message: Message) -> list[Attachment]:
    return [block.attachment for block in message.blocks if block.attachment]
