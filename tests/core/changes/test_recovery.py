"""What happens between a kill and the next start."""

import errno
import os
import queue
from contextlib import contextmanager
from pathlib import Path

import pytest

from dsh_companion.core import files, keeper, places
from dsh_companion.core.changes.road import carry_out, exclusively
from dsh_companion.core.changes.trash import trashed
from dsh_companion.core.cleanup.delete import plan_deletion
from dsh_companion.core.host.processes import ProcessSearch
from tests.support.homes import add_session, contents, empty_home, locked, mark, standing


class Killed(BaseException):
    pass


@pytest.fixture
def killed_after(monkeypatch):
    """The block dies just after the first rename that `condition(source, target)` holds for."""

    @contextmanager
    def block(condition):
        replace = os.replace

        def dying(source, target):
            replace(source, target)
            if condition(Path(source), Path(target)):
                raise Killed

        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", dying)
            with pytest.raises(Killed):
                yield

    return block


@pytest.fixture
def two_disks(home, monkeypatch):
    replace = os.replace

    def across_disks(source, target):
        if Path(source).is_relative_to(home.sessions) != Path(target).is_relative_to(home.sessions):
            raise OSError(errno.EXDEV, "cross-device link")
        replace(source, target)

    monkeypatch.setattr(os, "replace", across_disks)


def refuse_renames(patch, condition):
    rename = files.rename

    def refusing(source, target):
        if condition(source, target):
            raise PermissionError(errno.EACCES, "in use", str(source))
        rename(source, target)

    patch.setattr(files, "rename", refusing)


@pytest.mark.parametrize("command", ["import", "restore"])
def test_a_session_that_arrived_before_a_kill_stays_with_what_was_added_to_it(
    home, cli, tmp_path, killed_after, command
):
    logs = [add_session(home, subagents=1) for _ in range(2)]
    ids = {member.id for log in logs for member in log.family}
    cli("export", *(log.id for log in logs), "-o", tmp_path / "a.zip")
    cli("delete", *(log.id for log in logs), "--yes")
    target = empty_home(tmp_path / "other") if command == "import" else home
    words = ["import", tmp_path / "a.zip"] if command == "import" else ["trash", "restore", logs[0].id]
    with killed_after(lambda _, to: to.name in (logs[0].id, logs[1].id)):
        cli(*words, "--yes", home=target)
    used = next(log for log in logs if any(target.sessions.glob(f"*/{log.id}")))
    used.exchange("said after the kill", "answered")
    path = used.save(target)
    written = path.read_bytes()
    listed = {row["id"] for row in cli("list", "--json", home=target).json}
    assert listed == (ids if command == "import" else {member.id for member in used.family})
    assert path.read_bytes() == written
    assert not list(places.journal_folder(target).glob("*"))


def test_an_interrupted_edit_is_taken_back_though_dsh_has_opened_the_session(home, cli, killed_after):
    log = add_session(home, turns=3)
    before = contents(home.root)
    with killed_after(lambda _, to: to.parent == log.path.parent):
        cli("history", "delete", log.id, 2, "--yes")
    with locked(log.path.parent):
        assert cli("list").err == ""
    log.path.with_name("session.lock").unlink(missing_ok=True)
    assert contents(home.root) == before


def test_tidying_away_the_sibling_of_an_interrupted_edit_loses_no_original(home, cli, killed_after):
    log = add_session(home, turns=3)
    cli("history", "delete", log.id, 2, "--yes")
    with killed_after(lambda _, to: to.parent == log.path.parent):
        cli("history", "restore", log.id, 2, "--yes")
    next(log.path.parent.glob(f"*{files.TEMPORARY_SUFFIX}")).unlink()
    assert cli("history", "restore", log.id, 2, "--yes").status == 0


def test_an_open_window_recovers_another_companions_change_while_dsh_runs(
    home, catalog, cli, killed_after, monkeypatch
):
    log, settled = add_session(home, subagents=1), queue.Queue()
    monkeypatch.setattr(ProcessSearch, "finds_dsh", lambda _: True)
    monkeypatch.setattr(keeper, "_RETRY_SECONDS", 0)
    window = keeper.Keeper(catalog, lambda _: None, settled.put)
    window.start()
    try:
        settled.get(timeout=30)
        with exclusively(home), killed_after(lambda at, _: at == log.path.parent):
            cli("delete", log.id, "--yes")
        window.wake()
        settled.get(timeout=30)
    finally:
        window.stop()
    assert (log.path.exists(), trashed(home)) == (True, [])


def test_a_change_that_is_stuck_does_not_replay_the_rest_of_its_batch(home, catalog, monkeypatch):
    stuck, free = add_session(home, subagents=1), add_session(home)
    mark(home, pinned=[free])
    before, folders = contents(home.root), [member.path.parent for member in stuck.family]
    with monkeypatch.context() as patch:  # the first of the family leaves, the second will not, and nothing returns
        refuse_renames(patch, lambda at, to: to in folders or (at in folders and not all(map(Path.exists, folders))))
        receipt = carry_out(catalog, plan_deletion(catalog, [stuck.id, free.id]).changes())
        assert [outcome.change.id for outcome in receipt.done] == [free.id]
        assert "cannot be finished yet" in carry_out(catalog, receipt.inverse()).notes[0]
    assert carry_out(catalog, []).notes == []
    assert (contents(home.root), trashed(home), standing(home)[2]) == (before, [], [free.id])


@pytest.mark.parametrize("command", [("delete",), ("trash", "restore")], ids=" ".join)
@pytest.mark.parametrize("renames", range(1, 7))
@pytest.mark.usefixtures("two_disks")
def test_a_kill_between_two_disks_leaves_one_whole_copy(home, cli, killed_after, command, renames):
    log = add_session(home, subagents=1)
    before, count = contents(home.root), iter(range(renames - 1, -99, -1))
    if command[0] == "trash":
        cli("delete", log.id, "--yes")
    with killed_after(lambda *_: next(count) == 0):
        cli(*command, log.id, "--yes")
    assert (len(cli("list", "--json").json), len(trashed(home))) in ((2, 0), (0, 1))
    cli("trash", "restore", log.id, "--yes")
    for lock in home.sessions.glob("*/*/session.lock"):  # ours, copied along
        lock.unlink()
    assert (contents(home.root), trashed(home)) == (before, [])


@pytest.mark.usefixtures("two_disks")
def test_a_folder_that_is_copied_to_another_disk_and_will_not_leave_stays_alone(home, cli, monkeypatch):
    log = add_session(home)
    before, rename = contents(home.root), files.rename

    def refusing(source, target):
        if source == log.path.parent and target.is_relative_to(home.sessions):
            raise PermissionError(errno.EACCES, "in use", str(source))
        rename(source, target)

    monkeypatch.setattr(files, "rename", refusing)
    assert cli("delete", log.id, "--yes").status == 1
    assert (contents(home.root), trashed(home)) == (before, [])
