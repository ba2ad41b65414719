"""Cutting a long text into pieces that can each be laid out without a stall."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_CHARACTERS, _LINE_WEIGHT = 2000, 20  # a short line costs as much to lay out as this many more characters
# A whole line; else as much of it as ends in a space; else as much as fits.
_UP_TO_MOST = f".{{1,{_CHARACTERS}}}"
_LINE = re.compile(rf"\n|{_UP_TO_MOST}(?:\n|\Z)|.{{{_CHARACTERS // 2},{_CHARACTERS}}} |{_UP_TO_MOST}")
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})(.*)")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[ :|-]+\s*")


class Piece(NamedTuple):
    text: str
    end: int  # in the whole text


def plain_pieces(text: str) -> Iterator[Piece]:
    start = weight = 0
    for line in _LINE.finditer(text):
        weight += len(line[0]) + _LINE_WEIGHT
        if weight >= _CHARACTERS or line.end() == len(text):
            yield Piece(text[start : line.end()], line.end())
            start, weight = line.end(), 0


def markdown_pieces(text: str) -> Iterator[Piece]:
    """Cut between paragraphs where there are any. A code block or a table that has to be cut is opened again."""
    start = weight = 0
    lead = reopening = fence = previous = ""
    for match in _LINE.finditer(text):
        line = match[0]
        between_paragraphs = not fence and not previous.strip() and not line[0].isspace()
        mark = _FENCE.match(line)
        closes = bool(fence and mark and mark[1].startswith(fence) and not mark[2].strip())
        if weight >= (_CHARACTERS if between_paragraphs else 2 * _CHARACTERS) and not closes:
            yield Piece(lead + text[start : match.start()], match.start())
            start, weight, lead = match.start(), 0, reopening
        cells = 0 if fence else max(line.count("|"), reopening.count("|") // 2)  # a short row is filled up
        weight += len(line) + _LINE_WEIGHT * (1 + cells)
        if closes or not (fence or line.strip()):
            fence = reopening = ""
        elif mark and not fence:
            fence, reopening = mark[1], line.lstrip()
        elif not fence and _TABLE_RULE.fullmatch(line):
            reopening = previous + line
        previous = line
    if start < len(text):
        yield Piece(lead + text[start:], len(text))
