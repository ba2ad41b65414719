"""The page of the Handoffs view: a row for each handoff, and a card for the selected one."""

from collections.abc import Callable, Sequence

from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from dsh_companion.core.display import age_text
from dsh_companion.core.handoff.records import Handoff
from dsh_companion.core.handoff.watchdog import Phase, Standing
from dsh_companion.core.i18n import tr, trn
from dsh_companion.gui import theme
from dsh_companion.gui.frame.listing import Heading, ListingPage
from dsh_companion.gui.handoff.view import Commands
from dsh_companion.gui.page import card
from dsh_companion.gui.tables import Index
from dsh_companion.gui.widgets import EmptyState, action_button, column, label, row

_STATE_COLUMN = 1


class _StateDelegate(QStyledItemDelegate):
    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        option.features |= QStyleOptionViewItem.ViewItemFeature.HasDecoration
        option.icon = _icon(next(phase for phase in Phase if phase.label == option.text))


class HandoffsPage(ListingPage[str]):
    """Its entries are the handoffs' names."""

    def __init__(self, commands: Commands) -> None:
        headings = [Heading(tr("Session"), 260), Heading(tr("State"), 190), Heading(tr("Progress"))]
        advice = tr(
            "When a session grows long, select it and choose Hand off. A fresh one takes over its rules and tasks."
        )
        super().__init__(
            tr("Handoffs"),
            [*headings, Heading(tr("Started"), 120)],
            EmptyState("forward", tr("No handoffs yet"), advice),
            action_button(commands.cancel, tr("Cancel")),
            action_button(commands.retry, tr("Retry…")),
            action_button(commands.open_packet),
            action_button(commands.open_in_dsh, tr("Open in DSH")),
        )
        self._standings: dict[str, Standing] = {}
        self.table.setSelectionMode(self.table.SelectionMode.SingleSelection)
        self.table.setItemDelegateForColumn(_STATE_COLUMN, _StateDelegate(self))
        self._sentence, self._packet = label(selectable=True), label(kind="muted", selectable=True)
        self._copy = action_button(commands.copy_prompt, tr("Copy prompt"), "link")
        self._remove = action_button(commands.remove, tr("Remove from list"), "link")
        texts = column(self._sentence, self._packet, spacing=4)
        details = row(texts, self._copy, self._remove, margins=(14, 12, 10, 12))
        details.setStretch(0, 1)
        self._card = card(details)
        if layout := self.layout():
            layout.addWidget(self._card)
        self.selection_changed.connect(self._show_card)

    @property
    def chosen(self) -> Standing | None:
        return next((self._standings.get(name) for name in self.selected), None)

    def show_standings(
        self, standings: dict[str, Standing], title: Callable[[Handoff], str], problems: list[str]
    ) -> None:
        self._standings = standings
        self.subtitle.setText("  ·  ".join([trn("{n} handoff", "{n} handoffs", len(standings)), *problems[:1]]))
        cells: list[Sequence[str]] = [
            (title(one.handoff), one.phase.label, _progress(one), age_text(one.handoff.started_at))
            for one in standings.values()
        ]
        self.show_entries(list(standings), cells)
        if not self.selected:
            self.table.selectRow(0)
        self._show_card()

    def _show_card(self) -> None:
        self._card.setVisible(self.chosen is not None)
        if standing := self.chosen:
            self._sentence.setText(standing.sentence)
            self._packet.setText(standing.handoff.packet)
            self._copy.setVisible(standing.phase is Phase.AWAITING_PASTE)
            self._remove.setVisible(bool(standing.handoff.verdict))


def _progress(standing: Standing) -> str:
    if standing.phase is not Phase.WORKING:
        return standing.sentence
    used, allowed = (f"{time // 60}:{time % 60:02}" for time in (standing.seconds, int(standing.handoff.timeout)))
    return trn(
        "{n} step, {used} of {allowed}", "{n} steps, {used} of {allowed}", standing.steps, used=used, allowed=allowed
    )


def _icon(phase: Phase) -> QIcon:
    colors = theme.colors()
    looks = {
        Phase.AWAITING_PASTE: ("copy", colors.warning),
        Phase.WORKING: ("circle-dashed", colors.accent),
        Phase.AWAITING_USER: ("clock", colors.warning),
        Phase.SUCCEEDED: ("circle-check", colors.success),
        Phase.FAILED: ("triangle-alert", colors.danger),
        Phase.CANCELLED: ("x", colors.muted),
    }
    return theme.icon(*looks[phase])
