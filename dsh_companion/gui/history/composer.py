"""The composer: recalling earlier prompts, to copy or to send."""

from collections import defaultdict
from dataclasses import dataclass, field

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent, QTextCursor
from PySide6.QtWidgets import QWidget

from dsh_companion.core.history.reading import Shown
from dsh_companion.core.i18n import tr
from dsh_companion.gui.history.editor import Editor
from dsh_companion.gui.history.parts import copy_text, icon_button
from dsh_companion.gui.history.reader import Reader
from dsh_companion.gui.shell import Shell
from dsh_companion.gui.widgets import button, row, tooltip

_MOST_LINES = 6
_RECALLING = "composer-recall"
_OWN = -1  # in place of a prompt's seq: the text that the user began with


@dataclass
class _Drafts:
    """What was typed for one session, by the seq of the recalled prompt that it was typed into."""

    texts: dict[int, str] = field(default_factory=dict)
    shown: int = _OWN


class Composer(QWidget):
    """`sent`, once DSH has taken a prompt."""

    sent = Signal()

    def __init__(self, shell: Shell, reader: Reader) -> None:
        super().__init__()
        self._shell, self._reader = shell, reader
        self._by_session = defaultdict[str, _Drafts](_Drafts)
        self._drafts, self._sending = _Drafts(), False
        self._wanted = _OWN  # ahead of `shown` while a prompt is being read
        self.field = Editor(tr("Prompt"))
        self.field.setPlaceholderText(tr("↑ and ↓ recall earlier prompts"))
        self.field.document().setDocumentMargin(2)
        self.field.installEventFilter(self)
        self._copy = icon_button("copy", tr("Copy"), lambda: copy_text(shell, self.field.text()))
        self.send_button = button(tr("Send"), self._send, "primary")
        layout = row(self.field, self._copy, self.send_button, spacing=6, margins=(12, 6, 12, 10))
        for part in (self._copy, self.send_button):
            part.setFixedHeight(self.send_button.sizeHint().height())
            layout.setAlignment(part, Qt.AlignmentFlag.AlignBottom)
        self.setLayout(layout)
        self.setFocusProxy(self.field)
        self.field.textChanged.connect(self._show_state)
        self.field.document().documentLayout().documentSizeChanged.connect(self._show_state)
        shell.live.host_changed.connect(self._show_state)
        reader.opened.connect(self._begin)
        self._show_state()

    def _begin(self) -> None:
        self._keep()
        self._shell.jobs.supersede(_RECALLING)
        self._drafts = drafts = self._by_session[self._reader.session.key if self._reader.session else ""]
        self._wanted = drafts.shown if drafts.shown in drafts.texts else _OWN
        self._put(self._wanted)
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

    def _keep(self) -> None:
        if self.field.is_edited:
            self._drafts.texts[self._drafts.shown] = self.field.text()

    def _put(self, seq: int, untouched: str = "") -> None:
        self._drafts.shown = seq
        self.field.set_text(self._drafts.texts.get(seq, untouched))
        self.field.moveCursor(QTextCursor.MoveOperation.End)

    def _recall(self, step: int) -> None:
        rows = (row for row in reversed(self._reader.rows) if not row.deleted)
        numbers = {prompt.seq: row.number for row in rows for prompt in reversed(row.prompts)}
        seqs = [_OWN, *numbers]
        back = max(0, (seqs.index(self._wanted) if self._wanted in seqs else 0) + step)
        if back == len(seqs) or seqs[back] == self._wanted:
            return
        self._wanted = seq = seqs[back]

        def put(shown: Shown | None) -> None:
            self._keep()
            self._put(seq, next((prompt.text for prompt in shown.prompts if prompt.seq == seq), "") if shown else "")

        if seq == _OWN:
            self._shell.jobs.supersede(_RECALLING)
            put(None)
        else:
            self._reader.fetch(numbers[seq], put, _RECALLING)

    def _send(self) -> None:
        session, host, text = self._reader.session, self._shell.live.host, self.field.text()
        drafts, seq = self._drafts, self._drafts.shown
        if obstacle := self._why_not_send():
            self._shell.status.say(obstacle)
        if obstacle or self._sending or not (session and host and text.strip()):
            return

        def work(_: object) -> None:
            from dsh_companion.core.host.conversing import send_prompt

            send_prompt(host.bridge_for(session.id), session.id, text)

        def done(_: None) -> None:
            self._sending = False
            if drafts.texts.get(seq) == text:
                del drafts.texts[seq]
            if drafts is self._drafts and self.field.text() == text:
                drafts.texts.pop(seq, None)
                self._wanted = _OWN
                self._put(_OWN)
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
        just_recalled = self._wanted != _OWN and cursor.atEnd() and not self.field.is_edited
        if just_recalled or not cursor.movePosition(moves.Up if up else moves.Down):
            self._recall(1 if up else -1)
            return True
        return False
