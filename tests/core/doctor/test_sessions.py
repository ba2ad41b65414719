import io
import os
import random
import shutil
import sys

import pytest

from dsh_companion.core.changes.road import carry_out
from dsh_companion.core.doctor.examine import examine
from dsh_companion.core.dsh import frames
from dsh_companion.core.dsh.home import PATCH_NAME, find_home
from tests.support import breakages
from tests.support.faults import at_every_step
from tests.support.homes import add_session, contents, decoded, locked, sample_home, standing
from tests.support.real_dsh import DshRefused

MENDABLE = (*breakages.FATAL, breakages.one_frame)


def logs_of(home):
    return {name: decoded(home.sessions / name) for name in contents(home.sessions) if name.endswith(".zstd")}


def kept_bytes(home):
    return set(contents(home.root, but=()).values())


def restore_everything(cli):
    return cli("trash", "restore", *(entry["entry"] for entry in cli("trash", "list", "--json").json), "--yes")


def test_each_fatal_fault_breaks_the_real_dsh_before_the_doctor_and_not_after(home, cli, project, start_dsh):
    logs = {breakage: add_session(home, breakage.__name__) for breakage in MENDABLE}
    differing, twinned = add_session(home, "Differing"), add_session(home, "Twinned")
    dsh = start_dsh()
    everyone = set(dsh.sessions())
    for breakage, log in logs.items():
        breakage(log)
        if breakage is breakages.one_frame:
            assert set(dsh.sessions()) == everyone - {log.id}
        else:
            with pytest.raises(DshRefused):
                dsh.sessions()
        assert cli("doctor", "--fix", "--yes").status == 0, breakage
        assert set(dsh.sessions()) == everyone, breakage
    for make in (
        lambda: breakages.differing_copy(home, differing),
        lambda: breakages.same_id_elsewhere(home, twinned, project.parent),
    ):
        chosen = make()
        with pytest.raises(DshRefused):
            dsh.sessions()
        assert cli("doctor", "--fix", "--choose", chosen, "--yes").status == 0
        assert set(dsh.sessions()) == everyone

    assert restore_everything(cli).status == 0
    assert set(dsh.sessions()) == everyone
    for breakage, log in logs.items():
        assert f"{breakage.__name__} prompt 1" in dsh.resume(log.id)
    assert "only in place" not in dsh.resume(differing.id)
    assert "only in the twin" in dsh.resume(twinned.id)


def test_a_session_that_a_connected_dsh_has_open_is_mended_and_goes_on(home, cli, start_dsh):
    log = add_session(home, "Open")
    dsh = start_dsh(connected=True)
    dsh.resume(log.id)
    breakages.unpacked_beside(log)
    assert cli("doctor", "--fix", "--yes").status == 0
    assert "Open prompt 1" in dsh.resume(log.id)
    assert standing(home)[1] == set()


@pytest.mark.parametrize("breakage", MENDABLE)
def test_a_fault_is_named_then_mended_and_its_original_is_kept(home, cli, breakage):
    add_session(home, "Bystander")
    log = add_session(home, "购物车 \ud83d", turns=3, subagents=1)
    sound, places = logs_of(home), standing(home)
    path = breakage(log)
    broken = contents(home.root, but=())

    assert str(path) in [found["path"] for found in cli("doctor", "--json").json]
    assert cli("doctor", "--fix", "--dry-run").status == 0
    assert contents(home.root, but=()) == broken

    assert cli("doctor", "--fix", "--yes").status == 0
    assert (logs_of(home), standing(home), cli("doctor", "--json").json) == (sound, places, [])
    assert set(broken.values()) <= kept_bytes(home)

    if cli("trash", "list", "--json").json:
        assert "originals" in restore_everything(cli).out
        assert (logs_of(home), cli("doctor", "--json").json) == (sound, [])
        assert set(broken.values()) <= kept_bytes(home)


@pytest.mark.parametrize("seed", range(5))
def test_any_mix_of_faults_is_mended_in_one_go(home, cli, seed):
    chance = random.Random(seed)
    logs = [add_session(home, f"S{n}", turns=chance.randint(0, 3), project=chance.choice("ab")) for n in range(12)]
    sound = logs_of(home)
    for log in logs[:6]:
        if chance.random() < 0.5:
            shutil.copytree(log.path.parent, home.sessions / "backup" / f"{log.id} (2)")
            chance.choice([b for b in MENDABLE if b not in (breakages.retired_field, breakages.all_at_once)])(log)
        else:
            chance.choice(MENDABLE)(log)
    broken = kept_bytes(home)
    assert cli("doctor", "--fix", "--yes").status == 0
    assert logs_of(home) == sound
    assert broken <= kept_bytes(home)


