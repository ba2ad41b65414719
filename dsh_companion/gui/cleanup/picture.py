"""Where the space goes: a bar of shares, and a legend that names each."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPainterPath, QPaintEvent
from PySide6.QtWidgets import QWidget

from dsh_companion.core.cleanup.space import Share
from dsh_companion.core.display import one_line, size_text
from dsh_companion.core.i18n import trn
from dsh_companion.gui import theme
from dsh_companion.gui.widgets import draw_line, tooltip

_GREY = "#939aa8"
_KIND_COLORS = ("#4f6df2", "#9dafff", "#e0a23c", "#38b2a3", "#a477dd", "#e2799b", _GREY)  # in `Space.kinds`' order
_WORKSPACE_COLORS = ("#3553d6", "#4f6df2", "#6882f6", "#8198fa", "#9dafff", "#b3c1ff", "#c9d3ff", _GREY)
_BAR_HEIGHT, _LEGEND_TOP, _LEGEND_ROWS, _COLUMN_GAP = 22, 32, 4, 24


class ShareBar(QWidget):
    def __init__(self, name: str, colors: Sequence[str] = _KIND_COLORS) -> None:
        super().__init__()
        self.shares: Sequence[Share] = []
        self._colors, self._line = colors, self.fontMetrics().height() + 5
        self._hovered: Share | None = None
        self.setAccessibleName(name)
        self.setFixedHeight(_LEGEND_TOP + _LEGEND_ROWS * self._line)

    def show_shares(self, shares: Sequence[Share]) -> None:
        self.shares = shares
        self.setAccessibleDescription("; ".join(map(_in_words, shares)))
        self.update()

    def places(self) -> list[tuple[Share, QRectF, QRectF]]:
        """Each share, with its segment of the bar and its line in the legend."""
        total, half = sum(share.bytes for share in self.shares) or 1, (self.width() - _COLUMN_GAP) / 2
        placed, left = [], 0.0
        for number, share in enumerate(self.shares):
            column, row = divmod(number, _LEGEND_ROWS)
            segment = QRectF(left, 0, self.width() * share.bytes / total, _BAR_HEIGHT)
            entry = QRectF(column * (half + _COLUMN_GAP), _LEGEND_TOP + row * self._line, half, self._line)
            placed.append((share, segment, entry))
            left = segment.right()
        return placed

    def paintEvent(self, event: QPaintEvent) -> None:
        bar = _rounded(QRectF(0, 0, self.width(), _BAR_HEIGHT), 6)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if not any(share.bytes for share in self.shares):
                painter.fillPath(bar, QColor(theme.colors().border))
            for (share, segment, entry), color in zip(self.places(), self._colors, strict=False):
                parted = segment.adjusted(0, 0, -min(1.5, segment.width() / 3), 0)
                painter.fillPath(bar.intersected(_rounded(parted, 0)), QColor(color))
                painter.fillPath(_rounded(QRectF(entry.left(), entry.center().y() - 4.5, 9, 9), 3), QColor(color))
                self._write(painter, share, entry.adjusted(16, 0, 0, 0))

    def _write(self, painter: QPainter, share: Share, area: QRectF) -> None:
        colors, metrics, size = theme.colors(), self.fontMetrics(), size_text(share.bytes) if share.bytes else "–"
        room = int(area.width()) - metrics.horizontalAdvance(size) - 6
        painter.setPen(QColor(colors.muted))
        draw_line(painter, area, size, Qt.AlignmentFlag.AlignRight)
        if share.bytes:
            painter.setPen(QColor(colors.accent if share == self._hovered and share.key else colors.text))
        draw_line(painter, area, metrics.elidedText(one_line(share.title), Qt.TextElideMode.ElideRight, room))


class WorkspaceBar(ShareBar):
    """`chosen`, with the folder of the workspace that was clicked."""

    chosen = Signal(str)

    def __init__(self, name: str) -> None:
        super().__init__(name, _WORKSPACE_COLORS)
        self.setMouseTracking(True)

    def show_shares(self, shares: Sequence[Share]) -> None:
        """The last line of the legend takes all that have none of their own."""
        if len(shares) > len(self._colors):
            named, rest = shares[: len(self._colors) - 1], shares[len(self._colors) - 1 :]
            title = trn("and {n} more", "and {n} more", len(rest))
            shares = [*named, Share("", title, sum(share.bytes for share in rest))]
        super().show_shares(shares)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        under = (share for share, *areas in self.places() if any(area.contains(event.position()) for area in areas))
        self._hover(next(under, None))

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


def _rounded(area: QRectF, radius: float) -> QPainterPath:
    path = QPainterPath()
    path.addRoundedRect(area, radius, radius)
    return path
