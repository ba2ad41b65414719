import hashlib
import json
import os
import random
import shutil
import sys
import time

import pytest

from dsh_companion.core import places, stored
from dsh_companion.core.changes import trash
from dsh_companion.core.changes.road import carry_out, undo
from dsh_companion.core.cleanup.groups import Criteria, Kind
from dsh_companion.core.cleanup.survey import survey
from dsh_companion.core.display import now_ms
from dsh_companion.core.dsh import attachments, frames
from dsh_companion.core.dsh.storages import projection_path
from dsh_companion.core.host.status import HostStatus
from tests.support.breakages import stray_copy
from tests.support.clutter import (
    EVERY_GROUP,
    add_image,
    add_old_log,
    add_orphan,
    add_reminder,
    add_temporary,
    add_upload,
    cluttered,
    show_image,
)
from tests.support.faults import at_every_step
from tests.support.homes import add_session, contents, locked, mark, sample_home, standing


def look(catalog, **criteria):
    return survey(catalog.home, catalog.refresh(), HostStatus(), Criteria(**criteria))


def group(cli, name):
    return next(group for group in cli("cleanup", "--json").json["groups"] if group["group"] == name)


def cautions(cli, name):
    return {item["id"]: item["caution"] for item in group(cli, name)["items"]}


def state(home):
    return contents(home.root, but=("companion",)) | {"storages/workspace.json": standing(home)}


def restore_everything(cli, **where):
    entries = [entry["entry"] for entry in cli("trash", "list", "--json", **where).json]
    return cli("trash", "restore", *entries, "--yes", **where)


def test_without_a_group_it_only_reports_and_the_sizes_add_up(home, cli):
    cluttered(home)
    before = contents(home.root, but=())
    report = cli("cleanup", "--json", "--yes").json
    inodes = {path.stat().st_ino: path.stat().st_size for path in home.root.rglob("*") if path.is_file()}
    assert report["bytes"] == sum(kind["bytes"] for kind in report["kinds"]) == sum(inodes.values())
    assert sum(workspace["bytes"] for workspace in report["workspaces"]) == sum(
        map(len, contents(home.sessions).values())
    )
    assert [group["group"] for group in report["groups"] if group["items"]] == list(Kind)
    assert all(f"--{kind}" in cli("cleanup", "--list").out for kind in Kind)
    assert cli("cleanup", *EVERY_GROUP, "--dry-run").status == 0
    assert contents(home.root, but=()) == before


def test_the_real_dsh_resumes_after_every_kind_of_clean_up_and_after_its_undo(home, cli, start_dsh):
    made = cluttered(home)
    mark(home, pinned=[made.keeper])
    assert cli("cleanup", *EVERY_GROUP, "--yes").status == 0
    left = {group["group"]: len(group["items"]) for group in cli("cleanup", "--json").json["groups"] if group["items"]}
    assert left == {"unused": 1, "largest": 1}
    dsh = start_dsh()
    assert set(dsh.sessions()) == {made.keeper.id}
    assert "Keeper prompt 1" in dsh.resume(made.keeper.id)
    dsh.quit()

    assert restore_everything(cli).status == 0
    dsh = start_dsh()
    assert set(dsh.sessions()) == {log.id for log in made}
    dsh.request("workspace/unarchiveSession", sessionId=made.archived.id)
    for log in (made.keeper, made.blank, made.archived, made.idle):
        dsh.resume(log.id)


def test_beside_a_connected_dsh_its_new_session_and_the_attachments_stay(home, cli, project, start_dsh):
    made = cluttered(home)
    before, stored_files = standing(home), contents(home.attachments)
    dsh = start_dsh(connected=True)
    dsh.resume(made.keeper.id)
    result = cli("cleanup", "--attachments", "--superseded", "--leftovers", "--yes")
    assert (result.status, contents(home.attachments)) == (1, stored_files)
    assert "Quit DSH first" in result.err
    assert (group(cli, "superseded")["items"], group(cli, "leftovers")["items"]) == ([], [])
    assert standing(home) != before
    assert "Keeper prompt 1" in dsh.resume(made.keeper.id)
    new = dsh.create_session(project)
    assert cli("cleanup", "--blank", "--leftovers", "--yes").status == 0
    assert (new in dsh.sessions(), made.blank.id in dsh.sessions()) == (True, False)


