"""The open session, kept current by jobs: the exchanges near the reader's place, and the outline."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QObject, Signal

from dsh_companion.core.catalog.session import Session
from dsh_companion.core.history.outline import Outline, Row, read_outline
from dsh_companion.core.history.reading import History, Shown
from dsh_companion.core.progress import Progress
from dsh_companion.gui import theme
from dsh_companion.gui.history.blocks import Block, Page
from dsh_companion.gui.history.rendering import render
from dsh_companion.gui.shell import Shell

T = TypeVar("T")
_AHEAD, _KEPT, _AT_ONCE = 12, 30, 6  # exchanges
_PAGES, _OUTLINE = "history-pages", "history-outline"


class Reader(QObject):
    """Signals:

    `opened`, when `session` is another one or None. `changed`, when `pages`, `count` or `trouble` have.
    `rows_changed`, with each outline that arrives. `outline_complete`, if no newer one is on its way.
    """

    opened = Signal()
    changed = Signal()
    rows_changed = Signal()
    outline_complete = Signal()

    def __init__(self, parent: QObject, shell: Shell) -> None:
        super().__init__(parent)
        self._shell = shell
        self.session: Session | None = None
        self._forget()

    def _forget(self) -> None:
        self.pages: dict[int, Page] = {}
        self.rows: list[Row] = []
        self.unfolded: dict[str, int] = {}
        self.trouble, self.suspects_rewrite = "", False
        self._fresh, self._asked, self._shown = set[int](), set[int](), range(0)
        self._outline: Outline | None = None
        self._reading_pages, self._reading_outline, self._outline_is_stale = False, False, True

    @property
    def count(self) -> int:
        return self.session.summary.exchanges if self.session else 0

    @property
    def has_outline(self) -> bool:
        return self._outline is not None and not self._outline_is_stale and not self._reading_outline

    def row(self, number: int) -> Row | None:
        return self.rows[number - 1] if 0 < number <= len(self.rows) else None

    def is_fresh(self, number: int) -> bool:
        return number in self._fresh

    def show(self, session: Session | None) -> None:
        before, self.session = self.session, session
        if not (before and session and before.key == session.key):
            if before or session:
                for latest in (_PAGES, _OUTLINE):
                    self._shell.jobs.supersede(latest)
                self._forget()
                self.opened.emit()
        elif (before.stamp, before.summarized) != (session.stamp, session.summarized):
            old, new = before.stamp, session.stamp
            grew = (old.log_name, old.log_inode) == (new.log_name, new.log_inode) and old.log_size <= new.log_size
            self._read_again(before.summary.exchanges if grew and not self.suspects_rewrite else 0)

    def _read_again(self, first: int) -> None:
        """What is shown stays until its replacement arrives. From 0, nothing that was read before is trusted."""
        self._fresh = {number for number in self._fresh if number < first}
        self._asked = {number for number in self._asked if number < first}
        self._outline_is_stale, self.trouble, self.suspects_rewrite = True, "", False
        if not first:
            self._shell.jobs.supersede(_OUTLINE)
            self._outline, self._reading_outline = None, False
        self.changed.emit()

    def unfold(self, number: int, key: str, amount: int) -> None:
        self.unfolded[key] = amount
        self._fresh.discard(number)
        self._asked.discard(number)
        self._read_pages()

    def want(self, shown: range, kept: range) -> None:
        """Have the exchanges that are `shown` read, and then those around them. Far ones go, unless to be `kept`."""
        self._shown = shown
        near = range(shown.start - _KEPT, shown.stop + _KEPT)
        for number in [number for number in self.pages if number not in near and number not in kept]:
            del self.pages[number]
            self._fresh.discard(number)
        self._read_pages()

    def read_outline(self) -> None:
        if self._reading_outline or not self._outline_is_stale or not self.count:
            return
        earlier, self._reading_outline, self._outline_is_stale = self._outline, True, False
        self._run(
            lambda history, progress: read_outline(history, earlier, progress), self._take_outline, _OUTLINE, self._fail
        )

    def fetch(self, number: int, done: Callable[[Shown], object], latest: str | None = None) -> None:
        """The whole of one exchange. Nothing is called back once another session is open."""
        key = self.session and self.session.key

        def deliver(found: list[Shown]) -> None:
            if found and self.session and self.session.key == key:
                done(found[0])

        self._run(lambda history, _: history.page(number, 1), deliver, latest)

    def _read_pages(self) -> None:
        """One job at a time: a session that keeps growing would otherwise never have one finish."""
        if self._reading_pages or self.trouble or not self._shown:
            return
        shown, fresh = self._shown, self._fresh
        around = range(max(1, shown.start - _AHEAD), min(self.count + 1, shown.stop + _AHEAD))
        missing = [number for number in around if number not in fresh]
        nearest = sorted(missing, key=lambda number: max(0, shown.start - number, number - shown[-1]))[:_AT_ONCE]
        if not nearest:
            return
        numbers = sorted(number for number in nearest if abs(number - nearest[0]) < _AT_ONCE)
        unfolded, home, dark = dict(self.unfolded), self._shell.home, theme.is_dark()

        def work(history: History, _: Progress) -> list[Page]:
            found = history.page(numbers[0], numbers[-1] - numbers[0] + 1)
            return [render(one, unfolded, home, dark) for one in found if one.number in numbers]

        self._reading_pages, self._asked = True, set(numbers)
        self._run(work, partial(self._take_pages, numbers), _PAGES, self._fail)

    def _take_pages(self, numbers: list[int], pages: list[Page]) -> None:
        for number in numbers:  # one is missing if the log was replaced meanwhile; the next snapshot mends that
            self.pages.setdefault(number, Page(number, [Block("", "heading")], []))
        self.pages |= {page.number: page for page in pages}
        self._fresh |= self._asked
        self._reading_pages = False
        self.changed.emit()

    def _take_outline(self, outline: Outline) -> None:
        self._outline, self._reading_outline, self.rows = outline, False, outline.rows
        self.rows_changed.emit()
        if self._outline_is_stale:
            self.read_outline()
        else:
            self.outline_complete.emit()

    def _fail(self, reason: str) -> None:
        self.trouble, self._reading_pages, self._reading_outline = reason, False, False
        self.changed.emit()

    def _run(
        self,
        work: Callable[[History, Progress], T],
        done: Callable[[T], object],
        latest: str | None,
        failed: Callable[[str], object] | None = None,
    ) -> None:
        if self.session:
            history = partial(History, self._shell.catalog, self._shell.live.snapshot, self.session)
            self._shell.jobs.run(lambda report: work(history(), report), done, failed=failed, owner=self, latest=latest)
