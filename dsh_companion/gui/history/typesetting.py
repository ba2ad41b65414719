"""Laying out and painting one block."""

import re
from functools import lru_cache
from math import ceil
from string import Template
from typing import Any, NamedTuple

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt, QUrl
from PySide6.QtGui import (
    QAbstractTextDocumentLayout,
    QColor,
    QFont,
    QFontDatabase,
    QFontMetrics,
    QImage,
    QPainter,
    QPalette,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextFrame,
    QTextOption,
    QTextTable,
)

from dsh_companion.core.resources import RESOURCES
from dsh_companion.gui import theme
from dsh_companion.gui.history.blocks import CODE_PADDING, Block, Look
from dsh_companion.gui.history.parts import RADIUS, fill, small_font

_PADDING: dict[Look, tuple[int, int]] = {"prompt": (12, 8), "code": (CODE_PADDING, CODE_PADDING), "line": (0, 3)}
_ICON_ROOM, _HEADING_HEIGHT, _THUMBNAIL, _TALLEST_PICTURE = 20, 26, 220, 2000
_MONOSPACE = ("Cascadia Mono", "Consolas", "Menlo", "DejaVu Sans Mono")
_NARROWEST_COLUMN = 70
_TABLE = re.compile(r'<table class="data".*?</table>', re.DOTALL)
_CELL = re.compile(r"<t[hd]\b[^>]*>(.*?)</t[hd]>", re.DOTALL)


class Document(QTextDocument):
    def loadResource(self, type: int, name: QUrl | str) -> Any:
        """No HTML of ours names a resource. Should any, None would have Qt load the file after all."""
        return QImage(1, 1, QImage.Format.Format_Mono)


class Mark(NamedTuple):
    """Highlighted characters."""

    start: int
    end: int
    color: QColor


class Setting(NamedTuple):
    """A block as laid out, relative to the column's left and the block's top."""

    box: QRectF
    origin: QPointF  # of the document
    document: Document | None = None