def test_logs_that_dsh_itself_migrated_are_superseded_and_it_opens_them_without(cli, tmp_path, start_dsh):
    home, _ = sample_home("upgraded", tmp_path)
    groups = {group["group"]: group["items"] for group in cli("cleanup", "--json", home=home).json["groups"]}
    assert (groups["attachments"], groups["leftovers"], groups["orphans"]) == ([], [], [])
    assert [item["caution"] for item in groups["superseded"]] == [None] * 7
    assert cli("cleanup", "--superseded", "--yes", home=home).status == 0
    assert {len(list(folder.glob("*.zstd"))) for folder in home.sessions.glob("*/*")} == {1}
    dsh = start_dsh(home)
    for item in groups["superseded"]:
        assert dsh.request("session/rename", sessionId=item["id"], title="Opened")  # this loads the whole log


@pytest.mark.parametrize("seed", range(8))
def test_undoing_any_clean_ups_gives_the_home_back(home, catalog, project, seed):
    chance = random.Random(seed)
    cluttered(home)
    logs = [add_session(home, f"S{n}", chance.randint(0, 2), subagents=chance.randint(0, 2)) for n in range(8)]
    mark(home, archived=chance.sample(logs[:4], 2), pinned=chance.sample(logs[4:], 2))
    for log in chance.sample(logs, 3):
        chance.choice([add_old_log, add_temporary])(log)
    (project / "work.tmp").write_bytes(b"the user's")
    before, receipts = state(home), []
    for _ in range(3):
        found = look(catalog, largest=3)
        keys = [one.key for group in found.groups for one in group.candidates if chance.random() < 0.3]
        receipts.append(carry_out(catalog, found.changes(keys)))
        assert (receipts[-1].complete, receipts[-1].bytes) == (True, found.size(keys))
    assert state(home) != before
    assert all(undo(catalog, receipt).complete for receipt in reversed(receipts))
    assert (state(home), trash.trashed(home), contents(project)) == (before, [], {"work.tmp": b"the user's"})


def test_a_clean_up_killed_at_any_step_can_be_undone(home, cli):
    add_old_log(add_session(home))
    add_upload(home, b"unused")
    shutil.rmtree(add_session(home).path.parent)
    before = state(home)
    for _ in at_every_step(home, "cleanup", "--superseded", "--attachments", "--leftovers", "--yes"):
        if cli("trash", "list", "--json").json:
            assert restore_everything(cli).status == 0
        assert state(home).items() >= before.items()  # a lock or a temporary file may be left as well


def test_pins_and_reminders_protect_the_whole_family(home, cli):
    pinned, parent, reminded, spared, plain = (add_session(home, subagents=2) for _ in range(5))
    mark(home, pinned=[pinned, parent.family[2]])
    add_reminder(home, reminded.family[1])
    result = cli("cleanup", "--unused", "1", "--largest", "9", "--except", spared.family[1].id[:8], "--yes", "--json")
    assert [done["id"] for done in result.json["done"]] == [plain.id]
    assert (result.err.count("stays: Pinned"), result.err.count("stays: Has a reminder")) == (2, 1)


@pytest.mark.parametrize(
    ("later", "caution"),
    [
        ({"operation": "dispatch", "id": "r", "acceptedAt": "2026-09-01T00:00:00.000Z"}, "Has a reminder"),
        ({"operation": "dispatch", "id": "r"}, None),
        ({"operation": "delete", "id": "r"}, None),
    ],
)
def test_a_reminder_that_an_older_dsh_keeps_in_the_log_protects_too(home, cli, later, caution):
    log = add_session(home)
    log.add("schedule/change", {"version": 1, "operation": "create", "schedule": {"id": "r"}})
    log.add("schedule/change", {"version": 1, **later})
    add_old_log(log)
    log.path.unlink()
    assert cautions(cli, "unused") == {log.id: caution}


@pytest.mark.parametrize("name", ["workspace.json", "schedule.json"])
def test_no_session_is_ticked_while_pins_or_reminders_cannot_be_read(home, cli, name):
    log = add_session(home)
    (home.storages / name).write_bytes(b'{"cut')
    assert (cli("cleanup", "--unused", "1", "--yes").status, log.path.exists()) == (0, True)


def test_what_was_used_pinned_or_named_since_the_survey_is_kept(home, catalog):
    blank, pinned, user = add_session(home, turns=0), add_session(home), add_session(home)
    add_old_log(user)
    digest, unused = add_image(home, b"soon in use"), add_image(home, b"never")
    found = look(catalog)
    keys = [one.key for group in found.groups for one in group.proposed if one.key != f"session:{key_of(home, user)}"]
    blank.exchange("hello", "hi")
    blank.save(home)
    mark(home, pinned=[pinned])
    show_image(home, user, digest)
    receipt = carry_out(catalog, found.changes(keys))
    assert [outcome.code for outcome in receipt.skipped] == ["stale"] * 3
    assert [attachments.image_path(home, one).exists() for one in (digest, unused)] == [True, False]


