import json

import pytest

from dsh_companion.core.dsh.registry import registry_path
from dsh_companion.core.dsh.registry_repair import Folders, registry_fault, repaired
from tests.support.faults import at_every_step
from tests.support.homes import add_session, contents, editing_registry, locked, mark, registry, standing
from tests.support.real_dsh import DshRefused


def edited(edit):
    def breakage(text):
        document = json.loads(text)
        edit(document, document["global"], *document["tables"]["workspaces"].values())
        return json.dumps(document).encode()

    return breakage


def split_in_two(document, state, first, _):
    document["tables"]["workspaces"]["again"] = first | {"sessionIds": [first["sessionIds"].pop()]}
    state["workspaceIds"].append("again")


BREAKAGES = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "cut short": lambda text: text[: text.rindex('"sessionIds"')].encode(),
    "trailing comma": lambda text: text.replace('"\n    ]', '",\n    ]').encode(),
    "trailing zeros": lambda text: text.encode() + bytes(100),
    "in two workspaces": edited(lambda _, __, first, second: first["sessionIds"].extend(second["sessionIds"])),
    "repeated member": edited(lambda _, __, first, ___: first["sessionIds"].append(first["sessionIds"][0])),
    "repeated path": edited(split_in_two),
    "missing from the order": edited(lambda _, state, *__: state["workspaceIds"].pop()),
    "unknown in the order": edited(lambda _, state, *__: state["workspaceIds"].append("nobody")),
    "twice in the order": edited(lambda _, state, *__: state["workspaceIds"].append("w0")),
    "no date": edited(lambda _, __, first, ___: first.pop("createdAt")),
    "wrong type": edited(lambda _, state, *__: state["archivedSessionIds"].append(7)),
    "null default": edited(lambda _, state, *__: state.update(defaultWorkspaceId=None)),
    "stuck change": edited(lambda _, s, *__: s.update(pendingMutation={"operation": "delete", "workspaceId": "w0"})),
    "older version": edited(lambda document, *_: document["unit"].update(version=1)),
    "no unit": edited(lambda document, *_: document.pop("unit")),
}


@pytest.fixture
def logs(home):
    made = [add_session(home, f"S{n}", project=project) for n, project in enumerate(["报表", "报表", "报表", "b"])]
    mark(home, archived=[made[0]], pinned=[made[1]])
    with editing_registry(home) as document:
        document["tables"]["workspaces"]["w0"] |= {"title": "My {own} name", "colour": "red"}
    return made


def break_registry(home, name):
    content = BREAKAGES[name](registry_path(home).read_text("utf-8"))
    registry_path(home).write_bytes(content)
    return content


@pytest.mark.parametrize("name", BREAKAGES)
def test_a_repair_keeps_places_marks_titles_and_the_original(home, cli, logs, name):
    before, original = standing(home), break_registry(home, name)
    assert [found["path"] for found in cli("doctor", "--json").json] == [str(registry_path(home))]
    assert cli("doctor", "--fix", "--yes").status == 0
    assert standing(home) == before
    assert registry(home)["tables"]["workspaces"]["w0"].items() >= {("title", "My {own} name"), ("colour", "red")}
    assert cli("trash", "restore", "original", "--yes").status == 0
    assert cli("doctor", "--json").json == []
    assert list(contents(home.companion / "originals").values()) == [original]


@pytest.mark.parametrize("name", ["bom", "cut short", "in two workspaces"])
def test_the_real_dsh_refuses_the_registry_before_the_repair_and_not_after(home, cli, logs, start_dsh, name):
    before, original = standing(home), break_registry(home, name)
    dsh = start_dsh()
    with pytest.raises(DshRefused, match="service-unavailable"):
        dsh.sessions()
    assert (cli("doctor", "--fix", "--yes").status, registry_path(home).read_bytes()) == (1, original)
    dsh.quit()
    assert cli("doctor", "--fix", "--yes").status == 0
    assert "S3 prompt 1" in start_dsh().resume(logs[3].id)
    assert standing(home) == before


def test_a_registry_cut_anywhere_is_repaired_with_every_session_in_its_workspace(home, logs):
    content, cwds = registry_path(home).read_bytes(), {log.id: log.header["cwd"] for log in logs}
    for length in range(len(content) - 1):
        mended = repaired(content[:length], Folders(cwds, cwds))
        assert registry_fault(mended) is None
        workspaces = json.loads(mended)["tables"]["workspaces"].values()
        assert {id: workspace["path"] for workspace in workspaces for id in workspace["sessionIds"]} == cwds


@pytest.mark.parametrize("content", [b"", b"[]", b"null", b"[" * 100_000, b'{"unit": NaN}', bytes(range(256))], ids=len)
def test_rubbish_is_replaced_by_what_the_logs_say(home, cli, logs, content):
    members = standing(home)[0]
    registry_path(home).write_bytes(content)
    assert cli("doctor", "--fix", "--yes").status == 0
    assert {path: set(ids) for path, ids in standing(home)[0].items()} == {p: set(i) for p, i in members.items()}


def test_what_dsh_mends_by_itself_is_no_fault(home, cli, logs):
    with editing_registry(home) as document:
        key = document["global"]["workspaceIds"].pop()
        document["global"]["pendingMutation"] = {"operation": "delete", "workspaceId": key}
    assert cli("doctor", "--json").json == []
    registry_path(home).unlink()
    assert cli("doctor", "--json").json == []


def test_a_newer_dshs_registry_is_rewritten_only_on_request(home, cli, logs):
    with editing_registry(home) as document:
        document["unit"]["version"] = 3
    assert (cli("doctor", "--fix", "--yes").status, registry(home)) == (0, document)
    assert cli("doctor", "--fix", "--choose", "downgrade", "--yes").status == 0
    assert registry(home) == document | {"unit": {"name": "workspace", "version": 2}}


def test_a_held_lock_shows_that_dsh_runs_and_the_repair_can_wait_for_it(home, cli, logs):
    before, original = standing(home), break_registry(home, "bom")
    with locked(logs[0].path.parent):
        assert cli("doctor", "--fix", "--yes", "--queue").status == 0
        assert registry_path(home).read_bytes() == original
    assert (cli("doctor", "--json").json, standing(home)) == ([], before)


def test_a_repair_killed_at_any_step_keeps_the_original(home, cli, logs):
    before, original = standing(home), break_registry(home, "bom")
    for _ in at_every_step(home, "doctor", "--fix", "--yes", stride=2):
        assert original in contents(home.root, but=()).values()
        assert cli("doctor", "--fix", "--yes").status == 0
        assert standing(home) == before
        assert original in contents(home.companion / "trash").values()
