"""A v4 event without its text: the fields that tie it to other events, which is what a rewrite must get right."""

from typing import Any

import msgspec

from dsh_companion.core.dsh.events import decode_lines
from dsh_companion.core.dsh.problems import LogError, Problem


class _Json(msgspec.Struct, rename="camel", gc=False, frozen=True):
    pass


class Block(_Json, frozen=True):
    type: Any = None
    id: Any = None
    name: Any = None
    arguments: Any = None


class Source(_Json, frozen=True):
    kind: str = ""
    provider: Any = None
    model: Any = None
    call_id: Any = None
    compaction_id: Any = None
    round: Any = None


class Message(_Json, frozen=True):
    id: Any = None
    role: Any = None
    content: tuple[Block, ...] | None = None
    source: Source | str = Source()  # a plain word in events that are no messages
    tool_call_id: Any = None
    is_error: Any = None

    @property
    def origin(self) -> Source:
        return self.source if isinstance(self.source, Source) else Source()


class Target(_Json, frozen=True):
    seq: int


class Span(_Json, frozen=True):
    start_seq: int
    end_seq: int


class Range(_Json, frozen=True):
    start: int
    end: int


class _RequestHeader(_Json, frozen=True):
    config: Source = Source()


class Data(Message, frozen=True):
    """Every type's fields side by side, so that one call decodes a run of lines."""

    turn: Any = None
    step: Any = None
    message: Message | str | None = None
    stream: msgspec.Raw = msgspec.Raw()
    error: Any = None
    call_id: Any = None
    name: Any = None
    arguments: Any = None
    target: Any = None
    start: int = 0
    removed_count: int = 0
    inserted: tuple[Message, ...] = ()
    message_seqs: tuple[int, ...] = ()
    compaction_id: Any = None
    source_command_id: Any = None
    shadowed_range: Range | None = None
    shadowed_seqs: tuple[int, ...] = ()
    targets: tuple[Target, ...] = ()
    header: _RequestHeader = _RequestHeader()
    header_seq: Any = None
    command_id: Any = None
    args: Any = None
    provider: Any = None
    retry_id: Any = None
    retry: Any = None
    sub_call_id: Any = None
    job_id: Any = None
    run_id: Any = None
    child_id: Any = None
    session_id: Any = None
    through_seq: Any = None
    inherited: Any = None
    rounds_started: Any = None
    title: Any = None


class Fact(_Json, frozen=True, forbid_unknown_fields=True):
    type: str
    seq: int
    time: int
    data: Data
    surface_op: Span | str | None = None
    source_event_seqs: tuple[int | tuple[int, int], ...] | None = None
    ignorable: bool = False

    @property
    def message(self) -> Message:
        return self.data.message if isinstance(self.data.message, Message) else self.data

    @property
    def plan_request(self) -> str:
        """The message of `/plan message`. DSH logs the command, and then sends the same words as a prompt."""
        args = self.data.args if self.type == "command/run" and self.data.name == "plan" else None
        return args.strip() if isinstance(args, str) and args.strip() != "off" else ""

    @property
    def sources(self) -> list[range]:
        pairs = (cited if isinstance(cited, tuple) else (cited, cited) for cited in self.source_event_seqs or ())
        return [range(first, last + 1) for first, last in pairs]


class _Foreign(Fact, frozen=True):
    data: Any


_decoder = msgspec.json.Decoder(Fact)


def facts_of(lines: bytes) -> list[Fact]:
    """One for each line, or `LogError`."""
    facts, all_decoded = decode_lines(lines, _decoder, _foreign_fact)
    if not all_decoded:
        raise LogError(Problem.BAD_EVENT)
    return facts


def fact_of(line: bytes) -> Fact:
    return facts_of(line + b"\n")[0]


def _foreign_fact(line: bytes) -> Fact:
    return msgspec.structs.replace(msgspec.json.decode(line, type=_Foreign), data=Data())
