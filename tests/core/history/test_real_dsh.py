"""Edits of logs that the real DSH wrote and has open, judged by the request that reaches the model and by its page."""

import json
import re
import uuid

import pytest
from playwright.sync_api import expect

from dsh_companion.core import places
from dsh_companion.core.changes.road import undo
from dsh_companion.core.dsh.storages import projection_path
from dsh_companion.core.history.plan import plan_exchange_deletion
from dsh_companion.core.host.status import look
from tests.support.histories import Editor, Story, events_of, lines_of, replacing, text
from tests.support.homes import contents, decoded
from tests.support.real_dsh import wait_until
from tests.support.scripted_model import blocks_of

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="


def check_strictly(messages):
    """As a strict provider does."""
    unanswered = set()
    for message in messages:
        blocks = blocks_of(message)
        assert blocks
        assert all(block["text"] for block in blocks if block["type"] == "text")
        assert {block["tool_use_id"] for block in blocks if block["type"] == "tool_result"} == unanswered
        unanswered = {block["id"] for block in blocks if block["type"] == "tool_use"}
    assert not unanswered


class Talk(Editor):
    def __init__(self, dsh, catalog, id):
        super().__init__(catalog.home, id, catalog)
        self.dsh = dsh

    def say(self, *names, then=""):
        for name in names:
            self.dsh.ask(self.id, f"{name}-prompt\n{then}\n!say {name}-reply")

    def prompt(self, content, mode="queue"):
        self.dsh.request("session/prompt", sessionId=self.id, requestId=str(uuid.uuid4()), mode=mode, content=content)

    def settle(self, turns):
        def ended():
            summary = self.history.session.summary
            return summary.turns >= turns and not summary.turn_is_open

        wait_until(lambda: ended() and not any(item["running"] for item in self.dsh.sessions().values()))

    def compact(self):
        before = self.history.session.summary.compacted_through
        self.dsh.call("commands/execute", agentId=self.id, line="/compact", submittedAttachments=[])
        wait_until(lambda: self.history.session.summary.compacted_through > before)

    def fork(self):
        return Talk(self.dsh, self.catalog, self.dsh.request("session/fork", sessionId=self.id)["sessionId"])

    def sent(self):
        """What the model gets with the next prompt."""
        sent = self.dsh.resume(self.id)
        check_strictly(json.loads(sent))
        request = next(request for request in reversed(self.dsh.model.requests) if request.get("tools"))
        assert "DeepSeek Harness" in json.dumps(request["system"])
        return sent

    def seen(self, page):
        """The text of DSH's page, with the session open in it."""
        last = self.history.page(self.history.session.summary.exchanges, 1)[0].replies[-1].text
        page.goto(look(self.catalog.home).bridge_for(self.id).session_url(self.id))
        expect(page.get_by_text(last, exact=True).first).to_be_visible()
        return page.locator("body").inner_text()


def marks(words):
    return re.findall(r"\b\w+-(?:prompt|reply)\b", words)


def tool(name, **arguments):
    return f"!tool {name} {json.dumps(arguments)}"


@pytest.fixture
def talk(start_dsh, catalog, project):
    (project / "AGENTS.md").write_text("Standing house rules.")
    (project / "notes.txt").write_text("gone from a file")
    dsh = start_dsh(connected=True)
    return Talk(dsh, catalog, dsh.create_session(project))


