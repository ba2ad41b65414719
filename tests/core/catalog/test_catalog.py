import os
import queue
import sys

import pytest

from dsh_companion.core import files, places
from dsh_companion.core.catalog import watch
from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.catalog.file_events import FileEvents
from dsh_companion.core.catalog.watch import Watcher
from dsh_companion.core.dsh import frames
from dsh_companion.core.dsh.builder import LogBuilder
from dsh_companion.core.dsh.problems import Problem
from dsh_companion.core.dsh.writer import encode_line
from dsh_companion.core.errors import Cancelled, Refused
from tests.support.homes import T0, add_session, decoded, editing_registry, mark, new_log
from tests.support.real_dsh import wait_until


def test_a_growing_log_is_read_from_where_it_was_left(home, catalog):
    log = add_session(home, turns=30)
    catalog.refresh()
    log.exchange("a later prompt", "reply")
    size = log.path.stat().st_size
    log.save(home)
    with log.path.open("r+b") as file:  # damage that only a second reading from the start would meet
        file.seek(size // 2)
        file.write(bytes(20))
    session = Catalog(home).refresh().by_id[log.id]
    assert (session.summary.turns, session.problem) == (31, None)
    assert len(catalog.query(lambda store: store.matches("LATER"))) == 1


def test_events_that_a_second_writer_repeats_are_noticed_in_a_growing_log(home, catalog):
    log = add_session(home)
    catalog.refresh()
    with log.path.open("ab") as file:
        file.write(frames.compress(decoded(log.path).splitlines(keepends=True)[-1]))
    assert catalog.refresh().by_id[log.id].problem is Problem.SEQUENCE_GAP


def test_a_rewritten_log_is_read_anew_even_if_it_grew(home, catalog):
    log = add_session(home, "Before")
    catalog.refresh()
    new_log(home, "After", turns=3, session_id=log.id).save(home)
    assert catalog.refresh().by_id[log.id].summary.turns == 3
    assert catalog.query(lambda store: store.matches("Before")) == []


def test_a_quick_refresh_sees_who_came_and_went_and_the_wanted_family(home, catalog):
    wanted, child = add_session(home, "Wanted", subagents=1).family
    other, leaving = add_session(home, "Other"), add_session(home, "Leaving")
    catalog.refresh()
    for log in (wanted, child, other):
        log.exchange("more", "reply")
        log.save(home)
    files.remove(leaving.path.parent)
    child.subagent("newborn").save(home)

    def turns(snapshot):
        return {session.name: session.summary.turns for session in snapshot.sessions.values()}

    assert turns(catalog.refresh_families([wanted.id])) == {"Wanted": 2, "helper 0": 2, "newborn": 0, "Other": 1}
    assert turns(catalog.refresh())["Other"] == 2


@pytest.mark.parametrize("harm", ["deleted", "garbage", "truncated", "unwritable"])
def test_a_lost_or_damaged_cache_is_rebuilt_without_a_word(home, catalog, harm, capfd):
    add_session(home, "Needle", turns=40)
    catalog.refresh()
    database = places.cache_folder(home) / "catalog.sqlite"
    content = database.read_bytes()
    files.remove(database.parent)
    if harm == "unwritable":
        database.parent.write_text("a file where the folder should be")
    elif harm != "deleted":
        files.write_new(database, os.urandom(9000) if harm == "garbage" else content[:9000])
    for opened in (catalog, Catalog(home)):
        assert len(opened.query(lambda store: store.matches("needle prompt"))) == 40
        assert [session.name for session in opened.refresh().roots] == ["Needle"]
    assert capfd.readouterr() == ("", "")


@pytest.mark.skipif(sys.platform == "win32", reason="the user's profile folder is private by its access list")
def test_cache_is_private(home, catalog):
    catalog.refresh()
    assert [
        path.stat().st_mode & 0o077 for path in (places.cache_folder(home), *places.cache_folder(home).iterdir())
    ] == [0, 0]


def test_first_refresh_shows_rows_before_titles_and_can_be_cancelled(home, catalog):
    for title in "abc":
        add_session(home, title)
    seen = []

    def cancel(snapshot):
        seen.extend(session.name for session in snapshot.roots)
        raise Cancelled

    with pytest.raises(Cancelled):
        catalog.refresh(cancel)
    assert seen == ["…"] * 3
    assert sorted(session.name for session in catalog.refresh().roots) == ["a", "b", "c"]


def test_a_cancelled_refresh_takes_no_text_from_another_companion(home, catalog, monkeypatch):
    torn, newer = add_session(home, "Torn"), add_session(home, "Newer")
    (behind := Catalog(home)).refresh()
    newer.exchange("more", "reply")
    newer.save(home)
    FAULTS[Problem.TORN](torn.path)
    catalog.refresh()

    def cancel(_):
        raise Cancelled

    monkeypatch.setattr("dsh_companion.core.catalog.catalog._PREVIEW_SECONDS", 0)
    with pytest.raises(Cancelled):
        behind.refresh(cancel)
    catalog.refresh()
    assert len(catalog.query(lambda store: store.matches("torn prompt"))) == 1


FAULTS = {
    Problem.TORN: lambda path: path.write_bytes(path.read_bytes()[:-10]),
    Problem.DAMAGED_FRAME: lambda path: path.write_bytes(path.read_bytes()[:400] + b"rot" + path.read_bytes()[403:]),
    Problem.NO_HEADER: lambda path: path.write_bytes(b""),
    Problem.MISFRAMED: lambda path: path.write_bytes(frames.compress(decoded(path))),
    Problem.NEWER: lambda path: path.with_name("session.v5.jsonl.zstd").write_bytes(b"a format of the future"),
    Problem.WRONG_VERSION: lambda path: path.rename(path.with_name("session.v3.jsonl.zstd")),
    Problem.MISPLACED: lambda path: path.parent.rename(f"{path.parent} - Copy"),
}


@pytest.mark.parametrize("problem", FAULTS)
def test_a_bad_log_is_a_row_that_says_why_hides_nothing_and_can_be_deleted(home, cli, problem):
    good, bad = add_session(home, "Good"), add_session(home, "Bad")
    FAULTS[problem](bad.path)
    assert {row["id"]: row["problem"] for row in cli("list", "--json").json} == {
        good.id: None,
        bad.id: problem.sentence,
    }
    assert cli("delete", bad.id, "--yes").status == 0
    assert [row["id"] for row in cli("list", "--json").json] == [good.id]


def test_highest_generation_is_the_session_and_all_count_towards_its_size(home, catalog):
    log = add_session(home, "Current")
    for name in ("session.jsonl.zstd", "session.v3.jsonl.zstd", "session.v04.jsonl.zstd"):
        log.path.with_name(name).write_bytes(b"12345")
    session = catalog.refresh().by_id[log.id]
    assert (session.name, session.format, session.stamp.bytes) == ("Current", 4, log.path.stat().st_size + 15)


def test_cycles_end_and_deep_chains_are_counted(home, catalog):
    deep = add_session(home, subagents=1200)
    for id, parent in ("ab", "bc", "ca", "dc", "ss"):
        new_log(home, session_id=id, parentSession=parent, origin="subagent").save(home)
    snapshot = catalog.refresh()
    assert sorted(snapshot.family(root).subagents for root in snapshot.roots) == [0, 3, 1200]
    assert snapshot.family(snapshot.by_id[deep.id]).bytes == sum(member.path.stat().st_size for member in deep.family)


def test_spellings_of_one_windows_folder_are_one_workspace(home, catalog):
    for cwd in ("C:/Proj", "c:\\proj\\", "C:\\Proj"):
        LogBuilder(cwd, T0).save(home)
    with editing_registry(home) as document:
        document["global"]["workspaceIds"] = ["w"]
        workspace = {"path": "C:\\Proj", "title": "Proj", "sessionIds": ["gone"], "createdAt": "", "updatedAt": ""}
        document["tables"]["workspaces"]["w"] = workspace
    snapshot = catalog.refresh()
    assert [(group.path, len(group.roots)) for group in snapshot.workspaces] == [("C:\\Proj", 3)]
    assert snapshot.leftover_ids == ["gone"]


def test_sessions_are_listed_beside_a_damaged_registry(home, catalog):
    add_session(home)
    (home.storages / "workspace.json").write_bytes(b"\xef\xbb\xbf{")
    assert [len(group.roots) for group in catalog.refresh().workspaces] == [1]


def test_an_id_may_be_a_unique_prefix(home, catalog):
    for id in ("session-abc1", "session-abc12", "abd"):
        new_log(home, session_id=id).save(home)
    find = catalog.refresh().find
    assert [find(text).id for text in ("abc1", " ABC12 ", "session-abd")] == ["session-abc1", "session-abc12", "abd"]
    for text, cause in (("ab", "fits 3 ids"), ("", "No id"), ("session-", "No id"), ("x", "No id")):
        with pytest.raises(Refused, match=cause):
            find(text)


@pytest.mark.parametrize("events", [True, False], ids=["by-events", "by-sweeps"])
def test_watcher_follows_new_logs_turns_marks_and_removals(home, catalog, events, monkeypatch):
    if not events:
        monkeypatch.setattr(FileEvents, "watch", lambda _: False)
        monkeypatch.setattr(watch, "_UNWATCHED_SWEEP_SECONDS", 0.05)
    elif sys.platform != "win32":
        monkeypatch.setattr(watch, "_SWEEP_SECONDS", 600)
    snapshots = queue.Queue()

    def until(condition):
        while not condition(snapshots.get(timeout=30)):
            pass

    watcher = Watcher(catalog, snapshots.put, snapshots.put)
    watcher.start()
    try:
        until(lambda snapshot: not snapshot.roots)
        log = add_session(home)
        until(lambda snapshot: snapshot.roots and snapshot.roots[0].name == "A session")
        log.title("Renamed")
        with log.path.open("ab") as file:
            file.write(frames.compress(encode_line(log.events[-1])))
        until(lambda snapshot: snapshot.roots[0].name == "Renamed")
        mark(home, archived=[log])
        until(lambda snapshot: log.id in snapshot.archived)
        files.rename(log.path.parent, home.root / "away")
        until(lambda snapshot: not snapshot.roots)
    finally:
        watcher.stop()


def test_watcher_sits_out_a_flood_misses_nothing_and_then_listens_again(home, catalog, monkeypatch):
    logs, snapshots, watches, start = [add_session(home) for _ in range(6)], [], [], FileEvents.watch
    monkeypatch.setattr(FileEvents, "watch", lambda events: (start(events), watches.append(events))[0])
    closed, close = [], FileEvents.close
    monkeypatch.setattr(FileEvents, "close", lambda events: (closed.append(events), close(events)))
    monkeypatch.setattr(watch, "_FLOOD_SESSIONS", 3)
    monkeypatch.setattr(watch, "_UNWATCHED_SWEEP_SECONDS", 0.05)
    watcher = Watcher(catalog, snapshots.append, snapshots.append)

    def flood_is_noticed():
        if not closed:
            for log in logs:
                watcher.hint(str(log.path))
        return closed

    watcher.start()
    try:
        wait_until(lambda: watches)
        files.remove(logs[0].path.parent)
        wait_until(flood_is_noticed)
        wait_until(lambda: len(snapshots[-1].roots) == 5 and len(set(watches)) > 1)
        add_session(home, "Later")
        wait_until(lambda: "Later" in [root.name for root in snapshots[-1].roots])
    finally:
        watcher.stop()
    assert snapshots[-1].sessions == Catalog(home).refresh().sessions


def test_what_a_flood_changed_is_shown_without_waiting_for_a_sweep(home, catalog, monkeypatch):
    log, snapshots = add_session(home), []
    monkeypatch.setattr(FileEvents, "watch", lambda _: False)
    monkeypatch.setattr(watch, "_FLOOD_SESSIONS", 0)
    monkeypatch.setattr(watch, "_UNWATCHED_SWEEP_SECONDS", 600)
    watcher = Watcher(catalog, snapshots.append, snapshots.append)
    watcher._take_hints()
    watcher.start()
    try:
        wait_until(lambda: snapshots and snapshots[-1].roots[0].summarized)
        files.remove(log.path.parent)
        watcher.hint(str(log.path))
        wait_until(lambda: not snapshots[-1].roots, timeout=10)
    finally:
        watcher.stop()
