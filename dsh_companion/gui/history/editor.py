"""A text field that gives back what it was given, and stays quick however long that is."""

import re
from collections import defaultdict, deque
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QMimeData, QTimer
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QPlainTextEdit

GOES_ON = "⤶"  # ends a part of a long line
_LONGEST_LINE = 5000  # Qt lays out a whole line at each key, and takes minutes for one of megabytes
_LOADED_AT_ONCE = 20_000  # characters
_BLOCK_END = "\u2029"
_BREAK = re.compile("(\r\n|[\r\n\u2029\ufdd0\ufdd1])")  # each of these begins a block in a Qt document


class Editor(QPlainTextEdit):
    """Qt alters line ends, no-break spaces and line separators. Here they survive in every line left as it was."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setTabChangesFocus(True)
        self._given, self._loaded = "", 0
        self._loading = QTimer(self, interval=0)
        self._loading.timeout.connect(self._load_more)
        self.is_edited = False
        self.textChanged.connect(self._note_change)

    def set_text(self, text: str) -> None:
        """A long one arrives over several turns of the event loop, and is read-only until then."""
        self._given, self._loaded = text, 0
        self.is_edited = False
        self.setReadOnly(True)
        self.setUndoRedoEnabled(False)
        self.clear()
        self._load_more()
        self.moveCursor(QTextCursor.MoveOperation.Start)

    def text(self) -> str:
        return self.text_for_job()()

    def text_for_job(self) -> Callable[[], str]:
        """The text as it is now, to be worked out on any thread."""
        given = self._given
        return partial(_as_given, self.document().toRawText(), given) if self.is_edited else lambda: given

    def _note_change(self) -> None:
        self.is_edited |= not self.isReadOnly()

    def _load_more(self) -> None:
        start, least = self._loaded, min(self._loaded + _LOADED_AT_ONCE, len(self._given))
        line_end = self._given.find("\n", least, least + _LOADED_AT_ONCE) + 1
        is_in_a_line = not line_end and least + _LOADED_AT_ONCE < len(self._given)
        self._loaded = least if is_in_a_line else line_end or len(self._given)
        (end := QTextCursor(self.document())).movePosition(QTextCursor.MoveOperation.End)
        end.insertText(_in_short_lines(self._given[start : self._loaded]) + f"{GOES_ON}\n" * is_in_a_line)
        is_last = self._loaded == len(self._given)
        self.setUndoRedoEnabled(is_last)
        self.setReadOnly(not is_last)
        if is_last:
            self._loading.stop()
        else:
            self._loading.start()

    def insertFromMimeData(self, source: QMimeData) -> None:
        if not self.isReadOnly():
            self.insertPlainText(_in_short_lines(source.text()))
            self.ensureCursorVisible()

    def createMimeDataFromSelection(self) -> QMimeData:
        copied = QMimeData()
        copied.setText(_as_given(self.textCursor().selectedText(), ""))
        return copied


def is_shown_in_parts(text: str) -> bool:
    return len(text) > _LONGEST_LINE and max(map(len, text.split("\n"))) > _LONGEST_LINE


def _in_short_lines(text: str) -> str:
    def cut(line: str) -> str:
        parts = [line[start : start + _LONGEST_LINE] for start in range(0, len(line), _LONGEST_LINE)]
        return f"{GOES_ON}\n".join(parts + [""] * line.endswith(GOES_ON))  # so that the line's own sign stays

    return "\n".join(map(cut, _BREAK.split(text)[::2]))


def _as_given(shown: str, given: str) -> str:
    """The raw text of a document, with long lines whole and with the line ends that `given` has."""
    parts, usual = _BREAK.split(given), "\r\n" if "\r\n" in given else "\n"
    ends = defaultdict[str, deque[str]](deque)
    for line, end in zip(parts[::2], [*parts[1::2], usual], strict=True):
        ends[line].append(end)
    spelled = []
    for line in shown.replace(GOES_ON + _BLOCK_END, "").split(_BLOCK_END):
        own = ends.get(line)
        # Shift+Enter types a line separator, by which the user means a line break.
        spelled += [line.replace("\u2028", usual) if own is None else line, own.popleft() if own else usual]
    return "".join(spelled[:-1])
