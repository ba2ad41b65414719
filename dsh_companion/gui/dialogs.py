"""The frame of every dialog. They are opened with `open()`, never `exec()`, and delete themselves."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QListWidget, QPushButton, QToolButton, QWidget

from dsh_companion.core.i18n import tr, trn
from dsh_companion.gui import theme
from dsh_companion.gui.widgets import ButtonKind, Handler, button, column, label, row

_MOST_LINES = 200
_CHOOSER_ARROWS = {"backButton": "arrow-left", "forwardButton": "arrow-right", "toParentButton": "arrow-up"}


class Dialog(QDialog):
    """A heading, `body`, and buttons in the platform's order, with `footer` free to their left."""

    def __init__(self, parent: QWidget, heading: str, width: int = 500, dismiss: str | None = None) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("DSH Companion")
        self.setAccessibleName(heading)
        self.setMinimumWidth(width)
        self.heading, self.body, self.footer = label(heading, "heading"), column(spacing=12), row()
        self._verb: QPushButton | None = None  # what Enter presses, if not `dismiss_button`
        self._buttons = QDialogButtonBox()
        self.dismiss_button = button(dismiss or tr("Cancel"), self.reject)
        self._buttons.addButton(self.dismiss_button, QDialogButtonBox.ButtonRole.RejectRole)
        parts = (self.heading, self.body, row(self.footer, None, self._buttons, margins=(0, 6, 0, 0)))
        self.setLayout(column(*parts, spacing=14, margins=(22, 20, 22, 18)))

    def open(self) -> None:
        """Qt would size wrapped text for a narrower dialog, and leave gaps."""
        if not self.testAttribute(Qt.WidgetAttribute.WA_Resized):
            self.fit(max(self.minimumWidth(), self.minimumSizeHint().width()))
        if self.focusWidget() is None:
            self.focus_default()
        super().open()

    def focus_default(self) -> None:
        (self._verb if self._verb and self._verb.isEnabled() else self.dismiss_button).setFocus()

    def fit(self, width: int | None = None) -> None:
        """Take the height that the content needs now. Qt would grow only downwards, and off a small screen."""
        if layout := self.layout():
            layout.activate()
        self.resize(width := width or self.width(), self.heightForWidth(width))
        if self.isVisible() and (parent := self.parentWidget()):
            screen, height = self.screen().availableGeometry(), self.frameGeometry().height()
            centred = parent.window().frameGeometry().center().y() - height // 2
            self.move(self.x(), max(screen.top(), min(centred, screen.top() + screen.height() - height)))

    def add_button(self, text: str, clicked: Handler, kind: ButtonKind = "", closes: bool = True) -> QPushButton:
        def press() -> None:
            if closes:
                self.accept()
            clicked()

        made, roles = button(text, press, kind), QDialogButtonBox.ButtonRole
        self._buttons.addButton(made, roles.AcceptRole if kind else roles.ActionRole)
        if kind:
            self.set_kind(made, kind)
        return made

    def set_kind(self, verb: QPushButton, kind: ButtonKind) -> None:
        """Enter presses a primary button, but never a dangerous one."""
        verb.setProperty("kind", kind)
        verb.style().polish(verb)
        self._verb = verb if kind == "primary" else None
        (self._verb or self.dismiss_button).setDefault(True)


def line_list(lines: Sequence[str], name: str) -> QListWidget:
    """A few lines to read, or the first of very many."""
    made = QListWidget()
    made.setProperty("kind", "card")
    made.setAccessibleName(name)
    made.setSelectionMode(QListWidget.SelectionMode.NoSelection)
    made.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    made.setWordWrap(True)
    made.addItems(lines[:_MOST_LINES])
    if len(lines) > _MOST_LINES:
        made.addItem(trn("and {n} more", "and {n} more", len(lines) - _MOST_LINES))
    made.setMaximumHeight(220)
    return made


def tell(parent: QWidget, heading: str, *lines: str) -> Dialog:
    dialog = Dialog(parent, heading, dismiss=tr("Close"))
    dialog.body.addWidget(label("\n\n".join(lines), selectable=True) if len(lines) < 4 else line_list(lines, heading))
    dialog.open()
    return dialog


def ask(parent: QWidget, heading: str, text: str, verb: str, agreed: Handler, kind: ButtonKind = "primary") -> Dialog:
    dialog = Dialog(parent, heading)
    dialog.body.addWidget(label(text))
    dialog.add_button(verb, agreed, kind)
    dialog.open()
    return dialog


def file_chooser(parent: QWidget | None, caption: str, folder: str, mode: QFileDialog.FileMode) -> QFileDialog:
    """Not yet open."""
    dialog = QFileDialog(parent, caption, folder)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setFileMode(mode)
    # The rest mends Qt's own chooser, which stands in where the system has none.
    dialog.setViewMode(QFileDialog.ViewMode.List)  # its columns are too narrow for their text
    dialog.setLabelText(QFileDialog.DialogLabel.LookIn, tr("Look in:"))  # its Chinese lacks these two
    dialog.setLabelText(QFileDialog.DialogLabel.FileType, tr("Files of type:"))
    for name, icon in _CHOOSER_ARROWS.items():  # they are black on dark
        if arrow := dialog.findChild(QToolButton, name):
            arrow.setIcon(theme.icon(icon))
    return dialog