@pytest.mark.parametrize("name", ["v0", "v3", "v4", "upgraded"])
def test_homes_that_dsh_wrote_have_no_faults(cli, tmp_path, name):
    assert cli("doctor", "--json", home=sample_home(name, tmp_path)[0]).json == []


def test_what_dsh_ignores_is_no_fault(home, cli):
    log = add_session(home)
    shutil.copyfile(log.path, f"{log.path}.bak")
    shutil.copytree(log.path.parent, home.sessions / "old" / "deeper" / log.id)
    (home.sessions / "notes.jsonl").touch()
    (log.path.parents[1] / "empty").mkdir()
    newer = add_session(home)
    newer.header["version"] = 5
    newer.save(home).rename(newer.path.with_name("session.v5.jsonl.zstd"))
    assert cli("doctor", "--json").json == []


def test_damage_that_cannot_be_mended_is_reported_and_left(home, cli):
    empty, damaged = add_session(home), add_session(home)
    empty.path.write_bytes(b"")
    damaged.path.write_bytes(damaged.path.read_bytes() + bytes(20))
    before = contents(home.root)
    found = {(one["path"], one["fatal"], one["mend"]) for one in cli("doctor", "--json").json}
    assert found == {(str(empty.path), False, None), (str(damaged.path), False, None)}
    assert (cli("doctor", "--fix", "--yes").status, contents(home.root)) == (0, before)


def test_one_unreadable_log_hides_no_other_fault(home, cli):
    unreadable, copied = add_session(home), add_session(home)
    unreadable.path.unlink()
    unreadable.path.mkdir()
    stray = breakages.stray_copy(copied)
    result = cli("doctor", "--fix", "--yes")
    assert (result.status, stray.exists()) == (1, False)
    assert "cannot read this" in result.err


def test_differing_copies_are_left_alone_until_one_is_chosen(home, cli):
    log = add_session(home)
    stray = breakages.differing_copy(home, log)
    before = contents(home.root)
    result = cli("doctor", "--fix", "--yes")
    assert (result.status, contents(home.root)) == (1, before)
    assert f'--choose "{stray}"' in result.err
    assert cli("doctor", "--fix", "--yes", "--choose", "nonsense").status == 1
    assert cli("doctor", "--fix", "--yes", "--choose", stray, "--choose", log.path.parent).status == 1
    assert contents(home.root) == before


def test_a_terminal_asks_and_a_wrong_choice_can_be_taken_back(home, cli, monkeypatch):
    log = add_session(home)
    breakages.differing_copy(home, log)
    monkeypatch.setattr(sys, "stdin", type("Terminal", (io.StringIO,), {"isatty": lambda _: True})("2\ny\n"))
    assert cli("doctor", "--fix").status == 0
    assert b"only in place" not in decoded(log.path)
    assert cli("delete", log.id, "--yes").status == 0
    assert cli("trash", "restore", "original", "--yes").status == 0
    assert b"only in place" in decoded(log.path)
    assert cli("doctor", "--json").json == []


def test_a_copy_is_kept_if_it_or_the_session_changed_since_the_look(home, catalog):
    changed, vanished = add_session(home), add_session(home)
    flat, stray = breakages.flat_copy(changed), breakages.stray_copy(vanished)
    mends = [finding.mend for finding in examine(home, catalog.refresh())]
    flat.write_bytes(flat.read_bytes() * 2)
    shutil.rmtree(vanished.path.parent)
    assert [outcome.code for outcome in carry_out(catalog, mends).skipped] == ["stale", "stale"]
    assert (flat.exists(), stray.exists()) == (True, True)


@pytest.mark.parametrize("name", ["my notes.txt", "session.v4.jsonl.zstd"])
def test_a_folder_without_a_valid_log_gives_way_to_the_session_and_is_kept(home, cli, name):
    log = add_session(home)
    sound = contents(home.sessions)
    breakages.renamed_folder(log)
    log.path.parent.mkdir()
    log.path.with_name(name).write_bytes(b"no header")
    assert cli("doctor", "--fix", "--yes").status == 0
    assert (contents(home.sessions), b"no header" in kept_bytes(home)) == (sound, True)


