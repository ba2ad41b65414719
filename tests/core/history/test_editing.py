import json
import re
import stat
import sys

import pytest
import zstandard
from msgspec.structs import replace

from dsh_companion.core import places
from dsh_companion.core.changes.road import carry_out, undo
from dsh_companion.core.display import now_ms
from dsh_companion.core.dsh import frames
from dsh_companion.core.dsh.attachments import digests_in
from dsh_companion.core.dsh.builder import ToolRun
from dsh_companion.core.dsh.log import read_header
from dsh_companion.core.dsh.storages import projection_path
from dsh_companion.core.errors import Refused
from dsh_companion.core.history.plan import (
    plan_exchange_deletion,
    plan_exchange_restoration,
    plan_text_edit,
    why_not_editable,
)
from tests.support.histories import Editor, Story, events_of, lines_of, text, user_message
from tests.support.homes import contents, decoded, sample_home


def opened(story):
    return Editor(story.home, story.write().id)


def vault(story):
    return contents(places.vault_folder(story.home, story.id))


def test_delete_keeps_seqs_times_and_numbers_and_restore_gives_the_same_bytes(home):
    editor = opened(story := Story(home).tell("a", "b", "c", tools=2))
    before = decoded(story.path)
    editor.delete(2)
    assert not re.search(rb"b-(prompt|reply|call|output|thought)", decoded(story.path))
    assert [(e["seq"], e["time"]) for e in events_of(story.path)] == [(e["seq"], e["time"]) for e in story.events]
    assert [(row.number, row.prompts[0].preview, row.deleted, row.tokens > 0) for row in editor.rows()] == [
        (1, "a-prompt", False, True),
        (2, "b-prompt", True, False),
        (3, "c-prompt", False, True),
    ]
    editor.restore(2)
    assert decoded(story.path) == before
    assert vault(story) == {}


def test_undo_and_its_undo_work_after_later_turns(home):
    editor = opened(story := Story(home).tell("a", "b"))
    receipt = editor.delete(1)
    story.tell("c").write()
    receipt = undo(editor.catalog, receipt)
    assert events_of(story.path) == story.events
    undo(editor.catalog, receipt)
    assert [row.deleted for row in editor.rows()] == [True, False, False]