def test_every_kind_of_exchange_leaves_request_and_page_and_returns_in_place(talk, browser, home):
    dsh, page = talk.dsh, talk.dsh.open_page(browser)
    talk.say("first")
    todos = [{"content": "gone todo", "status": "pending"}]
    chain = [tool("read", file_path="notes.txt"), tool("bash", description="gone job", command="echo gone output")]
    talk.say("tools", then="\n".join([*chain, tool("todo_write", todos=todos)]))
    talk.say("kept")
    dsh.send(talk.id, "steered-prompt\n!sleep 0.4\n!say steered-reply")
    talk.prompt(text("steering-prompt\n!say steering-reply"), "steer")
    talk.settle(4)
    dsh.ask(talk.id, "failed-prompt\n!fail 400")
    talk.say("parent", then=tool("subagent", description="helper", prompt="Help\n!sleep 0.3\n!say gone answer"))
    talk.settle(7)
    talk.prompt([*text("image-prompt\n!say image-reply"), {"type": "image", "mediaType": "image/png", "data": PNG}])
    talk.settle(8)
    talk.say("goal", then=tool("create_goal", objective="Pass the tests", max_goal_rounds=1))
    talk.settle(10)
    talk.say("last")
    original = lines_of(talk.path)
    assert [len(row.prompts) for row in talk.rows()] == [1, 1, 1, 2, 1, 1, 1, 1, 1]
    sent, seen = talk.sent(), talk.seen(page)
    assert all(words in sent for words in ("gone from a file", "gone output", "gone answer", '"image"'))
    assert "(400)" in seen or "INVALID_REQUEST" in seen
    everything = marks(sent)

    def judge(*gone):
        """Each judgement is one more exchange, so a restore always comes after later turns."""
        sent, seen = talk.sent(), talk.seen(page)
        assert marks(sent) == [mark for mark in everything if mark.split("-")[0] not in gone]
        assert {mark.split("-")[0] for mark in marks(seen)} == {m.split("-")[0] for m in everything} - set(gone)
        assert "Standing house rules." in sent
        assert "Current runtime context" in sent
        return sent, seen

    talk.delete(1, 9)
    assert "first-prompt" not in projection_path(home, talk.id).read_text("utf-8")
    assert "first-prompt" not in json.dumps(dsh.sessions()[talk.id])
    assert "first-prompt" not in json.dumps(dsh.request("session/projections", sessionId=talk.id))
    judge("first", "last")

    assert "The goal stays" in " ".join(plan_exchange_deletion(talk.catalog, talk.id, [8]).truths)
    talk.delete(2, 4, 5, 6, 7, 8)
    talk.restore(1, 9)
    gone = ("tools", "steered", "steering", "failed", "parent", "image", "goal")
    sent, seen = judge(*gone)
    assert not re.search(r'gone |"image"|tool_use', sent)
    assert not re.search(r"gone |\(400\)|INVALID_REQUEST", seen)
    assert not re.search(f"({'|'.join(gone)})-(prompt|reply)|gone ", b"".join(lines_of(talk.path)).decode())
    goal = dsh.call("commands/execute", agentId=talk.id, line="/goal", submittedAttachments=[])
    assert "Pass the tests" in json.dumps(goal)

    everyone = range(1, len(talk.rows()) + 1)
    talk.delete(*everyone)
    sent, _ = judge("first", "kept", "last", *gone)
    assert sent.count("Go on.") == 1

    talk.restore(*everyone)
    assert lines_of(talk.path)[: len(original)] == original
    assert '"image"' in judge()[0]


def test_compactions_forks_and_edits(talk, browser):
    page = talk.dsh.open_page(browser)
    talk.say("one", "two", "three", then="padding " * 300)
    talk.delete(2)
    hollow_fork = talk.fork()
    talk.restore(2)
    assert marks(talk.sent()).count("two-prompt") == 1
    assert "two-" not in hollow_fork.sent() + hollow_fork.seen(page)
    hollow_fork.restore(2)
    hollow_fork.delete(3)
    assert set(marks(hollow_fork.sent())) == {"one-prompt", "one-reply", "two-prompt", "two-reply"}
    assert set(marks(hollow_fork.seen(page))) == {"one-prompt", "one-reply", "two-prompt", "two-reply"}

    talk.edit(3, talk.shown(3).prompts[0], "改过 new-prompt")
    receipt = talk.edit(3, talk.shown(3).replies[0], "new-reply")
    for words in (talk.sent(), talk.seen(page)):
        assert "改过 new-prompt" in words
        assert "new-reply" in words
        assert "three-" not in words
    undo(talk.catalog, receipt)
    assert marks(talk.sent())[-2:] == ["new-prompt", "three-reply"]

    talk.delete(2)
    talk.compact()
    assert "two-" not in json.dumps(talk.dsh.model.requests[-1]["messages"])
    talk.say("after")
    number = len(talk.rows())
    talk.restore(2)
    talk.delete(1, number)
    talk.edit(number - 1, talk.shown(number - 1).compactions[0], "better-reply")
    assert marks(talk.sent()) == ["better-reply"]
    seen = talk.seen(page)
    assert "two-reply" in seen
    assert not {"one-prompt", "one-reply", "after-prompt", "after-reply"} & set(marks(seen))