class Typesetter:
    def __init__(self, font: QFont) -> None:
        self.width = 400
        self._font = QFont(font)
        self._font.setPointSizeF(max(font.pointSizeF(), 9.75))
        self.small = small_font(font)
        fixed = next(filter(QFontDatabase.hasFamily, _MONOSPACE), None)
        extras = {
            "mono": fixed or QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family(),
            "size": self._font.pointSizeF(),
            "code_size": self._font.pointSizeF() - 1,
            "small_size": self.small.pointSizeF(),
        }
        sheet = Template((RESOURCES / "style" / "transcript.css").read_text("utf-8"))
        self._sheet = sheet.substitute(theme.colors()._asdict() | extras)
        self._document = lru_cache(maxsize=120)(self._lay_out)

    def clear(self) -> None:
        self._document.cache_clear()

    def measure(self, block: Block) -> int:
        if block.look != "unread":
            block.height = ceil(self.setting(block).box.bottom())
        return block.height

    def setting(self, block: Block) -> Setting:
        left, room = block.indent, self.width - block.indent
        if block.picture:
            size, is_small = QSizeF(block.picture.width, block.picture.height), block.click and block.click.amount
            most = QSizeF(room, _THUMBNAIL if is_small else _TALLEST_PICTURE).boundedTo(size)
            size = size.scaled(most, Qt.AspectRatioMode.KeepAspectRatio)
            return Setting(QRectF(QPointF(left or room - size.width(), block.gap), size), QPointF())
        if not block.html:
            return Setting(QRectF(left, block.gap, room, _HEADING_HEIGHT), QPointF())
        across, down = _PADDING.get(block.look, (0, 0))
        inset, top = across + (_ICON_ROOM if block.icon else 0), 0 if block.continues else down
        if block.look == "prompt":
            room -= min(room // 10, 80)
        document = self._document(block.html, block.look == "line", block.struck, room - inset - across)
        if block.look == "prompt":
            room = room if block.continues or block.continued else min(room, ceil(document.idealWidth()) + 2 * across)
            left = self.width - room
        height = top + document.size().height() + (0 if block.continued else down)
        return Setting(QRectF(left, block.gap, room, height), QPointF(left + inset, block.gap + top), document)

    def paint(self, painter: QPainter, block: Block, marks: list[Mark]) -> None:
        (box, origin, document), colors = self.setting(block), theme.colors()
        if document is None:
            return
        painter.save()
        painter.setClipRect(box, Qt.ClipOperation.IntersectClip)
        if block.look in ("prompt", "code"):
            beyond = box.adjusted(0, -RADIUS * block.continues, 0, RADIUS * block.continued)
            fill(painter, beyond, colors.selection if block.look == "prompt" and not block.struck else colors.panel)
        if block.icon:
            top = origin.y() + (QFontMetrics(self._font).height() - 14) / 2
            painter.drawPixmap(QPointF(box.left(), round(top)), theme.pixmap(block.icon, colors.muted, 14))
        painter.translate(origin)
        layout = document.documentLayout()
        for frame in document.rootFrame().childFrames():
            if is_code(frame):
                cell = layout.blockBoundingRect(frame.firstCursorPosition().block())
                cell = cell.united(layout.blockBoundingRect(frame.lastCursorPosition().block()))
                cell.setRight(document.textWidth() - CODE_PADDING)
                fill(painter, cell.adjusted(-CODE_PADDING, -CODE_PADDING, CODE_PADDING, CODE_PADDING), colors.panel)
        context = QAbstractTextDocumentLayout.PaintContext()
        palette = context.palette
        palette.setColor(QPalette.ColorRole.Text, QColor(colors.text))
        context.palette, context.selections = palette, [_selection(document, mark) for mark in marks]
        layout.draw(painter, context)
        painter.restore()

    def _lay_out(self, html: str, one_line: bool, struck: bool, width: int) -> Document:
        document, option, wrap = Document(), QTextOption(), QTextOption.WrapMode
        option.setWrapMode(wrap.NoWrap if one_line else wrap.WrapAtWordBoundaryOrAnywhere)
        option.setTabStopDistance(28)
        document.setUndoRedoEnabled(False)
        document.setDefaultTextOption(option)
        document.setDefaultFont(self._font)
        document.setDefaultStyleSheet(self._sheet)
        document.setDocumentMargin(0)
        document.setIndentWidth(22)
        document.setHtml(_TABLE.sub(lambda table: _fitted(table, width), html))
        if struck:
            everything, format = QTextCursor(document), QTextCharFormat()
            format.setFontStrikeOut(True)
            format.setForeground(QColor(theme.colors().muted))
            everything.select(QTextCursor.SelectionType.Document)
            everything.mergeCharFormat(format)
        document.setTextWidth(width)
        if one_line:
            _elide(document, width)
        return document


def is_code(frame: QTextFrame) -> bool:
    return isinstance(frame, QTextTable) and frame.format().cellPadding() == CODE_PADDING


def spanning(document: QTextDocument, start: int, end: int) -> QTextCursor:
    cursor, last = QTextCursor(document), document.characterCount() - 1
    cursor.setPosition(min(start, last))
    cursor.setPosition(min(end, last), QTextCursor.MoveMode.KeepAnchor)
    return cursor


def _fitted(table: re.Match[str], width: int) -> str:
    """Columns too narrow for a word cannot be read, so each row then becomes a list of its headings and cells."""
    headings, *rows = (_CELL.findall(row) for row in table[0].split("</tr>")[:-1])
    if not rows or len(headings) <= max(2, width // _NARROWEST_COLUMN):
        return table[0]
    line = '<tr><td class="muted" width="35%">{}</td><td>{}</td></tr>'
    opening = '<table class="data" cellspacing="0" width="100%" style="margin-bottom: 18px">'
    return "".join(opening + "".join(map(line.format, headings, row)) + "</table>" for row in rows)


def _elide(document: Document, width: int) -> None:
    if document.idealWidth() > width:
        cut = document.documentLayout().hitTest(QPointF(width - 18, 4), Qt.HitTestAccuracy.FuzzyHit)
        spanning(document, max(cut, 0), document.characterCount()).insertText("…")


def _selection(document: Document, mark: Mark) -> QAbstractTextDocumentLayout.Selection:
    selection, format = QAbstractTextDocumentLayout.Selection(), QTextCharFormat()
    format.setBackground(mark.color)
    selection.cursor, selection.format = spanning(document, mark.start, mark.end), format
    return selection
