import os
import sys

import pytest

from dsh_companion.core import files
from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.dsh.home import NoHome, find_home, typed_path
from dsh_companion.core.dsh.lock import SessionLocks, semaphore_name
from dsh_companion.core.dsh.naming import project_folder_name, session_folder_name
from dsh_companion.core.errors import Refused
from tests.support.homes import add_session, empty_home, locked

MOVING_PATCH = "- id: session-persistence-jsonl\n  config:\n    root: {}\n    compression: none\n"


@pytest.mark.parametrize(
    ("cwd", "name"),
    [
        ("/srv/projects/报表", "--srv-projects-~62A5~8868--"),
        ("C:\\My Work\\~x", "--C-My~0020Work-~007Ex--"),
        ("/🛒", "--~D83D~DED2--"),
        ("/", "--root--"),
        ("/" + "a" * 300, "--" + "a" * 251 + "--"),
        (None, "_no-cwd"),
    ],
)
def test_project_folders_are_named_as_dsh_names_them(cwd, name):
    assert project_folder_name(cwd) == name


def test_an_id_cannot_leave_its_folder():
    assert [session_folder_name(id) for id in ("..", "../x")] == ["~002E~002E", "..~002Fx"]


@pytest.mark.parametrize(
    "spell",
    ["{}/sessions", "{}/profiles/web", "{}/profiles", "{}/", '"{}"', " {} ", "{}/..", "~/.dsh", "{}/sessions/../."],
)
def test_home_is_found_from_what_people_choose_or_paste(private_user, spell):
    home = empty_home(private_user / ".dsh")
    (home.root / "profiles" / "web").mkdir(parents=True)
    (home.root / "profiles" / "web" / "cordis.patch.yml").write_text("[]")
    assert find_home(spell.format(home.root)) == home


def test_home_comes_from_the_environment_unless_that_is_blank(private_user, home, monkeypatch):
    monkeypatch.setenv("DSH_HOME", str(home.root))
    assert find_home() == home
    monkeypatch.setenv("DSH_HOME", "  ")
    with pytest.raises(NoHome, match="does not exist"):
        find_home()
    (private_user / "notes.txt").touch()
    with pytest.raises(NoHome, match="not a DSH home"):
        find_home(private_user)


def test_a_patch_moves_the_logs_and_dsh_agrees(home, cli, start_dsh):
    (home.root / "cordis.patch.yml").write_text(MOVING_PATCH.format("!!js dshHomePath('else', \"where\")"))
    moved = find_home(home.root)
    log = add_session(moved, "Moved")
    assert log.path == home.root / "else" / "where" / log.path.parent.parent.name / log.id / "session.v4.jsonl"
    assert cli("delete", log.id, "--yes").status == cli("trash", "restore", log.id, "--yes").status == 0
    assert "Moved prompt 1" in start_dsh().resume(log.id)
    assert [row["turns"] for row in cli("list", "--json").json] == [2]


def test_a_root_that_only_dsh_can_work_out_is_set_by_hand(home, tmp_path):
    (home.root / "cordis.patch.yml").write_text(MOVING_PATCH.format("!!js process.env.LOGS"))
    with pytest.raises(NoHome, match="--sessions-root"):
        find_home(home.root)
    (tmp_path / "logs").mkdir()
    by_hand = find_home(home.root, tmp_path / "logs")
    log = add_session(by_hand)
    assert list(Catalog(by_hand).refresh().by_id) == [log.id]


@pytest.mark.parametrize("address", ["../x", "sessions/../../x", "/etc/passwd", "sessions//x"])
def test_a_stored_address_cannot_leave_the_home(home, address):
    with pytest.raises(Refused):
        home.path(address)


def test_a_path_may_be_a_url_in_curly_quotes_or_hold_a_variable(tmp_path, monkeypatch):
    (folder := tmp_path / "我的 home").mkdir()
    monkeypatch.setenv("PARENT", str(tmp_path))
    spellings = [folder.as_uri(), f"“{folder}”", "$PARENT/我的 home"]
    spellings.append("%PARENT%\\我的 home" if sys.platform == "win32" else str(folder).replace(" ", "\\ "))
    assert set(map(typed_path, spellings)) == {folder}


def test_semaphore_has_the_name_that_dsh_gives_it():
    digest = "8e7cb59dbb4ab057d1aecf7b0057750155730e43e971ba2c1ec12b34e4a529b1"
    name = semaphore_name("C:\\Users\\Me\\.dsh\\sessions\\--C-work--\\s1\\session.lock")
    assert name == f"Local\\dsh-session-lock-{digest}"


@pytest.mark.parametrize(("usual", "extended"), [(r"C:\a", r"\\?\C:\a"), (r"\\pc\share\a", r"\\?\UNC\pc\share\a")])
def test_the_spelling_for_long_paths_names_the_same_semaphore(usual, extended):
    assert files.extended_spelling(usual) == files.extended_spelling(extended) == extended
    assert semaphore_name(extended) == semaphore_name(usual)


def test_a_project_folder_of_255_characters_works(home, cli):
    add_session(home, project="报表" * 30)
    home = find_home(home.root)
    assert str(home.sessions).startswith("\\\\?\\") == (sys.platform == "win32")
    log = add_session(home, turns=2, project="报表" * 30, subagents=1)
    assert len(log.path.parent.parent.name) == 255
    with locked(log.path.parent):
        assert cli("delete", log.id, "--yes", "--json").json["skipped"][0]["code"] == "locked"
    for words in (["history", "delete", log.id, 1], ["delete", log.id], ["trash", "restore", log.id], ["doctor"]):
        assert (result := cli(*words, "--yes")).status == 0, result
    assert [row["problem"] for row in cli("list", "--json").json] == [None] * 3


def test_lock_excludes_another_process_both_ways_and_leaves_no_file(home):
    folder = add_session(home).path.parent
    key = folder.relative_to(home.sessions).as_posix()
    with SessionLocks(home) as locks:
        assert locks.take(key)
        with pytest.raises(AssertionError), locked(folder):
            pass
    assert os.listdir(folder) == ["session.v4.jsonl.zstd"]
    with locked(folder), SessionLocks(home) as locks:
        assert locks.held_elsewhere(key)
        assert not locks.take(key)
    assert not SessionLocks(home).held_elsewhere(key)


@pytest.mark.skipif(sys.platform == "win32", reason="a semaphore needs no descriptor")
def test_a_family_may_need_more_descriptors_than_the_allowance(home, cli):
    import resource

    log, limits = add_session(home, subagents=150), resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        assert cli("delete", log.id, "--yes").status == 0
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
