"""The eight sections of a draft: a list, beside an editor for the chosen one."""

import re
from collections.abc import Sequence

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QColor, QFont, QSyntaxHighlighter, QTextCharFormat
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QPlainTextEdit, QStackedWidget, QWidget

from dsh_companion.core.handoff import packet
from dsh_companion.core.i18n import tr
from dsh_companion.gui import theme
from dsh_companion.gui.widgets import row

_POINTER = re.compile(r"\[(?:\S+ )?seq \d+\]$")


class _Outline(QSyntaxHighlighter):
    """Headings stand out, and pointers step back."""

    def highlightBlock(self, text: str) -> None:
        if text.startswith("#"):
            bold = QTextCharFormat()
            bold.setFontWeight(QFont.Weight.DemiBold)
            self.setFormat(0, self.currentBlock().length(), bold)
        if pointer := _POINTER.search(text[-40:]):
            # From the end, since Qt counts an emoji as two characters.
            start = self.currentBlock().length() - 1 - len(pointer[0])
            self.setFormat(start, len(pointer[0]), QColor(theme.colors().muted))


class SectionEditor(QWidget):
    """`edited`, at each change of a text."""

    edited = Signal()

    def __init__(self, sections: Sequence[str]) -> None:
        super().__init__()
        self._drafted, self.editors = sections, list[QPlainTextEdit]()
        self.list, stack = QListWidget(), QStackedWidget()
        self.list.setProperty("kind", "card")
        self.list.setAccessibleName(tr("Sections of the packet"))
        self.list.setFixedWidth(210)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        for number, (title, text) in enumerate(zip(packet.section_titles(), sections, strict=True), 1):
            editor = QPlainTextEdit(text)
            editor.setAccessibleName(title)
            editor.setTabChangesFocus(True)
            _Outline(editor.document())
            editor.document().setModified(False)
            editor.textChanged.connect(self.edited)
            item = QListWidgetItem(f"{number:02}   {title}", self.list)
            item.setSizeHint(QSize(0, self.fontMetrics().height() + 16))
            self.editors.append(editor)
            stack.addWidget(editor)
        self.list.currentRowChanged.connect(stack.setCurrentIndex)
        self.list.setCurrentRow(packet.RULES)
        self.setLayout(row(self.list, stack, spacing=10))

    @property
    def modified(self) -> bool:
        return any(editor.document().isModified() for editor in self.editors)

    @property
    def sections(self) -> list[str]:
        """Qt alters some characters on a round trip, so an untouched section stays as it was drafted."""
        pairs = zip(self.editors, self._drafted, strict=True)
        return [editor.toPlainText() if editor.document().isModified() else text for editor, text in pairs]
