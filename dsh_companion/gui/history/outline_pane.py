"""The outline with its filter and its order."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QLineEdit, QMenu, QWidget

from dsh_companion.core.catalog.search import search
from dsh_companion.core.i18n import tr
from dsh_companion.gui.history.outline import Order, Outline
from dsh_companion.gui.history.parts import icon_button
from dsh_companion.gui.history.reader import Reader
from dsh_companion.gui.shell import Shell
from dsh_companion.gui.widgets import column, label, row

_FILTERING = "outline-filter"


class OutlinePane(QWidget):
    def __init__(self, shell: Shell, reader: Reader) -> None:
        super().__init__()
        self._shell, self._reader = shell, reader
        self.outline, self.filter = Outline(reader), QLineEdit(placeholderText=tr("Filter"), clearButtonEnabled=True)
        self.filter.setAccessibleName(tr("Filter the outline"))
        self.filter.addAction("", "Esc", self.filter.clear).setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self.nothing = label(tr("No exchange has these words."), "muted")
        self.nothing.setContentsMargins(12, 8, 12, 0)
        self.nothing.hide()
        self.orders, group = QMenu(self), QActionGroup(self)
        names: dict[Order, str] = {
            "oldest": tr("Oldest first"),
            "newest": tr("Newest first"),
            "largest": tr("Most tokens first"),
        }
        remembered = shell.preferences.recall("outline-order", str, "")
        self.outline.order = remembered if remembered in names else "oldest"
        for order, name in names.items():
            action = group.addAction(self.orders.addAction(name, partial(self._sort, order)))
            action.setCheckable(True)
            action.setChecked(order == self.outline.order)
        self.sort_button = icon_button("arrow-up-down", tr("Sort the outline"), self.offer_orders)
        top = row(self.filter, self.sort_button, spacing=4, margins=(8, 8, 5, 4))
        self.setLayout(column(top, self.nothing, self.outline, spacing=0))
        self.setMinimumWidth(150)
        self.filter.textChanged.connect(self._filter)
        self.filter.returnPressed.connect(self.outline.choose_first)
        reader.opened.connect(self.filter.clear)
        reader.outline_complete.connect(lambda: self._filter() if self.filter.text() else None)

    def offer_orders(self) -> None:
        self.orders.popup(self.sort_button.mapToGlobal(self.sort_button.rect().bottomLeft()))

    def _sort(self, order: Order) -> None:
        self._shell.preferences.remember("outline-order", order)
        self.outline.order = order
        self.outline.show_rows()
        self.outline.scrollToTop()

    def _filter(self) -> None:
        """By the whole text of prompts and replies; a deleted exchange by its previews, since search knows none."""
        shell, session, words = self._shell, self._reader.session, self.filter.text().strip()
        if not (session and words):
            shell.jobs.supersede(_FILTERING)
            self._keep(None)
            return
        snapshot, rows, wanted = shell.live.snapshot, self._reader.rows, words.casefold()

        def work(_: object) -> set[int]:
            previews = ((one.number, text) for one in rows for text in (one.reply, *(p.preview for p in one.prompts)))
            hits = search(shell.catalog, snapshot, words, within=session).hits
            return {hit.number for hit in hits} | {number for number, text in previews if wanted in text.casefold()}

        shell.jobs.run(work, self._keep, owner=self, latest=_FILTERING)

    def _keep(self, numbers: set[int] | None) -> None:
        self.outline.only = numbers
        self.outline.show_rows()
        self.nothing.setVisible(numbers == set())
