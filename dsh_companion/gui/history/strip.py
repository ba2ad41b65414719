"""Where the reader is in a transcript of which only a part is read, and less is laid out.

The place is a block and an offset into it, so nothing that arrives or changes above it moves the text.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from dsh_companion.gui.history.blocks import Block, Page

_UNREAD_HEIGHT, _END_MARGIN = 300, 16
_UNREAD = [Block("unread", "unread", gap=0, height=_UNREAD_HEIGHT)]


class Placed(NamedTuple):
    number: int
    nth: int  # among its exchange's blocks
    block: Block
    y: int


class Strip:
    def __init__(self, measure: Callable[[Block], int]) -> None:
        """`measure` lays a block out, and corrects its `height`."""
        self._measure = measure
        self._pages: dict[int, Page] = {}
        self._heights: list[int] = []
        self._number, self._nth, self._offset = 1, 0, 0
        self.room = 0
        self.visible: list[Placed] = []
        self.at_end = True

    @property
    def count(self) -> int:
        return len(self._heights)

    @property
    def extent(self) -> tuple[int, int]:
        """About how many pixels lie above the view, and how many below it."""
        if not self.visible:
            return 0, 0
        for number in {placed.number for placed in self.visible} & self._pages.keys():
            self._heights[number - 1] = _height(self.blocks(number))
        above = sum(self._heights[: self._number - 1]) + _height(self.blocks(self._number)[: self._nth]) + self._offset
        return above, 0 if self.at_end else max(1, sum(self._heights) + _END_MARGIN - above - self.room)

    def blocks(self, number: int) -> list[Block]:
        return page.blocks if (page := self._pages.get(number)) else _UNREAD

    def clear(self) -> None:
        self._pages, self._heights, self.visible = {}, [], []

    def update(self, pages: Mapping[int, Page], count: int, follow: bool) -> None:
        """Stay at the end if to `follow`; else the first block on screen that still exists stays where it is."""
        self._heights = self._heights[:count] + [_UNREAD_HEIGHT] * (count - self.count)
        for number, page in pages.items():
            if number <= count and page is not self._pages.get(number):
                self._heights[number - 1] = _height(page.blocks)
        self._pages = dict(pages)
        if follow:
            self.go_to_end()
            return
        for number, _, block, y in self.visible:
            keys = [known.key for known in self.blocks(number)]
            if block.look != "unread" and block.key in keys:
                self.go_to(number, keys.index(block.key), y)
                return
        self.go_to(self._number, self._nth, -self._offset if self._number not in pages else 0)

    def go_to(self, number: int, nth: int = 0, y: int = 0) -> None:
        """Put that block's top at `y`, as far as the ends allow."""
        self._number = max(1, min(number, self.count))
        self._nth, self._offset = min(nth, len(self.blocks(self._number)) - 1), -y
        self.scroll(0)

    def go_to_end(self) -> None:
        last = self.blocks(self.count)
        self.go_to(self.count, len(last) - 1, -self._measure(last[-1]))

    def seek(self, pixels: int) -> None:
        """Go to where `extent` would have that many above the view."""
        number = 1
        while number < self.count and pixels >= self._heights[number - 1]:
            number, pixels = number + 1, pixels - self._heights[number - 1]
        nth, blocks = 0, self.blocks(number)
        while nth < len(blocks) - 1 and pixels >= blocks[nth].height:
            nth, pixels = nth + 1, pixels - blocks[nth].height
        self.go_to(number, nth, -min(pixels, blocks[nth].height))

    def scroll(self, pixels: int) -> None:
        self._offset += pixels
        if not self.count:
            self.visible, self.at_end = [], True
            return
        self._place()
        number, nth, block, y = self.visible[-1]
        slack = self.room - (y + block.height + _END_MARGIN)
        self.at_end = (number, nth + 1) == (self.count, len(self.blocks(number))) and slack >= 0
        if self.at_end and slack:
            self._offset -= slack
            self._place()

    def _place(self) -> None:
        while self._offset < 0 and (self._number, self._nth) != (1, 0):
            if not self._nth:
                self._number, self._nth = self._number - 1, len(self.blocks(self._number - 1))
            self._nth -= 1
            self._offset += self._measure(self.blocks(self._number)[self._nth])
        y = -max(0, self._offset)
        self.visible = []
        for number, nth, block in self._onwards():
            if y <= 0:  # the blocks before it have left the view
                self.visible = []
            elif y >= self.room:
                break
            self.visible.append(Placed(number, nth, block, y))
            y += self._measure(block)
        self._number, self._nth, self._offset = *self.visible[0][:2], -self.visible[0].y

    def _onwards(self) -> Iterator[tuple[int, int, Block]]:
        for number in range(self._number, self.count + 1):
            blocks = self.blocks(number)
            for nth in range(self._nth if number == self._number else 0, len(blocks)):
                yield number, nth, blocks[nth]


def _height(blocks: list[Block]) -> int:
    return sum([block.height for block in blocks])
