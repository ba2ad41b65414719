import pytest

from dsh_companion.core import places
from dsh_companion.core.upkeep import settle
from tests.support.faults import at_every_step
from tests.support.histories import Editor, Story, events_of


@pytest.mark.parametrize(("verb", "how"), [("delete", "kill"), ("restore", "kill"), ("restore", "full")])
def test_fault_at_any_step_leaves_the_old_log_or_the_new_and_a_vault_that_restores(home, verb, how):
    story = Story(home).tell("a", "b", "c", tools=1).write()
    Editor(home, story.id).delete(*([1] if verb == "delete" else [1, 2]))
    old, outcomes = story.path.read_bytes(), set()
    for _ in at_every_step(home, "history", verb, story.id, 2, "--yes", how=how):
        editor, landed = Editor(home, story.id), story.path.read_bytes() != old
        outcomes.add(landed)
        deleted = [1, 2] if landed == (verb == "delete") else [1]
        assert [row.number for row in editor.rows() if row.deleted and row.restorable] == deleted
        settle(editor.catalog)
        editor.restore(*deleted)
        assert events_of(story.path) == story.events
        assert {path.name for path in story.path.parent.iterdir()} <= {story.path.name, "session.lock"}
        assert list(places.vault_folder(home, story.id).iterdir()) == []
    assert outcomes == {False, True}
