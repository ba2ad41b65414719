import pytest

from dsh_companion.core.changes.road import carry_out, undo
from dsh_companion.core.changes.trash import trashed
from dsh_companion.core.cleanup.after_export import after_export
from dsh_companion.core.cleanup.delete import plan_deletion
from dsh_companion.core.transfer.export import export
from tests.support.homes import add_session, contents


def data_of(home):
    return {name: content for name, content in contents(home.sessions).items() if not name.endswith(".lock")}


@pytest.fixture
def export_then_delete(home, catalog, tmp_path):
    def run(*logs, meanwhile=lambda: None):
        ids = [log.id for log in logs]
        plan = plan_deletion(catalog, ids)
        exported = export(home, catalog.refresh().families(ids), tmp_path / "kept.zip")
        meanwhile()
        return carry_out(catalog, after_export(plan.changes(permanent=True), exported.copied))

    return run


def test_what_the_archive_holds_in_full_is_deleted_for_good(home, export_then_delete):
    whole, torn = add_session(home, subagents=1), add_session(home, turns=2)
    whole.path.with_name("session.v3.jsonl.zstd").write_bytes(b"an older generation")
    torn.path.write_bytes(torn.path.read_bytes()[:-5])
    receipt = export_then_delete(whole, torn)
    assert [outcome.notes for outcome in receipt.done] == [(), ()]
    assert (data_of(home), trashed(home)) == ({}, [])


def test_a_family_that_grew_after_the_export_goes_to_the_trash(home, catalog, export_then_delete):
    grows, rests = add_session(home, "Grows", subagents=1), add_session(home, "Rests")
    child, grown = grows.family[1], {}

    def write_without_a_new_turn():
        child.title("Written after the export")
        child.save(home)
        grown.update({name: content for name, content in data_of(home).items() if rests.id not in name})

    receipt = export_then_delete(grows, rests, meanwhile=write_without_a_new_turn)

    assert "DSH has written to it since the export" in receipt.done[0].notes[0]
    assert undo(catalog, receipt).complete
    assert data_of(home) == grown


def test_what_no_archive_holds_goes_to_the_trash(home, catalog, cli, export_then_delete):
    edited, annotated = add_session(home, turns=2), add_session(home)
    assert cli("history", "delete", edited.id, 2, "--yes").status == 0
    annotated.path.with_name("notes.txt").write_bytes(b"mine")
    before = data_of(home)

    receipt = export_then_delete(edited, annotated)

    assert "deleted exchanges" in receipt.done[0].notes[0]
    assert "notes.txt" in receipt.done[1].notes[0]
    assert undo(catalog, receipt).complete
    assert data_of(home) == before
    assert cli("history", "restore", edited.id, 2, "--yes").status == 0


def test_letting_go_of_an_open_session_does_not_count_as_writing_to_it(home, start_dsh, export_then_delete):
    log = add_session(home)
    start_dsh(connected=True).resume(log.id)
    assert export_then_delete(log).done[0].notes == ()
    assert (data_of(home), trashed(home)) == ({}, [])
