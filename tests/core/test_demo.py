from dsh_companion.core import places
from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.demo import demo_home


def test_dsh_lists_and_resumes_the_demo_which_is_then_thrown_away(start_dsh):
    with demo_home() as home:
        snapshot, dsh = Catalog(home).refresh(), start_dsh(home)
        listed = dsh.sessions()
        assert listed.keys() == snapshot.by_id.keys()
        for session in snapshot.roots:
            assert listed[session.id]["projections"]["values"]["title"] == session.summary.title
            dsh.request("workspace/unarchiveSession", sessionId=session.id)
            assert dsh.resume(session.id).count('"role": "assistant"') >= session.summary.turns
        dsh.quit()
    assert (home.root.exists(), places.cache_folder(home).exists()) == (False, False)
