import io
import json
import random
import shutil
import stat
import sys
import zipfile

import pytest
import zstandard

from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.changes.road import undo
from dsh_companion.core.dsh import frames
from dsh_companion.core.dsh.builder import LogBuilder
from dsh_companion.core.dsh.home import find_home
from dsh_companion.core.dsh.naming import session_key
from dsh_companion.core.errors import Cancelled
from dsh_companion.core.transfer import zipped
from dsh_companion.core.transfer.importing import import_archive, plan_import
from dsh_companion.core.transfer.preview import preview
from dsh_companion.core.upkeep import settle
from tests.support.archives import attach, image_block, json_lines, members, png, with_fresh_checksums, write_zip
from tests.support.faults import at_every_step
from tests.support.homes import T0, add_session, contents, decoded, empty_home, new_log, standing


def data_of(home):
    found = contents(home.root, but=("companion", "storages"))
    return {name: content for name, content in found.items() if not name.endswith("session.lock")}


def lines_of(home, session_id):
    return [json.loads(line) for line in decoded(Catalog(home).refresh().by_id[session_id].log(home)).splitlines()]


def as_finder_zips(files):
    junk = {"__MACOSX/top/._manifest.json": b"\0\5", "top/.DS_Store": b"", "top/": b"", "top/sessions/": b""}
    return {f"top/{name}": content for name, content in files.items()} | junk


def as_windows_zips(files):
    return {f"@@@@\\@@@@\\{name}".replace("/", "\\"): content for name, content in files.items()}


@pytest.mark.parametrize("rezip", [None, as_finder_zips, as_windows_zips])
def test_round_trip_gives_back_every_byte(home, other, rich, cli, export, project, rezip):
    sharer, neighbour = add_session(home, "Sharer"), add_session(other, "Neighbour")
    attach(home, sharer, image_block(home, png()))
    expected, archive = data_of(home) | data_of(other), export(rich, sharer)
    if rezip:
        write_zip(archive, rezip(members(archive)))
        archive.write_bytes(archive.read_bytes().replace(b"@@@@\\", "购物".encode("gbk") + b"\\"))
    before = contents(other.root, but=())

    assert len(cli("import", archive, "--dry-run", "--json", home=other).json["planned"]) == 2
    assert contents(other.root, but=()) == before
    done = cli("import", archive, "--yes", "--json", home=other).json["done"]

    assert [line["id"] for line in done] == [rich.id, sharer.id]
    assert data_of(other) == expected
    assert standing(other)[0] == {str(project): [sharer.id, rich.id, neighbour.id]}


def test_an_unpacked_archive_comes_in_as_a_folder_and_is_checked_alike(home, other, rich, cli, export, tmp_path):
    shutil.unpack_archive(export(rich), folder := tmp_path / "下载" / "购物车")
    transcript = (folder / "transcript.md").read_bytes()
    (folder / "transcript.md").write_bytes(transcript[::-1])
    assert "checksum is wrong" in cli("import", folder, "--yes", home=other).err
    (folder / "transcript.md").write_bytes(transcript)
    assert cli("import", folder, "--yes", home=other).status == 0
    assert data_of(other) == data_of(home)


def test_a_home_of_an_older_dsh_is_told_that_it_will_not_list_the_session(other, rich, cli, export):
    archive, old = export(rich), new_log(other, version=3).save(other)
    assert "An older DSH" not in cli("import", archive, "--dry-run", home=other).out
    old.rename(old.with_name("session.v3.jsonl.zstd"))
    assert "An older DSH" in cli("import", archive, "--dry-run", home=other).out


def test_rehoming_keeps_every_line_of_a_long_frame(home, other, cli, export, tmp_path):
    log = new_log(home)
    for _ in range(5):
        log.exchange(random.Random(log.turns).randbytes(300_000).hex(), "long")
    log.save(home).write_bytes(frames.compress(json_lines(log.header)) + frames.compress(json_lines(*log.events)))
    assert cli("import", export(log), "--yes", "--workspace", tmp_path, home=other).status == 0
    assert lines_of(other, log.id)[1:] == log.events


def test_an_id_that_exists_is_refused_and_the_rest_comes_in(home, other, rich, cli, export):
    fresh = add_session(home, "Fresh")
    new_log(other, "Mine", project="elsewhere", session_id=rich.id.upper()).save(other)
    mine = data_of(other)
    result = cli("import", export(rich, fresh), "--yes", "--json", home=other)
    assert (result.status, result.json["done"][0]["id"], result.json["failed"][0]["id"]) == (1, fresh.id, rich.id)
    assert "already exists" in result.err
    assert data_of(other) == mine | {
        other.address(other.sessions / session_key(fresh.header["cwd"], fresh.id))
        + "/"
        + fresh.path.name: fresh.path.read_bytes()
    }


