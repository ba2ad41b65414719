"""Where the space goes: a bar by kind, and a map by workspace."""

from collections.abc import Iterator, Sequence

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPainterPath, QPaintEvent
from PySide6.QtWidgets import QWidget

from dsh_companion.core.cleanup.space import Share
from dsh_companion.core.display import one_line, size_text
from dsh_companion.core.i18n import trn
from dsh_companion.gui import theme
from dsh_companion.gui.widgets import tooltip

_KIND_COLORS = ("#4f6df2", "#9dafff", "#e0a23c", "#38b2a3", "#a477dd", "#e2799b", "#939aa8")  # in `Space.kinds`' order
_BAR_HEIGHT, _LEGEND_ROWS, _MOST_TILES = 22, 4, 6
_LEFT, _RIGHT = (
    side | Qt.AlignmentFlag.AlignVCenter for side in (Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight)
)


class _Picture(QWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.shares: Sequence[Share] = []
        self._line = self.fontMetrics().height() + 5
        self.setAccessibleName(name)
        self.setFixedHeight(_BAR_HEIGHT + 10 + _LEGEND_ROWS * self._line)

    def show_shares(self, shares: Sequence[Share]) -> None:
        self.shares = shares
        self.setAccessibleDescription("; ".join(map(_in_words, shares)))
        self.update()

    def _write(self, painter: QPainter, area: QRectF, text: str, color: str, align: Qt.AlignmentFlag = _LEFT) -> None:
        painter.setPen(QColor(color))
        painter.drawText(
            area, align, self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(area.width()))
        )


class KindBar(_Picture):
    def paintEvent(self, event: QPaintEvent) -> None:
        colors, total = theme.colors(), sum(share.bytes for share in self.shares)
        outline, left, half = QPainterPath(), 0.0, (self.width() - 24) / 2
        outline.addRoundedRect(QRectF(0, 0, self.width(), _BAR_HEIGHT), 6, 6)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if not total:
                painter.fillPath(outline, QColor(colors.border))
            for number, (share, color) in enumerate(zip(self.shares, _KIND_COLORS, strict=False)):
                width, segment = self.width() * share.bytes / (total or 1), QPainterPath()
                segment.addRect(left, 0, width - min(1.5, width / 3), _BAR_HEIGHT)
                painter.fillPath(outline.intersected(segment), QColor(color))
                left += width
                column, row = divmod(number, _LEGEND_ROWS)
                entry, dot = (
                    QRectF(column * (half + 24), _BAR_HEIGHT + 10 + row * self._line, half, self._line),
                    QPainterPath(),
                )
                dot.addRoundedRect(QRectF(entry.left(), entry.center().y() - 4.5, 9, 9), 3, 3)
                painter.fillPath(dot, QColor(color))
                size = size_text(share.bytes) if share.bytes else "–"
                self._write(painter, entry, size, colors.muted, _RIGHT)
                name_area = entry.adjusted(16, 0, -self.fontMetrics().horizontalAdvance(size) - 6, 0)
                self._write(painter, name_area, share.title, colors.text if share.bytes else colors.muted)


class WorkspaceMap(_Picture):
    """Each tile's area is its share. `chosen`, with the folder of the workspace that was clicked."""

    chosen = Signal(str)

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._hovered: Share | None = None
        self.setMouseTracking(True)

    def show_shares(self, shares: Sequence[Share]) -> None:
        shown, rest = list(shares[:_MOST_TILES]), shares[_MOST_TILES:]
        if rest:
            title = trn("and {n} more", "and {n} more", len(rest))
            shown.append(Share("", title, sum(share.bytes for share in rest)))
        super().show_shares(shown)

    def tiles(self) -> list[tuple[Share, QRectF]]:
        return list(_tiles(self.shares, QRectF(self.rect())))

    def paintEvent(self, event: QPaintEvent) -> None:
        colors = theme.colors()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for rank, (share, tile) in enumerate(self.tiles()):
                fill, shape = QColor(colors.accent_fill), QPainterPath()
                fill.setAlphaF(0.14 + 0.24 / (1 + rank / 2) + 0.1 * (share == self._hovered))
                shape.addRoundedRect(tile.adjusted(0, 0, -min(3, tile.width() / 2), -min(3, tile.height() / 2)), 5, 5)
                painter.fillPath(shape, fill)
                area = QRectF(tile.left() + 8, tile.top() + 3, tile.width() - 16, self._line)
                for line, text in enumerate((one_line(share.title), size_text(share.bytes))):
                    placed = area.translated(0, line * (self._line - 3))
                    if (
                        self.fontMetrics().horizontalAdvance(text[:6]) <= area.width()
                        and placed.bottom() <= tile.bottom()
                    ):
                        self._write(painter, placed, text, colors.text)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._hover(next((share for share, tile in self.tiles() if tile.contains(event.position())), None))

    def leaveEvent(self, _: object) -> None:
        self._hover(None)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)
        if event.button() == Qt.MouseButton.LeftButton and self._hovered and self._hovered.key:
            self.chosen.emit(self._hovered.key)

    def _hover(self, share: Share | None) -> None:
        if share != self._hovered:
            self._hovered = share
            self.setToolTip(tooltip(f"{_in_words(share)}\n{share.key}".strip()) if share else "")
            self.setCursor(Qt.CursorShape.PointingHandCursor if share and share.key else Qt.CursorShape.ArrowCursor)
            self.update()


def _in_words(share: Share) -> str:
    return f"{share.title} · {size_text(share.bytes)}"


def _tiles(shares: Sequence[Share], area: QRectF) -> Iterator[tuple[Share, QRectF]]:
    """Halves the shares by weight and the area to match, preferring tiles that are wide enough for a name."""
    if len(shares) < 2:
        yield from ((share, area) for share in shares)
        return
    total, count, weight = sum(share.bytes for share in shares), 1, shares[0].bytes
    while weight + shares[count].bytes / 2 < total / 2:
        count, weight = count + 1, weight + shares[count].bytes
    first, second = QRectF(area), QRectF(area)
    if area.width() > 2.4 * area.height():
        first.setWidth(area.width() * weight / total)
        second.setLeft(first.right())
    else:
        first.setHeight(area.height() * weight / total)
        second.setTop(first.bottom())
    yield from _tiles(shares[:count], first)
    yield from _tiles(shares[count:], second)
