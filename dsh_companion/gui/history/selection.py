"""Selected text, which may run over many blocks and exchanges."""

from collections.abc import Mapping
from typing import NamedTuple

from PySide6.QtGui import QTextDocumentFragment

from dsh_companion.gui.history.blocks import Block
from dsh_companion.gui.history.strip import Strip
from dsh_companion.gui.history.typesetting import Typesetter, spanning

_TO_THE_END = 1 << 30
Ends = dict[tuple[int, int], str]
"""What is selected of the first and the last block, by their `number` and `nth`."""


class Spot(NamedTuple):
    number: int
    nth: int
    position: int  # in the block's document


class Selection(NamedTuple):
    anchor: Spot = Spot(0, 0, 0)
    head: Spot = Spot(0, 0, 0)

    @classmethod
    def in_block(cls, spot: Spot, start: int, end: int) -> "Selection":
        return cls(spot._replace(position=start), spot._replace(position=end))

    @property
    def is_empty(self) -> bool:
        return self.anchor == self.head

    @property
    def numbers(self) -> range:
        """An empty one has its anchor's, since Shift and a click may yet extend it."""
        return range(min(self).number, max(self).number + 1)

    def within(self, number: int, nth: int) -> tuple[int, int] | None:
        """What it has of that block."""
        (first, last), here = sorted(self), (number, nth)
        if self.is_empty or not first[:2] <= here <= last[:2]:
            return None
        return first.position if here == first[:2] else 0, last.position if here == last[:2] else _TO_THE_END

    def ends(self, strip: Strip, typesetter: Typesetter) -> Ends:
        found = Ends()
        for number, nth, _ in self:
            for block in strip.blocks(number)[nth : nth + 1]:
                if (span := self.within(number, nth)) and (document := typesetter.setting(block).document):
                    found[number, nth] = spanning(document, *span).selection().toPlainText().strip("\n")
        return found

    def text(self, blocks: Mapping[int, list[Block]], ends: Ends) -> str:
        """It lays nothing out, so a job may call it."""
        parts = []
        for number in self.numbers:
            for nth, block in enumerate(blocks[number]):
                if block.html and self.within(number, nth):
                    parts.append(ends[number, nth] if (number, nth) in ends else _whole_text(block))
                    parts.append("" if block.continued and not block.text.endswith("\n") else "\n")
        return "".join(parts[:-1])


def _whole_text(block: Block) -> str:
    if block.look in ("prompt", "code"):
        return block.text.removesuffix("\n")
    return QTextDocumentFragment.fromHtml(block.html).toPlainText().strip("\n")
