"""Text from a log as it may appear in a packet or in readback."""

from dsh_companion.core.display import one_line
from dsh_companion.core.masking import mask_credentials

_MARGIN = 500  # masking must see a credential whole, also one that the cut goes through


def line_of(text: str, limit: int = 200) -> str:
    return one_line(mask_credentials(text[: limit * 4 + _MARGIN]), limit)


def start_of(text: str, limit: int) -> str:
    masked = mask_credentials(text[: limit + _MARGIN]).strip()
    return masked if len(masked) <= limit and len(text) <= limit + _MARGIN else masked[:limit] + "…"


def short_name(session: str) -> str:
    """A prefix that readback accepts."""
    return session.removeprefix("session-")[:8]
