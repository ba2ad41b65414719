"""The messages that match the toolbar's search, in a panel under the list."""

import time
from collections.abc import Callable
from functools import partial
from itertools import islice, pairwise

from PySide6.QtCore import QRect, QRectF, Qt, Signal
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QStackedWidget, QWidget

from dsh_companion.core.catalog.search import Found, Hit, search, search_tools
from dsh_companion.core.catalog.session import Session
from dsh_companion.core.i18n import tr, trn
from dsh_companion.core.progress import Progress
from dsh_companion.gui import theme
from dsh_companion.gui.history.blocks import Target, entry_key
from dsh_companion.gui.history.lines import LineList, halves, write
from dsh_companion.gui.history.parts import FOUND, fill
from dsh_companion.gui.history.wording import joined
from dsh_companion.gui.shell import Shell
from dsh_companion.gui.widgets import ElidedLabel, EmptyState, button, column, row

MOST_TOOL_HITS = 2000
_FIRST_HITS, _BATCH_SECONDS = 40, 0.1
_MESSAGES, _TOOLS = "search-messages", "search-tools"


class HitList(LineList[Hit]):
    def __init__(self) -> None:
        super().__init__(tr("Matching messages"))
        self.setSelectionMode(LineList.SelectionMode.SingleSelection)

    def text_of(self, line: Hit) -> str:
        return f"{line.session.name}\n{line.snippet}"

    def paint_line(self, painter: QPainter, area: QRect, line: Hit) -> None:
        colors, (upper, lower), (before, match, after) = theme.colors(), halves(area), line.parts
        where = {"prompt": tr("Prompt"), "reply": tr("Reply"), "tool": tr("Tool")}[line.where]
        painter.setFont(self.small)
        upper = write(painter, upper, f"{where}  #{line.number}", colors.muted, right=True)
        write(painter, upper, line.session.name, colors.muted)
        painter.setFont(self.font())
        metrics = painter.fontMetrics()
        before = metrics.elidedText(before, Qt.TextElideMode.ElideLeft, lower.width() // 3)
        lower = write(painter, lower, before, colors.text)
        width = min(lower.width(), metrics.horizontalAdvance(match))
        fill(painter, QRectF(lower.left() - 1, lower.top() + 1, width + 2, lower.height() - 2), FOUND, 3)
        write(painter, lower, match + after, colors.text)


class SearchPanel(QWidget):
    """`results_shown`, with the words, once their hits are in the list."""

    results_shown = Signal(str)

    def __init__(self, shell: Shell, open_at: Callable[[Session, Target], None]) -> None:
        super().__init__()
        self._shell, self._open_at = shell, open_at
        self.words, self._limit, self._found = "", _FIRST_HITS, Found([], 0)
        self._asking = self._outdated = False
        self._hits_are_for, self._opens_first = "", False
        self._tool_hits: list[Hit] | None = None  # until they are asked for
        self._has_all_tool_hits = False
        self.hits, self.count, self._stack = HitList(), ElidedLabel("strong"), QStackedWidget()
        self.tools_button = button(tr("Search tool output"), self.search_tools, "link")
        self.nothing = EmptyState("search-x")
        self._stack.addWidget(self.hits)
        self._stack.addWidget(self.nothing)
        self.setLayout(column(row(self.count, None, self.tools_button, margins=(10, 6, 4, 2)), self._stack, spacing=0))
        self.hide()
        shell.sessions.list_area.addWidget(self)
        in_order = shell.sessions.table, self.hits, self.tools_button, shell.sessions.tabs.tabBar()
        for before, after in pairwise(in_order):  # else Tab would reach what is made last, last
            QWidget.setTabOrder(before, after)
        self.hits.chosen.connect(self._open)
        self.hits.verticalScrollBar().valueChanged.connect(self._fetch_more)
        shell.search.returnPressed.connect(self._open_first)
        shell.live.snapshot_changed.connect(self._refresh)

    def begin(self) -> None:
        if (words := self._shell.search.text().strip()) == self.words:
            return
        self.words, self._limit, self._tool_hits, self._asking = words, _FIRST_HITS, None, False
        self._hits_are_for, self._opens_first = "", False
        for latest in (_MESSAGES, _TOOLS):
            self._shell.jobs.supersede(latest)
        self.hits.select_rows([])
        if words:
            self._ask(is_new=True)
        else:
            self.hide()
            self.hits.set_lines([])
        self._shell.actions.update()

    def search_tools(self) -> None:
        shell, words, snapshot = self._shell, self.words, self._shell.live.snapshot
        self._tool_hits = found = list[Hit]()
        self._has_all_tool_hits = False

        def work(progress: Progress) -> None:
            shown, shown_at = 0, time.monotonic()

            def report(done: int, total: int) -> None:
                nonlocal shown, shown_at
                if len(found) > shown and time.monotonic() - shown_at > _BATCH_SECONDS:
                    shown, shown_at = len(found), time.monotonic()
                    shell.jobs.on_gui_thread(self._show)
                progress(done, total)

            try:
                for hit in islice(search_tools(shell.catalog, snapshot, words, report), MOST_TOOL_HITS):
                    found.append(hit)  # one by one, since the list is shown while it grows
            finally:
                shell.jobs.on_gui_thread(self._show)

        def done(_: None) -> None:
            self._has_all_tool_hits = True
            self._show()

        shell.jobs.run(work, done, owner=self, label=tr("Searching tool output…"), latest=_TOOLS)
        self._show()

    def _refresh(self) -> None:
        """One query at a time, so that a session that keeps changing cannot keep every query from finishing."""
        self._outdated = self._asking
        if self.words and not self._asking:
            self._ask()

    def _fetch_more(self) -> None:
        near_end = self.hits.rowAt(self.hits.viewport().height() - 1) >= len(self.hits.lines) - _FIRST_HITS // 4
        if near_end and self._limit == len(self._found.hits) < self._found.total:
            self._limit *= 4
            self._ask()

    def _ask(self, is_new: bool = False) -> None:
        ask = partial(search, self._shell.catalog, self._shell.live.snapshot, self.words, self._limit)
        self._asking, self._outdated = True, False
        self._shell.jobs.run(lambda _: ask(), partial(self._take, is_new), owner=self, latest=_MESSAGES)

    def _take(self, is_new: bool, found: Found) -> None:
        self._found, self._hits_are_for, self._asking = found, self.words, False
        if self.isHidden():
            self.show()
            area = self._shell.sessions.list_area
            area.setSizes([area.height() * 35 // 100, area.height() * 65 // 100])
        self._show()
        if is_new:
            self.hits.scrollToTop()
        self.results_shown.emit(self.words)
        if self._opens_first:
            self._open_first()
        if self._outdated:
            self._ask()

    def _show(self) -> None:
        """Tool hits, which the user has asked for, come first. Those in a log that was rewritten since are dropped."""
        sessions, selected = self._shell.live.snapshot.sessions, list(map(_identity, self.hits.selected))
        in_tools = [
            hit
            for hit in self._tool_hits or ()
            if (now := sessions.get(hit.session.key)) and now.stamp.log_inode == hit.session.stamp.log_inode
        ]
        self.hits.set_lines(in_tools + self._found.hits)
        self.hits.select_rows([at for at, hit in enumerate(self.hits.lines) if _identity(hit) in selected])
        tools = trn("{n} tool call", "{n} tool calls", len(in_tools))
        if len(self._tool_hits or ()) == MOST_TOOL_HITS:
            tools = tr("the first {calls}", calls=tools)
        elif not self._has_all_tool_hits:  # still running, or cancelled
            tools = tr("{calls} so far", calls=tools)
        messages = trn("{n} message", "{n} messages", self._found.total)
        self.count.setText(joined(messages, "" if self._tool_hits is None else tools))
        if not self.hits.lines:
            more = tr("Try fewer words, or search tool output.") if self._tool_hits is None else tr("Try fewer words.")
            self.nothing.set_text("search-x", tr("No message matches"), more)
        self._stack.setCurrentWidget(self.hits if self.hits.lines else self.nothing)

    def _open_first(self) -> None:
        """Enter may come before the hits do, while the list still has those of the words before."""
        self._opens_first = self._hits_are_for != self.words
        if not self._opens_first:
            self.hits.choose_first()

    def _open(self, hit: Hit) -> None:
        self._open_at(hit.session, Target(hit.number, entry_key(hit.seq, hit.call_id), self.words, hit.span[1]))


def _identity(hit: Hit) -> tuple[str, int, str]:
    return hit.session.key, hit.seq, hit.call_id
