"""Sizes, counts and times as people read them."""

import time

from dsh_companion.core.i18n import tr, trn

_MINUTE, _HOUR, _DAY = 60, 3600, 86_400
_YEAR_3000 = 32_503_680_000  # Windows converts no later time


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def size_text(size: float) -> str:
    if size < 1000:
        return f"{size:.0f} B"
    for unit in ("kB", "MB", "GB", "TB"):
        size /= 1000
        if size < 999.5 or unit == "TB":
            break
    return f"{size:.1f} {unit}" if size < 9.95 else f"{size:.0f} {unit}"


def count_text(count: int) -> str:
    if count < 10_000:
        return f"{count:,}"
    return f"{count / 1000:.0f}k" if count < 999_500 else f"{count / 1_000_000:,.1f}M"


def time_text(epoch_ms: float, pattern: str = "%Y-%m-%d %H:%M") -> str:
    return time.strftime(pattern, time.localtime(min(max(epoch_ms / 1000, 0), _YEAR_3000)))


def age_text(epoch_ms: float) -> str:
    age = int(time.time() - epoch_ms / 1000)
    if not -_MINUTE < age < 7 * _DAY:
        return time_text(epoch_ms, "%Y-%m-%d")
    if age < _MINUTE:
        return tr("just now")
    if age < _HOUR:
        return tr("{n} min ago", n=age // _MINUTE)
    if age < _DAY:
        return tr("{n} h ago", n=age // _HOUR)
    return trn("{n} day ago", "{n} days ago", age // _DAY)


_CONTROL_CHARACTERS = dict.fromkeys([*range(0x20), *range(0x7F, 0xA0)], " ")


def one_line(text: str, limit: int = 200) -> str:
    """A preview that can neither break a line nor steer a terminal."""
    line = " ".join(text[: limit * 4].split())
    if not line.isprintable():
        line = " ".join(line.translate(_CONTROL_CHARACTERS).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"