def test_untouched_frames_and_odd_lines_keep_their_bytes(home):
    story = Story(home).tell("a")
    with story.turn("lone \ud83d here"):
        story.add("plugin:notes/put", {"source": 7, "inserted": "x", "start": [1]}, ignorable=True)
        story.add("plugin:notes/list", [1, 2], ignorable=True)
        story.add("user/message", user_message("from a plugin", "plugin:notes"))
        story.reply("fine")
    for _ in range(12):
        story.exchange("filler", "r", [ToolRun("read", {}, json.dumps(list(range(40_000))))])
    editor = opened(story.tell("z"))
    spaced = b'{"type": "plan/mode", "seq": %d, "time": 1, "data": {"active": false, "n": 1.50}}\n' % len(story.events)
    story.path.write_bytes(story.path.read_bytes() + frames.compress(spaced))
    raw, before = story.path.read_bytes(), lines_of(story.path)
    editor.delete(15)
    assert story.path.read_bytes()[: len(raw) // 2] == raw[: len(raw) // 2]
    editor.delete(2)
    after = lines_of(story.path)
    assert [line for line in after if b"plugin:notes" in line or b"plan/mode" in line] == [
        line for line in before if b"plugin:notes" in line or b"plan/mode" in line
    ]
    assert editor.shown(2).prompts[0].text == "lone \ufffd here"
    assert sum(map(len, vault(story).values())) < 10_000
    editor.restore(2, 15)
    assert lines_of(story.path) == before


@pytest.mark.parametrize("layout", ["plain", "one frame"])
def test_plain_logs_and_migrated_ones_whose_body_is_one_frame(home, layout):
    story = Story(replace(home, compressed=layout != "plain")).tell("a")
    for _ in range(5):
        story.exchange("filler", "r", [ToolRun("read", {}, "x" * 1_000_000)])
    editor = opened(story.tell("z"))
    if layout == "one frame":
        header, _, body = decoded(story.path).partition(b"\n")
        story.path.write_bytes(frames.compress(header + b"\n") + zstandard.compress(body))
    editor.delete(1, 7)
    assert read_header(story.path)[1] is None
    assert [row.deleted for row in editor.rows()] == [True, *[False] * 5, True]
    editor.restore(1, 7)
    assert events_of(story.path) == story.events


def test_title_made_from_a_deleted_prompt_gives_way_until_it_is_restored(home):
    editor = opened(story := Story(home).tell("secret").title_from_prompt().tell("b"))
    assert plan_exchange_deletion(editor.catalog, story.id, [2]).new_title is None
    assert plan_exchange_deletion(editor.catalog, story.id, [1]).new_title.startswith("Session of 2026")
    editor.do(plan_exchange_deletion(editor.catalog, story.id, [1], title="购物车"))
    assert b"secret" not in decoded(story.path) + projection_path(home, story.id).read_bytes()
    assert json.loads(projection_path(home, story.id).read_bytes())["record"]["rows"]["title"]["val"] == "购物车"
    receipt = editor.restore(1)
    assert editor.history.session.name == "secret-prompt"
    undo(editor.catalog, receipt)
    assert editor.history.session.name == "购物车"


def test_edits_reach_every_copy_and_survive_a_delete(home):
    story, image = Story(home), {"type": "image", "attachment": {"attachmentId": "sha256:" + "a" * 64, "name": "i.png"}}
    with story.turn([*text("old-prompt"), image]):
        story.title_from_prompt()
        story.reply("old-reply", "a thought")
    editor = opened(story.tell("b").compact("old-summary", keep=1))
    editor.edit(1, editor.shown(1).prompts[0], "new prompt")
    editor.edit(1, editor.shown(1).replies[0], "first try")
    second = editor.edit(1, editor.shown(1).replies[0], "second try")
    editor.edit(2, editor.shown(2).compactions[0], "new summary")
    assert b"old-" not in decoded(story.path)
    assert editor.history.session.name == "new prompt"
    editor.delete(1)
    assert digests_in(b"".join(vault(story).values())) == {"a" * 64}
    with pytest.raises(Refused, match="Restore it first"):
        editor.edit(1, editor.shown(1).prompts[0], "x")
    editor.restore(1)
    undo(editor.catalog, second)
    (prompt,), (reply,) = editor.shown(1).prompts, editor.shown(1).replies
    assert (prompt.text, len(prompt.attachments), reply.text, reply.reasoning) == (
        "new prompt",
        1,
        "first try",
        "a thought",
    )
    assert editor.shown(1).edited == {prompt.seq, reply.seq}
    editor.edit(1, prompt, None)
    editor.edit(1, reply, None)
    editor.edit(2, editor.shown(2).compactions[0], None)
    assert (events_of(story.path), vault(story)) == (story.events, {})


def test_events_shared_by_two_exchanges_follow_each_in_any_order(home):
    story = Story(home).tell("a", "b", tools=1)
    results = [event["seq"] for event in story.events if event["type"] == "tool/result"]
    story.add("image/offload", {"targets": [{"seq": seq, "imageIndexes": [0]} for seq in results]})
    both = [event["data"] for event in story.events if event["type"] == "user/message"]
    story.add("agent/inbox/spliced", {"target": "next-turn", "start": 0, "inserted": both})
    editor = opened(story)
    editor.delete(1)
    editor.delete(2)
    editor.restore(1)
    offload, splice = (event["data"] for event in events_of(story.path)[-2:])
    assert [target["seq"] for target in offload["targets"]] == results[:1]
    assert [message["content"] for message in splice["inserted"]] == [text("a-prompt"), []]
    editor.restore(2)
    assert events_of(story.path) == story.events


def test_a_job_goes_with_the_exchange_that_started_it(home):
    story = Story(home)
    with story.turn("start it"):
        story.add("job/registered", {"jobId": "j", "label": "the command"})
    with story.turn("meanwhile"):
        story.add("job/settled", {"jobId": "j", "label": "the command"})
    editor = opened(story)
    editor.delete(2)
    assert decoded(story.path).count(b"the command") == 2
    editor.delete(1)
    editor.restore(2)
    assert b"the command" not in decoded(story.path)
    editor.restore(1)
    assert events_of(story.path) == story.events


def test_turn_that_dsh_adds_to_a_deleted_exchange_can_be_deleted_too(home):
    editor = opened(story := Story(home).tell("a"))
    editor.delete(1)
    with pytest.raises(Refused, match="deleted already"):
        editor.delete(1)
    with story.turn("late answer", kind="subagent-settled"):
        story.reply("late reply")
    story.write()
    editor.delete(1)
    assert b"late " not in decoded(story.path)
    editor.restore(1)
    assert events_of(story.path) == story.events


def test_fork_made_while_hollow_restores_what_it_inherited_whatever_the_original_does(home, cli):
    editor = opened(story := Story(home).tell("a", "b"))
    editor.delete(1)
    fork = story.branch(now_ms())
    grandchild = fork.branch(now_ms())
    assert cli("delete", fork.id, "--yes").status == 0
    editor.restore(1)
    assert cli("trash", "restore", fork.id, "--yes").status == 0
    editor.edit(1, editor.shown(1).prompts[0], "changed since")
    editor.delete(1)
    assert cli("delete", story.id, "--yes").status == 0
    with pytest.raises(Refused, match="restore that from the Trash first"):
        Editor(home, fork.id).restore(1)
    assert cli("trash", "restore", story.id, "--yes").status == 0
    for descendant in (fork, grandchild):
        Editor(home, descendant.id).restore(1)
        assert events_of(descendant.path)[: len(story.events)] == story.events
    assert cli("delete", fork.id, "--yes", "--permanent").status == 0
    editor.restore(1)
    editor.edit(1, editor.shown(1).prompts[0], None)
    assert (events_of(story.path), vault(story)) == (story.events, {})


def test_vault_follows_its_session_into_the_trash_and_goes_with_a_purge(home, cli):
    editor = opened(story := Story(home).tell("needle"))
    editor.delete(1)
    cli("delete", story.id, "--yes")
    assert vault(story) == {}
    cli("trash", "restore", story.id, "--yes")
    assert editor.shown(1).restorable
    cli("delete", story.id, "--yes", "--permanent")
    assert b"needle" not in b"".join(contents(home.root, but=()).values())


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda record: record[:-20], "is damaged"),
        (lambda record: record.replace(b'"version":1', b'"version":99'), "A newer DSH Companion"),
        (lambda record: record.replace(b'"format":4', b'"format":3'), "before DSH upgraded"),
    ],
)
def test_unusable_vault_record_is_named_kept_and_hides_nothing_else(home, damage, reason):
    editor = opened(story := Story(home).tell("a", "b", "c"))
    editor.delete(1)
    (record,) = places.vault_folder(home, story.id).iterdir()
    record.write_bytes(damaged := damage(record.read_bytes()))
    with pytest.raises(Refused, match=reason):
        editor.restore(1)
    editor.delete(3)
    assert [(row.deleted, row.restorable) for row in editor.rows()] == [(True, False), (False, False), (True, True)]
    editor.restore(3)
    assert record.read_bytes() == damaged