def test_what_changes_after_the_preview_is_noticed(other, rich, export):
    archive, catalog = export(rich), Catalog(other)
    seen = preview(catalog, archive)
    plan = plan_import(seen, {})

    def cancel(done, total):
        raise Cancelled

    assert import_archive(catalog, seen, plan, cancel).skipped[0].code == "cancelled"
    twin = new_log(other, project="elsewhere", session_id=rich.family[2].id).save(other)
    assert "already exists" in import_archive(catalog, seen, plan).skipped[0].reason
    archive.write_bytes(archive.read_bytes() + b" ")
    assert "has changed" in import_archive(catalog, seen, plan).skipped[0].reason
    assert list(data_of(other)) == [other.address(twin)]


def test_session_from_windows_is_rehomed_with_its_directory_changes(home, other, cli, export, tmp_path, monkeypatch):
    log, new = LogBuilder("C:\\Users\\张三\\Shop", T0), tmp_path.resolve() / "新 folder"
    (new / "src").mkdir(parents=True)
    log.exchange("half \ud83d in C:\\Users\\张三\\Shop", "working-directory/change")
    for folder in ("D:\\elsewhere", "C:\\Users\\张三\\Shop\\gone", "c:/users/张三/shop/src"):
        log.add("working-directory/change", {"cwd": folder})
    child = log.subagent("helper")
    child.header["cwd"] += "\\src"
    log.save(home), child.save(home)
    archive = export(log)

    refused = cli("import", archive, "--yes", home=other)
    assert (refused.status, data_of(other)) == (1, {})
    assert "C:\\Users\\张三\\Shop does not exist here. Name another with --workspace" in refused.err
    assert "does not exist" in cli("import", archive, "--yes", "--workspace", new / "typo", home=other).err
    assert cli("import", archive, "--yes", "--workspace", "", home=other).status == 2
    monkeypatch.setattr(sys, "stdin", type("Terminal", (io.StringIO,), {"isatty": lambda _: True})(f'"{new}"\ny\n'))
    assert cli("import", archive, home=other).status == 0

    header, *events = lines_of(other, log.id)
    changes = [event["data"].pop("cwd") for event in events if event["type"] == "working-directory/change"]
    assert (header, changes) == (log.header | {"cwd": str(new)}, [str(new), str(new), str(new / "src")])
    assert [event for event in events if event["data"]] == [event for event in log.events if "cwd" not in event["data"]]
    assert lines_of(other, child.id)[0]["cwd"] == str(new / "src")
    assert [session.problem for session in Catalog(other).refresh().sessions.values()] == [None, None]


def test_move_rehomes_one_workspace_of_several(home, other, cli, export, project, tmp_path):
    stays, moves = add_session(home), add_session(home, project="old")
    assert (
        cli("import", export(stays, moves), "-y", "--move", moves.header["cwd"] + "/", tmp_path, home=other).status == 0
    )
    folders = {id: session.cwd for id, session in Catalog(other).refresh().by_id.items()}
    assert folders == {stays.id: str(project), moves.id: str(tmp_path.resolve())}


def test_logs_take_the_compression_of_the_home(home, other, rich, cli, export, tmp_path):
    (other.root / "cordis.patch.yml").write_text("- id: session-persistence-jsonl\n  config:\n    compression: none\n")
    plain, third = find_home(other.root), empty_home(tmp_path / "third")
    assert cli("import", export(rich), "--yes", home=plain).status == 0
    logs = {path.name: path.read_bytes() for path in plain.sessions.glob(f"*/{rich.id}/*.jsonl*")}
    assert logs == {"session.v4.jsonl": decoded(rich.path)}
    assert cli("import", export(rich, home=plain), "--yes", home=third).status == 0
    assert lines_of(third, rich.id) == [rich.header, *rich.events]


def test_undo_takes_back_rehomed_and_torn_sessions_beside_the_real_dsh(home, other, rich, export, project, start_dsh):
    torn, resumed = add_session(home, turns=3), add_session(home)
    torn.path.write_bytes(torn.path.read_bytes()[:-2])
    dsh, catalog = start_dsh(other, connected=True), Catalog(other)
    seen = preview(catalog, export(rich, torn, resumed))
    receipt = import_archive(catalog, seen, plan_import(seen, {str(project): project.parent}))
    dsh.resume(resumed.id)

    undone = undo(catalog, receipt)

    assert [outcome.change.id for outcome in undone.done] == [torn.id, rich.id]
    assert [(outcome.change.id, outcome.code) for outcome in undone.skipped] == [(resumed.id, "stale")]
    assert list(dsh.sessions()) == [resumed.id]
    assert undo(catalog, undone).complete
    dsh.resume(rich.id)


