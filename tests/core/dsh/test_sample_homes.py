"""Homes written by DSH 0.1.2, 0.1.5 and 0.2.1, against what DSH itself reports for them."""

import pytest

from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.dsh.entries import Compaction, Prompt, ToolUse, TurnEnd
from dsh_companion.core.dsh.transcript import Transcript
from tests.support.homes import contents, sample_home


@pytest.fixture(params=["v0", "v3", "v4", "upgraded"])
def sample(request, tmp_path):
    return sample_home(request.param, tmp_path)


def entries(home, session, kind):
    return [entry for exchange in Transcript(session.log(home)) for entry in exchange.entries() if type(entry) is kind]


def test_list_says_what_dsh_says_and_writes_nothing(sample, cli):
    home, expected = sample
    before = contents(home.root, but=())
    listed = {row["id"]: row for row in cli("list", "--json", home=home).json}
    assert len(listed) == len(expected["sessions"])
    for want in expected["sessions"]:
        row, folder = listed[want["id"]], next(home.sessions.glob(f"*/{want['id']}"))
        for key in ("title", "cwd", "parent", "origin", "archived", "pinned"):
            assert row[key] == want[key], (want["key"], key)
        assert row["subagents"] == want["descendantSubagents"]
        assert row["problem"] is None
        assert row["bytes"] == sum(path.stat().st_size for path in folder.iterdir())
        assert row["format"] == {"session.jsonl.zstd": 0, "session.v3.jsonl.zstd": 3}.get(want["logFiles"][-1], 4)
        assert row["turns"] == want["dsh"]["sessionStats"]["turns"]
        assert row["tokens"] == sum(want["dsh"]["tokenUsage"].values())
        assert row["last_prompt_at"] == want["dsh"]["sessionListMetadata"]["lastPromptAt"]
    assert contents(home.root, but=()) == before


def test_transcript_has_each_prompt_and_ending(sample):
    home, expected = sample
    snapshot = Catalog(home).refresh()
    for want in expected["sessions"]:
        session = snapshot.by_id[want["id"]]
        prompts = want["inheritedHumanPrompts"] + want["humanPrompts"] + want["delegatedPrompts"]
        found = [prompt.text for prompt in entries(home, session, Prompt)]
        assert len(found) == len(prompts) == session.summary.exchanges
        assert all(map(str.startswith, found, prompts))
        endings = [end.ending for end in entries(home, session, TurnEnd)]
        assert endings + ["interrupted"] * want["openTurnOnDisk"] == want["turnEndReasons"]
        assert session.summary.turn_is_open == want["openTurnOnDisk"]


def test_tools_compactions_and_timing_read_alike_in_every_format(sample):
    home, expected = sample
    snapshot = Catalog(home).refresh()
    by_key = {want["key"]: snapshot.by_id[want["id"]] for want in expected["sessions"]}
    read, echo, missing, *_ = entries(home, by_key["main"], ToolUse)
    assert (read.name, echo.output, missing.failed, echo.failed) == ("read", "你好\n", True, False)
    assert [c.summary for c in entries(home, by_key["compacted"], Compaction)] == [
        "摘要：Q1 rose then fell, Q2 is flat."
    ]
    stats = next(want for want in expected["sessions"] if want["key"] == "grandchild")["dsh"]["sessionStats"]
    (end,) = entries(home, by_key["grandchild"], TurnEnd)
    assert end.speed() == (stats["ttftMs"], stats["decodeTokens"] * 1000 / stats["decodeMs"])


def test_workspaces_have_their_members(sample):
    home, expected = sample
    groups = {group.title: {root.id for root in group.roots} for group in Catalog(home).refresh().workspaces}
    assert groups == {workspace["title"]: set(workspace["sessionIds"]) for workspace in expected["workspaces"]}
