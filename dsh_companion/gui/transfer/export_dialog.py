"""The Export dialog: which kind of file, and then where."""

from collections.abc import Sequence

from PySide6.QtWidgets import QCheckBox, QRadioButton

from dsh_companion.core.i18n import tr, trn
from dsh_companion.core.transfer.kinds import Kind
from dsh_companion.gui.dialogs import Dialog
from dsh_companion.gui.shell import Shell
from dsh_companion.gui.transfer.saving import Destination, choose_destination, save
from dsh_companion.gui.widgets import column, label

_LAST_KIND = "export-kind"


class ExportDialog(Dialog):
    def __init__(self, shell: Shell, keys: Sequence[str]) -> None:
        super().__init__(shell.window, trn("Export {n} session", "Export {n} sessions", len(keys)))
        self._shell, self._keys, self._choices = shell, list(keys), dict[Kind, QRadioButton]()
        purposes = {
            Kind.ARCHIVE: tr("To keep, or to import again. Logs, subagents and attachments, with nothing masked."),
            Kind.PAGE: tr("To read and share. One page with its images, in light and dark."),
            Kind.MARKDOWN: tr("To paste into notes or a ticket. Text only."),
        }
        self._mask = QCheckBox(tr("Mask keys, tokens and passwords"))
        for kind, purpose in purposes.items():
            self._choices[kind] = choice = QRadioButton(f"{kind.label} ({kind.value})")
            choice.setAccessibleDescription(purpose)
            choice.toggled.connect(self._offer_mask)
            self.body.addLayout(column(choice, column(label(purpose, "muted"), margins=(24, 0, 0, 0)), spacing=2))
        self.body.addLayout(column(self._mask, margins=(0, 8, 0, 0)))
        self._choices[shell.preferences.recall(_LAST_KIND, Kind, Kind.ARCHIVE)].setChecked(True)
        self.add_button(tr("Export…"), self._choose_file, "primary", closes=False)
        self._choices[self._kind].setFocus()

    @property
    def _kind(self) -> Kind:
        return next((kind for kind, choice in self._choices.items() if choice.isChecked()), Kind.ARCHIVE)

    def _offer_mask(self) -> None:
        """Never remembered: each export for sharing starts out masked."""
        self._mask.setEnabled(self._kind is not Kind.ARCHIVE)
        self._mask.setChecked(self._kind is not Kind.ARCHIVE)

    def _choose_file(self) -> None:
        choose_destination(self._shell, self, self._keys, self._kind, self._export)

    def _export(self, destination: Destination) -> None:
        self._shell.preferences.remember(_LAST_KIND, self._kind)
        save(self._shell, self._keys, destination, mask=self._mask.isChecked())
        self.accept()
