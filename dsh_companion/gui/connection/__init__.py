"""Connecting to DSH, and what a connection allows."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer, QUrl
from PySide6.QtGui import QDesktopServices

from dsh_companion.core.i18n import tr, trn
from dsh_companion.gui.dialogs import ask, tell
from dsh_companion.gui.shell import Shell
from dsh_companion.gui.widgets import Handler, button

if TYPE_CHECKING:
    from dsh_companion.core.host.status import HostStatus

_SETTLE_MS = 2500  # for a moment, a change under way looks like a leftover record


def install(shell: Shell) -> None:
    live, add = shell.live, shell.actions.add
    add("session", tr("Open in DSH"), lambda: open_in_dsh(shell, shell.sessions.selected[0].id), "Ctrl+Shift+D",
        icon="external-link", enabled=lambda: live.connected and shell.sessions.only)  # fmt: skip
    connecting = add("dsh", tr("Connect to DSH…"), lambda: connect(shell), "Ctrl+K", icon="plug",
                     enabled=lambda: not live.connected)  # fmt: skip
    add("dsh", tr("Disconnect…"), partial(_disconnect, shell), "Ctrl+Shift+K", icon="unplug",
        enabled=lambda: live.host and live.host.installed)  # fmt: skip
    add("dsh", tr("Clear leftover records"), partial(_clear_leftovers, shell), "Ctrl+Alt+L",
        enabled=partial(_leftover_ids, shell))  # fmt: skip
    shell.actions.menus["dsh"].addSeparator()
    shell.changes.connection_wanted.connect(partial(connect, shell))

    offer = button(tr("Connect…"), connecting.trigger, "link")
    offer.hide()
    shell.status.left.addWidget(offer)
    live.host_changed.connect(lambda: offer.setVisible(live.running and not live.connected))

    settled = QTimer(shell.window, singleShot=True, interval=_SETTLE_MS)
    settled.timeout.connect(partial(_offer_clearing, shell))
    for changed in (live.host_changed, live.snapshot_changed, shell.jobs.changed):
        changed.connect(lambda: None if settled.isActive() else settled.start())


def connect(shell: Shell, then: Handler | None = None) -> None:
    """Asks only the first time. `then` is called once DSH is connected."""
    from dsh_companion.core.host import install

    def done(host: "HostStatus") -> None:
        shell.live.refresh()
        if host.running and not host.connected:
            tell(shell.window, tr("DSH has not connected"), host.trouble or install.not_loaded_sentence())
            return
        shell.status.say(host.sentence if host.connected else tr("Installed. DSH connects whenever it runs."))
        if then:
            then()

    def go() -> None:
        shell.jobs.run(partial(install.connect, shell.home), done, label=tr("Connecting to DSH…"))

    if shell.live.host and shell.live.host.installed:
        go()
    else:
        ask(shell.window, tr("Connect to DSH?"), install.explanation(), tr("Connect"), go)


def open_in_dsh(shell: Shell, session_id: str) -> None:
    if host := shell.live.host:
        shell.jobs.run(
            lambda _: host.bridge_for(session_id).session_url(session_id),
            lambda url: QDesktopServices.openUrl(QUrl(url)),
        )


def _disconnect(shell: Shell) -> None:
    from dsh_companion.core.host.install import disconnect

    def go() -> None:
        shell.jobs.run(lambda _: disconnect(shell.home), lambda _: shell.live.refresh(), label=tr("Disconnecting…"))

    text = tr("This removes the plugin and its line in cordis.patch.yml.")
    ask(shell.window, tr("Disconnect from DSH?"), text, tr("Disconnect"), go)


def _leftover_ids(shell: Shell) -> list[str]:
    """Sessions without a log that a connected DSH still holds, or has in a workspace."""
    host, snapshot = shell.live.host, shell.live.snapshot
    if not (host and host.connected):
        return []
    return list(dict.fromkeys([*(id for id in host.loaded if id not in snapshot.by_id), *snapshot.leftover_ids]))


def _offer_clearing(shell: Shell) -> None:
    if not (count := len(_leftover_ids(shell))):
        shell.banners.clear("leftovers")
        return
    if any(job.label for job in shell.jobs.running):  # its end brings another look
        return
    text = trn(
        "DSH still has a record of {n} session whose log is gone.",
        "DSH still has records of {n} sessions whose logs are gone.",
        count,
    )
    verb = trn("Clear leftover record", "Clear leftover records", count)
    shell.banners.put("leftovers", text, (verb, partial(_clear_leftovers, shell)))


def _clear_leftovers(shell: Shell) -> None:
    from dsh_companion.core.changes.marks import LeftoverClearing

    shell.banners.clear("leftovers")
    shell.changes.run(
        [LeftoverClearing(id=id, title=id) for id in _leftover_ids(shell)],
        tr("Telling DSH…"),
        lambda receipt: trn("Cleared {n} leftover record", "Cleared {n} leftover records", len(receipt.done)),
    )
