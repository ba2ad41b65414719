"""A text field that gives back what it was given."""

import re

from PySide6.QtWidgets import QPlainTextEdit

_BREAK = re.compile("(\r\n|[\r\n\u2029\ufdd0\ufdd1])")  # each of these begins a block in a Qt document


class Editor(QPlainTextEdit):
    """Qt alters line ends, no-break spaces and line separators. Here they survive in every line left as it was."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setTabChangesFocus(True)
        self._given, self._given_as_shown = "", ""

    def set_text(self, text: str) -> None:
        self.setPlainText(_BREAK.sub("\n", text))
        self._given, self._given_as_shown = text, self.document().toRawText()

    def text(self) -> str:
        shown = self.document().toRawText()
        if shown == self._given_as_shown:
            return self._given
        parts = _BREAK.split(self._given)
        ends = dict(zip(parts[::2], parts[1::2], strict=False))
        usual, known = "\r\n" if "\r\n" in self._given else "\n", set(parts[::2])
        lines = shown.split("\u2029")
        # Shift+Enter types a line separator, by which the user means a line break.
        spelled = [line if line in known else line.replace("\u2028", usual) for line in lines]
        return "".join(line + ends.get(line, usual) for line in spelled[:-1]) + spelled[-1]
