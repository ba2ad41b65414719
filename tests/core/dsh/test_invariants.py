"""Each rule has a log that breaks it, and the real DSH says whether it is a rule."""

import copy
import io

import pytest

from dsh_companion.core.dsh.editing.copying import rewrite
from dsh_companion.core.dsh.editing.invariants import Violation
from dsh_companion.core.dsh.log import read_header
from tests.support.histories import Story, user_message
from tests.support.real_dsh import DshRefused

FILLER = {"type": "agent/inbox/spliced", "data": {"target": "next-step", "start": 0, "inserted": []}}


def sound(home):
    story = Story(home).tell("a", tools=1).title_from_prompt()
    with story.turn("b"):
        story.prune()
        story.reply("r")
    return story.compact().tell("c")


def changed(type, **fields):
    return lambda story: story.last(type)["data"].update(copy.deepcopy(fields))


def added(type, **data):
    return lambda story: story.add(type, data)


def emptied(type, index=-1):
    def empty(story):
        event = [event for event in story.events if event["type"] == type][index]
        story.events[event["seq"]] = {"seq": event["seq"], "time": event["time"], **FILLER}

    return empty


BREAKS = [
    ("dense seqs", lambda story: story.events[-1].update(seq=999)),
    ("only messages have a surfaceOp", lambda story: story.events[-1].update(surfaceOp="append")),
    ("message shape", lambda story: story.last("assistant/message").pop("surfaceOp")),
    ("message shape", lambda story: story.last("assistant/message")["data"].pop("stream")),
    ("message shape", changed("user/message", source={"kind": "plugin"})),
    ("turn order", changed("turn/start", turn=7)),
    ("step order", changed("step/start", step=2)),
    ("the open step", changed("assistant/message", step=2)),
    ("a call matches its message", changed("tool/call", arguments="{}")),
    ("a result has its call", emptied("tool/call")),
    ("every call has a result", emptied("tool/result", 0)),
    ("a result replaces only itself", lambda story: story.last("tool/result")["data"]["message"].update(id="other")),
    ("a replacement cites its span", lambda story: story.last("tool/result").update(sourceEventSeqs=[1])),
    ("a compaction names its exact span", emptied("assistant/message", 1)),
    ("spans lie on the surface", emptied("assistant/message", 2)),
    ("whole compactions", changed("compaction/end", compactionId="other")),
    ("titles cite prompts", changed("session/title", messageSeqs=[4])),
    ("titles cite prompts", changed("session/title", messageSeqs=[])),
    ("inbox bounds", added("agent/inbox/spliced", target="next-turn", start=0, removedCount=1, inserted=[])),
    ("unique ids", added("agent/inbox/spliced", target="next-turn", start=0, inserted=[user_message("x")] * 2)),
    ("references", added("command/done", commandId="c", kind="success")),
    ("references", added("image/offload", targets=[{"seq": 1, "imageIndexes": [0]}])),
    ("retry order", added("llm/retry-started", retryId="r", retry=1, turn=1, step=1)),
    ("dispatches", added("tool/ptc-dispatch", subCallId="s", rootCallId="r", parentCallId="r")),
    ("an open turn", added("request/context", provider="p", model="m")),
    ("a fork marks what it inherited", added("session/end-seed", inherited=True)),
    (
        "deliveries name their session",
        added("session-log-deepseek/delivery-accepted", sessionId="other", sessionFormatVersion=4, throughSeq=1),
    ),
]
FAIL_LATER = [
    ("closed turns", added("turn/start", turn=4)),
    ("goal rounds", changed("user/message", source={"kind": "goal", "round": 2})),
    ("calls and results stay together", lambda story: story.tell("d", tools=1).compact(keep=2)),
]


def check(story):
    path = story.write().path
    return rewrite(path, read_header(path)[0], io.BytesIO(), lambda facts, line_of: {})


@pytest.mark.parametrize(("rule", "spoil"), BREAKS + FAIL_LATER)
def test_broken_rule_is_named(home, rule, spoil):
    spoil(story := sound(home))
    with pytest.raises(Violation) as raised:
        check(story)
    assert raised.value.rule == rule


def test_real_dsh_opens_the_sound_log_and_none_of_the_broken_ones(home, start_dsh):
    good, broken = sound(home), [(rule, spoil, sound(home)) for rule, spoil in BREAKS]
    assert check(good).title == "a-prompt"
    for _, spoil, story in broken:
        spoil(story)
        story.write()
    dsh, opened = start_dsh(), []
    assert "the summary" in dsh.resume(good.id)
    for rule, _, story in broken:
        try:
            dsh.request("session/rename", sessionId=story.id, title="Opened")
            opened.append(rule)
        except DshRefused:
            pass
    assert opened == []
