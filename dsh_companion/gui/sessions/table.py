"""The tree of sessions: sorting, expanding, and a selection that updates never move."""

from PySide6.QtCore import QItemSelection, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QTableView

from dsh_companion.core.catalog.session import Session
from dsh_companion.core.i18n import tr
from dsh_companion.gui.live import Live
from dsh_companion.gui.sessions.columns import LAST_PROMPT, TITLE
from dsh_companion.gui.sessions.delegate import SessionDelegate, title_offset
from dsh_companion.gui.sessions.model import SessionModel
from dsh_companion.gui.tables import FlatTable

_NARROWEST_TITLE = 190
_CHOOSING_KEYS = (Qt.Key.Key_Home, Qt.Key.Key_End, Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_Return)


class SessionTable(FlatTable):
    """`selection_changed`, when other sessions are selected. `drag_started`, while the mouse drags the selection."""

    selection_changed = Signal()
    drag_started = Signal()

    def __init__(self, live: Live) -> None:
        super().__init__(tr("Sessions"))
        self._live, self._roots, self._updating = live, list[Session](), False
        self.selected: list[Session] = []
        self.selected_keys: list[str] = []
        self.opened: set[str] = set()
        self.hidden_by_user: set[int] = set()
        self.rows = SessionModel(self, live.snapshot)
        self.setModel(self.rows)
        self.setItemDelegate(SessionDelegate(self, self.rows, self.opened, live.is_working))
        self.setSelectionMode(QTableView.SelectionMode.ExtendedSelection)
        self.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.setDragEnabled(True)
        self.setMinimumWidth(260)
        self._set_up_header()
        self.doubleClicked.connect(lambda index: self._toggle(index.row()))
        live.host_changed.connect(self.viewport().update)
        ages = QTimer(self, interval=60_000)
        ages.timeout.connect(self.viewport().update)
        ages.start()

    def _set_up_header(self) -> None:
        header = self.horizontalHeader()
        header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        header.setSectionResizeMode(TITLE, QHeaderView.ResizeMode.Stretch)
        header.setSortIndicatorShown(True)
        header.setSortIndicator(LAST_PROMPT, Qt.SortOrder.DescendingOrder)
        header.sectionPressed.disconnect()  # a table would select the column
        header.sectionEntered.disconnect()
        header.sortIndicatorChanged.connect(lambda: self.show_roots(self._roots, keep_place=False))

    @property
    def order(self) -> tuple[int, bool]:
        """The column, and whether it is descending."""
        header = self.horizontalHeader()
        return header.sortIndicatorSection(), header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder

    def sort_by(self, column: int, descending: bool) -> None:
        order = Qt.SortOrder.DescendingOrder if descending else Qt.SortOrder.AscendingOrder
        self.horizontalHeader().setSortIndicator(column % len(self.rows.columns), order)

    def show_roots(self, roots: list[Session], keep_place: bool = True) -> None:
        snapshot, old, scroll = self._live.snapshot, self.rows.rows, self.verticalScrollBar()
        column, descending = self.order
        value = self.rows.columns[column].value
        order = (lambda one: one.name.casefold()) if column == TITLE else (lambda one: value(snapshot, one))
        # A subagent that a search has listed by itself is not listed again under its parent.
        rows = list({row[0].key: row for row in snapshot.nested(roots, order, descending, self.opened)}.values())
        position = {session.key: row for row, (session, _) in enumerate(rows)}
        moved = list(position) != [session.key for session, _ in old]
        top, offset, current = self.rowAt(0), scroll.value(), self.currentIndex().row()
        self._roots, self._updating = roots, True
        self.rows.show(snapshot, rows)
        if moved:
            current = position.get(old[current][0].key, min(current, len(rows) - 1)) if current >= 0 else -1
            self.set_selection([position[key] for key in self.selected_keys if key in position], current)
            self.updateGeometries()
            shift = position.get(old[top][0].key, top) - top if offset and top >= 0 else 0
            scroll.setValue(offset + shift * self.verticalHeader().defaultSectionSize() if keep_place else 0)
        self._updating = False
        self._note_selection()

    def select_key(self, key: str) -> bool:
        row = next((row for row, (session, _) in enumerate(self.rows.rows) if session.key == key), None)
        if row is not None:
            self.set_selection([row], row)
            self.scrollTo(self.rows.index(row, TITLE))
        return row is not None

    def fit_columns(self) -> None:
        room, metrics = self.width() - _NARROWEST_TITLE, self.fontMetrics()
        for number, column in list(enumerate(self.rows.columns))[1:]:
            width = max(map(metrics.horizontalAdvance, (column.heading, column.widest))) + 18
            room -= 0 if number in self.hidden_by_user else width
            self.setColumnHidden(number, number in self.hidden_by_user or (room < 0 and number != self.order[0]))
            self.setColumnWidth(number, width)

    def _note_selection(self) -> None:
        self.selected = [self.rows.rows[row][0] for row in self.selected_rows]
        keys = [session.key for session in self.selected]
        changed, self.selected_keys = keys != self.selected_keys and set(keys) != set(self.selected_keys), keys
        if changed:
            self.selection_changed.emit()

    def _toggle(self, row: int) -> None:
        self.opened.symmetric_difference_update({self.rows.rows[row][0].key})
        self.show_roots(self._roots)

    def selectionChanged(self, selected: QItemSelection, deselected: QItemSelection) -> None:
        super().selectionChanged(selected, deselected)
        if not self._updating:
            self._note_selection()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        row, x = self.rowAt(round(event.position().y())), event.position().x()
        if (
            row >= 0
            and x < title_offset(self.rows.rows[row][1])
            and self.rows.snapshot.children(self.rows.rows[row][0])
        ):
            self._toggle(row)
        else:
            super().mousePressEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        row = self.currentIndex().row()
        if row < 0 or event.key() not in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            super().keyPressEvent(event)
            if event.key() in _CHOOSING_KEYS:
                self.ensure_selection()
            return
        session, depth = self.rows.rows[row]
        if (event.key() == Qt.Key.Key_Right) != (session.key in self.opened) and self.rows.snapshot.children(session):
            self._toggle(row)
        elif event.key() == Qt.Key.Key_Left and depth:
            self.select_key(self.rows.snapshot.by_id[session.parent or ""].key)

    def startDrag(self, supportedActions: Qt.DropAction) -> None:
        self.drag_started.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.fit_columns()
        super().resizeEvent(event)
