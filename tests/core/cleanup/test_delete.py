import errno
import json
import os
import random
import shutil
import sys
from pathlib import Path

import pytest

from dsh_companion.core import files, places
from dsh_companion.core.changes.change import Claim
from dsh_companion.core.changes.queue import enqueue
from dsh_companion.core.changes.road import carry_out, undo
from dsh_companion.core.changes.trash import trashed
from dsh_companion.core.cleanup.delete import plan_deletion
from dsh_companion.core.cleanup.sweeping import FileSweep
from dsh_companion.core.dsh.storages import projection_path
from dsh_companion.core.errors import Cancelled
from dsh_companion.core.history.changes import TextEdit
from tests.support.faults import at_every_step
from tests.support.homes import (
    add_session,
    contents,
    editing_registry,
    locked,
    mark,
    new_log,
    registry,
    sample_home,
    standing,
)

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX links or permissions")


def delete(catalog, *logs, permanent=False):
    return carry_out(catalog, plan_deletion(catalog, [log.id for log in logs]).changes(permanent))


def test_delete_takes_subagents_cache_and_bookkeeping_but_no_fork_or_user_file(home, catalog, project):
    log, other = add_session(home, "Doomed", subagents=10), add_session(home, "Other")
    (fork := log.fork()).save(home)
    mark(home, pinned=[log, other])
    (project / "work.txt").write_text("the user's")
    files.write_new(image := home.attachments / "objects" / "aa" / ("a" * 64), b"shared")
    before = contents(home.root, but=())

    plan = plan_deletion(catalog, [log.id, log.family[3].id])
    assert [(len(family.subagents), family.locked) for family in plan.families] == [(10, False)]
    assert ([session.id for session in plan.forks], plan.bytes) == (
        [fork.id],
        sum(m.path.stat().st_size for m in log.family),
    )
    assert contents(home.root, but=()) == before

    receipt = carry_out(catalog, plan.changes())
    assert set(catalog.refresh().by_id) == {other.id, fork.id}
    assert not any(projection_path(home, member.id).exists() for member in log.family)
    assert standing(home) == ({str(project): [other.id]}, set(), [other.id])
    assert (image.read_bytes(), contents(project)) == (b"shared", {"work.txt": b"the user's"})

    assert undo(catalog, receipt).complete
    assert (contents(home.root), trashed(home)) == (before, [])


