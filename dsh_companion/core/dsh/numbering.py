"""Which turns make up which exchange."""

from typing import NamedTuple

import msgspec

from dsh_companion.core.dsh.events import HIDDEN_PROMPT_ID, Event
from dsh_companion.core.dsh.log import START, Cursor

NUMBERING_EVENTS = frozenset({"turn/start", "turn/end", "step/end", "user/message", "assistant/message"})


class Bookmark(NamedTuple):
    """Where reading must begin to get the exchange `number` and those after it."""

    number: int = 1
    cursor: Cursor = START


class Numbering(msgspec.Struct, gc=False):
    """An exchange is a turn that the user started, with the turns after it that nobody started.

    Deleted prompts count too, so numbers survive deletion. A prompt after a turn's first step only steers it.
    """

    number: int = 0
    turn_start: Cursor = START
    awaiting_prompt: bool = False

    def advance(self, event: Event, offset: int) -> Bookmark | None:
        """Take an event of `NUMBERING_EVENTS`. Gives a bookmark once the current turn proves to open an exchange."""
        if event.type == "turn/start":
            self.turn_start, self.awaiting_prompt = Cursor(offset, event.seq), self.number > 0
            if self.awaiting_prompt:
                return None
        elif not self.awaiting_prompt:
            return None
        elif event.type in ("step/end", "turn/end"):
            self.awaiting_prompt = False
            return None
        elif not (event.is_prompt or event.message.id.startswith(HIDDEN_PROMPT_ID)):
            return None
        self.number, self.awaiting_prompt = self.number + 1, False
        return Bookmark(self.number, self.turn_start if self.number > 1 else START)
