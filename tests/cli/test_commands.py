import io
import json
import os
import subprocess
import sys

import pytest

from tests.support.homes import PROJECT_ROOT, add_session, contents


def run(*words, **environment):
    command = [sys.executable, "-m", "dsh_companion", *map(str, words)]
    return subprocess.run(
        command,
        cwd=PROJECT_ROOT,
        env=os.environ | environment,
        capture_output=True,
        stdin=subprocess.DEVNULL,
        check=False,
    )


@pytest.mark.parametrize(("answer", "deleted"), [("y\n", True), ("是\n", True), ("\n", False), ("", False)])
def test_a_change_asks_first(home, cli, monkeypatch, answer, deleted):
    log = add_session(home, "购物车", subagents=2)
    monkeypatch.setattr(sys, "stdin", io.StringIO(answer))
    result = cli("delete", log.id[8:14])
    assert "Move “购物车” and 2 subagents to Trash" in result.err
    assert (result.status, log.path.exists()) == ((0, False) if deleted else (1, True))


def test_dry_runs_change_nothing(home, cli):
    kept, gone = add_session(home), add_session(home)
    cli("delete", gone.id, "--yes")
    before = contents(home.root, but=())
    for words in (
        ("delete", kept.id, "--permanent"),
        ("trash", "restore", gone.id),
        ("trash", "purge"),
        ("connect",),
        ("disconnect",),
    ):
        result = cli(*words, "--dry-run", "--json")
        assert (result.status, len(result.json["planned"])) == (0, 1)
    assert contents(home.root, but=()) == before


def test_exit_status_tells_refusal_from_wrong_usage(home, cli):
    log = add_session(home)
    assert [cli(*words).status for words in (("delete",), ("trash",), ("nonsense",), ("list", "--demo"))] == [2] * 4
    result = cli("delete", log.id, "no-such-id", "--yes", "--json")
    assert (result.status, "no-such-id" in result.json["error"], log.path.exists()) == (1, True, True)


def test_purge_takes_the_named_entry_or_all(home, cli):
    logs = [add_session(home) for _ in range(3)]
    cli("delete", *(log.id for log in logs), "--yes")
    assert cli("trash", "purge", logs[0].id, "--yes").status == 0
    assert {item["id"] for item in cli("trash", "list", "--json").json} == {logs[1].id, logs[2].id}
    assert cli("trash", "purge", "--yes").status == 0
    assert (cli("trash", "list").out, contents(home.companion / "trash")) == ("The trash is empty.\n", {})


def test_one_damaged_trash_entry_hides_no_other(home, cli):
    cli("delete", add_session(home).id, add_session(home).id, "--yes")
    next(home.companion.glob("trash/*/entry.json")).write_text("{")
    assert sorted(bool(item["problem"]) for item in cli("trash", "list", "--json").json) == [False, True]


def test_a_title_cannot_steer_the_terminal(home, cli):
    add_session(home, "a\x1b[2J\nb \ud83d")
    assert cli("list").out.splitlines()[1].endswith("a [2J b \ufffd")


def test_chinese_goes_through_a_pipe_whatever_the_code_page(home):
    add_session(home, "购物车 🛒")
    result = run("list", "--json", DSH_HOME=str(home.root), PYTHONIOENCODING="cp1252")
    assert json.loads(result.stdout)[0]["title"] == "购物车 🛒"
    assert "最近提问" in run("list", "--home", home.root, LC_ALL="zh_CN.UTF-8").stdout.decode()


def test_commands_never_import_qt(home):
    imported = run("list", "--home", home.root, PYTHONPROFILEIMPORTTIME="1").stderr
    assert (b"msgspec" in imported, b"PySide6" in imported) == (True, False)


def test_a_missing_home_is_named(private_user):
    result = run("list")
    assert (result.returncode, os.fsencode(private_user / ".dsh") in result.stderr) == (1, True)
