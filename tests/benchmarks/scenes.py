"""What is done in the window, and timed from inside it."""

import json
import statistics
import time
from contextlib import contextmanager

from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication

from dsh_companion.gui.history import HistoryFeature


class Scenes:
    def __init__(self, shell):
        self.shell, self.found = shell, {}
        self.history = shell.window.findChild(HistoryFeature)

    def play(self, scene, *arguments):
        getattr(self, scene)(*arguments)
        print(json.dumps(self.found), flush=True)

    def until(self, condition, seconds=900):
        loop, deadline = QEventLoop(), time.monotonic() + seconds
        poll = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
        poll.timeout.connect(lambda: loop.quit() if condition() or time.monotonic() > deadline else None)
        poll.start()
        loop.exec()
        poll.stop()
        assert time.monotonic() < deadline, "the window never got there"

    def job(self, work):
        """Without polling, which would keep taking the interpreter from the worker."""
        loop = QEventLoop()
        self.shell.jobs.run(work, lambda _: loop.quit())
        loop.exec()

    def pause(self, seconds):
        loop = QEventLoop()
        QTimer.singleShot(round(seconds * 1000), loop.quit)
        loop.exec()

    def rest(self):
        self.until(lambda: self.shell.live.host and not self.shell.jobs.running)
        self.pause(0.5)

    @contextmanager
    def step(self, name):
        """Notes its wall time, and the longest gap between two ticks of a timer on the GUI thread."""
        ticks = [time.perf_counter()]
        ticker = QTimer(interval=10, timerType=Qt.TimerType.PreciseTimer)
        ticker.timeout.connect(lambda: ticks.append(time.perf_counter()))
        ticker.start()
        yield
        ticks.append(time.perf_counter())
        self.found[name] = ticks[-1] - ticks[0]
        self.pause(0.15)  # for the painting that follows
        ticker.stop()
        stall = max(later - earlier for earlier, later in zip(ticks, ticks[1:], strict=False))  # noqa: RUF007
        self.found[f"stall {name}"] = max(stall, self.found.get(f"stall {name}", 0))

    def median(self, name, actions):
        times = []
        for action in actions:
            with self.step(name):
                action()
            times.append(self.found[name])
        self.found[name] = statistics.median(times)

    def awaiting(self, signal):
        """Gives a list that gets the time of each emission."""
        times = []
        signal.connect(lambda *_: times.append(time.perf_counter()))
        return times

    def choose(self, text):
        next(a for menu in self.shell.actions.menus.values() for a in menu.actions() if a.text() == text).trigger()

    def dialog(self):
        self.until(QApplication.activeModalWidget)
        return QApplication.activeModalWidget()

    def read_everything(self, name):
        live, read = self.shell.live, []
        check = lambda: read.append(all(session.summarized for session in live.snapshot.sessions.values()))  # noqa: E731
        live.snapshot_changed.connect(check)
        check()
        with self.step(name):
            self.until(lambda: read[-1])
        live.snapshot_changed.disconnect(check)
        self.rest()

    def nothing(self):
        pass

    def listing(self):
        shell = self.shell
        self.read_everything("titles")

        def refresh():
            self.job(lambda _: shell.catalog.refresh())
            shell.live.snapshot_changed.emit()  # as if something had changed
            shell.sessions.table.viewport().repaint()

        self.median("refresh", [refresh] * 7)

    def searching(self, *needles):
        from dsh_companion.core.catalog.catalog import Catalog
        from dsh_companion.core.files import remove
        from dsh_companion.core.places import cache_folder

        shell = self.shell
        self.read_everything("warm-up")

        def index(_):
            remove(cache_folder(shell.home))
            Catalog(shell.home).refresh()

        self.median("index", [lambda: self.job(index)] * 3)
        shell.catalog.refresh()
        shown, times = self.awaiting(self.history.search.results_shown), []
        for needle in needles * 3:
            with self.step("query"):
                start, before = time.perf_counter(), len(shown)
                shell.search.selectAll()
                shell.search.insert(needle)
                self.until(lambda before=before: len(shown) > before)
            times.append(shown[-1] - start)
        self.found["query"] = statistics.median(times)

    def following(self, session_id):
        shell = self.shell
        self.until(lambda: session_id in shell.live.snapshot.by_id)
        shell.sessions.reveal(shell.live.snapshot.by_id[session_id])
        for number in range(2, 7):
            self.rest()
            print("waiting", flush=True)
            with self.step("follow"):
                self.until(lambda number=number: number in self.history.view.reader.pages)
                print(time.time(), flush=True)

    def working(self, huge_id, idle_seconds):
        import psutil

        self.read_everything("warm-up")
        while self._percent_busy(2) > 5:  # the work of the start, such as the doctor's first check
            pass
        self.found["idle"] = self._percent_busy(float(idle_seconds))
        huge = self.shell.live.snapshot.by_id[huge_id]
        self._open(huge)
        self.pause(1)
        self.found["memory"] = psutil.Process().memory_info().rss / 1e6
        self._cut()
        with self.step("draft"):
            self.choose("Hand off…")
            launcher = self.dialog()
            self.until(lambda: launcher.editor)
        launcher.reject()
        self._export_and_import(huge)
        self._trash_half(huge)
        with self.step("survey"):
            self.shell.pages.open("cleanup")
            self.until(lambda: self.shell.pages.currentWidget().review.survey)

    def _percent_busy(self, seconds):
        cpu = time.process_time()
        self.pause(seconds)
        return 100 * (time.process_time() - cpu) / seconds

    def _open(self, huge):
        view = self.history.view
        pages, outlines = self.awaiting(view.transcript.page_shown), self.awaiting(view.reader.outline_complete)
        with self.step("outline"):
            start = time.perf_counter()
            self.shell.sessions.table.select_key(huge.key)
            self.until(lambda: pages and outlines)
        self.found |= {"page": pages[0] - start, "outline": outlines[0] - start}
        self.rest()

    def _agree(self, name, dialog):
        """Press the dialog's verb, and time the change until its receipt."""
        from PySide6.QtWidgets import QPushButton

        finished = self.awaiting(self.shell.changes.finished)
        verb = next(b for b in dialog.findChildren(QPushButton) if b.property("kind") in ("primary", "danger"))
        self.until(verb.isEnabled)
        with self.step(name):
            verb.click()
            self.until(lambda: finished)
        self.rest()

    def _cut(self):
        from dsh_companion.gui.history.blocks import Target

        self.history.view.go_to(Target(self.history.view.reader.count // 2 + 3))
        self.rest()
        self.choose("Delete exchange…")
        self._agree("cut", self.dialog())

    def _export_and_import(self, huge):
        from dsh_companion.gui.transfer.saving import Destination, save

        shell, archive = self.shell, self.shell.home.root / "from-window.zip"
        with self.step("export"):
            save(shell, [huge.key], Destination(archive, may_replace=True))
            self.until(lambda: archive.exists() and not shell.jobs.running)
        self.choose("Delete permanently…")
        self._agree("purge", self.dialog())
        with self.step("import"):
            shell.hooks.files_dropped.emit([archive])
            dialog = self.dialog()
            self.until(dialog.tree.isVisible)
            dialog._import_button.click()
            self.until(lambda: huge.id in shell.live.snapshot.by_id and not shell.jobs.running)
        self.rest()

    def _trash_half(self, huge):
        snapshot, table, rows, taken = self.shell.live.snapshot, self.shell.sessions.table, [], 0
        for row, (session, _) in enumerate(table.rows.rows):
            if session.id != huge.id and taken < len(snapshot.sessions) // 2:
                rows.append(row)
                taken += 1 + snapshot.family(session).subagents
        with self.step("plan"):
            table.set_selection(rows, rows[0])
            self.choose("Delete…")
            dialog = self.dialog()
            self.until(lambda: dialog.plan)
        self._agree("trash", dialog)
        finished = self.awaiting(self.shell.changes.finished)
        with self.step("restore"):
            self.choose("Undo")
            self.until(lambda: finished)
        self.rest()
