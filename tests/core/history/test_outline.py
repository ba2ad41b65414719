import pytest

from dsh_companion.core.dsh.builder import ToolRun
from dsh_companion.core.dsh.problems import Problem
from dsh_companion.core.errors import Cancelled
from dsh_companion.core.history import outline
from dsh_companion.core.history.outline import Context, read_outline, sketch_outline
from tests.support.histories import Editor, Story, replacing, surface_of, user_message
from tests.support.homes import contents


def test_rows_have_prompts_with_steering_and_never_injected_context(home):
    story = Story(home)
    with story.turn("first\nline"):
        story.add("user/message", user_message("house rules " * 100, "agent-instructions"))
        story.use_tool(ToolRun("read", {}, "x" * 1000))
        story.steer("no, 这样")
        story.reply("done")
    with story.turn([{"type": "image", "attachment": {"name": "shot.png"}}]):
        story.reply("seen")
    editor, before = Editor(home, story.write().id), contents(home.root, but=())
    first, second = editor.rows()
    assert [prompt.preview for prompt in (*first.prompts, *second.prompts)] == ["first line", "no, 这样", "shot.png"]
    assert (first.reply, first.time) == ("done", story.events[5]["time"])
    assert 300 < first.tokens < 320
    assert contents(home.root, but=()) == before


def test_tokens_follow_prunes_compactions_and_tombstones(home):
    story = Story(home).tell("a", "b", "c", tools=1)
    editor = Editor(home, story.write().id)
    whole = editor.rows()[2].tokens
    with story.turn("d"):
        story.prune()
        note = {"id": "t", "role": "developer", "content": [], "source": {"kind": "plugin:trim"}}
        story.add("developer/message", {**story.where, "message": note}, **replacing(surface_of(story.events)[5:9]))
    story.compact(keep=6).write()
    rows = editor.rows()
    assert [row.context for row in rows] == [Context.COMPACTED, Context.TOMBSTONED, Context.PRESENT, Context.PRESENT]
    assert [row.tokens for row in rows[:3]] == [0, 0, whole - 45]
    story.compact(keep=1).write()
    assert [row.context for row in editor.rows()] == [*[Context.COMPACTED] * 3, Context.PRESENT]


def test_outline_of_a_grown_or_rewritten_log_equals_a_fresh_one(home):
    story = Story(home).tell("a", "b").write().branch(0)
    editor = Editor(home, story.id)
    known = read_outline(editor.history)
    for change in (lambda: story.tell("c"), story.compact, lambda: editor.delete(1), lambda: story.tell("d")):
        change()
        story.write()
        known = read_outline(editor.history, known)
        assert known.rows == editor.rows()
    assert [row.inherited for row in known.rows] == [True, True, False, False]


def test_a_sketch_has_the_lines_of_the_whole_outline(home, monkeypatch):
    story = Story(home).tell("a", "b")
    with story.turn("steered\n" + "long " * 500):
        story.steer("left")
    with story.turn([{"type": "image", "attachment": {"attachmentId": "sha256:0", "name": "lone.png"}}]):
        story.reply("seen")
    editor = Editor(home, story.write().id)
    editor.delete(2)

    def lines(rows):
        return [(row.number, row.time, row.prompts, row.deleted) for row in rows]

    assert lines(sketch_outline(editor.history)) == lines(editor.rows())
    monkeypatch.setattr(outline, "_MOST_READ_FOR_A_SKETCH", 1)
    assert sketch_outline(editor.history) is None


def test_pages_start_anywhere(home):
    story = Story(home)
    for number in range(1, 41):
        story.exchange(f"p{number}", "r", [ToolRun("read", {}, f"{number} " * 60_000)])
    editor = Editor(home, story.write().id)
    editor.delete(39)
    assert editor.history.bookmark(38).cursor.offset > 0
    page = editor.history.page(38, 10)
    assert [(shown.preview, shown.deleted) for shown in page] == [("p38", False), ("p39", True), ("p40", False)]
    assert editor.history.page(editor.history.bookmark(5), 1)[0].preview == "p5"
    assert editor.history.page(41, 1) == []


def test_torn_log_is_read_up_to_the_tear_and_reading_can_be_cancelled(home, monkeypatch):
    story = Story(home).tell("a", "b").write()
    story.path.write_bytes(story.path.read_bytes()[:-10])
    history = Editor(home, story.id).history
    read = read_outline(history)
    assert (read.rows[0].reply, read.problem) == ("a-reply", Problem.TORN)

    def cancel(rows):
        raise Cancelled

    monkeypatch.setattr(outline, "_PREVIEW_SECONDS", -1)
    with pytest.raises(Cancelled):
        read_outline(history, preview=cancel)
