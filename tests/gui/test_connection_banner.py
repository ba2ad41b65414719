import shutil
import threading

from PySide6.QtWidgets import QToolButton

from dsh_companion.gui import connection
from tests.support.homes import add_session, standing


def test_the_leftover_banner_waits_for_a_job_and_stays_dismissed(home, launch, start_dsh, monkeypatch, qtbot):
    def while_a_job_runs(meanwhile):
        ended = threading.Event()
        window.shell.jobs.run(lambda _: ended.wait(30), label="Working…")
        meanwhile()
        qtbot.wait(200)
        ended.set()

    monkeypatch.setattr(connection, "_SETTLE_MS", 20)
    log = add_session(home)
    start_dsh(connected=True)
    window = launch()
    banners, live = window.shell.banners, window.shell.live
    while_a_job_runs(lambda: (shutil.rmtree(log.path.parent), window.wait(lambda: not live.snapshot.sessions)))
    window.wait(lambda: banners.texts)
    banners.findChild(QToolButton).click()

    while_a_job_runs(live.host_changed.emit)
    window.settle()
    live.host_changed.emit()
    qtbot.wait(200)
    assert banners.texts == []
    window.choose("Clear leftover records")
    window.wait(lambda: "Cleared" in window.message)
    assert log.id not in str(standing(home))
