"""When the first token of a model's answer arrived, by the rules of DSH's own statistics."""

import msgspec

from dsh_companion.core.dsh.events import Event, parse

STREAM_ROWS = frozenset({"assistant/chunk", "text-chunks", "reasoning-chunks", "tool-call-chunks"})
"""v0 and v1 store a stream as events of its own; later formats keep it inside the message."""


class _Delta(msgspec.Struct, rename="camel"):
    type: str = ""
    text: str = ""
    name: str = ""
    arguments_delta: str = ""

    @property
    def is_token(self) -> bool:
        return self.type.endswith("-delta") and bool(self.text or self.name or self.arguments_delta)


class _StreamEntry(msgspec.Struct):
    time: int = 0
    time0: int = 0
    chunk: _Delta | None = None


def first_token_time(event: Event) -> int | None:
    if event.type == "assistant/chunk":
        return event.time if parse(event.data.chunk, _Delta, _Delta()).is_token else None
    if event.type in STREAM_ROWS:
        return event.time0
    entries = parse(event.data.stream, list[_StreamEntry], [])
    return next((entry.time0 or entry.time for entry in entries if not entry.chunk or entry.chunk.is_token), None)
