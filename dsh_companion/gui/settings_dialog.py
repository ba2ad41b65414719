"""The Settings dialog."""

from collections.abc import Callable
from typing import Any

from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QSpinBox, QWidget

from dsh_companion.core.i18n import LANGUAGES, tr
from dsh_companion.core.settings import Settings
from dsh_companion.gui.dialogs import Dialog
from dsh_companion.gui.widgets import label, row


class SettingsDialog(Dialog):
    """`save` gets the fields of `Settings` that the dialog covers."""

    def __init__(self, parent: QWidget, settings: Settings, save: Callable[[dict[str, Any]], object]) -> None:
        super().__init__(parent, tr("Settings"), 560)
        system = tr("As the system")
        self.language = _choice({"": system} | LANGUAGES, settings.language)
        self.theme = _choice({"system": system, "light": tr("Light"), "dark": tr("Dark")}, settings.theme)
        self.long_turns = QCheckBox(tr("When a turn of two minutes or more finishes"))
        self.long_turns.setChecked(settings.notify_long_turns)
        self.empty_trash = QCheckBox(tr("Delete permanently after"))
        self.days = QSpinBox(minimum=1, maximum=3650, value=settings.empty_trash_after_days or 30, suffix=tr(" days"))
        self.days.setAccessibleName(tr("Days in the Trash"))
        self.days.setEnabled(False)
        self.empty_trash.toggled.connect(self.days.setEnabled)
        self.empty_trash.setChecked(bool(settings.empty_trash_after_days))
        self.sessions_root = QLineEdit(settings.sessions_root or "", placeholderText=tr("Found by itself"))

        form = QFormLayout(horizontalSpacing=20, verticalSpacing=12)
        form.addRow(tr("Language"), self.language)
        form.addRow(tr("Appearance"), self.theme)
        form.addRow(tr("Also notify"), self.long_turns)
        form.addRow(tr("Trash"), row(self.empty_trash, self.days, None))
        form.addRow(tr("Sessions folder"), self.sessions_root)
        form.addRow(
            "", label(tr("Only needed if a DSH patch moves the logs to a place that cannot be worked out."), "muted")
        )
        self.body.addLayout(form)
        self.add_button(tr("Save"), lambda: save(self._fields()), "primary")

    def _fields(self) -> dict[str, Any]:
        return {
            "language": self.language.currentData(),
            "theme": self.theme.currentData(),
            "notify_long_turns": self.long_turns.isChecked(),
            "empty_trash_after_days": self.days.value() if self.empty_trash.isChecked() else 0,
            "sessions_root": self.sessions_root.text().strip() or None,
        }


def _choice(options: dict[str, str], current: str) -> QComboBox:
    box = QComboBox()
    for value, text in options.items():
        box.addItem(text, value)
    box.setCurrentIndex(max(0, box.findData(current)))
    return box
