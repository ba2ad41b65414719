"""The facts about the selected sessions."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QShowEvent
from PySide6.QtWidgets import QFormLayout, QScrollArea, QSizePolicy

from dsh_companion.core.catalog.session import Session
from dsh_companion.core.catalog.snapshot import Snapshot
from dsh_companion.core.display import count_text, size_text, time_text
from dsh_companion.core.i18n import tr, trn
from dsh_companion.gui.live import Live
from dsh_companion.gui.sessions.columns import context_share
from dsh_companion.gui.sessions.page import SessionsPage
from dsh_companion.gui.widgets import EmptyState, button, column, label, panel, row, tooltip


class Details(QScrollArea):
    def __init__(self, live: Live, sessions: SessionsPage, actions: list[QAction]) -> None:
        super().__init__()
        self._live, self._sessions = live, sessions
        self.heading, self.problem, self._form = (
            label(kind="heading", selectable=True),
            label(kind="danger"),
            QFormLayout(),
        )
        self._form.setHorizontalSpacing(20)
        self._form.setVerticalSpacing(9)
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.facts: dict[str, str] = {}
        self._buttons = panel(row(*(button(action.text(), action.trigger) for action in actions), None))
        self._content = panel(
            column(self.heading, self.problem, self._form, self._buttons, None, spacing=16, margins=(22, 18, 22, 18))
        )
        self._empty = EmptyState(
            "mouse-pointer-click", tr("No session selected"), tr("Select one in the list to see it here.")
        )
        self.heading.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.setWidgetResizable(True)
        self.setAccessibleName(tr("Details"))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setWidget(panel(column(self._content, self._empty)))
        sessions.selection_changed.connect(self._show)
        live.snapshot_changed.connect(self._show)

    def showEvent(self, event: QShowEvent) -> None:
        self._show()

    def _show(self) -> None:
        if not self.isVisible():
            return
        selected, snapshot = self._sessions.selected, self._live.snapshot
        self._empty.setVisible(not selected)
        self._content.setVisible(bool(selected))
        one = selected[0] if len(selected) == 1 else None
        self.heading.setText(one.name if one else trn("{n} session", "{n} sessions", len(selected)))
        self.problem.setText(one.problem.sentence if one and one.problem else "")
        self.problem.setVisible(bool(self.problem.text()))
        self._buttons.setVisible(one is not None)
        facts = {name: text for name, text in (_facts(snapshot, one) if one else _totals(snapshot, selected)) if text}
        if facts == self.facts:
            return  # leaves alone any text that the user has selected
        self.facts = facts
        while self._form.rowCount():
            self._form.removeRow(0)
        for name, text in facts.items():
            value = label(text, selectable=True)
            value.setMinimumWidth(1)
            value.setToolTip(tooltip(text))
            self._form.addRow(label(name, "muted", wrap=False), value)


def _facts(snapshot: Snapshot, session: Session) -> list[tuple[str, str]]:
    summary, family, parent = session.summary, snapshot.family(session), snapshot.by_id.get(session.parent or "")
    size = size_text(session.stamp.bytes)
    if family.subagents:
        size = tr("{own}, or {total} with subagents", own=size, total=size_text(family.bytes))
    used, window = count_text(summary.context_tokens), count_text(summary.context_window)
    context = tr("{share:.0%} full: {used} of {window} tokens", share=context_share(session), used=used, window=window)
    return [
        (tr("Workspace"), session.cwd or ""),
        (tr("Subagent of") if session.is_subagent else tr("Fork of"), parent.name if parent else session.parent or ""),
        (tr("Marks"), ", ".join(mark.label for mark in snapshot.marks(session))),
        (tr("Created"), time_text(session.header.created_at) if session.header else ""),
        (tr("Last prompt"), time_text(summary.last_prompt_at) if summary.last_prompt_at else ""),
        (tr("Size"), size),
        (tr("Subagents"), f"{family.subagents:,}"),
        (tr("Turns"), f"{summary.turns:,}"),
        (tr("Tokens"), f"{summary.tokens:,}"),
        (tr("Context"), context if summary.context_window else ""),
        (tr("Model"), summary.model),
        (tr("Log format"), "" if session.format is None else f"v{session.format}"),
        (tr("ID"), session.id),
    ]


def _totals(snapshot: Snapshot, selected: list[Session]) -> list[tuple[str, str]]:
    members = {member.key: member for session in selected for member in (session, *snapshot.descendants(session))}
    return [
        (tr("Size"), size_text(sum(member.stamp.bytes for member in members.values()))),
        (tr("Subagents"), f"{sum(member.is_subagent for member in members.values()):,}"),
        (tr("Turns"), f"{sum(session.summary.turns for session in selected):,}"),
        (tr("Tokens"), f"{sum(session.summary.tokens for session in selected):,}"),
    ]
