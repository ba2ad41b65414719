"""Fitting lists of lines into a number of tokens."""

from collections.abc import Sequence

from dsh_companion.core.tokens import estimate_tokens

_PER_LINE = 2  # a tokenizer spends more on bullets, quotes and pointers than their length suggests


class Listing:
    """Lines under a heading. They keep their order, and are let in by `ranks`, highest first: by default, in order.

    Of `contiguous` lines, none is let in after one that did not fit.
    """

    def __init__(self, heading: str, lines: Sequence[str], ranks: Sequence[float] = (), contiguous: bool = False):
        self.heading, self._lines, self._contiguous = heading, lines, contiguous
        self.waiting = sorted(range(len(lines)), key=lambda index: -ranks[index] if ranks else index)
        self._kept: list[int] = []

    def admit(self, tokens: int) -> int:
        """Let in the lines that fit. Gives the tokens spent."""
        spent, refused = 0, list[int]()
        for index in self.waiting:
            cost = _PER_LINE + estimate_tokens(
                self._lines[index] + "\n" if self._kept else self._text([index]) + "\n\n"
            )
            if spent + cost <= tokens and not (refused and self._contiguous):
                spent += cost
                self._kept.append(index)
            else:
                refused.append(index)
        self.waiting = refused
        return spent

    @property
    def total(self) -> int:
        return len(self._lines)

    @property
    def text(self) -> str:
        return self._text(sorted(self._kept)) if self._kept else ""

    def _text(self, indexes: list[int]) -> str:
        return f"## {self.heading}\n" + "\n".join(self._lines[index] for index in indexes)


def share_out(tokens: int, rounds: Sequence[tuple[Listing, int]]) -> None:
    """Each listing in turn may spend up to its allowance, while tokens are left. One may have several turns."""
    for listing, allowance in rounds:
        tokens -= listing.admit(min(tokens, allowance))
