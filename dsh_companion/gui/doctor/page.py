"""The Doctor view: a card for each fault, and the dialog for those that take a choice."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QShowEvent
from PySide6.QtWidgets import QButtonGroup, QFrame, QLabel, QRadioButton, QScrollArea, QStackedWidget, QWidget

from dsh_companion.core.changes.change import Change
from dsh_companion.core.changes.receipt import Receipt
from dsh_companion.core.display import one_line
from dsh_companion.core.doctor.finding import Finding
from dsh_companion.core.i18n import tr, trn
from dsh_companion.gui import theme
from dsh_companion.gui.dialogs import Dialog
from dsh_companion.gui.page import Page, card
from dsh_companion.gui.widgets import (
    ElidedLabel,
    EmptyState,
    Member,
    action_button,
    button,
    column,
    label,
    panel,
    row,
    tooltip,
)

if TYPE_CHECKING:
    from dsh_companion.gui.doctor import Doctor
    from dsh_companion.gui.shell import Shell

_MOST_CARDS, _MOST_SYMPTOMS = 12, 3


class _Sheet(QScrollArea):
    """A column that scrolls if it has to."""

    def __init__(self, name: str) -> None:
        super().__init__(widgetResizable=True)
        self.setAccessibleName(name)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        """Qt follows the focus for Tab, but not for the arrow keys."""
        if self.isAncestorOf(focused := self.focusWidget()) and focused is not self:
            self.ensureWidgetVisible(focused, 0, 4 * focused.height())

    def show_parts(self, parts: Sequence[Member]) -> None:
        sheet = panel(column(*parts, None, spacing=10))
        sheet.setProperty("kind", "page")
        self.setWidget(sheet)


class DoctorPage(Page):
    def __init__(self, shell: "Shell", doctor: "Doctor") -> None:
        super().__init__()
        self._shell, self._doctor = shell, doctor
        self._empty, self._cards = EmptyState("stethoscope", tr("Checking…")), _Sheet(tr("Faults"))
        self._stack = QStackedWidget()
        self._stack.addWidget(self._empty)
        self._stack.addWidget(self._cards)
        buttons = (
            action_button(doctor.checking, tr("Check again")),
            action_button(doctor.mending, tr("Mend all"), "primary"),
        )
        self.lay_out(tr("Doctor"), buttons, self._stack, buttons[0])
        self.subtitle.setText(tr("Mends what keeps DSH from listing sessions. The originals are kept in Trash."))
        doctor.changed.connect(self._show)
        self._show()

    def showEvent(self, event: QShowEvent) -> None:
        self._doctor.check()

    def _show(self) -> None:
        findings = self._doctor.findings
        if findings is None:
            return
        advice = tr("If DSH ever shows no sessions, look here. A banner tells you when a fault appears.")
        self._empty.set_text("circle-check", tr("The doctor found no faults."), advice)
        parts: list[QWidget] = list(map(self._card, findings[:_MOST_CARDS]))
        if more := len(findings[_MOST_CARDS:]):
            parts.append(label(trn("and {n} more", "and {n} more", more), "muted"))
        had_focus = self._cards.isAncestorOf(self.focusWidget())
        self._cards.show_parts(parts)
        self._stack.setCurrentIndex(bool(findings))
        if had_focus:  # on a button that has just gone
            self.setFocus()

    def _card(self, finding: Finding) -> QFrame:
        colors, picture = theme.colors(), QLabel()
        color = colors.danger if finding.fatal else colors.warning
        picture.setPixmap(theme.pixmap("triangle-alert" if finding.alarming else "info", color))
        lines: list[QWidget] = [_elided(finding.title, strong=True)]
        for symptom in finding.symptoms[:_MOST_SYMPTOMS]:
            lines += [label(symptom.problem), _path(symptom.path)]
        buttons = []
        if finding.mend:
            lines.append(_elided(f"→ {finding.mend.describe()}"))
            buttons.append(button(tr("Mend"), lambda: self._doctor.mend([finding])))
        elif finding.options:
            buttons.append(button(tr("Choose…"), lambda: _ask_to_choose(self._shell, finding)))
        elif not finding.fatal:
            lines.append(_elided("→ " + tr("The doctor cannot mend this. Other sessions are not affected.")))
        for made in buttons:
            made.setAccessibleDescription(finding.title)
        layout = row(picture, column(*lines, spacing=3), *buttons, spacing=12, margins=(14, 12, 14, 12))
        layout.setAlignment(picture, Qt.AlignmentFlag.AlignTop)
        layout.setStretch(1, 1)
        return card(layout)


def carry_out(shell: "Shell", changes: Sequence[Change]) -> None:
    def did(receipt: Receipt) -> str:
        mended = trn("Mended {n} fault", "Mended {n} faults", len(receipt.done))
        return f"{mended}  ·  {tr('If DSH still shows no sessions, restart it.')}" if shell.live.running else mended

    shell.changes.run(changes, tr("Mending…"), did, undoable=False)


def _ask_to_choose(shell: "Shell", finding: Finding) -> None:
    dialog = Dialog(shell.window, tr("Choose for “{title}”", title=finding.title), 760)
    dialog.body.addWidget(label(finding.symptoms[0].problem))
    choices, parts, sheet = QButtonGroup(dialog), list[Member](), _Sheet(dialog.accessibleName())
    for number, option in enumerate(finding.options):
        choice = QRadioButton(option.label)
        choice.setAccessibleDescription("\n".join(option.details))
        choices.addButton(choice, number)
        lines: list[QWidget] = [label(detail, "muted") for detail in option.details]
        lines += [_path(Path(option.name))] if finding.between_copies else []
        parts.append(column(choice, column(*lines, spacing=2, margins=(24, 0, 0, 0)), spacing=2))
    sheet.show_parts(parts)
    sheet.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    dialog.body.addWidget(sheet)
    verb = tr("Keep this copy") if finding.between_copies else tr("Mend")
    if finding.between_copies:
        dialog.body.addWidget(label(tr("What you do not keep goes to Trash.")))
    go = dialog.add_button(verb, lambda: carry_out(shell, finding.options[choices.checkedId()].changes), "primary")
    go.setEnabled(False)
    choices.idToggled.connect(lambda: go.setEnabled(True))
    dialog.open()


def _path(path: Path) -> ElidedLabel:
    """Its last two parts, since the end of a path is what tells copies apart."""
    made = _elided(f"{one_line(path.parent.name, 50)}{os.sep}{path.name}")
    made.setToolTip(tooltip(str(path)))
    return made


def _elided(text: str, strong: bool = False) -> ElidedLabel:
    made = ElidedLabel("strong" if strong else "muted")
    made.setText(text)
    return made
