"""The lines of a log, formats v0 to v4, as typed values. Fields that nothing here reads are skipped unparsed."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, TypeVar

import msgspec

HIDDEN_ID = "dsh-companion-hidden-"
"""Starts the message id of a placeholder, which stands where the history editor took a message out."""
HIDDEN_PROMPT_ID = HIDDEN_ID + "prompt-"

_ESCAPE = re.compile(rb"\\(?:u[dD][89abAB]..\\u[dD][c-fC-F]..|(u[dD][89a-fA-F]..)|.)")

_LARGEST = 2**45  # as a time, the year 3084. Past it, a number would overflow the catalog or a calendar.
Number = Annotated[int, msgspec.Meta(ge=-_LARGEST, le=_LARGEST)]


class _Json(msgspec.Struct, rename="camel", gc=False, frozen=True):
    pass


class Header(_Json, frozen=True, omit_defaults=True):
    type: str
    version: Number
    id: str
    created_at: Number
    cwd: str | None = None
    parent_session: str | None = None
    origin: str | None = None
    is_seeded: bool = False
    seed_length: Number | None = None
    agent_preset: str | None = None

    @property
    def is_subagent(self) -> bool:
        return self.origin == "subagent"


class Attachment(_Json, frozen=True):
    attachment_id: str = ""
    name: str = ""
    media_type: str = ""
    bytes: Number = 0


class Block(_Json, frozen=True):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    arguments: str = ""
    attachment: Attachment | None = None
    content: "tuple[Block, ...]" = ()  # before v4, a `tool-result` block wraps the result
    is_error: bool = False


class Source(_Json, frozen=True):
    kind: str = ""
    plugin: str = ""
    call_id: str = ""


class Message(_Json, frozen=True):
    id: str = ""
    content: tuple[Block, ...] = ()
    source: Source | str = Source()  # a plain word in events that are no messages
    is_error: bool = False

    @property
    def origin(self) -> Source:
        return self.source if isinstance(self.source, Source) else Source()

    @property
    def blocks(self) -> tuple[Block, ...]:
        return self.content[0].content if self.content and self.content[0].type == "tool-result" else self.content

    @property
    def failed(self) -> bool:
        return self.is_error or any(block.is_error for block in self.content)

    def text(self, kind: str = "text") -> str:
        return "\n\n".join([block.text for block in self.blocks if block.type == kind and block.text])


class Usage(_Json, frozen=True):
    input_tokens: Number = 0
    output_tokens: Number = 0
    cache_read_tokens: Number = 0
    cache_write_tokens: Number = 0

    @property
    def total(self) -> int:
        return self.input_tokens + self.output_tokens + self.cache_read_tokens + self.cache_write_tokens


class Failure(_Json, frozen=True):
    code: str = ""
    message: str = ""


class Reason(_Json, frozen=True):
    kind: str = ""
    error: Failure | None = None


class Data(Message, frozen=True):
    """The fields of every event type that we read, side by side, so that one call decodes a whole run of lines."""

    turn: Number | None = None
    step: Number | None = None
    message: Message | str | None = None
    usage: Usage | None = None
    stream: msgspec.Raw = msgspec.Raw()
    reason: Reason | str | None = None
    title: str | None = None
    call_id: str = ""
    name: str = ""
    tool_name: str = ""
    child_id: str = ""
    label: str = ""
    inherited: bool = False
    provider: str = ""
    model: str = ""
    context_window: Number = 0
    shadowed_token_count: Number = 0
    cwd: str = ""
    job_id: str = ""
    active: bool = False
    agent_preset: str = ""
    reasoning_effort: str = ""
    message_seqs: tuple[Number, ...] = ()
    # Rare or bulky, and so left as JSON until someone asks.
    chunk: msgspec.Raw = msgspec.Raw()
    texts: msgspec.Raw = msgspec.Raw()
    args: msgspec.Raw = msgspec.Raw()
    files: msgspec.Raw = msgspec.Raw()
    todos: msgspec.Raw = msgspec.Raw()
    goal: msgspec.Raw = msgspec.Raw()
    header: msgspec.Raw = msgspec.Raw()
    arguments: msgspec.Raw = msgspec.Raw()


class Replacement(_Json, frozen=True):
    """Names its span `startSeq` and `endSeq` since v3."""

    start_seq: Number | None = None
    end_seq: Number | None = None
    start: Number = 0
    end: Number = 0

    @property
    def span(self) -> tuple[int, int]:
        return (self.start, self.end) if self.start_seq is None else (self.start_seq, self.end_seq or 0)


class Event(_Json, frozen=True):
    type: str
    seq: Number = -1
    time: Number = 0
    data: Data = Data()
    surface_op: Replacement | str | None = None
    seq0: Number = -1  # v0 and v1 pack stream deltas into rows, each of which stands for several events
    time0: Number = 0

    @property
    def message(self) -> Message:
        """A user message, and an early v0 assistant message, is the event's data itself."""
        return self.data.message if isinstance(self.data.message, Message) else self.data

    @property
    def is_prompt(self) -> bool:
        """The user's own words, and not context that DSH or a plugin injected."""
        return (
            self.type in ("user/message", "steering/message")
            and self.message.origin.kind == "user"
            and not isinstance(self.surface_op, Replacement)
        )

    @property
    def is_hidden(self) -> bool:
        return self.message.id.startswith(HIDDEN_ID)

    @property
    def is_checkpoint(self) -> bool:
        """A compaction's summary, as the model sees it."""
        origin = self.message.origin
        return self.type == "user/message" and (origin.kind == "compact-checkpoint" or origin.plugin == "compact")

    @property
    def seqs(self) -> range:
        if self.seq0 < 0:
            return range(self.seq, self.seq + 1)
        return range(self.seq0, self.seq0 + len(parse(self.data.texts or self.data.args, list[Any], [])))