def test_plans_tell_what_still_holds_the_text(home):
    story = Story(home).tell("a", tools=1)
    story.subagent("helper")
    story.compact().tell("b").write()
    story.branch(story.time + 1)
    story.time += 1000
    editor = opened(story.tell("c"))
    (story.path.parent / "session.v3.jsonl.zstd").touch()

    def truths(number):
        return " ".join(plan_exchange_deletion(editor.catalog, story.id, [number]).truths)

    topics = ("is recalled", "before DSH upgraded", "by a fork", "compaction summary", "subagents", "not undone")
    assert [sum(topic in truths(number) for topic in topics) for number in (1, 2, 3)] == [6, 3, 2]
    editor.delete(1, 2)
    assert "not to the model" in plan_exchange_restoration(editor.catalog, story.id, [1]).truths[0]
    assert plan_exchange_restoration(editor.catalog, story.id, [2]).truths == []


def open_turn(story):
    story.add("turn/start", {"turn": story.turns + 1})
    story.write()


def torn(story):
    story.tell("b").write().path.write_bytes(story.path.read_bytes()[:-10])


def newer(story):
    story.path.with_name("session.v5.jsonl.zstd").write_bytes(b"something new")


@pytest.mark.parametrize(("spoil", "reason"), [(open_turn, "has not ended"), (torn, "torn"), (newer, "newer")])
def test_log_that_cannot_be_edited_is_refused_when_planned_and_when_carried_out(home, spoil, reason):
    editor = opened(story := Story(home).tell("a"))
    plan = plan_exchange_deletion(editor.catalog, story.id, [1])
    spoil(story)
    before = contents(home.sessions)
    assert reason in why_not_editable(editor.history.session)
    with pytest.raises(Refused, match=reason):
        plan_exchange_deletion(editor.catalog, story.id, [1])
    assert reason in carry_out(editor.catalog, [plan.change]).failed[0].reason
    assert {name: data for name, data in contents(home.sessions).items() if data} == before