def test_damaged_logs_come_back_as_far_as_they_can(home, other, cli, export, tmp_path):
    logs = torn, damaged, misframed, misnamed, newer, garbage = [add_session(home, turns=3) for _ in range(6)]
    torn.path.write_bytes(torn.path.read_bytes()[:-2])
    damaged.path.write_bytes(damaged.path.read_bytes() + b"rubbish to keep")
    misframed.path.write_bytes(frames.compress(decoded(misframed.path)))
    misnamed.path.rename(misnamed.path.with_name("session.v3.jsonl.zstd"))
    newer.path.with_name("session.v5.jsonl.zstd").write_bytes(
        frames.compress(json_lines(newer.header | {"version": 5}))
    )
    garbage.path.write_bytes(b"garbage")

    result = cli("import", export(*logs), "--yes", "--json", "--workspace", tmp_path, home=other)

    assert ["newer" in line["reason"] for line in result.json["failed"]] == [True, False]
    sessions = Catalog(other).refresh().by_id
    assert {id: session.problem for id, session in sessions.items()} == {
        **dict.fromkeys([torn.id, misframed.id, misnamed.id]),
        damaged.id: "damaged-frame",
    }
    assert all(session.cursor.seq == len(torn.events) for session in sessions.values())
    assert sessions[damaged.id].log(other).read_bytes().endswith(b"rubbish to keep")


def link(name):
    info = zipfile.ZipInfo(name)
    info.external_attr = (stat.S_IFLNK | 0o777) << 16
    return info


def log_name(files):
    return next(name for name in files if name.startswith("sessions/"))


def with_header(**fields):
    header = {"type": "session", "version": 4, "id": "a", "createdAt": T0, "isSeeded": False, "delegationDepth": 0}
    return lambda files: {"session.v4.jsonl": json_lines(header | fields)}


def with_manifest(**fields):
    return lambda files: files | {"manifest.json": json.dumps(json.loads(files["manifest.json"]) | fields).encode()}


def with_bomb(files):
    packer = zstandard.ZstdCompressor().compressobj()
    bomb = b"".join(packer.compress(b"x" * 999_999 + b"\n") for _ in range(20)) + packer.flush()
    return with_fresh_checksums(files | {log_name(files): files[log_name(files)] + bomb})


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda files: files | {log_name(files): files[log_name(files)][::-1]}, "checksum is wrong"),
        (lambda files: files | {"transcript.md": b"edited"}, "checksum is wrong"),
        (lambda files: with_header()(files) | {f"media/sha256:{'0' * 64}.png": png()}, "checksum is wrong"),
        (lambda files: files | {"../outside": b""}, "leads out"),
        (lambda files: files | {"a\\..\\..\\outside": b""}, "leads out"),
        (lambda files: files | {"/outside": b""}, "leads out"),
        (lambda files: files | {"C:outside": b""}, "leads out"),
        (lambda files: files | {link("sessions/link"): b"../.."}, "is a link"),
        (lambda files: files | {"./transcript.md": b""}, "twice"),
        (lambda files: files | {"zeros": bytes(20_000_000)}, "unpacks to more than"),
        (with_bomb, "unpacks to more than"),
        (lambda files: {"session.v4.jsonl.zstd": frames.compress(bytes(20_000_000))}, "unpacks to more than"),
        (lambda files: files | {str(number): b"" for number in range(100)}, "more than 100 files"),
        (lambda files: {name: files[name] for name in files if name != log_name(files)}, "is missing"),
        (lambda files: {name: files[name] for name in files if name != "manifest.json"}, "no manifest"),
        (lambda files: files | {"manifest.json": b"[" * 100_000}, "manifest is damaged"),
        (with_manifest(version=2, sessions="other"), "A newer DSH Companion"),
        (with_header(sandboxMode="x"), "retired fields"),
        (with_header(id="a\ud83d"), "no valid header"),
        (with_header(createdAt=10**30), "no valid header"),
        (with_header(id="a" * 300), "no valid header"),
    ],
)
def test_bad_archive_is_refused_and_the_home_is_as_it_was(other, rich, cli, export, monkeypatch, spoil, cause):
    monkeypatch.setattr(zipped, "FREE_BYTES", 1_000_000)
    monkeypatch.setattr(zipped, "MAX_FILES", 100)
    monkeypatch.setattr(frames, "MAX_LINE_BYTES", 5_000_000)
    archive = export(rich)
    result = cli("import", write_zip(archive, spoil(members(archive))), "--yes", home=other)
    assert result.status == 1
    assert cause in result.err
    assert sorted(path.name for path in other.root.rglob("*")) == ["sessions", "storages"]


