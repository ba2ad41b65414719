"""The page with the list of sessions and, beside it, the tabs about the selection."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLineEdit, QSplitter, QStackedWidget, QTabWidget, QWidget

from dsh_companion.core.catalog.session import Session
from dsh_companion.core.i18n import tr
from dsh_companion.gui.live import Live
from dsh_companion.gui.sessions.scope import ALL, ARCHIVED, matching, roots_in
from dsh_companion.gui.sessions.table import SessionTable
from dsh_companion.gui.tables import FlatTable
from dsh_companion.gui.widgets import EmptyState, column, panel


class SessionsPage(QSplitter):
    """`selection_changed`, when `selected` has other sessions. `scope_wanted`, with a place that should open."""

    selection_changed = Signal()
    scope_wanted = Signal(str)

    def __init__(self, live: Live, search: QLineEdit) -> None:
        super().__init__()
        self._live, self._search, self._scope = live, search, ALL
        self.table, self.tabs, self.empty = SessionTable(live), QTabWidget(), EmptyState("messages-square")
        self._tab_builders: dict[QWidget, Callable[[], QWidget]] = {}
        self._list = QStackedWidget()
        self._list.addWidget(self.table)
        self._list.addWidget(self.empty)
        self.list_area = QSplitter(Qt.Orientation.Vertical, handleWidth=1, childrenCollapsible=False)
        """Holds the list. A feature may add a widget under it."""
        self.list_area.addWidget(self._list)
        self.addWidget(self.list_area)
        self.addWidget(self.tabs)
        self.setHandleWidth(1)
        self.setChildrenCollapsible(False)
        self.setFocusProxy(self.table)
        self.tabs.setMinimumWidth(320)
        self.tabs.currentChanged.connect(self._build_current_tab)
        self.table.selection_changed.connect(self.selection_changed)
        self.selection_changed.connect(self._build_current_tab)
        live.ready.connect(self._build_current_tab)
        live.snapshot_changed.connect(self._show)
        search.textChanged.connect(self._filter)

    @property
    def selected(self) -> list[Session]:
        """In the list's order."""
        return self.table.selected

    @property
    def only(self) -> Session | None:
        """The selected session, if there is exactly one."""
        return next(iter(self.selected), None) if len(self.table.selected_keys) == 1 else None

    @property
    def in_front(self) -> bool:
        """False while another page is open. Session actions are then disabled, whatever is selected here."""
        stack = self.parentWidget()
        return not isinstance(stack, QStackedWidget) or stack.currentWidget() is self

    def add_tab(self, title: str, build: Callable[[], QWidget]) -> QWidget:
        """Built when it is first in front, after launch. Gives the tab's holder, for `open_tab`."""
        holder = panel(column())
        self._tab_builders[holder] = build
        self.tabs.addTab(holder, title)
        return holder

    def open_tab(self, holder: QWidget) -> None:
        """Builds it at once if need be."""
        self.tabs.show()
        self.tabs.setCurrentWidget(holder)
        self._build_current_tab()

    def show_scope(self, scope: str) -> None:
        if scope != self._scope:
            self._scope = scope
            self._show(keep_place=False)

    def reveal(self, session: Session) -> None:
        """Select it, wherever it hides. A search that does not list it stays, with the session added to the list."""
        snapshot, above = self._live.snapshot, session
        while (
            above.is_subagent
            and (parent := snapshot.by_id.get(above.parent or ""))
            and above in snapshot.children(parent)
        ):
            self.table.opened.add((above := parent).key)
        in_scope = any(root.key == above.key for root in roots_in(snapshot, self._scope))
        self.scope_wanted.emit(self._scope if in_scope else ALL)
        self._show(also=session.key)
        self.table.select_key(session.key)

    def reveal_once_listed(self, ids: Sequence[str]) -> None:
        """For sessions that a change has just brought. The first is revealed, and all that are in the list selected."""

        def select() -> None:
            if first := self._live.snapshot.by_id.get(ids[0]):
                if not (self.in_front and self.table.select_key(first.key)):
                    self.reveal(first)
                wanted, table = set(ids), self.table
                rows = [row for row, (session, _) in enumerate(table.rows.rows) if session.id in wanted]
                table.set_selection(rows, table.currentIndex().row())

        if ids[0] in self._live.snapshot.by_id:
            select()
        else:
            self._live.snapshot_changed.connect(select, Qt.ConnectionType.SingleShotConnection)

    def enter_list(self) -> None:
        """Give the keyboard to the first list that has something: the sessions, or what a feature shows under them."""
        if shown := next((table for table in self.list_area.findChildren(FlatTable) if table.isVisible()), None):
            shown.setFocus()
            if not shown.selected_rows:
                shown.selectRow(0)

    def _filter(self) -> None:
        if not self.in_front:
            self.scope_wanted.emit(ALL)
        self._show(keep_place=False)

    def _show(self, keep_place: bool = True, also: str | None = None) -> None:
        snapshot, text = self._live.snapshot, self._search.text().strip()
        roots = roots_in(snapshot, self._scope)
        if text:
            # What is open stays listed, so that neither an update nor typing takes it from the reader.
            kept = [also] if also else self.table.selected_keys if len(self.table.selected_keys) == 1 else []
            roots = matching(snapshot, roots, text) + [
                snapshot.sessions[key] for key in kept if key in snapshot.sessions
            ]
        self.table.show_roots(roots, keep_place)
        if not roots:
            self.empty.set_text(*self._why_empty(text))
        self._list.setCurrentWidget(self.table if roots else self.empty)

    def _why_empty(self, text: str) -> tuple[str, str, str]:
        if text:
            return "search-x", tr("No title matches"), tr("Try fewer words, or another place in the sidebar.")
        if self._scope == ARCHIVED:
            return "archive", tr("Nothing is archived"), tr("Archive a session to put it away without deleting it.")
        return "messages-square", tr("No sessions yet"), tr("Start one in DSH, and it appears here by itself.")

    def _build_current_tab(self) -> None:
        holder = self.tabs.currentWidget()
        if self._live.loaded and (build := self._tab_builders.pop(holder, None)) and (layout := holder.layout()):
            layout.addWidget(built := build())
            holder.setFocusProxy(built)