def test_a_locked_session_is_not_rewritten(home, cli):
    log = add_session(home)
    before = breakages.one_frame(log).read_bytes()
    with locked(log.path.parent):
        assert cli("doctor", "--fix", "--yes", "--json").json["skipped"][0]["code"] == "locked"
    assert log.path.read_bytes() == before


def test_a_torn_log_is_rewritten_with_its_complete_lines(home, cli):
    add_session(home)
    log = add_session(home, turns=2)
    lines, plain = decoded(log.path), breakages.unpacked(log)
    plain.write_bytes(lines[:-10])
    assert "ends where the damage begins" in cli("doctor", "--fix", "--yes").out
    assert decoded(log.path) == lines[: lines.rindex(b"\n", 0, -1) + 1]


@pytest.mark.parametrize("breakage", [breakages.wrong_version, breakages.retired_field, breakages.unpacked])
def test_restoring_a_deleted_faulty_session_does_not_break_the_list(home, cli, breakage):
    add_session(home)
    log = add_session(home)
    content = breakage(log).read_bytes()
    assert cli("delete", log.id, "--yes").status == 0
    assert "originals" in cli("trash", "restore", log.id, "--yes").out
    assert cli("doctor", "--json").json == []
    assert content in contents(home.companion / "originals").values()


def test_logs_that_are_all_plain_are_converted_only_on_request(home, cli):
    logs = [add_session(home) for _ in range(3)]
    sound = logs_of(home)
    for log in logs:
        breakages.unpacked(log)
    plain = contents(home.sessions)
    (logs[0].path.parents[1] / "notes.jsonl").touch()
    assert (cli("doctor", "--fix", "--yes").status, contents(home.sessions)) == (0, plain)
    assert cli("delete", logs[0].id, "--yes").status == cli("trash", "restore", logs[0].id, "--yes").status == 0
    assert contents(home.sessions) == plain
    assert cli("doctor", "--fix", "--choose", "zstd", "--yes").status == 0
    assert logs_of(home) == sound


def test_mostly_plain_logs_wait_for_the_users_word(home, cli):
    logs = [add_session(home) for _ in range(3)]
    for log in logs[1:]:
        breakages.unpacked(log)
    before = contents(home.sessions)
    assert (cli("doctor", "--fix", "--yes").status, contents(home.sessions)) == (1, before)
    assert cli("doctor", "--fix", "--choose", "none", "--yes").status == 0
    assert {os.path.basename(name) for name in contents(home.sessions)} == {"session.v4.jsonl"}


def test_a_patch_that_turns_compression_off_is_followed(home, cli):
    compressed = add_session(home)
    lines = decoded(compressed.path)
    (home.root / PATCH_NAME).write_text("- id: session-persistence-jsonl\n  config: {compression: none}\n", "utf-8")
    add_session(find_home(home.root))
    assert cli("doctor", "--fix", "--yes").status == 0
    assert contents(compressed.path.parent) == {"session.v4.jsonl": lines}


@pytest.mark.parametrize(("how", "stride"), [("kill", 1), ("full", 3)])
def test_a_mend_that_fails_at_any_step_loses_nothing(home, cli, how, stride):
    add_session(home, "Bystander")
    log = add_session(home)
    sound = logs_of(home)
    breakages.one_frame(log)
    chosen = breakages.renamed_folder(log)
    log.exchange("a later turn", "in the copy that goes")
    log.save(home)
    broken, untouched = kept_bytes(home), contents(home.sessions)
    for _ in at_every_step(home, "doctor", "--fix", "--choose", chosen, "--yes", how=how, stride=stride):
        assert broken - kept_bytes(home) <= {b'{"title": "A session"}'}  # the cache record is made anew
        if cli("doctor", "--json").json:
            assert {name: data for name, data in contents(home.sessions).items() if data} == untouched
            assert cli("doctor", "--fix", "--choose", chosen, "--yes").status == 0
        assert logs_of(home) == sound


def test_a_log_that_was_packed_in_pieces_keeps_every_line(home, cli):
    log = add_session(home, turns=3)
    lines = decoded(log.path)
    log.path.write_bytes(b"".join(frames.compress(lines[at : at + 999]) for at in range(0, len(lines), 999)))
    assert cli("doctor", "--fix", "--yes").status == 0
    assert decoded(log.path) == lines
    assert cli("list", "--json").json[0]["problem"] is None
