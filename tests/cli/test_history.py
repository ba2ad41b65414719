import io

import pytest

from tests.support.histories import Story, events_of
from tests.support.homes import contents, locked


@pytest.fixture
def story(home):
    return Story(home).tell("a", "b", tools=1).compact().tell("c").write()


def shown(cli, story):
    found = cli("history", "show", story.id[8:16], "--json").json
    return [(one["number"], one["prompt"], one["reply"], one["deleted"]) for one in found]


def test_show_delete_restore(cli, story):
    deleted = cli("history", "delete", story.id, "1-2", "--yes", "--json")
    assert (deleted.status, deleted.json["done"][0]["action"]) == (0, "Delete exchanges 1-2 of “Untitled”")
    assert "compaction summary" in deleted.err
    assert shown(cli, story) == [(n, f"{x}-prompt", f"{x}-reply", n < 3) for n, x in enumerate("abc", 1)]
    assert "[deleted] [compacted] b-prompt" in cli("history", "show", story.id).out
    assert cli("history", "show", story.id, 3).out == "#3\n--- Prompt\nc-prompt\n--- Reply\nc-reply\n"
    assert cli("history", "restore", story.id, "2,1", 3, "--yes").status == 0
    assert events_of(story.path) == story.events


def test_edit_and_revert(cli, story, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("\ufeff两\n行\r\n".encode())))
    for part, words in {"prompt": "-", "reply": "new reply", "summary": "new summary"}.items():
        assert cli("history", "edit", story.id, 2, f"--{part}", words, "--yes").status == 0
    (one,) = cli("history", "show", story.id, 2, "--json").json
    assert (one["prompt"], one["reply"], one["summary"], one["edited"]) == ("两\n行", "new reply", "new summary", True)
    for part in ("prompt", "reply", "summary"):
        assert cli("history", "edit", story.id, 2, "--revert", part, "--yes").status == 0
    assert events_of(story.path) == story.events


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["delete", "1", "--dry-run"], 0, "1. a-prompt"),
        (["delete", "1"], 1, "Nothing was changed"),
        (["delete", "1", "4", "-y"], 1, "no exchange 4: the session has 3"),
        (["delete", "0", "-y"], 1, "no exchange 0"),
        (["delete", "3-1", "-y"], 2, "neither a number nor a range"),
        (["delete", "1-99999999999", "-y"], 2, "neither a number nor a range"),
        (["restore", "1", "-y"], 1, "not deleted"),
        (["edit", "1", "--summary", "x", "-y"], 1, "no such prompt, reply or summary"),
        (["edit", "1", "--prompt", "", "-y"], 1, "empty"),
        (["edit", "1", "--prompt", "\udcff", "-y"], 1, "not valid UTF-8"),
        (["edit", "1", "-y"], 2, "required"),
    ],
)
def test_nothing_changes_without_a_sound_and_confirmed_request(cli, home, story, monkeypatch, words, status, message):
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    before = contents(home.root, but=())
    result = cli("history", words[0], story.id, *words[1:])
    assert (result.status, message in result.out + result.err) == (status, True)
    assert contents(home.root, but=()) == before


def test_changes_to_a_locked_session_wait_in_the_queue(cli, story):
    with locked(story.path.parent):
        assert cli("history", "delete", story.id, 1, "--yes", "--json").json["skipped"][0]["code"] == "locked"
        assert cli("history", "delete", story.id, 1, "--yes", "--queue").status == 0
        assert cli("history", "edit", story.id, 3, "--reply", "later", "--yes", "--queue").status == 0
        assert events_of(story.path) == story.events
        story.tell("d").write()
    assert [one[2:] for one in shown(cli, story)][::2] == [("a-reply", True), ("later", False)]


def test_search(cli, story):
    assert [(hit["id"], hit["number"], hit["snippet"]) for hit in cli("search", "B-PRO", "--json").json] == [
        (story.id, 2, "b-prompt")
    ]
    assert "--tools" in cli("search", "a-output").out
    assert "a-output" in cli("search", "a-output", "--tools").out
    assert len(cli("search", "a-", "--tools", "--limit", 2, "--session", story.id, "--json").json) == 2
    assert (cli("search", " ").status, cli("search", "a", "--limit", 0).status) == (1, 2)
