import pytest

from dsh_companion.core.catalog.search import locate, search, search_tools
from dsh_companion.core.dsh.builder import ToolRun
from dsh_companion.core.errors import Cancelled
from tests.support.histories import Editor, Story, user_message
from tests.support.homes import T0


def said(home, prompt, reply="ok", tools=(), at=T0):
    story = Story(home, at)
    story.exchange(prompt, reply, tools)
    return story.write()


@pytest.mark.parametrize(
    ("content", "typed", "match"),
    [
        ("请把鳄梨模块改好", "鳄梨", "鳄梨"),
        ("the QuixoTrope module", "ixot", "ixoT"),
        ("Große Straße im ÖL", "STRASSE IM öl", "Straße im ÖL"),
        ("100% of a_b \"quoted\" OR 'x'", '% of a_b "quoted" OR \'', '% of a_b "quoted" OR \''),
        ("lone \ud83d then 🛒 cart", "🛒 c", "🛒 c"),
    ],
)
def test_any_substring_is_found_whatever_its_case(home, catalog, content, typed, match):
    story, _ = said(home, content), said(home, "something else")
    (hit,) = search(catalog, catalog.refresh(), typed).hits
    assert (hit.session.id, hit.number, hit.seq, hit.where, hit.parts[1]) == (story.id, 1, 5, "prompt", match)
    assert content[slice(*hit.span)] == match


def test_match_inside_a_letter_that_folds_to_two():
    assert locate("Maße", "as") == (1, 3)


def test_newest_first_with_a_limit_and_within_one_session(home, catalog):
    old, new = said(home, "needle", "needle too"), said(home, "x" * 99 + "\n\x1b needle " + "y" * 200, at=T0 + 10**6)
    snapshot = catalog.refresh()
    hits, total = search(catalog, snapshot, "needle", limit=2)
    assert ([(hit.session.id, hit.where) for hit in hits], total) == ([(new.id, "prompt"), (old.id, "reply")], 3)
    assert hits[0].snippet == "…" + "x" * 37 + " needle " + "y" * 99 + "…"
    assert search(catalog, snapshot, "needle", within=snapshot.by_id[old.id]).total == 2
    assert search(catalog, snapshot, " ") == ([], 0)


def test_deleted_exchanges_and_injected_context_are_not_found(home, catalog):
    story = Story(home).tell("needle", tools=1)
    with story.turn("other"):
        story.add("user/message", user_message("needle", "agent-instructions"))
    editor = Editor(home, story.write().id, catalog)

    def found():
        snapshot = catalog.refresh()
        return [
            hit.where for hit in (*search(catalog, snapshot, "needle").hits, *search_tools(catalog, snapshot, "needle"))
        ]

    assert found() == ["reply", "prompt", "tool"]
    editor.delete(1)
    assert found() == []
    editor.restore(1)
    assert found() == ["reply", "prompt", "tool"]


def test_tool_scan_passes_damaged_and_vanished_logs_and_can_be_cancelled(home, catalog):
    tools = [ToolRun("bash", {"command": "ls"}, 'say "C:\\Näh"\n')]
    good, torn, gone = (said(home, "p", tools=tools, at=T0 + order) for order in range(3))
    torn.path.write_bytes(torn.path.read_bytes()[:-10])
    snapshot = catalog.refresh()
    gone.path.unlink()
    hits = list(search_tools(catalog, snapshot, '"c:\\NÄH'))
    assert [(hit.session.id, hit.snippet) for hit in hits] == [(torn.id, 'say "C:\\Näh"'), (good.id, 'say "C:\\Näh"')]

    def cancel(done, total):
        raise Cancelled

    with pytest.raises(Cancelled):
        list(search_tools(catalog, snapshot, "ls", cancel))
