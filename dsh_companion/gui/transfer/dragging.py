"""Dragging sessions out of the window as one archive.

A file manager may ask for the file as soon as the pointer is over it, and cannot be made to wait. So the archive is
written first, on a thread, and the drag proper begins when it is whole, if the button is still down.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QEvent, QMimeData, QObject, QPoint, Qt, QUrl, Signal
from PySide6.QtGui import QDrag, QGuiApplication
from PySide6.QtWidgets import QFrame, QLabel, QWidget
from shiboken6 import isValid

from dsh_companion.core.catalog.session import Session
from dsh_companion.core.i18n import tr
from dsh_companion.core.progress import Progress
from dsh_companion.core.transfer.kinds import Kind
from dsh_companion.gui import theme
from dsh_companion.gui.jobs import Job
from dsh_companion.gui.shell import Shell
from dsh_companion.gui.transfer.saving import choose_destination, save, show_notes, suggested_name
from dsh_companion.gui.widgets import ElidedLabel, column, row


class Chip(QFrame):
    """An archive, as something to pick up."""

    def __init__(self, name: str, hint: str = "") -> None:
        super().__init__()
        self.setProperty("kind", "card")
        self.setAccessibleName(name)
        picture, title, self.hint = QLabel(), ElidedLabel("strong"), ElidedLabel("muted")
        picture.setPixmap(theme.pixmap("file-archive", theme.colors().accent, 24))
        title.setText(name)
        self.hint.setText(hint)
        texts = column(title, self.hint, spacing=0) if hint else column(title)
        layout = row(picture, texts, spacing=10, margins=(10, 7, 12, 7))
        layout.setStretch(1, 1)
        self.setLayout(layout)


class _Staged(NamedTuple):
    sessions: list[Session]  # as they were, so that any change to a log means a new archive
    path: Path
    notes: list[str]


class Dragger(QObject):
    """`preparing`, with whether an archive is being written."""

    preparing = Signal(bool)

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell.window)
        self._shell = shell
        self._job: Job | None = None
        self._keys: list[str] = []
        self._held: QWidget | None = None  # where the button went down, while it is down and the archive not ready
        self._staged: _Staged | None = None
        shell.jobs.changed.connect(self._notice_the_end)

    def begin(self, source: QWidget, keys: Sequence[str]) -> None:
        self._let_go()
        self._held = source
        source.installEventFilter(self)
        self._shell.banners.clear("drag")
        if not self._job or self._job.cancelled or self._keys != list(keys):
            self._keys = wanted = list(keys)
            self._job = self._shell.jobs.run(
                lambda progress: self._stage(wanted, progress),
                self._offer,
                label=tr("Preparing the archive: keep holding…"),
                latest="drag",
            )
        self.preparing.emit(True)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.MouseButtonRelease:
            self._let_go()
        # The list takes its drag for finished, and would select each row that the pointer crosses.
        return event.type() == QEvent.Type.MouseMove and bool(QGuiApplication.mouseButtons())

    def _let_go(self) -> None:
        if self._held and isValid(self._held):
            self._held.removeEventFilter(self)
        self._held = None

    def _notice_the_end(self) -> None:
        """Whether it ends well, fails or is cancelled."""
        if self._job and self._job not in self._shell.jobs.running:
            self._job = None
            self.preparing.emit(False)

    def _stage(self, keys: list[str], progress: Progress) -> _Staged:
        from dsh_companion.core.transfer.export import export
        from dsh_companion.core.transfer.sources import families
        from dsh_companion.core.transfer.staging import new_staging_folder, purge_staged

        home = self._shell.home
        sessions = families(home, self._shell.live.snapshot, keys)
        purge_staged(home)
        if (staged := self._staged) and staged.sessions == sessions and staged.path.exists():
            return staged
        path = new_staging_folder(home) / suggested_name(self._shell, keys, Kind.ARCHIVE)  # `sessions` lack titles
        done = export(home, sessions, path, progress=progress)
        return _Staged(sessions, done.path, done.notes)

    def _offer(self, staged: _Staged) -> None:
        shell, source, keys, self._staged = self._shell, self._held, self._keys, staged
        self._let_go()
        show_notes(shell, staged.notes)
        if source and isValid(source) and QGuiApplication.mouseButtons() & Qt.MouseButton.LeftButton:
            _drag(source, staged.path)
            return

        def save_instead() -> None:
            shell.banners.clear("drag")
            choose_destination(shell, shell.window, keys, Kind.ARCHIVE, lambda chosen: save(shell, keys, chosen))

        text = tr("“{name}” was not ready when you let go. It is now: drag it again.", name=staged.path.name)
        shell.banners.put("drag", text, (tr("Save as…"), save_instead), "file-archive")


def _drag(source: QWidget, path: Path) -> None:
    data, drag, chip = QMimeData(), QDrag(source), Chip(path.name)
    data.setUrls([QUrl.fromLocalFile(path)])
    chip.resize(min(chip.sizeHint().width(), 320), chip.sizeHint().height())
    drag.setMimeData(data)
    drag.setPixmap(chip.grab())
    drag.setHotSpot(QPoint(22, chip.height() // 2))
    drag.exec(Qt.DropAction.CopyAction)
