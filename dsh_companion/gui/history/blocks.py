"""What the transcript is made of. Jobs make these, and the GUI thread lays out only those on screen."""

import re
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

Look = Literal["heading", "text", "prompt", "code", "line", "picture", "unread"]
Part = Literal["prompt", "reply", "summary"]
CODE_PADDING = 9  # also tells the table around a piece of code from a Markdown table
_STRETCH_KEY = re.compile(r"from (\d+) in (.*)", re.DOTALL)


class Picture(NamedTuple):
    path: Path
    format: str
    width: int
    height: int


class Click(NamedTuple):
    """Set what is unfolded under the key `target` to `amount`. Without one, open the session with that id."""

    target: str
    amount: int | None = None


class Block(msgspec.Struct, gc=False):
    """Small enough to lay out in a few milliseconds."""

    key: str  # the same whenever its exchange is rendered again
    look: Look
    html: str = ""
    text: str = ""  # what the HTML was made from
    end: int = 0  # of `text` in the whole of the entry's
    entry: str = ""  # see `entry_key`
    icon: str = ""
    indent: int = 0
    gap: int = 8  # above it
    click: Click | None = None
    picture: Picture | None = None
    struck: bool = False
    continues: bool = False  # the box of the block before it
    continued: bool = False
    height: int = 30  # with the gap; a guess until it is laid out


class Message(NamedTuple):
    """A text that can be copied and edited."""

    seq: int
    part: Part
    text: str
    edited: bool


class Page(NamedTuple):
    """One exchange."""

    number: int
    blocks: list[Block]
    messages: list[Message]
    deleted: bool = False


class Target(NamedTuple):
    """A place to go to: an exchange, perhaps one entry in it, and perhaps some words in that."""

    number: int
    entry: str = ""
    words: str = ""
    end: int = 0  # of the words in the entry's text


def exchange_key(number: int) -> str:
    """Unfolding it unfolds every entry of the exchange."""
    return f"exchange {number}"


def entry_key(seq: int, call_id: str = "") -> str:
    return f"{seq}:{call_id}" if call_id else str(seq)


def is_tool_key(key: str) -> bool:
    return key.partition(":")[0].isdigit() and ":" in key


def stretch_key(entry: str, start: int) -> str:
    """Its amount is the character up to which the entry's text is shown from `start`. Other amounts are 0 or 1."""
    return f"from {start} in {entry}"


def stretch_of(key: str) -> tuple[str, int] | None:
    """What `stretch_key` was given, if it made the key."""
    return (match[2], int(match[1])) if (match := _STRETCH_KEY.fullmatch(key)) else None
