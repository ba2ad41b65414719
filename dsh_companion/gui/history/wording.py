"""How the outline, the rail and the transcript put the same things into words."""

import time

import msgspec

from dsh_companion.core.display import count_text, one_line, time_text
from dsh_companion.core.dsh.entries import ToolUse, TurnEnd
from dsh_companion.core.dsh.events import parse
from dsh_companion.core.history.outline import Context, Row
from dsh_companion.core.i18n import tr

_TELLING_ARGUMENTS = ("description", "command", "file_path", "path", "pattern", "query", "url")


def joined(*parts: str) -> str:
    return "  ·  ".join(filter(None, parts))


def moment_text(epoch_ms: int) -> str:
    """Without the date or the year where those are today's."""
    full = time_text(epoch_ms)
    return full.removeprefix(time.strftime("%Y-%m-%d ")).removeprefix(time.strftime("%Y-"))


def tokens_text(tokens: int) -> str:
    return tr("≈{n} tokens", n=count_text(tokens))


def standing_text(row: Row) -> str:
    """What the exchange holds in the model's context, or why it holds nothing."""
    if row.deleted:
        return tr("deleted")
    why = {Context.COMPACTED: tr("Compacted"), Context.TOMBSTONED: tr("Gone from the model's context")}
    return joined(why.get(row.context, ""), tokens_text(row.tokens) if row.tokens else "")


def opening_text(row: Row) -> str:
    if row.prompts:
        return row.prompts[0].preview
    return tr("Its text is not in this home") if row.deleted else tr("Started by DSH")


def arguments_of(tool: ToolUse) -> dict[str, str]:
    """Each as text. Empty if they are not a JSON object."""
    named = parse(msgspec.Raw(tool.arguments.encode()), dict[str, msgspec.Raw], {})
    return {name: parse(value, str, bytes(value).decode()) for name, value in named.items()}


def tool_brief(tool: ToolUse) -> str:
    arguments = arguments_of(tool)
    telling = (arguments[name] for name in _TELLING_ARGUMENTS if name in arguments)
    return one_line(next(telling, next(iter(arguments.values()), "")), 160)


def footer_text(end: TurnEnd) -> str:
    first_token, rate = end.speed()
    endings = {
        "aborted": tr("Stopped"),
        "interrupted": tr("Interrupted"),
        "max-tokens": tr("Cut off at the output limit"),
        "blocked": tr("Blocked"),
    }
    return joined(
        endings.get(end.ending, ""),
        moment_text(end.time),
        tr("took {duration}", duration=_duration_text(end.time - end.started_at)) if end.started_at else "",
        "" if first_token is None else tr("first token {duration}", duration=_duration_text(first_token)),
        tr("{n} tok/s", n=f"{rate:,.0f}") if rate else "",
    )


def _duration_text(milliseconds: int) -> str:
    minutes, seconds = divmod(max(0, milliseconds) // 1000, 60)
    if minutes >= 60:
        return tr("{hours} h {minutes} min", hours=minutes // 60, minutes=minutes % 60)
    if minutes:
        return tr("{minutes} min {seconds} s", minutes=minutes, seconds=seconds)
    return tr("{seconds} s", seconds=seconds if seconds >= 10 else f"{max(0, milliseconds) / 1000:.1f}")