@pytest.mark.parametrize("seed", range(8))
def test_any_deletes_undone_give_back_every_byte(home, catalog, seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr("dsh_companion.core.changes.road._SESSIONS_PER_BATCH", rng.choice((3, 400)))
    logs = [add_session(home, f"S{n}", project=rng.choice("ab"), subagents=rng.randrange(3)) for n in range(24)]
    rng.shuffle(logs)
    mark(home, archived=logs[:1], pinned=logs[1:2])
    before, receipts = contents(home.root), []
    rng.shuffle(logs)
    while logs:
        chosen = [logs.pop() for _ in range(min(len(logs), rng.choice((1, 3, 20))))]
        receipts.append(delete(catalog, *chosen))
        assert set(catalog.refresh().by_id) == {member.id for log in logs for member in log.family}
    for receipt in reversed(receipts):
        assert undo(catalog, receipt).complete
    assert contents(home.root) == before


@pytest.mark.parametrize("seed", range(5))
def test_restoring_in_any_order_gives_each_its_place(home, catalog, seed):
    rng, logs = random.Random(seed), [add_session(home) for _ in range(8)]
    before = standing(home)
    delete(catalog, *rng.sample(logs, 6))
    for item in rng.sample(trashed(home), 6):
        carry_out(catalog, [item.restoration()])
    assert standing(home) == before


def test_one_locked_member_keeps_its_whole_family_and_the_registry_waits(home, catalog):
    held, free = add_session(home, subagents=2), add_session(home)
    with locked(held.family[2].path.parent):
        assert [family.locked for family in plan_deletion(catalog, [held.id]).families] == [True]
        before = registry(home)
        receipt = delete(catalog, held, free)
        assert [(outcome.change.id, outcome.code) for outcome in receipt.skipped] == [(held.id, "locked")]
        assert set(catalog.refresh().by_id) == {member.id for member in held.family}
        assert registry(home) == before


@pytest.mark.parametrize("gain", ["turn", "subagent"])
def test_session_used_after_the_plan_is_kept(home, catalog, gain):
    log = add_session(home)
    plan = plan_deletion(catalog, [log.id])
    log.exchange("more", "work") if gain == "turn" else log.subagent("late").save(home)
    log.save(home)
    before = contents(home.root)
    (outcome,) = carry_out(catalog, plan.changes()).skipped
    assert (outcome.code, gain in outcome.reason, contents(home.root)) == ("stale", True, before)


@posix_only
def test_a_linked_folder_is_never_followed_even_if_swapped_in_after_the_plan(home, catalog, tmp_path):
    log = add_session(home)
    plan = plan_deletion(catalog, [log.id])
    log.path.parent.symlink_to(log.path.parent.rename(tmp_path / "elsewhere"))
    before = contents(tmp_path / "elsewhere")
    assert not carry_out(catalog, plan.changes(permanent=True)).done
    assert "link" in delete(catalog, log, permanent=True).failed[0].reason
    assert contents(tmp_path / "elsewhere") == before


@posix_only
def test_a_link_inside_a_session_goes_and_its_target_stays(home, catalog, project):
    log = add_session(home)
    (project / "work.txt").write_text("the user's")
    log.path.with_name("shortcut").symlink_to(project)
    assert delete(catalog, log, permanent=True).complete
    assert (project / "work.txt").exists()


def test_restore_never_makes_a_duplicate_id(home, catalog):
    log = add_session(home)
    receipt = delete(catalog, log)
    new_log(home, project="another", session_id=log.id).save(home)
    before = contents(home.root)
    assert "already exists" in undo(catalog, receipt).failed[0].reason
    assert (contents(home.root), len(trashed(home))) == (before, 1)


def test_restore_takes_the_place_of_a_folder_with_only_a_lock(home, catalog):
    log = add_session(home)
    receipt = delete(catalog, log)
    files.write_new(log.path.with_name("session.lock"), b"")
    assert undo(catalog, receipt).complete
    assert log.path.exists()


def test_deleting_a_stray_copy_leaves_the_session_its_subagents_and_marks(home, cli):
    log = add_session(home, subagents=1)
    mark(home, pinned=[log])
    before = contents(home.root)
    copy = Path(shutil.copytree(log.path.parent, f"{log.path.parent} - Copy"))
    assert cli("delete", copy.relative_to(home.sessions).as_posix(), "--yes").status == 0
    assert contents(home.root) == before


def test_permanent_delete_leaves_no_text_anywhere(home, catalog, private_user):
    log, _ = add_session(home, "quixotrope", turns=50, subagents=1), add_session(home)
    files.write_new(places.vault_folder(home, log.id) / "1.json", b"quixotrope")
    files.write_new(places.staged_exports_folder(home) / "a.md", b"quixotrope")
    files.write_new(Path(f"{projection_path(home, log.family[1].id)}.bak.20260101"), b"quixotrope")
    old_records = {"tables": {"sessions": {log.id: "quixotrope", "another": "kept"}}}
    files.write_new(home.storages / "session_projcache.json", json.dumps(old_records).encode())
    files.write_new(old_log := log.path.with_name("session.v3.jsonl.zstd"), b"quixotrope")
    session, sizes = catalog.refresh().by_id[log.id], {home.address(old_log): len("quixotrope")}
    claimed = {"id": log.id, "title": session.name, "claims": (Claim.on(session),)}
    assert carry_out(catalog, [FileSweep(**claimed, sizes=sizes)]).done
    enqueue(home, [TextEdit(**claimed, number=1, seq=1, part="prompt", text="quixotrope")])
    assert b"quixotrope" in contents(places.cache_folder(home))["catalog.sqlite"]
    receipt = delete(catalog, log, permanent=True)
    assert (receipt.complete, receipt.inverse(), trashed(home)) == (True, [], [])
    everything = contents(home.root, but=()) | contents(private_user)
    assert [name for name, content in everything.items() if b"quixotrope" in content or log.id in name] == []
    assert b"kept" in everything["storages/session_projcache.json"]


def test_a_session_and_its_old_logs_are_restored_together(home, catalog):
    log = add_session(home)
    files.write_new(old_log := log.path.with_name("session.v3.jsonl.zstd"), b"old")
    before, claim = contents(home.root), Claim.on(catalog.refresh().by_id[log.id])
    carry_out(catalog, [FileSweep(id=log.id, title="Old", claims=(claim,), sizes={home.address(old_log): 3})])
    delete(catalog, log)
    assert len(carry_out(catalog, [item.restoration() for item in reversed(trashed(home))]).done) == 2
    assert contents(home.root) == before


def test_purging_a_stray_copy_erases_nothing_of_the_session_in_the_trash(home, cli):
    log = add_session(home)
    files.write_new(Path(f"{projection_path(home, log.id)}.bak.1"), b"an old record")
    before = contents(home.root)
    copy = Path(shutil.copytree(log.path.parent, f"{log.path.parent} - Copy"))
    cli("delete", copy.relative_to(home.sessions).as_posix(), "--yes")
    (stray,) = trashed(home)
    cli("delete", log.id, "--yes")
    assert cli("trash", "purge", stray.name, "--yes").status == cli("trash", "restore", log.id, "--yes").status == 0
    assert contents(home.root) == before


def test_unknown_registry_fields_are_kept_and_a_damaged_one_is_not_written(home, catalog):
    first, second = add_session(home), add_session(home)
    with editing_registry(home) as document:
        document["global"]["later"] = {"title": "x"}
        del document["global"]["pinnedSessionIds"]
    delete(catalog, first)
    assert registry(home)["global"] == document["global"]
    damaged = b"\xef\xbb\xbf" + (home.storages / "workspace.json").read_bytes()
    (home.storages / "workspace.json").write_bytes(damaged)
    assert "damaged" in delete(catalog, second).notes[0]
    assert (home.storages / "workspace.json").read_bytes() == damaged


def test_no_change_goes_ahead_while_the_registry_cannot_be_opened(home, catalog, monkeypatch):
    log = add_session(home)
    before, read_bytes = contents(home.root), Path.read_bytes

    def refusing(path):
        if path.name == "workspace.json":
            raise PermissionError(errno.EACCES, "in use", str(path))
        return read_bytes(path)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "read_bytes", refusing)
        assert "workspace.json" in delete(catalog, log).failed[0].reason
    assert contents(home.root) == before


