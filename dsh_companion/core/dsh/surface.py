"""The surface: the ordered messages that the model's context is made from, and what has replaced parts of it."""

from bisect import bisect_right
from collections.abc import Iterable
from typing import Generic, Literal, NamedTuple, TypeVar

from dsh_companion.core.dsh.events import Event, Replacement
from dsh_companion.core.tokens import estimate_tokens

T = TypeVar("T")
STANDING_KINDS = frozenset({"agent-instructions", "runtime-context", "skill-catalog", "compact-checkpoint", "goal"})
"""Injected messages that serve the whole session, and so belong to no exchange."""
_SPOKEN = frozenset({"user/message", "steering/message", "assistant/message", "tool/result"})


class Node(NamedTuple):
    """A message of an exchange, or what replaces the messages in `span`."""

    seq: int
    tokens: int
    span: tuple[int, int] | None = None
    kind: Literal["message", "pruned", "summary", "tombstone"] = "message"


def nodes_of(events: Iterable[Event]) -> list[Node]:
    nodes = []
    for event in events:
        if isinstance(event.surface_op, Replacement):
            if event.type == "tool/result" or event.is_hidden:
                nodes.append(Node(event.seq, _tokens(event), event.surface_op.span, "pruned"))
            elif event.type != "system/message":
                nodes.append(
                    Node(event.seq, 0, event.surface_op.span, "summary" if event.is_checkpoint else "tombstone")
                )
        elif event.type in _SPOKEN and event.message.origin.kind not in STANDING_KINDS:
            nodes.append(Node(event.seq, _tokens(event)))
    return nodes


def _tokens(event: Event) -> int:
    return sum([estimate_tokens(block.text or block.arguments) for block in event.message.blocks])


class Shadows(Generic[T]):
    """Which appended messages lie under a replacement, without holding the surface itself.

    A replacement stands where its span stood, so its seq says nothing about its place.
    """

    def __init__(self) -> None:
        self._stands_for: dict[int, tuple[int, int]] = {}
        self._starts: list[int] = []
        self._covers: list[tuple[int, T]] = []

    def __bool__(self) -> bool:
        return bool(self._stands_for)

    def stand_in(self, seq: int, span: tuple[int, int]) -> tuple[int, int]:
        """Note a replacement. Gives the first and last appended message that it stands for."""
        start, end = span
        self._stands_for[seq] = self._stands_for.get(start, span)[0], self._stands_for.get(end, span)[1]
        return self._stands_for[seq]

    def cover(self, seq: int, span: tuple[int, int], cause: T) -> None:
        """Note a replacement that takes its span out of the context."""
        first, last = self.stand_in(seq, span)
        covered = slice(bisect_right(self._starts, first - 1), bisect_right(self._starts, last))
        self._starts[covered], self._covers[covered] = [first], [(last, cause)]

    def over(self, seq: int) -> T | None:
        """The cause of the outermost cover of an appended message."""
        index = bisect_right(self._starts, seq) - 1
        return self._covers[index][1] if index >= 0 and seq <= self._covers[index][0] else None
