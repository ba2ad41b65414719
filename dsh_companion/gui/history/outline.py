"""The outline: a line for every message that the user sent, which expands to the replies and tool calls."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter

from dsh_companion.core.display import count_text, one_line, time_text
from dsh_companion.core.dsh.entries import Compaction, Reply, ToolUse
from dsh_companion.core.history.outline import Context, Row
from dsh_companion.core.history.reading import Shown
from dsh_companion.core.i18n import tr
from dsh_companion.gui import theme
from dsh_companion.gui.history.blocks import Target, entry_key
from dsh_companion.gui.history.lines import LineList, halves, write
from dsh_companion.gui.history.reader import Reader
from dsh_companion.gui.history.wording import joined, moment_text, opening_text, standing_text, tool_brief

Order = Literal["oldest", "newest", "largest"]
_EXPANDER = 15


class Line(NamedTuple):
    number: int
    entry: str
    text: str
    time: int
    icon: str = ""  # of a reply or a tool call
    opens: bool = False  # the first line of its exchange

    @property
    def target(self) -> Target:
        return Target(self.number, self.entry)


class Outline(LineList[Line]):
    def __init__(self, reader: Reader) -> None:
        super().__init__(tr("Outline"))
        self._reader, self._current = reader, 0
        self.order: Order = "oldest"
        self.only: set[int] | None = None  # the exchanges that a filter lets through
        self._expanded: dict[int, list[Line]] = {}
        self._short_rows: list[int] = []
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.chosen.connect(self._remember)
        self.doubleClicked.connect(lambda index: self._toggle(self.lines[index.row()]))
        reader.opened.connect(self._begin)
        reader.rows_changed.connect(self.show_rows)
        reader.outline_complete.connect(self._refresh_expanded)

    def show_rows(self) -> None:
        rows = [row for row in self._reader.rows if self.only is None or row.number in self.only]
        if self.order != "oldest":
            rows.sort(key=lambda row: row.tokens if self.order == "largest" else row.number, reverse=True)
        selected, header = {line[:2] for line in self.selected}, self.verticalHeader()
        for at in self._short_rows:
            header.resizeSection(at, header.defaultSectionSize())
        self.set_lines([line for row in rows for line in self._lines_of(row)])
        self._short_rows = [at for at, line in enumerate(self.lines) if line.icon]
        for at in self._short_rows:
            header.resizeSection(at, self.fontMetrics().height() + 10)
        self.select_rows([at for at, line in enumerate(self.lines) if line[:2] in selected] if selected else [])
        if not self.selectionModel().hasSelection():
            self.mark(Target(self._current))

    def mark(self, target: Target) -> None:
        """Select its line, or else its exchange's."""
        self._current = target.number
        own = [at for at, line in enumerate(self.lines) if line.number == target.number]
        rows = [at for at in own if self.lines[at].entry == target.entry][:1] or own[:1]
        self.select_rows(rows)
        for at in rows:
            self.scrollTo(self.model().index(at, 0))

    def text_of(self, line: Line) -> str:
        row = self._reader.row(line.number)
        facts = joined(f"#{line.number}", time_text(line.time), standing_text(row) if row and line.opens else "")
        return f"{line.text}\n{facts}"

    def paint_line(self, painter: QPainter, area: QRect, line: Line) -> None:
        colors, row, font = theme.colors(), self._reader.row(line.number), self.font()
        if row is None:
            return
        font.setStrikeOut(row.deleted)
        painter.setFont(font)
        left, area = area.left() - 2, area.adjusted(_EXPANDER, 0, 0, 0)
        if line.icon:
            painter.drawPixmap(area.left(), area.center().y() - 5, theme.pixmap(line.icon, colors.muted, 12))
            write(painter, area.adjusted(18, 0, 0, 0), line.text, colors.muted)
            return
        upper, lower = halves(area)
        write(painter, upper, line.text, colors.muted if row.deleted or not row.prompts else colors.text)
        painter.setFont(self.small)
        if line.opens:
            chevron = "chevron-down" if line.number in self._expanded else "chevron-right"
            painter.drawPixmap(left, upper.center().y() - 5, theme.pixmap(chevron, colors.faint, 12))
            absent = {Context.COMPACTED: tr("Compacted"), Context.TOMBSTONED: tr("Gone")}.get(row.context, "")
            weight = tr("deleted") if row.deleted else f"≈{count_text(row.tokens)}" if row.tokens else absent
            lower = write(painter, lower, weight, colors.muted, right=True)
            for icon in ["pencil"] * row.edited + ["fold-vertical"] * row.has_summary:
                painter.drawPixmap(lower.right() - 10, lower.center().y() - 5, theme.pixmap(icon, colors.muted, 11))
                lower.setRight(lower.right() - 15)
        moment = moment_text(line.time)
        ways = [f"#{line.number}  {moment}", moment, moment[:10] if len(moment) > 11 else moment[:5]]
        fitting = (way for way in ways if painter.fontMetrics().horizontalAdvance(way) < lower.width())
        write(painter, lower, next(fitting, ways[-1]), colors.muted)

    def _lines_of(self, row: Row) -> list[Line]:
        number, prompts = row.number, row.prompts
        opening = Line(number, entry_key(prompts[0].seq) if prompts else "", opening_text(row), row.time, "", True)
        if len(prompts) < 2 and number not in self._expanded:
            return [opening]
        steering = [Line(number, entry_key(prompt.seq), prompt.preview, prompt.time) for prompt in prompts[1:]]
        return [opening, *sorted(steering + self._expanded.get(number, []), key=lambda line: line.time)]

    def _begin(self) -> None:
        self._expanded, self._current = {}, 0
        self.show_rows()

    def _remember(self, line: Line) -> None:
        self._current = line.number

    def _toggle(self, line: Line) -> None:
        if line.opens and self._expanded.pop(line.number, None) is None:
            self._expanded[line.number] = []
            self._reader.fetch(line.number, self._expand)
        self.show_rows()

    def _refresh_expanded(self) -> None:
        for number in self._expanded:
            self._reader.fetch(number, self._expand, f"outline-{number}")

    def _expand(self, shown: Shown) -> None:
        if self._expanded.get(shown.number) not in (None, lines := list(_children(shown))):
            self._expanded[shown.number] = lines
            self.show_rows()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        at = self.indexAt(event.position().toPoint()).row()
        on_the_left = event.button() == Qt.MouseButton.LeftButton and event.position().x() < _EXPANDER + 10
        if on_the_left and at >= 0 and self.lines[at].opens:
            self._toggle(self.lines[at])
        else:
            super().mousePressEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        at, key = self.currentIndex().row(), event.key()
        if at < 0 or key not in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            super().keyPressEvent(event)
        elif key == Qt.Key.Key_Left and not self.lines[at].opens:
            opening = next(row for row in range(at, -1, -1) if self.lines[row].opens)
            self.setCurrentIndex(self.model().index(opening, 0))
        elif (key == Qt.Key.Key_Left) == (self.lines[at].number in self._expanded):
            self._toggle(self.lines[at])


def _children(shown: Shown) -> Iterator[Line]:
    for entry in shown.entries:
        if isinstance(entry, ToolUse):
            key, text = entry_key(entry.seq, entry.call_id), one_line(f"{entry.name} {tool_brief(entry)}")
            yield Line(shown.number, key, text, entry.time, "wrench")
        elif isinstance(entry, Reply) and entry.text:
            yield Line(shown.number, entry_key(entry.seq), one_line(entry.text), entry.time, "message-square")
        elif isinstance(entry, Compaction):
            yield Line(shown.number, entry_key(entry.seq), tr("Compacted here"), entry.time, "fold-vertical")
