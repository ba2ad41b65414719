"""The list's columns."""

from collections.abc import Callable
from typing import Any, NamedTuple

from dsh_companion.core.catalog.session import Session
from dsh_companion.core.catalog.snapshot import Snapshot
from dsh_companion.core.display import age_text, count_text, size_text
from dsh_companion.core.i18n import tr

TITLE, LAST_PROMPT, CONTEXT = 0, 1, 4


class Column(NamedTuple):
    heading: str
    value: Callable[[Snapshot, Session], Any]  # what it sorts by
    wording: Callable[[Any], str]
    widest: str  # a typical wide cell
    hint: str = ""

    def text(self, snapshot: Snapshot, session: Session) -> str:
        return self.wording(value) if (value := self.value(snapshot, session)) else "–"


def context_share(session: Session) -> float:
    summary = session.summary
    return summary.context_tokens / summary.context_window if summary.context_window > 0 else 0


def columns() -> list[Column]:
    """In order of importance: a narrow list hides them from the end."""
    context_hint = tr("How full the model's context was at the last reply")
    return [
        Column(tr("Title"), lambda _, session: session.name, str, ""),
        Column(tr("Last prompt"), lambda _, session: session.active_at, age_text, "2000-00-00"),
        Column(tr("Size"), lambda all, one: all.family(one).bytes, size_text, "999 MB", tr("With subagents")),
        Column(tr("Subagents"), lambda all, one: all.family(one).subagents, count_text, "999"),
        Column(tr("Context"), lambda _, one: context_share(one), lambda share: f"{share:.0%}", "100%", context_hint),
        Column(tr("Turns"), lambda _, session: session.summary.turns, count_text, "9,999"),
        Column(tr("Tokens"), lambda _, session: session.summary.tokens, count_text, "999.9M"),
        Column(tr("Own size"), lambda _, session: session.stamp.bytes, size_text, "999 MB", tr("Without subagents")),
    ]
