import pytest

from dsh_companion.core import files, places
from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.dsh import frames
from dsh_companion.core.dsh.builder import ToolRun
from dsh_companion.core.dsh.problems import Problem
from dsh_companion.core.dsh.writer import encode_line
from dsh_companion.core.errors import Cancelled
from dsh_companion.core.history.outline import Context, read_outline
from tests.support.histories import Editor, Story, replacing, surface_of, user_message
from tests.support.homes import contents, sample_home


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


@pytest.mark.usefixtures("every_log_is_long")
def test_the_catalog_gives_the_same_outline_as_the_log(home):
    story = Story(home).tell("a", "b", "c", tools=1)
    with story.turn("steered\n" + "long " * 500):
        story.steer("left")
    with story.turn([{"type": "image", "attachment": {"attachmentId": "sha256:0", "name": "lone.png"}}]):
        story.reply("seen")
    editor = Editor(home, story.compact().tell("d", "e", "f").write().branch(0).id)
    editor.delete(2, 4)
    editor.edit(6, editor.shown(6).prompts[0], "reworded")
    assert editor.rows() == editor.rows_from_the_log()
    files.remove(places.vault_folder(home, editor.id))
    assert editor.rows() == editor.rows_from_the_log()
    assert [row.number for row in editor.rows() if row.deleted] == [2, 4]


def test_a_log_that_grows_long_gets_its_outline_without_being_read(home, monkeypatch):
    story = Story(home)
    for number in range(1, 41):
        story.exchange(f"p{number}", "r", [ToolRun("read", {}, f"{number} " * 60_000)])
    editor = Editor(home, story.write().id)
    before = editor.rows()
    monkeypatch.setattr("dsh_companion.core.catalog.session._LONG_LOG_BYTES", story.path.stat().st_size)
    with story.path.open("ab") as log:
        log.write(frames.compress(encode_line({"type": "plugin/note", "seq": len(story.events), "time": 0})))
    history = editor.history
    with story.path.open("r+b") as log:  # damage that only a reading from the start would meet
        log.write(bytes(1000))
    assert read_outline(history).rows == before


@pytest.mark.usefixtures("every_log_is_long")
@pytest.mark.parametrize("name", ["v0", "v3", "v4"])
def test_the_catalog_gives_the_same_outline_for_logs_of_every_real_dsh(name, tmp_path):
    catalog = Catalog(home := sample_home(name, tmp_path)[0])
    editors = [Editor(home, id, catalog) for id in catalog.refresh().by_id]
    assert [editor.rows() for editor in editors] == [editor.rows_from_the_log() for editor in editors]
    assert max(len(editor.rows()) for editor in editors) > 2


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


def test_torn_log_is_read_up_to_the_tear_and_reading_can_be_cancelled(home):
    story = Story(home).tell("a", "b").write()
    story.path.write_bytes(story.path.read_bytes()[:-10])
    history = Editor(home, story.id).history
    assert (read_outline(history).rows[0].reply, history.session.problem) == ("a-reply", Problem.TORN)

    def cancel(done, total):
        raise Cancelled

    with pytest.raises(Cancelled):
        read_outline(history, progress=cancel)
