"""Imports judged by the real DSH, and the HTML page by Chromium."""

import base64
import json
import uuid
from http.client import HTTPConnection

from playwright.sync_api import expect

from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.dsh.builder import ToolRun
from tests.support.archives import attach, image_block, members, png, write_zip
from tests.support.homes import add_session, new_log, sample_home, standing
from tests.support.real_dsh import wait_until


def titles(dsh):
    return {id: item.get("projections", {}).get("values", {}).get("title") for id, item in dsh.sessions().items()}


def own_export(dsh, session, path):
    http = HTTPConnection("127.0.0.1", dsh.port)
    http.request(
        "GET", f"/api/session.export?sessionId={session}&includeDescendants=true", None, {"Cookie": dsh.cookie}
    )
    path.write_bytes(http.getresponse().read())
    http.close()
    return path


def test_dsh_resumes_both_kinds_of_archive_in_another_workspace(
    other, cli, export, project, tmp_path, start_dsh, browser
):
    source, ids = start_dsh(), []
    (project / "src").mkdir()
    for title in ("Ours", "Its own"):
        ids.append(session := source.create_session(project))
        image = {"type": "image", "mediaType": "image/png", "data": base64.b64encode(png(len(title))).decode()}
        content = [{"type": "text", "text": f"{title} picture\n!say Red."}, image]
        source.request("session/prompt", sessionId=session, requestId=str(uuid.uuid4()), mode="queue", content=content)
        wait_until(
            lambda: "Red." in json.dumps(source.request("session/projections", sessionId=ids[-1])).split("response")[-1]
        )
        source.ask(session, '!tool working_directory {"cd": "src"}\n!say Moved.')
        source.request("session/rename", sessionId=session, title=title)
    ours, its_own = ids
    fork = source.request("session/fork", sessionId=its_own)["sessionId"]
    theirs = own_export(source, its_own, tmp_path / "own.zip")
    write_zip(theirs, {"top/" + name.replace(":", "_"): content for name, content in members(theirs).items()})
    source.quit()
    moved = project.rename(project.with_name("新家"))

    assert cli("import", export(ours), "--workspace", moved, "--yes", home=other).status == 0
    dsh = start_dsh(other, connected=True)
    assert titles(dsh) == {ours: "Ours"}
    page = dsh.open_page(browser)
    second = moved.with_name("second")
    (second / "src").mkdir(parents=True)
    assert cli("import", theirs, "--workspace", second, "--yes", home=other).status == 0

    workspace = page.get_by_role("treeitem").filter(has_text="second")
    expect(workspace).to_have_count(1)
    workspace.click()
    expect(page.get_by_role("treeitem").filter(has_text="Its own")).to_have_count(2)
    assert set(standing(other)[0][str(second)]) == {its_own, fork}
    assert titles(dsh)[its_own] == "Its own"
    for session, title, folder in ((ours, "Ours", moved), (its_own, "Its own", second), (fork, "Its own", second)):
        sent = dsh.resume(session)
        assert f"{title} picture" in sent
        assert '"type": "image"' in sent
        assert dsh.request("session/projections", sessionId=session)["values"]["workingDirectory"] == str(
            folder / "src"
        )


def test_dsh_resumes_logs_of_every_format_after_rehoming(other, cli, export, project, tmp_path, start_dsh):
    expected = {}
    for name in ("v3", "v4", "upgraded"):
        sample, _ = sample_home(name, tmp_path)
        before = Catalog(sample).refresh()
        result = cli("import", export(*before.by_id, home=sample), "--workspace", project, "--yes", home=other)
        assert result.status == 0, result.err
        after = Catalog(other).refresh()
        for id, session in before.by_id.items():
            generations = [
                sorted(p.name for p in s.folder(h).glob("*.zstd"))
                for s, h in ((session, sample), (after.by_id[id], other))
            ]
            assert generations[0] == generations[1]
        expected |= before.by_id

    dsh = start_dsh(other)

    assert titles(dsh) == {id: session.summary.title for id, session in expected.items()}
    roots = [session for session in expected.values() if not session.is_subagent and session.summary.turns]
    for format in (0, 3, 4):
        longest = max((session for session in roots if session.format == format), key=lambda s: s.cursor.seq)
        assert str(project) in dsh.resume(longest.id)


def test_page_reads_well_runs_nothing_and_loads_nothing(home, export, browser):
    hostile = '</title></pre><script>window.ran=1</script><img src="beside.png" onerror="window.ran=1">'
    log = new_log(home, hostile, turns=0)
    reply = f"{hostile}\n\n![x](beside.png) [x](javascript:window.ran=1)\n\n```python\ndef f(): ...\n```\n\n{'w' * 999}"
    log.exchange(hostile, reply, [ToolRun(hostile, {hostile: hostile}, hostile + " output")], reasoning=hostile)
    image = image_block(home, png())
    image["attachment"]["name"] = hostile
    attach(home, log, image)
    path = export(log, add_session(home, "Second", subagents=1), suffix=".html")
    page, requests = browser.new_page(viewport={"width": 420, "height": 2000}), []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: requests.append(message.text))  # where the policy reports what it blocks

    page.goto(path.as_uri())
    page.locator(".tool summary").click()

    assert (
        page.title() == page.locator("h1").first.inner_text() == page.locator(".prompt p").first.inner_text() == hostile
    )
    expect(page.get_by_text(hostile + " output")).to_be_visible()
    assert page.locator("h1").count() == 3
    assert page.evaluate("[window.ran, document.scripts.length, [...document.images].map(i => i.naturalWidth)]") == [
        None,
        0,
        [32],
    ]
    assert page.evaluate("document.documentElement.scrollWidth") <= 420
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    brightness = """([selector, name]) => getComputedStyle(document.querySelector(selector))[name]
        .match(/\\d+/g).slice(0, 3).reduce((sum, part) => sum + part / 765, 0)"""
    for scheme, sign in (("light", 1), ("dark", -1)):
        page.emulate_media(color_scheme=scheme)
        ground = page.evaluate(brightness, ["body", "backgroundColor"])
        assert all(
            sign * (ground - page.evaluate(brightness, [text, "color"])) > 0.4 for text in (".reply", ".k", "time")
        )