def key_of(home, log):
    return log.path.parent.relative_to(home.sessions).as_posix()


def test_recent_work_in_a_subagent_counts_as_use(home, cli):
    idle, busy = add_session(home), add_session(home, subagents=1)
    busy.family[1].time = now_ms()
    busy.family[1].exchange("more", "done")
    busy.family[1].save(home)
    assert list(cautions(cli, "unused")) == [idle.id]


def test_a_log_in_a_newer_format_that_was_just_written_is_not_unused(home, cli):
    log = add_session(home)
    log.header["version"] = 5
    log.save(home).rename(log.path.with_name("session.v5.jsonl.zstd"))
    assert cautions(cli, "unused") == {}


def test_a_blank_session_that_an_unconnected_dsh_holds_is_not_proposed(home, cli):
    opened, closed = add_session(home, turns=0), add_session(home, turns=0)
    shutil.rmtree(add_session(home).path.parent)
    with locked(opened.path.parent):
        assert list(cautions(cli, "blank")) == [closed.id]
        assert "connected or stopped" in group(cli, "leftovers")["obstacle"]


def test_a_subagent_is_an_orphan_only_if_its_parent_is_gone_for_good(home, cli):
    gone, unreadable, deleted = add_orphan(home), add_session(home, subagents=1), add_session(home)
    unreadable.path.write_bytes(b"garbage")
    assert cli("delete", deleted.id, "--yes").status == 0
    (late := deleted.subagent("late")).save(home)
    fork = add_session(home)
    fork.fork().save(home)
    shutil.rmtree(fork.path.parent)
    assert cautions(cli, "orphans") == {gone.id: None, late.id: "Its parent is in Trash"}
    assert [done["id"] for done in cli("cleanup", "--orphans", "--yes", "--json").json["done"]] == [gone.id]


def test_an_old_log_stays_if_the_newest_is_damaged_or_lacks_its_turns(home, cli):
    damaged, torn, diverged, sound = (add_session(home) for _ in range(4))
    diverged.exchange("said to an older DSH", "ok")
    old = [add_old_log(log) for log in (damaged, torn, diverged, sound)]
    damaged.path.write_bytes(damaged.path.read_bytes() + bytes(9))
    torn.path.write_bytes(torn.path.read_bytes()[:-10])
    assert cautions(cli, "superseded") == {sound.id: None, diverged.id: "May hold turns that the newer log lacks"}
    assert cli("cleanup", "--superseded", "--yes").status == 0
    assert [path.exists() for path in old] == [True, True, True, False]


def test_an_old_log_is_not_restored_without_its_session(home, cli):
    old = add_old_log(log := add_session(home))
    assert cli("cleanup", "--superseded", "--yes").status == cli("delete", log.id, "--yes").status == 0
    assert "Restore that session first" in cli("trash", "restore", "old", "--yes").err
    assert cli("trash", "restore", log.id, "--yes").status == cli("trash", "restore", "old", "--yes").status == 0
    assert old.exists()


def test_only_stale_files_with_staging_names_are_temporary(home, cli):
    log, long_ago = add_session(home), (time.time() - 200_000,) * 2
    stale = [
        add_temporary(log),
        log.path.with_name("session.migration.0123456789abcdef.jsonl.zstd.tmp"),
        home.storages / ".0a4143b7-1ba1-4a60-85da-2f753b7d1082.tmp",
        home.attachments / "tmp" / "0a4143b7-1ba1-4a60-85da-2f753b7d1082",
        log.path.parents[1] / "never-saved" / "session.v4.jsonl.zstd.0123456789ab.tmp",
    ]
    others = [log.path.with_name("my notes.tmp"), log.path.with_name("session.v4.jsonl.zstd.bak")]
    for path in (*stale, *others):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"x")
        os.utime(path, long_ago)
    (folder := log.path.parents[1] / ".dsh-mkdir-abc").mkdir()
    os.utime(folder, long_ago)
    (fresh := log.path.with_name("session.v4.jsonl.zstd.ffffffffffff.tmp")).touch()
    before = state(home)
    assert cli("cleanup", "--temporary", "--yes").status == 0
    assert [path for path in (*stale, folder, *others, fresh) if path.exists()] == [*others, fresh]
    assert (restore_everything(cli).status, state(home)) == (0, before)


