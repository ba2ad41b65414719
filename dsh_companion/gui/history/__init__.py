"""Reading, searching and editing a session's history."""

# Its lambdas put off making the parts, so none is needless.
# ruff: noqa: PLW0108

from collections.abc import Callable
from functools import cached_property, partial
from importlib import import_module
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QWidget

from dsh_companion.core.i18n import tr
from dsh_companion.gui.shell import Shell
from dsh_companion.gui.widgets import column, panel

if TYPE_CHECKING:
    from dsh_companion.core.catalog.session import Session
    from dsh_companion.gui.history.blocks import Target
    from dsh_companion.gui.history.commands import Commands
    from dsh_companion.gui.history.search import SearchPanel
    from dsh_companion.gui.history.view import HistoryView

_MODULES = ("reader", "typesetting", "outline", "transcript", "view", "editing")
_PAUSE_MS = 12


def install(shell: Shell) -> None:
    HistoryFeature(shell)


class HistoryFeature(QObject):
    """A child of the window. Its parts are made when they are first needed."""

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell.window)
        self._shell = shell
        self._layout = column()
        self._page = panel(self._layout)
        self._tab = shell.sessions.add_tab(tr("History"), self._build_tab)
        self._actions = self._add_editing()
        self._add_reading()
        # `textEdited` comes first, so the query runs while the list is being filtered.
        for changed in (shell.search.textEdited, shell.search.textChanged):
            changed.connect(lambda: self.search.begin())

    @cached_property
    def _unshown_view(self) -> "HistoryView":
        from dsh_companion.gui.history.view import HistoryView

        return HistoryView(self._page, self._shell, self._actions)

    @cached_property
    def view(self) -> "HistoryView":
        self._layout.addWidget(view := self._unshown_view)
        self._page.setFocusProxy(view)
        view.show()  # by itself it would be shown only at the next turn of the event loop
        return view

    @cached_property
    def commands(self) -> "Commands":
        from dsh_companion.gui.history.commands import Commands

        return Commands(self._shell, self.view)

    @cached_property
    def search(self) -> "SearchPanel":
        from dsh_companion.gui.history.search import SearchPanel

        return SearchPanel(self._shell, self.open_at)

    def open_at(self, session: "Session", target: "Target") -> None:
        self._shell.sessions.reveal(session)
        self._shell.sessions.open_tab(self._tab)
        self._page.show()
        self.view.sync()
        if self.view.reader.session and self.view.reader.session.key == session.key:
            self.view.go_to(target)

    def _build_tab(self) -> QWidget:
        """In steps, with pauses between them: all at once they would stall the window just after launch."""
        steps: list[Callable[[], object]] = [partial(import_module, f"{__name__}.{name}") for name in _MODULES]
        steps += [lambda: self._unshown_view, lambda: self.view, lambda: self.search, lambda: self.commands]

        def take_step(_: None = None) -> None:
            steps.pop(0)()
            if steps:
                QTimer.singleShot(_PAUSE_MS, self, take_step)

        self._shell.jobs.run(lambda _: _warm_up(), take_step, owner=self)
        return self._page

    def _add(
        self,
        text: str,
        triggered: Callable[[], object],
        shortcut: str,
        icon: str | None = None,
        enabled: Callable[[], object] = lambda: True,
        scoped: bool = False,
    ) -> QAction:
        def is_enabled() -> object:
            return "view" in vars(self) and self.view.isVisible() and self.view.reader.count and enabled()

        scope = self._tab if scoped else None
        return self._shell.actions.add("history", text, triggered, shortcut, icon=icon, enabled=is_enabled, scope=scope)

    def _add_editing(self) -> dict[str, QAction]:
        def do() -> "Commands":
            return self.commands

        add = self._add
        actions = {
            "copy": add(tr("Copy"), lambda: do().copy(), "Ctrl+C", "copy", scoped=True),
            "prompt": add(tr("Edit prompt…"), lambda: do().edit("prompt"), "F2", "pencil",
                          lambda: do().editable("prompt")),
            "reply": add(tr("Edit reply…"), lambda: do().edit("reply"), "Shift+F2", None,
                         lambda: do().editable("reply")),
            "summary": add(tr("Edit compaction summary…"), lambda: do().edit("summary"), "Ctrl+Shift+F2", None,
                           lambda: do().editable("summary") or do().last_summary()),
            "revert": add(tr("Revert to the original"), lambda: do().revert(), "Ctrl+Alt+Z", "rotate-ccw",
                          lambda: do().revertible()),
            "delete": add(tr("Delete exchange…"), lambda: do().delete(), "Del", "trash-2",
                          lambda: do().numbers(deleted=False), scoped=True),
            "restore": add(tr("Restore exchange"), lambda: do().restore(), "Ctrl+Shift+R", "undo-2",
                           lambda: do().numbers(deleted=True)),
        }  # fmt: skip
        actions["delete"].setShortcuts([QKeySequence("Del"), QKeySequence("Ctrl+Backspace")])  # a Mac has no Del
        return actions

    def _add_reading(self) -> None:
        shell, add = self._shell, self._add

        def in_outline(act: Callable[[], object]) -> None:
            self.view.show_outline()
            act()

        def show_tab() -> None:
            shell.sessions.open_tab(self._tab)
            self.view.setFocus()

        shell.actions.menus["history"].addSeparator()
        add(tr("Previous exchange"), lambda: self.view.step(-1), "Alt+Up")
        add(tr("Next exchange"), lambda: self.view.step(1), "Alt+Down")
        add(tr("Go to the end"), lambda: self.view.transcript.go_to_end(), "Alt+End", "arrow-down")
        add(tr("Unfold or fold the exchange"), lambda: self.commands.toggle_folds(), "Alt+Return", "chevrons-down")
        add(tr("Go to the parent session"), lambda: self.view.open_parent(), "Alt+Left", "corner-left-up",
            lambda: self.view.to_parent.isVisible())  # fmt: skip
        add(tr("Write a prompt"), lambda: self.view.composer.setFocus(), "Ctrl+L")
        shell.actions.menus["history"].addSeparator()
        add(tr("Show or hide the outline"), lambda: self.view.toggle_outline(), "F8", "panel-left")
        add(tr("Filter the outline"), lambda: in_outline(self.view.pane.filter.setFocus), "Ctrl+Shift+F")
        add(tr("Sort the outline"), lambda: in_outline(self.view.pane.offer_orders), "Shift+F8", "arrow-up-down")
        shell.actions.add("history", tr("Show the history"), show_tab, "Ctrl+Shift+I")
        shell.actions.add("edit", tr("Search tool output"), lambda: self.search.search_tools(), "Ctrl+Shift+G",
                          enabled=lambda: shell.search.text().strip())  # fmt: skip
        shell.sessions.tabs.currentChanged.connect(lambda: shell.actions.update())


def _warm_up() -> None:
    """Neither the first page nor the first click should wait for imports."""
    from dsh_companion.core.markdown import markdown_html

    markdown_html("")
    for module in ("outline", "plan"):
        import_module(f"dsh_companion.core.history.{module}")
