"""Selected text, which may run over many blocks and exchanges."""

from typing import NamedTuple

from dsh_companion.gui.history.strip import Strip
from dsh_companion.gui.history.typesetting import Typesetter, spanning

_TO_THE_END = 1 << 30


class Spot(NamedTuple):
    number: int
    nth: int
    position: int  # in the block's document


class Selection(NamedTuple):
    anchor: Spot = Spot(0, 0, 0)
    head: Spot = Spot(0, 0, 0)

    @property
    def is_empty(self) -> bool:
        return self.anchor == self.head

    @property
    def numbers(self) -> range:
        return range(0) if self.is_empty else range(min(self).number, max(self).number + 1)

    def within(self, number: int, nth: int) -> tuple[int, int] | None:
        """What it has of that block."""
        (first, last), here = sorted(self), (number, nth)
        if self.is_empty or not first[:2] <= here <= last[:2]:
            return None
        return first.position if here == first[:2] else 0, last.position if here == last[:2] else _TO_THE_END

    def text(self, strip: Strip, typesetter: Typesetter) -> str:
        parts = []
        for number in self.numbers:
            for nth, block in enumerate(strip.blocks(number)):
                if (span := self.within(number, nth)) and block.html:
                    if span == (0, _TO_THE_END) and block.look in ("prompt", "code"):  # without laying it out
                        parts.append(block.text.removesuffix("\n"))
                    elif document := typesetter.setting(block).document:
                        parts.append(spanning(document, *span).selection().toPlainText().strip("\n"))
                    parts.append("" if block.continued and not block.text.endswith("\n") else "\n")
        return "".join(parts[:-1])
