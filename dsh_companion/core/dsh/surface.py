"""The surface: the ordered messages that the model's context is made from, and what has replaced parts of it."""

from bisect import bisect_right
from collections.abc import Iterable
from pathlib import Path
from typing import Generic, Literal, TypeVar

import msgspec

from dsh_companion.core.dsh import frames
from dsh_companion.core.dsh.events import Event, Replacement, decode_events
from dsh_companion.core.tokens import estimate_tokens

T = TypeVar("T")
EXCHANGE_KINDS = frozenset({
    "user", "time-context", "tmux-context", "session-reference", "skill-invocation", "user-approval",
    "user-question-reply", "repeat-tool-reminder", "subagent-settled", "subagent-report", "agent-message",
    "team-message", "coordinator", "tool-jobs", "tool-goal", "tool-cordis", "cordis-host-runner", "ptc-mode",
    "hooks-codex", "hooks-claude-code", "schedule", "webhook",
})  # fmt: skip
"""The kinds of `user/message` that go with their exchange.

The others serve the whole session (AGENTS.md, skills, the runtime context, a change of mode or folder), are counted
by DSH (a goal's rounds), or are another plugin's.
"""


class Node(msgspec.Struct, frozen=True, gc=False, array_like=True):
    """A message of an exchange, the placeholder of a deleted one, or what replaces the messages in `span`."""

    seq: int
    tokens: int
    span: tuple[int, int] | None = None
    kind: Literal["message", "placeholder", "pruned", "summary", "tombstone"] = "message"


def nodes_of(events: Iterable[Event]) -> list[Node]:
    nodes = []
    for event in [event for event in events if event.surface_op]:
        if not isinstance(event.surface_op, Replacement):
            if event.type in ("assistant/message", "tool/result") or event.message.origin.kind in EXCHANGE_KINDS:
                tokens = _tokens(event)
                nodes.append(
                    Node(event.seq, tokens, None, "message" if tokens or not event.is_hidden else "placeholder")
                )
        elif event.type == "tool/result" or event.is_hidden:
            nodes.append(Node(event.seq, _tokens(event), event.surface_op.span, "pruned"))
        elif event.type != "system/message":
            nodes.append(Node(event.seq, 0, event.surface_op.span, "summary" if event.is_checkpoint else "tombstone"))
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

    def place(self, seq: int) -> int:
        """Sorts messages as they stand on the surface."""
        return self._stands_for.get(seq, (seq,))[0]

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


class Tombstones:
    """Given a log's replacements in order, `spans` has the first and last seq of what other plugins took out."""

    def __init__(self) -> None:
        self.spans = set[tuple[int, int]]()
        self._shadows = Shadows[None]()

    def note(self, events: Iterable[Event]) -> None:
        for node in nodes_of(events):
            if node.span:
                first, last = self._shadows.stand_in(node.seq, node.span)
                if node.kind == "tombstone":  # either end may itself be a replacement, whose seq lies elsewhere
                    self.spans |= {(first, last), *((end, end) for end in node.span if not first <= end <= last)}


def shadows_of(nodes: Iterable[Node]) -> Shadows[str]:
    """The cause of each cover is its node's kind."""
    shadows = Shadows[str]()
    for node in nodes:
        if node.span and node.kind == "pruned":
            shadows.stand_in(node.seq, node.span)
        elif node.span:
            shadows.cover(node.seq, node.span, node.kind)
    return shadows


def read_shadows(log: Path) -> Shadows[str]:
    replacing = (chunk.lines for chunk in frames.read_chunks(log) if b'"replace"' in chunk.lines)
    return shadows_of(node for lines in replacing for node in nodes_of(decode_events(lines)[0]))
