"""Changing the text of a prompt, a reply or a compaction's summary, in every event that holds a copy of it."""

from dsh_companion.core.display import one_line
from dsh_companion.core.dsh.editing.facts import Fact, fact_of
from dsh_companion.core.dsh.editing.versions import Versions, filler, parsed, spelled, with_data
from dsh_companion.core.dsh.events import Event
from dsh_companion.core.dsh.writer import Json

_FALLBACK_TITLE_WORDS, _FALLBACK_TITLE_BYTES = 5, 40  # DSH's defaults


class Rewording:
    """A `Reviser` for the message `seq` among an exchange's `events`. A `text` of None reverts it."""

    def __init__(self, events: list[Event], seq: int, text: str | None) -> None:
        target = events[seq - events[0].seq]
        self._seq, self._message_id, self._text, self._is_summary = seq, target.message.id, text, target.is_checkpoint
        self._prompt = target.message.text().strip() if target.is_prompt else ""
        summaries = [event.seq for event in events if event.type == "compaction/summary" and event.seq < seq]
        self._seqs = {seq, *(summaries[-1:] if target.is_checkpoint else [])}

    def concerns(self, facts: list[Fact]) -> list[int]:
        return [fact.seq for fact in facts if self._holds_copy(fact)]

    def revise(self, versions: Versions) -> Versions:
        original, visible, written = versions
        fact = fact_of(original)
        if not self._holds_copy(fact_of(visible) if fact.plan_request else fact):
            return versions
        if fact.data.inserted:  # its other messages may be edited or deleted, and stay so
            visible, written = (
                spelled(self._splice(parsed(original), parsed(line)), original) for line in (visible, written)
            )
            return Versions(original, visible, written)
        reworded = (
            original if self._text is None else spelled(self._reword(fact, parsed(original), self._text), original)
        )
        return Versions(original, reworded, reworded if written == visible else written)

    def _holds_copy(self, fact: Fact) -> bool:
        data = fact.data
        queued = bool(data.inserted) and any(message.id == self._message_id for message in data.inserted)
        planned = bool(self._prompt) and fact.seq < self._seq and fact.plan_request == self._prompt
        return queued or planned or fact.seq in self._seqs or self._seq in data.message_seqs

    def _splice(self, original: Json, event: Json) -> Json:
        pairs = zip(original["data"]["inserted"], event["data"]["inserted"], strict=True)
        inserted = [self._message(first) if first["id"] == self._message_id else now for first, now in pairs]
        return with_data(event, inserted=inserted)

    def _reword(self, fact: Fact, event: Json, text: str) -> Json:
        data = event["data"]
        match fact.type:
            case "user/message":
                return event | {"data": self._message(data)}
            case "assistant/message":  # the stream holds the old text in pieces, and the replay state vouches for it
                source = {name: value for name, value in data["message"]["source"].items() if name != "replayState"}
                return with_data(event, message=self._message(data["message"]) | {"source": source}, stream=[])
            case "compaction/summary":
                return with_data(event, **{name: [_block(text)] for name in ("summary", "rawOutput") if name in data})
            case "command/run":
                return with_data(event, args=f" {text}")
            case "session/title-llm-request":
                return filler(fact)
            case "session/title" if fact.data.origin.kind == "fallback":  # the prompt's first words
                words = " ".join(one_line(text).split()[:_FALLBACK_TITLE_WORDS]).encode(errors="replace")
                return with_data(event, title=words[:_FALLBACK_TITLE_BYTES].decode(errors="ignore").strip() or "…")
        return event

    def _message(self, message: Json) -> Json:
        """One text block, where the first one stood. Images, reasoning and tool calls stay."""
        if self._text is None:
            return message
        content = message["content"]
        texts = [index for index, block in enumerate(content) if block["type"] == "text"]
        if self._is_summary:
            texts = texts[1:-1] or texts  # DSH wraps it in an opening and a closing block
        rest = [block for index, block in enumerate(content) if index not in texts]
        at = texts[0] if texts else 0
        return message | {"content": [*rest[:at], _block(self._text), *rest[at:]]}


def _block(text: str) -> Json:
    return {"type": "text", "text": text}