def test_cancelling_changes_nothing(home, catalog):
    logs = [add_session(home) for _ in range(3)]
    before = contents(home.root)

    def cancel_late(done, total):
        if done == 2:
            raise Cancelled

    receipt = carry_out(catalog, plan_deletion(catalog, [log.id for log in logs]).changes(), progress=cancel_late)
    assert ([outcome.code for outcome in receipt.skipped], contents(home.root)) == (["cancelled"] * 3, before)


def test_a_folder_that_will_not_move_keeps_its_family_and_not_the_others(home, catalog, monkeypatch):
    stuck, free = add_session(home, subagents=2), add_session(home)
    rename = files.rename

    def refusing(source, target):
        if source == stuck.path.parent:
            raise PermissionError(errno.EACCES, "in use", str(source))
        rename(source, target)

    monkeypatch.setattr(files, "rename", refusing)
    receipt = delete(catalog, stuck, free)
    assert "another program has a file open" in receipt.failed[0].reason
    assert set(catalog.refresh().by_id) == {member.id for member in stuck.family}
    assert [item.entry.id for item in trashed(home)] == [free.id]


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows refuses to replace an open file")
def test_registry_held_open_is_left_whole_and_written_later(home, catalog, cli):
    log = add_session(home)
    before = registry(home)
    with (home.storages / "workspace.json").open("rb"):
        assert "open" in delete(catalog, log).notes[0]
    assert registry(home) == before
    cli("list")
    assert list(standing(home)[0].values()) == [[]]


