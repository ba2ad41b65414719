"""What a successor may read of the session before it. Nothing here writes, or uses the cache."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from typing import TypeVar

import msgspec

from dsh_companion.core.dsh.entries import Compaction, Entry, Injected, Prompt, Reply, Subagent, ToolUse, TurnEnd
from dsh_companion.core.dsh.recap import LATE_ANSWER, SUBAGENT_REPORT, Todo, todos_of
from dsh_companion.core.dsh.surviving import Surviving
from dsh_companion.core.dsh.transcript import Exchange
from dsh_companion.core.handoff.locating import readable_header
from dsh_companion.core.handoff.quoting import line_of
from dsh_companion.core.masking import mask_credentials

_KEPT = 1000  # characters of a message, until it is known whether the outline has room for it
_AROUND = 100
_ATTACHED = "📎"


class Message(msgspec.Struct, gc=False):
    seq: int
    role: str  # only "user" is the user's own words
    text: str


class OutlineRow(msgspec.Struct):
    number: int
    first_seq: int
    last_seq: int
    prompt: str
    reply: str


class Index(msgspec.Struct):
    id: str
    title: str = ""
    exchanges: int = 0
    deleted: int = 0
    turns: int = 0
    tool_calls: int = 0
    last_seq: int = 0
    compactions: list[int] = []
    todos_seq: int | None = None
    todos: list[Todo] = []
    outline: list[OutlineRow] = []
    cut: bool = False
    problem: str | None = None


class Page(msgspec.Struct):
    messages: list[Message] = []
    next_seq: int | None = None
    next_offset: int = 0  # into the text at `next_seq`, when that alone is more than a page
    problem: str | None = None


class Hits(msgspec.Struct):
    hits: list[Message] = []
    total: int = 0
    problem: str | None = None


Result = TypeVar("Result", Index, Page, Hits)


def index(log: Surviving, max_chars: int, before_seq: int | None = None) -> Index:
    session_id = readable_header(log.path).id

    def outline(exchanges: Iterator[Exchange]) -> Index:
        found, rows = Index(session_id), list[OutlineRow]()
        for exchange in exchanges:
            row = _take_exchange(found, exchange)
            if row and (before_seq is None or row.first_seq < before_seq):
                rows.append(row)
        found.todos = [Todo(line_of(todo.content), line_of(todo.status)) for todo in found.todos]
        room = max_chars - sum(len(todo.content) + 20 for todo in found.todos)
        for row in reversed(rows):
            row.prompt, row.reply = line_of(row.prompt, 120), line_of(row.reply, 80)
            room -= len(row.prompt) + len(row.reply) + 50
            if room < 0 and found.outline:
                break
            found.outline.append(row)
        found.outline.reverse()
        found.cut = len(found.outline) < len(rows)
        return found

    found = _read(log, outline)
    found.deleted = log.deleted
    return found


def _take_exchange(found: Index, exchange: Exchange) -> OutlineRow | None:
    """Straight from the events: making entries would cost a fifth more."""
    found.exchanges, prompt, answers = exchange.number, "", []
    for event in exchange.events:
        match event.type:
            case "assistant/message":
                answers.append(event)
            case "tool/call":
                found.tool_calls += 1
            case "turn/start":
                found.turns += 1
            case "user/message" if event.is_checkpoint:
                found.compactions.append(event.seq)
            case "user/message" if event.is_prompt:
                prompt = prompt or event.message.text() or _ATTACHED
            case "todo/write":
                found.todos, found.todos_seq = todos_of(event), event.seq
            case "session/title":
                found.title = line_of(event.data.title or "")
    reply = next(filter(None, (answer.message.text() for answer in reversed(answers))), "")
    found.last_seq = exchange.events[-1].seq if exchange.events else found.last_seq
    if not (prompt or reply):
        return None
    return OutlineRow(exchange.number, exchange.events[0].seq, found.last_seq, prompt[:_KEPT], reply[:_KEPT])


def read(log: Surviving, first: int, last: int | None, max_chars: int, offset: int = 0, user: bool = False) -> Page:
    """With `user`, only the user's own words."""

    def page(exchanges: Iterator[Exchange]) -> Page:
        found, room = Page(), max_chars
        for message in _messages(e for e in exchanges if e.events and e.events[-1].seq >= first):
            if last is not None and message.seq > last:
                break
            if message.seq < first or (user and message.role != "user"):
                continue
            skipped = offset if message.seq == first else 0
            text = mask_credentials(message.text)[skipped:]
            if len(text) > room and found.messages:
                found.next_seq = message.seq
                break
            found.messages.append(Message(message.seq, message.role, text[:room]))
            if len(text) > room:
                found.next_seq, found.next_offset = message.seq, skipped + room
                break
            room -= len(text) + len(message.role) + 16
        return found

    return _read(log, page)


def search(log: Surviving, text: str, max_hits: int) -> Hits:
    """When there are too many, the user's own words go first, and then the newest."""
    needle, pattern = text.lower(), re.compile(re.escape(text), re.IGNORECASE)

    def hits(exchanges: Iterator[Exchange]) -> Hits:
        own, others, total = deque[Message](maxlen=max_hits), deque[Message](maxlen=max_hits), 0
        for message in _messages(exchanges):
            if needle in message.text.lower():
                total += 1
                (own if message.role == "user" else others).append(message)
        shown: list[Message] = []
        for message in (*reversed(own), *reversed(others)):
            masked = mask_credentials(message.text)
            if len(shown) < max_hits and (hit := pattern.search(masked)):
                snippet = masked[max(0, hit.start() - _AROUND) : hit.end() + _AROUND]
                shown.append(Message(message.seq, message.role, " ".join(snippet.split())))
            elif len(shown) < max_hits:  # it was inside a credential
                total -= 1
        return Hits(sorted(shown, key=lambda message: message.seq), total)

    return _read(log, hits)


def _messages(exchanges: Iterator[Exchange]) -> Iterator[Message]:
    """One for each seq, in order: a reply and the calls that it makes are one message."""
    for exchange in exchanges:
        by_seq: dict[int, Message] = {}
        for entry in exchange.entries():
            for part in _parts(entry):
                if (message := by_seq.setdefault(part.seq, part)) is not part:
                    message.text += f"\n{part.text}"
        yield from (by_seq[seq] for seq in sorted(by_seq))


def _parts(entry: Entry) -> Iterator[Message]:
    match entry:
        case ToolUse():
            yield Message(entry.seq, "assistant", f"→ {entry.name} {entry.arguments}")
            if entry.result_seq is not None:
                yield Message(entry.result_seq, f"tool {entry.name}{' failed' * entry.failed}", entry.output or "")
        case Reply() if entry.text:
            yield Message(entry.seq, "assistant", entry.text)
        case Prompt():
            yield Message(
                entry.seq, "user", entry.text + "".join(f"\n{_ATTACHED} {file.name}" for file in entry.attachments)
            )
        case Compaction():
            yield Message(entry.seq, "compaction summary", entry.summary)
        case Subagent():
            yield Message(entry.seq, "subagent started", f"{entry.label} ({entry.session_id})")
        case Injected() if entry.kind.endswith((SUBAGENT_REPORT, LATE_ANSWER)):
            yield Message(entry.seq, f"notice {entry.kind}", entry.text)
        case TurnEnd() if entry.ending != "completed":
            yield Message(entry.seq, "turn end", f"{entry.ending} {entry.error}")


def _read(log: Surviving, consume: Callable[[Iterator[Exchange]], Result]) -> Result:
    found = log.read(consume)
    found.problem = log.problem.sentence if log.problem else None
    return found
