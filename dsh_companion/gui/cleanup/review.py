"""The groups on the left, what is in the current one on the right, and the ticks in both."""

from collections.abc import Sequence
from itertools import pairwise

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSpinBox, QStackedWidget, QWidget

from dsh_companion.core.cleanup.groups import Candidate, Criteria, Group, Kind, Survey
from dsh_companion.core.display import size_text
from dsh_companion.core.i18n import tr
from dsh_companion.gui.cleanup.checklist import Checklist, Row
from dsh_companion.gui.widgets import EmptyState, column, label, panel, row

_State = Qt.CheckState


class Review(QWidget):
    """`ticks_changed`. `criteria_changed`, after `criteria` has."""

    ticks_changed = Signal()
    criteria_changed = Signal()

    def __init__(self, criteria: Criteria) -> None:
        super().__init__()
        self.survey: Survey | None = None
        self.ticked: set[str] = set()
        self.groups, self.items = Checklist(tr("Groups"), 7), Checklist(tr("Items"), 34)
        self.groups.setSelectionMode(Checklist.SelectionMode.SingleSelection)
        self._explanation, self._obstacle = label(kind="muted"), label(kind="warning", selectable=True)
        self.days = self._number(tr("Days"), criteria.unused_days, 3650)
        self.largest = self._number(tr("How many"), criteria.largest, 1000)
        self._limits = {
            kind: panel(row(label(box.accessibleName(), wrap=False), box))
            for kind, box in ((Kind.UNUSED, self.days), (Kind.LARGEST, self.largest))
        }
        self._stack = QStackedWidget()
        self._stack.addWidget(EmptyState("circle-check", tr("Nothing to take here"), tr("Choose another group.")))
        self._stack.addWidget(self.items)
        top = row(self._explanation, *self._limits.values(), margins=(6, 0, 6, 0))
        top.setStretch(0, 1)
        self._explanation.setMinimumHeight(self.groups.verticalHeader().defaultSectionSize())
        self._obstacle.setContentsMargins(6, 0, 6, 4)
        details = column(top, self._obstacle, self._stack, spacing=2)
        details.setStretch(2, 1)
        layout = row(self.groups, details, spacing=20)
        layout.setStretch(0, 3)
        layout.setStretch(1, 5)
        self.setLayout(layout)
        for first, second in pairwise((self.groups, self.days, self.largest, self.items)):
            QWidget.setTabOrder(first, second)
        self.groups.toggled.connect(self._toggle_groups)
        self.items.toggled.connect(self._toggle_items)
        self.groups.selectionModel().currentRowChanged.connect(self._open_group)

    @property
    def criteria(self) -> Criteria:
        return Criteria(self.days.value(), self.largest.value())

    @property
    def current(self) -> Group:
        assert self.survey
        return self.survey.groups[max(0, self.groups.currentIndex().row())]

    def show_survey(self, survey: Survey) -> None:
        earlier, self.survey = self.survey, survey
        self.tick(survey.still_ticked(earlier, self.ticked) if earlier else set())
        if not earlier:
            self.groups.selectRow(next((at for at, group in enumerate(survey.groups) if group.candidates), 0))

    def tick(self, keys: set[str]) -> None:
        assert self.survey
        self.ticked = keys
        self.groups.show_rows(len(self.survey.groups), list(map(self._group_row, self.survey.groups)).__getitem__)
        self._show_items()
        self.ticks_changed.emit()

    def _number(self, name: str, value: int, most: int) -> QSpinBox:
        box = QSpinBox(minimum=1, maximum=most, value=value)
        box.setKeyboardTracking(False)
        box.setAccessibleName(name)
        box.valueChanged.connect(self.criteria_changed)
        return box

    def _open_group(self) -> None:
        self.items.selectionModel().clear()
        self._show_items()
        self.items.scrollToTop()

    def _show_items(self) -> None:
        group = self.current
        self._explanation.setText(group.explanation)
        self._obstacle.setText(group.obstacle or "")
        self._obstacle.setVisible(bool(group.obstacle))
        for kind, limit in self._limits.items():
            limit.setVisible(kind is group.kind)
        self.items.show_rows(len(group.candidates), lambda at: self._item_row(group, group.candidates[at]))
        self._stack.setCurrentIndex(bool(group.candidates))

    def _group_row(self, group: Group) -> Row:
        ticked, proposed = self.ticked.intersection(_keys(group.candidates)), _keys(group.proposed)
        state = _State.Unchecked if not ticked else _State.Checked if proposed <= ticked else _State.PartiallyChecked
        count, size = (f"{len(group.candidates):,}", size_text(group.bytes)) if group.candidates else ("", "–")
        return Row((group.title, count, size), state, bool(group.candidates) and not group.obstacle)

    def _item_row(self, group: Group, candidate: Candidate) -> Row:
        cells = candidate.title, candidate.caution or candidate.detail, size_text(candidate.bytes)
        state = _State.Checked if candidate.key in self.ticked else _State.Unchecked
        return Row(cells, state, not group.obstacle, bool(candidate.caution))

    def _toggle_groups(self, rows: Sequence[int]) -> None:
        assert self.survey
        for at in rows:
            group = self.survey.groups[at]
            self.groups.selectRow(at)  # what the tick takes is there to see
            self._toggle(_keys(group.proposed), _keys(group.candidates))

    def _toggle_items(self, rows: Sequence[int]) -> None:
        """What calls for caution is ticked only one at a time."""
        chosen = [] if self.current.obstacle else [self.current.candidates[at] for at in rows]
        self._toggle(_keys([one for one in chosen if len(chosen) == 1 or not one.caution]), _keys(chosen))

    def _toggle(self, ticking: set[str], unticking: set[str]) -> None:
        self.tick(self.ticked - unticking if ticking <= self.ticked else self.ticked | ticking)


def _keys(candidates: list[Candidate]) -> set[str]:
    return {candidate.key for candidate in candidates}
