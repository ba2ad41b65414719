"""What changed behind the cache's back. Each command here starts from the cache that an earlier one left."""

from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.changes import road
from dsh_companion.core.changes.change import Claim
from dsh_companion.core.changes.road import carry_out
from dsh_companion.core.changes.trash import trashed
from dsh_companion.core.cleanup import delete
from dsh_companion.core.cleanup.sweeping import FileSweep
from dsh_companion.core.host.status import HostStatus
from tests.support.homes import add_session


def test_a_family_is_exported_without_a_subagent_whose_log_is_gone(home, cli, tmp_path):
    root, child, _ = add_session(home, subagents=2).family
    cli("list")
    child.path.unlink()
    assert cli("export", root.id, "-o", tmp_path / "out.zip", "--json").json["sessions"] == [root.id]


def test_a_folder_without_a_log_does_not_stand_in_the_way_of_a_restore(home, cli):
    log = add_session(home)
    original = log.path.read_bytes()
    cli("delete", log.id, "--yes")
    log.save(home)
    cli("list")
    log.path.unlink()
    assert cli("trash", "restore", log.id, "--yes").status == 0
    assert log.path.read_bytes() == original


def test_an_old_log_is_not_restored_to_pose_as_a_session_whose_log_is_gone(home, catalog):
    log = add_session(home)
    (old := log.path.with_name("session.v3.jsonl.zstd")).write_bytes(b"old")
    claims, sizes = (Claim.on(catalog.refresh().by_id[log.id]),), {home.address(old): 3}
    assert carry_out(catalog, [FileSweep(id="old", title="old", claims=claims, sizes=sizes)]).complete
    log.path.unlink()
    assert not carry_out(Catalog(home), [trashed(home)[0].restoration()]).done
    assert not old.exists()


def test_a_dsh_that_has_upgraded_another_log_is_known_to_take_locks(home, catalog, monkeypatch):
    doomed, opened = add_session(home), add_session(home)
    for log in (doomed, opened):
        log.header["version"] = 0
        log.save(home).rename(log.path.with_name("session.jsonl.zstd"))
    changes = delete.plan_deletion(catalog, [doomed.id]).changes()
    for module in (road, delete):
        monkeypatch.setattr(module, "look", lambda _: HostStatus(running=True))
    assert delete.plan_deletion(catalog, [doomed.id]).families[0].locked
    opened.header["version"] = 4
    opened.save(home)
    assert not delete.plan_deletion(Catalog(home), [doomed.id]).families[0].locked
    assert carry_out(catalog, changes).complete