class _Envelope(_Json, frozen=True):
    type: str
    seq: Number = -1
    time: Annotated[float, msgspec.Meta(ge=-_LARGEST, le=_LARGEST)] = 0


T = TypeVar("T")
_decoder = msgspec.json.Decoder(Event)
MALFORMED = (ValueError, RecursionError)


def parse(raw: msgspec.Raw, kind: type[T], default: T) -> T:
    """One of the fields that `Data` leaves as JSON; `default` if it is absent or has another shape."""
    try:
        return msgspec.json.decode(raw, type=kind)
    except MALFORMED:
        return default


def readable(line: bytes) -> bytes:
    """DSH writes lone surrogates, which no Unicode text can hold: they read as U+FFFD, as does invalid UTF-8."""
    return _ESCAPE.sub(lambda match: rb"\ufffd" if match[1] else match[0], line).decode(errors="replace").encode()


def decode_events(lines: bytes) -> tuple[list[Event], bool]:
    """The events up to the first line that is none, and whether that was all of them."""
    return decode_lines(lines, _decoder, _foreign_event)


def decode_lines(lines: bytes, decoder: msgspec.json.Decoder[T], foreign: Callable[[bytes], T]) -> tuple[list[T], bool]:
    """`foreign` decodes another plugin's event, whose fields share our names but not our types."""
    with suppress(*MALFORMED):
        decoded = decoder.decode_lines(lines)
        if len(decoded) == len(lines) - len(lines.replace(b"\n", b"")):  # four times as fast as `count`
            return decoded, True
    decoded = []
    for line in lines.split(b"\n")[:-1]:
        try:
            decoded.append(_decode_odd_line(line, decoder, foreign))
        except MALFORMED:
            return decoded, False
    return decoded, True


def _decode_odd_line(line: bytes, decoder: msgspec.json.Decoder[T], foreign: Callable[[bytes], T]) -> T:
    with suppress(*MALFORMED):
        return decoder.decode(line)
    try:
        return decoder.decode(line := readable(line))
    except msgspec.ValidationError:
        return foreign(line)


def _foreign_event(line: bytes) -> Event:
    envelope = msgspec.json.decode(line, type=_Envelope)
    return Event(envelope.type, envelope.seq, int(envelope.time))
