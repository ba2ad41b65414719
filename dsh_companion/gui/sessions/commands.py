"""The list's own actions, and the Details tab."""

from functools import partial

from PySide6.QtCore import QPoint, QUrl
from PySide6.QtGui import QDesktopServices, QGuiApplication
from PySide6.QtWidgets import QMenu, QWidget

from dsh_companion.core.files import usual_spelling
from dsh_companion.core.i18n import tr, trn
from dsh_companion.gui.sessions.columns import LAST_PROMPT, TITLE
from dsh_companion.gui.shell import Shell


def install(shell: Shell) -> None:
    sessions, table, add = shell.sessions, shell.sessions.table, shell.actions.add

    def all_archived() -> bool:
        return all(session.id in shell.live.snapshot.archived for session in sessions.selected)

    def details() -> QWidget:
        from dsh_companion.gui.sessions.details import Details

        return Details(shell.live, sessions, [copy_id, show_folder])

    shell.actions.menus["session"].addSeparator()
    add("session", tr("Archive"), partial(_archive, shell, True), "Ctrl+Shift+A", icon="archive",
        enabled=lambda: not all_archived())  # fmt: skip
    add("session", tr("Unarchive"), partial(_archive, shell, False), "Ctrl+Shift+U", icon="archive-restore",
        enabled=lambda: any(session.id in shell.live.snapshot.archived for session in sessions.selected))  # fmt: skip
    copy_id = add("session", tr("Copy ID"), partial(_copy_ids, shell), "Ctrl+Shift+C", icon="copy",
                  enabled=lambda: table.selected_keys)  # fmt: skip
    show_folder = add("session", tr("Show folder"), partial(_show_folder, shell), "Ctrl+Shift+O", icon="folder-open",
                      enabled=lambda: sessions.only)  # fmt: skip
    tab = sessions.add_tab(tr("Details"), details)

    view = shell.actions.menus["view"]
    view.addSeparator()
    add("view", tr("Details"), lambda: sessions.open_tab(tab), "Ctrl+I", icon="info")
    add("view", tr("Show or hide the reading pane"), lambda: sessions.tabs.setHidden(sessions.tabs.isVisible()), "F9")
    menus = [view.addMenu(tr("Sort by")), view.addMenu(tr("Columns"))]
    for menu, fill in zip(menus, (_fill_sorting, _fill_columns), strict=True):
        menu.aboutToShow.connect(partial(fill, shell, menu))
    add("view", tr("Refresh"), shell.live.refresh, "F5", icon="refresh-cw")

    def pop_up(at: QPoint) -> None:
        if table.selected_keys:
            shell.actions.pop_up("session", table.viewport().mapToGlobal(at))

    table.customContextMenuRequested.connect(pop_up)
    header = table.horizontalHeader()
    header.setContextMenuPolicy(table.contextMenuPolicy())
    header.customContextMenuRequested.connect(lambda at: menus[1].popup(header.mapToGlobal(at)))
    table.hidden_by_user = shell.preferences.recall("hidden-columns", set[int], set())
    table.sort_by(*shell.preferences.recall("order", tuple[int, bool], (LAST_PROMPT, True)))
    header.sortIndicatorChanged.connect(lambda: shell.preferences.remember("order", table.order))
    header.sortIndicatorChanged.connect(table.fit_columns)


def _fill_sorting(shell: Shell, menu: QMenu) -> None:
    table = shell.sessions.table
    menu.clear()
    for number, column in enumerate(table.rows.columns):
        current = number == table.order[0]
        descending = not table.order[1] if current else number != TITLE
        action = menu.addAction(column.heading, partial(table.sort_by, number, descending))
        action.setCheckable(True)
        action.setChecked(current)


def _fill_columns(shell: Shell, menu: QMenu) -> None:
    table = shell.sessions.table

    def toggle(number: int) -> None:
        table.hidden_by_user ^= {number}
        table.fit_columns()
        shell.preferences.remember("hidden-columns", table.hidden_by_user)

    menu.clear()
    for number, column in list(enumerate(table.rows.columns))[1:]:
        wanted = number not in table.hidden_by_user
        squeezed = tr("{column} (needs a wider list)", column=column.heading)
        action = menu.addAction(
            squeezed if wanted and table.isColumnHidden(number) else column.heading, partial(toggle, number)
        )
        action.setCheckable(True)
        action.setChecked(wanted)


def _archive(shell: Shell, archived: bool) -> None:
    from dsh_companion.core.changes.marks import Archiving

    concerned = [s for s in shell.sessions.selected if (s.id in shell.live.snapshot.archived) != archived]
    shell.changes.run(
        [Archiving.of(session, archived) for session in concerned],
        tr("Telling DSH…"),
        lambda receipt: (
            trn("Archived {n} session", "Archived {n} sessions", len(receipt.done))
            if archived
            else trn("Unarchived {n} session", "Unarchived {n} sessions", len(receipt.done))
        ),
    )


def _copy_ids(shell: Shell) -> None:
    QGuiApplication.clipboard().setText("\n".join(session.id for session in shell.sessions.selected))
    shell.status.say(tr("Copied"))


def _show_folder(shell: Shell) -> None:
    if session := shell.sessions.only:
        QDesktopServices.openUrl(QUrl.fromLocalFile(usual_spelling(str(session.folder(shell.home)))))
