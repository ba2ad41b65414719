"""Finding the user's standing instructions among all that they said, word for word."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from dsh_companion.core.handoff.cues import LIKELY, rule_score
from dsh_companion.core.masking import mask_credentials

_LONGEST = 400  # characters of one quotation; a longer sentence is taken clause by clause
_PASTE = 20_000  # of a longer prompt only this much is read, half at each end: the rest was pasted
_TYPED = 1_500  # in a longer prompt, the middle counts for less

_FENCE = re.compile(r"\s*(?:```[^`]*|~~~.*)$")
_MACHINE_LINE = re.compile(
    r"""\s*+(?: \$[ ] | //|/\*|@@ | at\ \S+\ ?\( | File\ " | Traceback | \[?\d{4}-\d\d-\d\d[T\ ]\d
    | \[?\d\d:\d\d:\d\d | \[?(?:ERROR|WARN(?:ING)?|INFO|DEBUG)\b | \w*(?:Error|Exception):[ ]
    | npm\ (?:ERR|WARN) | [}\])]++[,;]?\s*$ | .*(?:\{|\);)\s*+$ )""",
    re.VERBOSE,
)
_BULLET = re.compile(r"\s*(?:[-*•+]\s+|\(?\d{1,2}(?:[)、）]\s*|\.(?!\d)\s*)|[一二三四五六七八九十]、)")
_SENTENCE_END = re.compile(
    r"(?<=[。！？])(?![。！？”’」）)])|(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!etc\.)(?<!vs\.)(?=\s)"
)
_CLAUSE_END = re.compile(r"(?<=[，；])|(?<=[,;])(?=\s)")
_POINTS_BACK = re.compile(
    r"(?i)\b(?:do(?:ing)? (?:that|this|it|so)|(?:that|this) (?:way|again|in mind|applies|goes)|like (?:that|this)"
    r"|(?:touch|change|edit|use|modify|keep|remember|leave) (?:it|that|them|those|this)(?! \w+ \w+))\b"
    r"|这样|那样|这么[做干办]|照此|这[一点条]+|[动改碰删用]它|^(?:请|都)?(?:记住|切记|下不为例|别[动改碰删])了?[。！]?$"
)
_REPROACH = re.compile(
    r"(?i)^(?:no|nope|ugh|whoa|wait|stop|hey)\b|\b(?:again|(?:second|third|fourth) time|you (?:just|keep|\w+ed)"
    r"|too (?:long|much|many)|i (?:said|told))\b|又|不对|不是这|等等|第[二三四][次回遍]|说过|你怎么|谁让你|太.{1,4}了"
)
_VARIABLE = re.compile(r"[\w./-]*(?:[\d_/]|[a-z][A-Z])[\w./-]*", re.ASCII)  # a number, a path or an identifier
_ALIKE = 4  # more sentences of one mould than this are routine requests


class Rule(NamedTuple):
    text: str
    pointer: str
    score: float

    @property
    def is_likely(self) -> bool:
        return self.score >= LIKELY


def find_rules(said: Iterable[tuple[str, str]]) -> list[Rule]:
    """Every sentence of the `(pointer, text)` pairs, scored, in order. A repeated one stands where it came last."""
    rules = merged(Rule(text, pointer, score) for pointer, words in said for text, score in _scored(words))
    moulds = [_VARIABLE.sub("#", rule.text) for rule in rules]
    counts = Counter(moulds)
    return [
        rule._replace(score=rule.score - math.log2(counts[mould] / _ALIKE)) if counts[mould] > _ALIKE else rule
        for rule, mould in zip(rules, moulds, strict=True)
    ]


def merged(rules: Iterable[Rule]) -> list[Rule]:
    found: dict[str, Rule] = {}
    for rule in rules:
        earlier = found.pop(rule.text.casefold(), rule)
        found[rule.text.casefold()] = rule._replace(score=max(rule.score, earlier.score))
    return list(found.values())


def _scored(prompt: str) -> Iterator[tuple[str, float]]:
    prompt = mask_credentials(prompt)
    if len(prompt) > _PASTE:
        prompt = f"{prompt[: _PASTE // 2]}\n{prompt[-_PASTE // 2 :]}"
    position, heading, fenced = 0, 0.0, False
    for line in prompt.split("\n"):
        buried = min(position, len(prompt) - position - len(line)) > _TYPED / 2
        position += len(line) + 1
        if _FENCE.match(line):
            fenced = not fenced
        if not line.strip() or _FENCE.match(line) or _MACHINE_LINE.match(line):
            continue
        bullet = _BULLET.match(line)
        sentences = list(_sentences(line[bullet.end() if bullet else 0 :]))
        for text, score in sentences:
            if heading:  # the items under "House rules:" are rules, however they are worded
                yield text, max(score, 0) + heading
            elif not fenced:
                yield text, score - buried
            elif score >= LIKELY:  # a code block is seldom the user's own words
                yield text, 0
        if sentences and not (bullet or fenced):
            text, score = sentences[-1]
            if text.endswith((":", "：")) or line.startswith("#"):
                heading = LIKELY if score >= LIKELY else 0
            elif len(line) > _LONGEST / 4:
                heading = 0


def _sentences(line: str) -> Iterator[tuple[str, float]]:
    """A sentence such as "Never do that again" comes together with the one that it points back to."""
    pieces = [piece for sentence in _SENTENCE_END.split(line) for piece in _shortened(sentence) if piece.strip()]
    scored: list[tuple[str, float]] = []
    for before, piece in pairwise(["", *pieces]):
        # After a reproach comes the right way, and a sentence that shares its line is often an aside.
        score = rule_score(piece.strip()) + bool(_REPROACH.search(before.strip())) + 0.5 * (len(pieces) > 1)
        if scored and score >= LIKELY and _POINTS_BACK.search(piece) and len(scored[-1][0]) <= _LONGEST:
            meant, its_score = scored.pop()
            scored.append((meant + piece, max(score, its_score)))
        else:
            scored.append((piece, score))
    return ((text.strip(), score) for text, score in scored if len(text.strip()) > 2)


def _shortened(sentence: str) -> Iterator[str]:
    run = ""
    for clause in _CLAUSE_END.split(sentence) if len(sentence) > _LONGEST else [sentence]:
        for start in range(0, len(clause), _LONGEST):
            part = clause[start : start + _LONGEST]
            if len(run) + len(part) > _LONGEST:
                yield run
                run = ""
            run += part
    yield run
