"""The buttons that float over the transcript: those of the exchange under the mouse, and the way back to the end."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction

from dsh_companion.core.i18n import tr
from dsh_companion.gui import theme
from dsh_companion.gui.history.blocks import Target
from dsh_companion.gui.history.parts import icon_button
from dsh_companion.gui.history.selection import Selection
from dsh_companion.gui.history.transcript import Transcript
from dsh_companion.gui.widgets import panel, row

_ICONS = {"copy": "copy", "prompt": "pencil", "delete": "trash-2", "restore": "undo-2"}


class Floating(QObject):
    def __init__(self, transcript: Transcript, actions: Mapping[str, QAction], pick: Callable[[Target], None]) -> None:
        super().__init__(transcript)
        self._transcript, self._pick, self._number = transcript, pick, 0
        self.buttons = {
            name: icon_button(icon, actions[name].text().removesuffix("…"), partial(self._act, actions[name]))
            for name, icon in _ICONS.items()
        }
        self._bar = panel(row(*self.buttons.values(), spacing=0, margins=(4, 0, 0, 0)))
        self._bar.setProperty("kind", "page")
        self.to_end = icon_button("arrow-down", tr("Go to the end"), transcript.go_to_end)
        colors = theme.colors()
        self.to_end.setFixedSize(30, 30)
        self.to_end.setStyleSheet(
            f"QToolButton {{ padding: 0; background: {colors.base}; border-color: {colors.outline}; "
            "border-radius: 15px }"
        )
        for part in (self._bar, self.to_end):
            part.setParent(transcript)
            part.hide()
        transcript.moved.connect(self._place)

    def _act(self, action: QAction) -> None:
        self._transcript.selection = Selection()
        self._pick(Target(self._number))
        action.trigger()

    def _place(self) -> None:
        transcript = self._transcript
        self.to_end.setVisible(not transcript.strip.at_end)
        self.to_end.move(transcript.viewport().width() - 36, transcript.height() - 38)
        self._number = transcript.hovered.number if transcript.hovered else 0
        heading = next((placed for placed in transcript.strip.visible if placed[:2] == (self._number, 0)), None)
        page = transcript.reader.pages.get(self._number)
        if heading and page:
            for name in ("prompt", "delete", "restore"):
                self.buttons[name].setVisible(page.deleted == (name == "restore"))
            self._bar.adjustSize()
            box = transcript.box_of(heading).toRect()
            self._bar.move(box.right() + 2 - self._bar.width(), box.center().y() - self._bar.height() // 2 + 1)
        self._bar.setVisible(bool(heading and page))
