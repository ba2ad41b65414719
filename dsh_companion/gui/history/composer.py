"""The composer: recalling earlier prompts, to copy or to send."""

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QGuiApplication, QKeyEvent, QTextCursor
from PySide6.QtWidgets import QWidget

from dsh_companion.core.history.reading import Shown
from dsh_companion.core.i18n import tr
from dsh_companion.gui.history.editor import Editor
from dsh_companion.gui.history.outline_pane import icon_button
from dsh_companion.gui.history.reader import Reader
from dsh_companion.gui.shell import Shell
from dsh_companion.gui.widgets import button, row, tooltip

_MOST_LINES = 6
_RECALLING = "composer-recall"


class Composer(QWidget):
    """`sent`, once DSH has taken a prompt."""

    sent = Signal()

    def __init__(self, shell: Shell, reader: Reader) -> None:
        super().__init__()
        self._shell, self._reader = shell, reader
        self._key, self._drafts, self._sending = "", dict[str, str](), False
        self._back, self._typed = 0, ""  # how far ↑ has gone, and what the field held before
        self.field = Editor(tr("Prompt"))
        self.field.setPlaceholderText(tr("↑ and ↓ recall earlier prompts"))
        self.field.document().setDocumentMargin(2)
        self.field.installEventFilter(self)
        self._copy = icon_button("copy", tr("Copy"), self._copy_text)
        self.send_button = button(tr("Send"), self._send, "primary")
        layout = row(self.field, self._copy, self.send_button, spacing=6, margins=(12, 6, 12, 10))
        for part in (self._copy, self.send_button):
            part.setFixedHeight(self.send_button.sizeHint().height())
            layout.setAlignment(part, Qt.AlignmentFlag.AlignBottom)
        self.setLayout(layout)
        self.setFocusProxy(self.field)
        self.field.textChanged.connect(self._show_state)
        shell.live.host_changed.connect(self._show_state)
        reader.opened.connect(self._begin)
        self._show_state()

    def _begin(self) -> None:
        self._drafts[self._key] = self.field.text()
        self._key = self._reader.session.key if self._reader.session else ""
        self._back = 0
        self._put(self._drafts.pop(self._key, ""))
        self._show_state()

    def _why_not_send(self) -> str:
        if self._reader.session and self._reader.session.is_subagent:
            return tr("A subagent takes its prompts from its parent.")
        return "" if self._shell.live.connected else tr("This needs a running DSH that is connected.")

    def _show_state(self) -> None:
        document, obstacle = self.field.document(), self._why_not_send()
        lines = min(_MOST_LINES, max(1, round(document.size().height())))
        self.field.setFixedHeight(self.send_button.height() + (lines - 1) * self.field.fontMetrics().lineSpacing())
        policy = Qt.ScrollBarPolicy
        self.field.setVerticalScrollBarPolicy(
            policy.ScrollBarAsNeeded if lines == _MOST_LINES else policy.ScrollBarAlwaysOff
        )
        self._copy.setEnabled(not document.isEmpty())
        self.send_button.setEnabled(not (document.isEmpty() or obstacle or self._sending))
        self.send_button.setToolTip(tooltip(obstacle or tr("Enter sends. Shift+Enter begins a new line.")))

    def _put(self, text: str) -> None:
        self.field.set_text(text)
        self.field.moveCursor(QTextCursor.MoveOperation.End)

    def _recall(self, step: int) -> None:
        rows = (row for row in reversed(self._reader.rows) if not row.deleted)
        earlier = [(row.number, prompt.seq) for row in rows for prompt in reversed(row.prompts)]
        if not 0 <= self._back + step <= len(earlier):
            return
        if self._back == 0:
            self._typed = self.field.text()
        self._back += step
        if self._back == 0:
            self._shell.jobs.supersede(_RECALLING)
            self._put(self._typed)
            return
        number, seq = earlier[self._back - 1]

        def put(shown: Shown) -> None:
            self._put(next((prompt.text for prompt in shown.prompts if prompt.seq == seq), ""))

        self._reader.fetch(number, put, _RECALLING)

    def _copy_text(self) -> None:
        QGuiApplication.clipboard().setText(self.field.text())
        self._shell.status.say(tr("Copied"))

    def _send(self) -> None:
        session, host, text = self._reader.session, self._shell.live.host, self.field.text()
        if obstacle := self._why_not_send():
            self._shell.status.say(obstacle)
        if obstacle or self._sending or not (session and host and text.strip()):
            return

        def work(_: object) -> None:
            from dsh_companion.core.host.conversing import send_prompt

            send_prompt(host.bridge_for(session.id), session.id, text)

        def done(_: None) -> None:
            self._sending = False
            self._drafts.pop(session.key, None)
            if (self._key, self.field.text()) == (session.key, text):
                self._back = 0
                self._put("")
                self.sent.emit()
            self._show_state()

        def failed(reason: str) -> None:
            self._sending = False
            self._show_state()
            self._shell.jobs.refused.emit(reason)

        self._sending = True
        self._show_state()
        self._shell.jobs.run(work, done, failed=failed, owner=self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.KeyPress or not isinstance(event, QKeyEvent):
            return False
        if event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier:
            return False
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._send()
            return True
        if event.key() not in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            return False
        up, cursor, moves = event.key() == Qt.Key.Key_Up, self.field.textCursor(), QTextCursor.MoveOperation
        just_recalled = self._back and cursor.atEnd() and not self.field.document().isUndoAvailable()
        if just_recalled or not cursor.movePosition(moves.Up if up else moves.Down):
            self._recall(1 if up else -1)
            return True
        return False
