"""The visible rows of the session tree, flat.

A QTreeView asks a Python model about every row whenever one changes; a table asks only about those on screen.
"""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QObject, Qt

from dsh_companion.core.catalog.session import Session
from dsh_companion.core.catalog.snapshot import Snapshot
from dsh_companion.gui.sessions.columns import TITLE, columns
from dsh_companion.gui.tables import ROOT, Index
from dsh_companion.gui.widgets import tooltip

Row = tuple[Session, int]  # with its depth
_DISPLAY, _TOOLTIP = Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole
_FLAGS = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable | Qt.ItemFlag.ItemIsDragEnabled


class SessionModel(QAbstractTableModel):
    def __init__(self, parent: QObject, snapshot: Snapshot) -> None:
        super().__init__(parent)
        self.snapshot, self.columns = snapshot, columns()
        self.rows: list[Row] = []

    def show(self, snapshot: Snapshot, rows: list[Row]) -> None:
        """Not a reset, which would end a click or a drag that is under way."""
        old, new = len(self.rows), len(rows)
        if new > old:
            self.beginInsertRows(ROOT, old, new - 1)
        elif new < old:
            self.beginRemoveRows(ROOT, new, old - 1)
        self.snapshot, self.rows = snapshot, rows
        if new > old:
            self.endInsertRows()
        elif new < old:
            self.endRemoveRows()
        if rows:
            self.dataChanged.emit(self.index(0, 0), self.index(new - 1, len(self.columns) - 1))

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.columns)

    def flags(self, index: Index) -> Qt.ItemFlag:
        return _FLAGS

    def data(self, index: Index, role: int = _DISPLAY) -> Any:
        session, _ = self.rows[index.row()]
        if role == _DISPLAY:
            return self.columns[index.column()].text(self.snapshot, session)
        if index.column() != TITLE or role not in (_TOOLTIP, Qt.ItemDataRole.AccessibleDescriptionRole):
            return None
        marks = ", ".join(mark.label for mark in self.snapshot.marks(session))
        about = "\n".join(filter(None, [marks, session.problem.sentence if session.problem else session.cwd]))
        return tooltip(f"{session.name}\n{about}") if role == _TOOLTIP else about

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        if orientation != Qt.Orientation.Horizontal:
            return None
        if role == Qt.ItemDataRole.TextAlignmentRole:
            side = Qt.AlignmentFlag.AlignLeft if section == TITLE else Qt.AlignmentFlag.AlignRight
            return side | Qt.AlignmentFlag.AlignVCenter
        column = self.columns[section]
        return column.heading if role == _DISPLAY else column.hint or None if role == _TOOLTIP else None