def test_an_attachment_stays_while_anything_names_it(home, cli):
    names = ("fork", "old log", "trash", "vault", "packed vault", "plugin", "nothing")
    digests = {name: add_image(home, name.encode()) for name in names}
    parent, migrated, deleted = add_session(home), add_session(home), add_session(home)
    show_image(home, parent, digests["fork"])
    parent.fork().save(home)
    sound = migrated.path.read_bytes()
    show_image(home, migrated, digests["old log"])
    add_old_log(migrated)
    migrated.path.write_bytes(sound)
    show_image(home, deleted, digests["trash"])
    deleted.exchange(f"Read {add_upload(home, b'named by its path')}", "ok")
    deleted.save(home)
    (vault := places.vault_folder(home, migrated.id)).mkdir(parents=True)
    (vault / "1.json").write_bytes(b" " * (1024 * 1024 - 20) + f"sha256:{digests['vault']}".encode())
    (vault / "2").write_bytes(frames.compress(f"sha256:{digests['packed vault']} ".encode() * 50))
    (table := home.storages / "gallery" / "pictures").mkdir(parents=True)
    (table / "1.json").write_bytes(f"sha256:{digests['plugin']}".encode())
    assert cli("delete", parent.id, "--permanent", "--yes").status == cli("delete", deleted.id, "--yes").status == 0
    assert list(cautions(cli, "attachments")) == [digests["nothing"]]
    assert cli("trash", "purge", "--yes").status == 0
    upload = hashlib.sha256(b"named by its path").hexdigest()
    assert set(cautions(cli, "attachments")) == {digests["nothing"], digests["trash"], upload}


@pytest.mark.parametrize("where", ["newest", "old", "trash", "link"])
def test_an_unreadable_log_means_no_attachment_is_called_unused(home, cli, tmp_path, where):
    digest, log = add_image(home, b"perhaps in use"), add_session(home)
    if where == "link":
        if sys.platform == "win32":
            pytest.skip("making a link needs a privilege")
        log.path.parents[1].rename(tmp_path / "moved")
        log.path.parents[1].symlink_to(tmp_path / "moved")
    else:
        path = add_old_log(log) if where == "old" else log.path
        path.write_bytes(path.read_bytes() + b"garbage")
    if where == "trash":
        assert cli("delete", log.id, "--yes").status == 0
    assert group(cli, "attachments")["items"] == []
    result = cli("cleanup", "--attachments", "--yes")
    assert (result.status, attachments.image_path(home, digest).exists()) == (1, True)
    assert "a log cannot be read" in result.err


def test_attachments_stay_if_dsh_starts_after_the_survey(home, catalog):
    digest, log = add_image(home, b"unused"), add_session(home)
    found = look(catalog)
    with locked(log.path.parent):
        assert carry_out(catalog, found.changes(found.suggested())).skipped[0].code == "locked"
    assert attachments.image_path(home, digest).exists()


def test_ids_without_a_folder_are_offered_and_undo_gives_their_places_back(home, cli):
    gone, _, also_gone = (add_session(home) for _ in range(3))
    mark(home, archived=[gone])
    for log in (gone, also_gone):
        shutil.rmtree(log.path.parent)
    projection_path(home, "session-only-cached").with_suffix(".json.bak.20260901").write_bytes(b"{}")
    before = state(home)
    assert cautions(cli, "leftovers") == dict.fromkeys([gone.id, also_gone.id, "session-only-cached"])
    assert cli("cleanup", "--leftovers", "--yes").status == 0
    assert gone.id not in json.dumps(standing(home), default=list)
    assert len(contents(home.storages)) == 2
    assert (restore_everything(cli).status, state(home)) == (0, before)


def test_nothing_is_ticked_when_every_log_may_have_been_moved_by_a_patch(home, cli):
    show_image(home, add_session(home), add_image(home, b"in use"))
    home.sessions.rename(home.root / "elsewhere")
    before = state(home)
    assert (cli("cleanup", *EVERY_GROUP, "--yes").status, state(home)) == (0, before)


@pytest.mark.parametrize("words", [["--unused", "0"], ["--unused", "-3"], ["--largest", "many"]])
def test_a_bad_number_is_wrong_usage(cli, words):
    assert cli("cleanup", *words).status == 2


def test_only_readable_entries_past_the_age_expire_and_only_when_asked(home, cli, monkeypatch):
    old, unreadable, recent = (add_session(home) for _ in range(3))
    with monkeypatch.context() as past:
        past.setattr(trash, "now_ms", lambda: now_ms() - 31 * trash.DAY_MS)
        cli("delete", old.id, unreadable.id, "--yes")
        stray_copy(recent)
        cli("doctor", "--fix", "--yes")
    cli("delete", recent.id, "--yes")
    name = next(found.name for found in trash.trashed(home) if found.entry.id == unreadable.id)
    stored.save(places.trash_folder(home) / name / "entry.json", stored.Record(version=99))
    assert [[purge.id for purge in trash.expired(home, days)] for days in (0, 30, 32)] == [[], [old.id], []]