def test_what_is_no_zip_is_named(other, rich, cli, export, tmp_path):
    archive = export(rich)
    archive.write_bytes(archive.read_bytes()[:-100])
    assert "cut short" in cli("import", archive, home=other).err
    assert "no archive of DSH sessions" in cli("import", tmp_path / "projects", home=other).err
    assert "No such file" in cli("import", tmp_path / "absent.zip", home=other).err


def test_names_from_a_log_never_leave_their_folder(home, other, cli, export, tmp_path):
    log = new_log(home, session_id="../../outside")
    block = image_block(home, b"content") | {"type": "file"}
    shutil.copytree(home.attachments / "objects", home.attachments / "file-objects")
    names = ("../../../../../../outside", "..", str(tmp_path / "outside"), "", "\ud83d")
    attach(home, log, *(block | {"attachment": block["attachment"] | {"name": name}} for name in names))
    assert cli("import", export(log), "--yes", home=other).status == 0
    assert list(tmp_path.rglob("outside")) == []
    assert len(data_of(other)) == 2


ODD_VALUES = [None, "", "..", "../x", "CON", "\ud83d", "a\0b", "x" * 300, -1, 3, 5, 1e99, True, [], {}, "subagent"]


def mutate(chance, archive, original, logs):
    """Spoils the zip's own bytes, a log's bytes, or a field of a header, an event or the manifest."""

    def scramble(content):
        at = chance.randrange(len(content))
        return content[:at] + chance.randbytes(chance.randrange(4)) + content[at + chance.choice([0, 1, 3, 9999]) :]

    def edit(value):
        key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if value[key] and isinstance(value[key], dict | list) and chance.random() < 0.8:
            return edit(value[key])
        value[key] = chance.choice(ODD_VALUES)
        return None

    files, log, kind = dict(original), chance.choice(logs), chance.randrange(5)
    name = f"sessions/{log.id}/{log.path.name}"
    if kind == 1:
        files[name] = scramble(files[name])
    elif kind in (2, 3):
        header, *events = json.loads(json.dumps([log.header, *log.events]))
        edit(header if kind == 2 else events)
        files[name] = frames.compress(json_lines(header)) + frames.compress(json_lines(*events))
    files = with_fresh_checksums(files)
    if kind == 4:
        edit(manifest := json.loads(files["manifest.json"]))
        files["manifest.json"] = json.dumps(manifest).encode()
    write_zip(archive, files)
    if kind == 0:
        archive.write_bytes(scramble(archive.read_bytes()))


def test_fuzzed_archives_are_refused_or_leave_a_home_that_dsh_lists(other, rich, cli, export, tmp_path, start_dsh):
    archive, chance, statuses = export(rich), random.Random(6), []
    original = members(archive)
    for round in range(150):
        mutate(chance, archive, original, rich.family)
        target = empty_home(tmp_path / "targets" / str(round))
        result = cli("import", archive, "--yes", "--json", *chance.choice([[], ["--workspace", tmp_path]]), home=target)
        statuses.append(result.status)
        sessions = Catalog(target).refresh().sessions.values()
        assert bool(data_of(target)) == bool(result.json.get("done")), round
        assert not {s.problem for s in sessions} & {"misplaced", "wrong-version", "no-header", "misframed"}, round
        for session in sessions:  # DSH judges every header that got in, each under an id of its own
            header = json.loads(frames.first_chunk(session.log(target)).lines)
            header["id"] = f"{round}-{session.id}"[:200]
            path = other.sessions / session_key(session.cwd, header["id"]) / session.stamp.log_name
            path.parent.mkdir(parents=True)
            path.write_bytes(frames.compress(json_lines(header)))
    assert min(statuses.count(0), statuses.count(1)) > 25
    assert len(start_dsh(other).sessions()) > 100


@pytest.mark.parametrize(("how", "stride"), [("kill", 1), ("full", 2)])
def test_import_is_whole_or_absent_whenever_it_stops(home, other, export, project, how, stride):
    log, neighbour = add_session(home, subagents=1), add_session(other, "Neighbour")
    attach(home, log, image_block(home, png()))
    before, outcomes = data_of(other), set()
    for _ in at_every_step(other, "import", export(log), "--yes", how=how, stride=stride):
        assert not any(session.problem for session in Catalog(other).refresh().sessions.values())
        settle(Catalog(other))
        outcomes.add(arrived := data_of(other) != before)
        assert data_of(other) == (before | data_of(home) if arrived else before)
        assert standing(other)[0][str(project)] == [log.id] * arrived + [neighbour.id]
    assert outcomes == {False, True}
