"""The History tab: the outline, the transcript, its rail and the composer, kept on the same exchange."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QObject, QPoint, Qt, QUrl
from PySide6.QtGui import QAction, QDesktopServices, QFocusEvent, QKeyEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QAbstractScrollArea, QMenu, QSplitter, QStackedWidget, QWidget

from dsh_companion.core.display import one_line
from dsh_companion.core.i18n import tr, trn
from dsh_companion.gui.dialogs import ask
from dsh_companion.gui.history.blocks import Target
from dsh_companion.gui.history.composer import Composer
from dsh_companion.gui.history.floating import Floating
from dsh_companion.gui.history.outline import Line
from dsh_companion.gui.history.outline_pane import OutlinePane
from dsh_companion.gui.history.parts import icon_button
from dsh_companion.gui.history.rail import Rail
from dsh_companion.gui.history.reader import Reader
from dsh_companion.gui.history.transcript import Transcript
from dsh_companion.gui.history.wording import joined, tokens_text
from dsh_companion.gui.shell import Shell
from dsh_companion.gui.widgets import ElidedLabel, EmptyState, column, label, row, rule

if TYPE_CHECKING:
    from dsh_companion.core.changes.receipt import Receipt

_ROOM_FOR_OUTLINE, _NARROW_OUTLINE, _WIDE_OUTLINE = 500, 170, 280


class HistoryView(QStackedWidget):
    """To time it: `transcript.page_shown` and `reader.outline_complete`."""

    def __init__(self, parent: QWidget, shell: Shell, actions: Mapping[str, QAction]) -> None:
        """`actions` are those for the picked exchanges."""
        super().__init__(parent)
        self._shell, self._actions = shell, actions
        self.reader = reader = Reader(self, shell)
        self.target = Target(0)
        self._places: dict[str, int] = {}  # where the user left each session, unless at its end
        self.pane = OutlinePane(shell, reader)
        self.outline, self.transcript, self.rail = self.pane.outline, Transcript(reader, shell.jobs), Rail(reader)
        self.composer, self.empty = Composer(shell, reader), EmptyState("mouse-pointer-click")
        self.floating = Floating(self.transcript, actions, self._pick)
        self.title, self.facts, self.problem = ElidedLabel("strong"), ElidedLabel("muted"), label(kind="warning")
        self.to_parent = icon_button("corner-left-up", tr("Go to the parent session"), self.open_parent)
        self._splitter = QSplitter(handleWidth=1, childrenCollapsible=False)
        self._lay_out()
        self._wire()

    def _lay_out(self) -> None:
        """From the top down, since a widget is styled anew each time that an ancestor gets a parent."""
        self.addWidget(self.empty)
        self.addWidget(self._splitter)
        self._splitter.addWidget(self.pane)
        self._splitter.addWidget(right := QWidget())
        self._splitter.setStretchFactor(1, 1)
        toggle = icon_button("panel-left", tr("Show or hide the outline"), self.toggle_outline)
        heading = row(toggle, column(self.title, self.facts, spacing=0), self.to_parent, margins=(8, 6, 8, 6))
        heading.setStretch(1, 1)
        self.problem.setContentsMargins(14, 4, 14, 4)
        text = row(self.transcript, self.rail, spacing=0)
        reading = column(heading, self.problem, rule(), text, self.composer, spacing=0)
        reading.setStretchFactor(text, 1)
        right.setLayout(reading)

    def _wire(self) -> None:
        shell, reader, transcript = self._shell, self.reader, self.transcript
        shell.sessions.selection_changed.connect(self.sync)
        shell.live.snapshot_changed.connect(self.sync)
        shell.changes.finished.connect(self._read_again)
        shell.hooks.closing.connect(transcript.typesetter.clear)
        for changed in (reader.changed, reader.rows_changed):
            changed.connect(self._show_state)
        reader.changed.connect(lambda: reader.read_outline() if transcript.is_shown else None)
        reader.changed.connect(self._describe)
        reader.rows_changed.connect(transcript.viewport().update)
        transcript.page_shown.connect(reader.read_outline)  # only now, since the two would share one interpreter
        transcript.current_changed.connect(self._follow_scrolling)
        transcript.pressed.connect(self._pick)
        transcript.link_clicked.connect(self._offer_link)
        transcript.session_clicked.connect(self._open_session)
        self.outline.chosen.connect(self._go_to_line)
        self.outline.selection_changed.connect(shell.actions.update)
        self.rail.chosen.connect(lambda number: self.go_to(Target(number)))
        self.composer.sent.connect(transcript.go_to_end)
        self._splitter.splitterMoved.connect(lambda: shell.preferences.remember("outline-width", self.pane.width()))
        for area in (self.outline, transcript):
            area.customContextMenuRequested.connect(partial(self._pop_up, area))
        for field in (self.pane.filter, self.composer.field):
            field.installEventFilter(self)

    @property
    def picked(self) -> list[int]:
        """The exchanges that are selected in the outline, or else the current one."""
        selected = {line.number for line in self.outline.selected} if self.outline.isVisible() else set()
        return sorted(selected) or [self.target.number] * (0 < self.target.number <= self.reader.count)

    def sync(self) -> None:
        """Show the selected session. Nothing is read for a tab that is out of sight."""
        if not self.isVisible():
            return
        before, session = self.reader.session, self._shell.sessions.only
        is_another = (before and before.key) != (session and session.key)
        if before and is_another:
            self._places[before.key] = 0 if self.transcript.following else self.target.number
        self.reader.show(session)
        if session and is_another and 0 < (number := self._places.get(session.key, 0)) <= self.reader.count:
            self.go_to(Target(number), flash=False)
        self._show_state()

    def go_to(self, target: Target, flash: bool = True) -> None:
        self.transcript.go_to(target, flash)
        self._pick(target)

    def step(self, by: int) -> None:
        self.go_to(Target(max(1, min(self.target.number + by, self.reader.count))))

    def toggle_outline(self) -> None:
        self.show_outline(self.pane.isHidden())

    def show_outline(self, wanted: bool = True) -> None:
        self._shell.preferences.remember("outline", wanted)
        self.pane.setVisible(wanted)
        self.outline.mark(self.target)

    def _pick(self, target: Target) -> None:
        self.outline.mark(target)
        self._note(target)

    def _note(self, target: Target) -> None:
        self.target, self.transcript.current = target, target.number
        self.rail.set_current(target.number)
        self._describe()
        self.transcript.viewport().update()
        self._shell.actions.update()

    def _describe(self) -> None:
        """A screen reader cannot read what is only painted."""
        messages = page.messages if (page := self.reader.pages.get(self.target.number)) else []
        self.transcript.setAccessibleDescription("\n".join(message.text[:4000] for message in messages))

    def _go_to_line(self, line: Line) -> None:
        self.transcript.go_to(line.target)
        self._note(line.target)

    def _follow_scrolling(self) -> None:
        """Scrolling to check a selection of several does not undo it."""
        (self._note if len(self.outline.selected) > 1 else self._pick)(Target(self.transcript.current))

    def _read_again(self, receipt: "Receipt") -> None:
        """Two rewrites in quick succession can leave a log with its old inode, so the stamp alone is not enough."""
        if self.reader.session and any(outcome.change.id == self.reader.session.id for outcome in receipt.done):
            self.reader.suspects_rewrite = True

    def _show_state(self) -> None:
        session, rows = self.reader.session, self.reader.rows
        self.setCurrentWidget(self._splitter if self.reader.count and not self.reader.trouble else self.empty)
        if self.currentWidget() is self.empty:
            self.empty.set_text(*self._why_empty())
        if session:
            self.title.setText(session.name)
            deleted, tokens = sum(one.deleted for one in rows), sum(one.tokens for one in rows)
            self.facts.setText(
                joined(
                    trn("{n} exchange", "{n} exchanges", self.reader.count),
                    tr("{n} deleted", n=f"{deleted:,}") if deleted else "",
                    tokens_text(tokens) if tokens else "",
                    tr("Turn in progress") if session.summary.turn_is_open else "",
                )
            )
            self.problem.setText(session.problem.sentence if session.problem else "")
            self.problem.setVisible(session.problem is not None)
            self.to_parent.setVisible(session.parent in self._shell.live.snapshot.by_id)
        self._shell.actions.update()

    def _why_empty(self) -> tuple[str, str, str]:
        session, count = self.reader.session, len(self._shell.sessions.table.selected_keys)
        if count > 1:
            return "messages-square", trn("{n} session", "{n} sessions", count), tr("Select just one to read it.")
        if session is None:
            return "mouse-pointer-click", tr("No session selected"), tr("Select one in the list to see it here.")
        if reason := self.reader.trouble or (session.problem and session.problem.sentence):
            return "triangle-alert", tr("This session cannot be shown"), reason
        if not session.summarized:
            return "clock", tr("Reading the session…"), ""
        return "message-square", tr("Nothing has been said yet"), tr("Send a prompt in DSH, and it appears here.")

    def open_parent(self) -> None:
        if self.reader.session:
            self._open_session(self.reader.session.parent or "")

    def _open_session(self, session_id: str) -> None:
        if session := self._shell.live.snapshot.by_id.get(session_id):
            self._shell.sessions.reveal(session)
        else:
            self._shell.status.say(tr("That session is no longer in this home."))

    def _offer_link(self, url: QUrl) -> None:
        """Encoded, so that neither look-alike letters nor a change of direction can disguise the address."""
        address = one_line(bytes(url.toEncoded().data()).decode("ascii"), 900)
        host = url.host(QUrl.ComponentFormattingOption.FullyEncoded)
        heading = tr("Open a page on {host}?", host=one_line(host, 260)) if host else tr("Open this link?")
        lines = "\n".join(address[start : start + 60] for start in range(0, len(address), 60))
        ask(self._shell.window, heading, lines, tr("Open link"), lambda: QDesktopServices.openUrl(url))

    def _pop_up(self, area: QAbstractScrollArea, at: QPoint) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addActions(list(self._actions.values()))  # all, since some are enabled only once the exchange is read
        menu.popup(area.viewport().mapToGlobal(at))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """In a text field Ctrl+Backspace deletes a word, but Qt would leave it to "Delete exchange"."""
        is_asked = event.type() == QEvent.Type.ShortcutOverride
        if is_asked and isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Backspace:
            event.accept()
            return True
        return False

    def focusInEvent(self, event: QFocusEvent) -> None:
        """With a focus proxy instead, Tab would leap over the outline."""
        self.transcript.setFocus()

    def showEvent(self, event: QShowEvent) -> None:
        self.sync()

    def resizeEvent(self, event: QResizeEvent) -> None:
        recall, width = self._shell.preferences.recall, self.width()
        self.pane.setVisible(recall("outline", bool, width >= _ROOM_FOR_OUTLINE))
        side = recall("outline-width", int, max(_NARROW_OUTLINE, min(_WIDE_OUTLINE, width * 3 // 10)))
        self._splitter.setSizes([side, width - side])
