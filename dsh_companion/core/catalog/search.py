"""Finding any substring, whatever its case: in prompts and replies from the cache, in tool output from the logs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate, islice
from typing import Literal, NamedTuple

from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.catalog.session import Session
from dsh_companion.core.catalog.snapshot import Snapshot
from dsh_companion.core.catalog.store import Store
from dsh_companion.core.display import one_line
from dsh_companion.core.dsh.entries import ToolUse
from dsh_companion.core.dsh.transcript import Transcript
from dsh_companion.core.progress import Progress, silently

_BEFORE, _AFTER = 40, 100


class Hit(NamedTuple):
    """The first match in one message."""

    session: Session
    number: int  # of the exchange
    seq: int  # of the `Prompt`, the `Reply` or the `ToolUse`
    where: Literal["prompt", "reply", "tool"]
    span: tuple[int, int]  # of the match in the entry's text, or in the tool's output or else its arguments
    parts: tuple[str, str, str]  # one line of plain text: before the match, the match, after it
    call_id: str = ""  # of the `ToolUse`, since one message can ask for several

    @property
    def snippet(self) -> str:
        return "".join(self.parts)


class Found(NamedTuple):
    hits: list[Hit]
    total: int  # of messages that match, those past the limit included


def search(
    catalog: Catalog, snapshot: Snapshot, text: str, limit: int | None = None, within: Session | None = None
) -> Found:
    """Prompts and replies as of the last refresh: the newest session first, and in it the newest message."""

    def ask(store: Store) -> Found:
        seqs = defaultdict[str, list[int]](list)
        for key, seq in store.matches(text, within.key if within else None):
            seqs[key].append(seq)
        sessions = _newest_first(snapshot.sessions[key] for key in seqs.keys() & snapshot.sessions.keys())
        ordered = ((session, seq) for session in sessions for seq in sorted(seqs[session.key], reverse=True))
        hits = []
        for session, seq in islice(ordered, limit):
            said = store.utterance(session.key, seq)
            if span := locate(said.text, text):
                where: Literal["prompt", "reply"] = "prompt" if said.is_prompt else "reply"
                hits.append(Hit(session, said.number, seq, where, span, _around(said.text, span)))
        return Found(hits, sum(len(seqs[session.key]) for session in sessions))

    return catalog.query(ask) if text.strip() else Found([], 0)


def search_tools(
    catalog: Catalog, snapshot: Snapshot, text: str, progress: Progress = silently, within: Session | None = None
) -> Iterator[Hit]:
    """Tool output and arguments, the newest session first. This reads every log: `progress` counts their bytes."""
    sessions = [] if not text.strip() else [within] if within else _newest_first(snapshot.sessions.values())
    readable = [session for session in sessions if session.summary.turns]
    done, total = 0, sum(session.stamp.log_size for session in readable)
    for session in readable:
        with suppress(OSError):  # it has gone since, which must not hide the rest
            for exchange in Transcript(session.log(catalog.home)):
                progress(done + exchange.bookmark.cursor.offset, total)
                for use in exchange.entries():
                    if isinstance(use, ToolUse):
                        for content in (use.output or "", use.arguments):
                            if span := locate(content, text):
                                parts = _around(content, span)
                                yield Hit(session, exchange.number, use.seq, "tool", span, parts, use.call_id)
                                break
        done += session.stamp.log_size


def locate(content: str, text: str) -> tuple[int, int] | None:
    """Where `text` first is in `content`, whatever its case."""
    folded, wanted = content.casefold(), text.casefold()
    if (start := folded.find(wanted)) < 0:
        return None
    end = start + len(wanted)
    if len(folded) == len(content):
        return start, end
    ends = list(accumulate(len(character.casefold()) for character in content[:end]))  # ß folds to two letters
    return sum(at <= start for at in ends), sum(at < end for at in ends) + 1


def _newest_first(sessions: Iterable[Session]) -> list[Session]:
    return sorted(sessions, key=lambda session: (-session.active_at, session.key))


def _around(content: str, span: tuple[int, int]) -> tuple[str, str, str]:
    start, end = span

    def flat(piece: str) -> str:
        return one_line(f"|{piece}|", len(piece) + 2)[1:-1]  # the bars keep a space at either end

    before = ("…" if start > _BEFORE else "") + flat(content[max(0, start - _BEFORE) : start])
    after = flat(content[end : end + _AFTER]) + ("…" if end + _AFTER < len(content) else "")
    return before.lstrip(), flat(content[start:end]), after.rstrip()
