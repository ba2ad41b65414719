"""What the transcript is made of. Jobs make these, and the GUI thread lays out only those on screen."""

from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

Look = Literal["heading", "text", "prompt", "code", "line", "picture", "unread"]
Part = Literal["prompt", "reply", "summary"]
CODE_PADDING = 9  # also tells the table around a piece of code from a Markdown table


class Picture(NamedTuple):
    path: Path
    format: str
    width: int
    height: int


class Click(NamedTuple):
    """Show `amount` characters of the entry or group with the key `target`, or else open the session with that id."""

    target: str
    amount: int | None = None


class Block(msgspec.Struct, gc=False):
    """Small enough to lay out in a few milliseconds."""

    key: str  # the same whenever its exchange is rendered again
    look: Look
    html: str = ""
    text: str = ""  # what the HTML was made from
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