def test_result_that_dsh_would_refuse_never_replaces_the_log(home, monkeypatch):
    editor = opened(story := Story(home).tell("a", tools=1))
    monkeypatch.setattr("dsh_companion.core.dsh.editing.hollowing._FILLED", frozenset())
    receipt = carry_out(editor.catalog, [plan_exchange_deletion(editor.catalog, story.id, [1]).change])
    assert receipt.failed[0].code == "invalid"
    assert (events_of(story.path), vault(story)) == (story.events, {})


@pytest.mark.parametrize(
    ("words", "reason"), [(" \n", "empty"), ("a-prompt", "nothing"), (None, "nothing"), (9, "longer")]
)
def test_bad_text_is_refused(home, words, reason):
    editor = opened(story := Story(home).tell("a"))
    with pytest.raises(Refused, match=reason):
        plan_text_edit(editor.catalog, story.id, 1, 5, "x" * 4_000_001 if words == 9 else words)


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX permissions")
def test_log_keeps_its_permissions_and_the_vault_is_private(home):
    editor = opened(story := Story(home).tell("a"))
    story.path.chmod(0o640)
    editor.delete(1)
    paths = [story.path, *places.vault_folder(home, story.id).iterdir()]
    assert [stat.S_IMODE(path.stat().st_mode) for path in paths] == [0o640, 0o600]


@pytest.mark.parametrize("name", ["v4", "upgraded", "v3", "v0"])
def test_every_log_that_a_real_dsh_wrote_hollows_and_returns_or_says_why_not(tmp_path, name):
    home, _ = sample_home(name, tmp_path)
    catalog, edited = Editor(home, "").catalog, 0
    for session in catalog.refresh().sessions.values():
        if session.format < 4:
            assert "Opening the session once in DSH 0.2" in why_not_editable(session)
        elif session.summary.turns and not session.summary.turn_is_open:
            editor, before = Editor(home, session.id, catalog), decoded(session.log(home))
            numbers = range(1, session.summary.exchanges + 1)
            editor.delete(*numbers)
            assert {(row.deleted, row.tokens) for row in editor.rows()} == {(True, 0)}
            editor.restore(*numbers)
            assert decoded(session.log(home)) == before
            edited += 1
    assert (edited > 0) == (name in ("v4", "upgraded"))
