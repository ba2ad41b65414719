"""The changes to a session's history. Each rewrites the log, keeps the originals in the vault, and can be undone."""

from typing import Literal

from dsh_companion.core.changes.change import Change, Stage, Steps
from dsh_companion.core.i18n import tr, trn

Part = Literal["prompt", "reply", "summary"]


class ExchangeDeletion(Change, frozen=True, kw_only=True, tag="history-delete"):
    numbers: tuple[int, ...]
    new_title: str  # stands in for a title that DSH made from one of their prompts, until that is restored

    def describe(self) -> str:
        return trn("Delete exchange {numbers} of “{title}”", "Delete exchanges {numbers} of “{title}”",
                   len(self.numbers), numbers=numbers_text(self.numbers), title=self.title)  # fmt: skip

    def stage(self, stage: Stage) -> Steps:
        raise NotImplementedError


class ExchangeRestoration(Change, frozen=True, kw_only=True, tag="history-restore"):
    numbers: tuple[int, ...]

    def describe(self) -> str:
        return trn("Restore exchange {numbers} of “{title}”", "Restore exchanges {numbers} of “{title}”",
                   len(self.numbers), numbers=numbers_text(self.numbers), title=self.title)  # fmt: skip

    def stage(self, stage: Stage) -> Steps:
        raise NotImplementedError


class TextEdit(Change, frozen=True, kw_only=True, tag="history-edit"):
    number: int
    seq: int
    part: Part
    text: str | None  # None reverts to the original

    def describe(self) -> str:
        what = {"prompt": tr("a prompt"), "reply": tr("a reply"), "summary": tr("a compaction summary")}[self.part]
        if self.text is None:
            return tr("Revert {what} in exchange {n} of “{title}”", what=what, n=self.number, title=self.title)
        return tr("Edit {what} in exchange {n} of “{title}”", what=what, n=self.number, title=self.title)

    def stage(self, stage: Stage) -> Steps:
        raise NotImplementedError


def numbers_text(numbers: tuple[int, ...]) -> str:
    """`1-3, 7`"""
    chosen = set(numbers)
    runs = zip(sorted(n for n in chosen if n - 1 not in chosen), sorted(n for n in chosen if n + 1 not in chosen),
               strict=True)  # fmt: skip
    return ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)