def test_sessions_on_another_disk_go_to_the_trash_and_back(home, catalog, monkeypatch):
    log = add_session(home)
    log.path.with_name("session.lock").touch()
    before, replace = contents(home.root), os.replace

    def across_disks(source, target):
        if Path(source).is_relative_to(home.sessions) != Path(target).is_relative_to(home.sessions):
            raise OSError(errno.EXDEV, "cross-device link")
        replace(source, target)

    monkeypatch.setattr(os, "replace", across_disks)
    receipt = delete(catalog, log)
    assert (receipt.complete, contents(home.sessions)) == (True, {})
    assert undo(catalog, receipt).complete
    assert contents(home.root) == before


@pytest.mark.parametrize("how", ["kill", "full"])
@pytest.mark.parametrize(
    "command", [("delete",), ("delete", "--permanent"), ("trash", "restore"), ("trash", "purge")], ids=" ".join
)
def test_a_fault_at_any_step_loses_nothing(home, cli, command, how):
    log, _ = add_session(home, subagents=1), add_session(home)
    files.write_new(places.vault_folder(home, log.id) / "1.json", b"a deleted exchange")
    mark(home, pinned=[log])
    whole = contents(home.root) | contents(home.companion / "vault")
    if command[0] == "trash":
        cli("delete", log.id, "--yes")
    endings = set()
    for _ in at_every_step(home, *command, log.id, "--yes", how=how):
        listed = {row["id"] for row in cli("list", "--json").json}
        in_trash = [item["id"] for item in cli("trash", "list", "--json").json]
        ending = "home" if log.id in listed else "trash" if in_trash else "gone"
        endings.add(ending)
        assert (len(listed), in_trash) == (3 if ending == "home" else 1, [log.id] * (ending == "trash"))
        assert (log.id in standing(home)[2]) == (ending == "home")
        assert not list(places.journal_folder(home).glob("*"))
        if ending == "trash":
            assert cli("trash", "restore", log.id, "--yes").status == 0
        if ending != "gone":
            now = contents(home.root) | contents(home.companion / "vault")
            kept = [name for name in whole if how == "kill" or "session_projcache" not in name]
            assert [name for name in kept if now.get(name) != whole[name]] == []
    is_for_good = command[-1] in ("--permanent", "purge")
    if (sys.platform, command[-1], how) == ("win32", "purge", "full"):  # no folder is synced, so no write follows it
        assert endings == {"trash"}
    else:
        assert len(endings) > 1
        assert ("gone" in endings) == is_for_good


@pytest.mark.parametrize("name", ["v0", "upgraded"])
def test_dsh_lists_the_rest_and_opens_what_is_restored(tmp_path, cli, start_dsh, name):
    home, expected = sample_home(name, tmp_path)
    ids = {session["key"]: session["id"] for session in expected["sessions"]}
    assert cli("delete", ids["delegation"], ids["main"], "--yes", home=home).status == 0
    assert cli("trash", "restore", ids["main"], "--yes", home=home).status == 0
    dsh = start_dsh(home)
    gone = {ids[key] for key in ("delegation", "child", "grandchild", "forked_subagent")}
    assert set(dsh.sessions()) == set(ids.values()) - gone
    # Its workspace folder does not exist here, so it can be opened, which migrates it, but can run no turn.
    dsh.request("session/rename", sessionId=ids["main"], title="Opened")
    assert "帮我看看购物车" in str(dsh.request("session/projections", sessionId=ids["main"])["values"]["turnOutline"])