def test_traps_of_a_compaction_made_while_hollow(talk, home, catalog):
    talk.say("one", then="padding " * 300)
    talk.dsh.ask(talk.id, f"cut-prompt\n{tool('read', file_path='notes.txt')}\n!fail 400")
    talk.delete(2)
    talk.compact()  # keeps the last message, which is the placeholder of the result
    assert talk.restore(2).done[0].notes == (
        "1 tool call stays hidden, since a compaction has parted it from its result.",
    )
    assert "gone from a file" not in talk.sent()

    pruned, covered = Story(home).tell("old", tools=1), Story(home).tell("old", tools=1)
    for story in (pruned, covered):
        with story.turn("next " * 500):
            story.prune()
            story.reply("done")
    covered.compact().write()
    editors = [Talk(talk.dsh, catalog, story.write().id) for story in (pruned, covered)]
    for editor in editors:
        editor.delete(1)
        assert "old-" not in editor.sent()
        assert b"old-" not in decoded(editor.path)
    before_the_summary = next(event["seq"] for event in covered.events if event["type"] == "compaction/start") - 1
    fork = talk.dsh.request("session/fork", sessionId=covered.id, atSeq=before_the_summary)["sessionId"]
    assert "(removed)" in Talk(talk.dsh, catalog, fork).sent()  # and no empty message
    editors[0].compact()  # cites the result's placeholder, so its shortened copy cannot come back
    for editor in editors:
        editor.restore(1)
        assert "old-" not in editor.sent()
        assert editor.shown(1).prompts[0].text == "old-prompt"
    assert events_of(covered.path)[: len(covered.events)] == covered.events
    assert "compaction/prune" not in {event["type"] for event in events_of(pruned.path)}

    story = Story(home).tell("dropped", "left")
    with story.turn("housekeeping", kind="plugin:trim"):
        note = {"id": "t", "role": "developer", "content": [], "source": {"kind": "plugin:trim"}}
        story.add("developer/message", {**story.where, "message": note}, **replacing([5, 8]))
    editor = Talk(talk.dsh, catalog, story.write().id)
    editor.delete(1, 2)
    editor.restore(1, 2)
    assert marks(editor.sent()) == ["left-prompt", "left-reply"]


def test_retries_approvals_and_tools_called_from_code(talk, catalog, project):
    def cancel_after(type, turns):
        wait_until(lambda: type in {event.type for exchange in talk.history.transcript() for event in exchange.events})
        talk.dsh.request("session/cancel", sessionId=talk.id)
        talk.settle(turns)

    talk.dsh.send(talk.id, "gone\n!fail 500")
    cancel_after("llm/retry-started", 1)
    wider = {"sandbox_permissions": "danger-full-access", "justification": "gone"}
    talk.dsh.send(talk.id, "gone\n" + tool("bash", description="gone", command="echo gone", **wider))
    cancel_after("approval/asked", 2)
    coded = Talk(talk.dsh, catalog, talk.dsh.create_session(project, agentPreset="ptc"))
    coded.say("gone", then=tool("run_code", description="gone", code='await tools.read({file_path: "notes.txt"})'))
    assert b"tool/ptc-dispatch" in decoded(coded.path)
    for editor, numbers in ((talk, [1, 2]), (coded, [1])):
        editor.delete(*numbers)
        assert not re.search(rb'"gone', decoded(editor.path))
        assert '"gone' not in editor.sent()
        editor.restore(*numbers)
        assert '"gone' in editor.sent()


def test_prompts_that_came_by_the_plan_command_or_were_changed_in_the_queue(talk, home):
    dsh = talk.dsh
    dsh.ask(talk.id, "Hello.")
    dsh.call("commands/execute", agentId=talk.id, line="/plan planned-prompt \ud83d", submittedAttachments=[])
    talk.settle(2)
    dsh.send(talk.id, "slow-prompt\n!sleep 1")
    talk.prompt(text("drafted-prompt"))
    wait_until(lambda: b"drafted-prompt" in decoded(talk.path))
    (queued,) = next(event["data"]["inserted"] for event in events_of(talk.path) if "drafted-prompt" in str(event))
    change = {"kind": "edit", "content": text("queued-prompt")}
    dsh.request("session/updateQueue", sessionId=talk.id, itemId=queued["id"], action=change)
    talk.settle(4)
    original = lines_of(talk.path)

    def logged():
        return set(re.findall("(?:planned|edited|slow|drafted|queued)-prompt", decoded(talk.path).decode()))

    talk.edit(2, talk.shown(2).prompts[0], "edited-prompt")
    assert logged() == {"edited-prompt", "slow-prompt", "drafted-prompt", "queued-prompt"}
    talk.delete(2, 4)
    assert logged() == set(marks(talk.sent())) == {"slow-prompt"}
    assert "You are in plan mode" in json.dumps(dsh.model.requests[-1])
    assert not re.search(b"(planned|edited|queued)-prompt", b"".join(contents(places.cache_folder(home)).values()))
    talk.restore(2, 4)
    talk.edit(2, talk.shown(2).prompts[0], None)
    assert lines_of(talk.path)[: len(original)] == original


def test_running_session_is_refused_and_left_running(talk, cli):
    talk.say("one")
    talk.dsh.send(talk.id, "two\n!sleep 5")
    result = cli("history", "delete", talk.id, 1, "--yes")
    assert result.status == 1
    assert "has not ended" in result.err
    assert talk.dsh.sessions()[talk.id]["running"]
    talk.dsh.request("session/cancel", sessionId=talk.id)
    talk.settle(2)
    assert cli("history", "delete", talk.id, 2, "--yes").status == 0
    assert "!sleep" not in talk.sent()
