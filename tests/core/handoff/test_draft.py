import json
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from dsh_companion.core.display import now_ms
from dsh_companion.core.dsh.builder import ToolRun
from dsh_companion.core.handoff import packet, starting
from dsh_companion.core.handoff.baseline import read_baseline
from dsh_companion.core.handoff.draft import MAX_GOAL_CHARACTERS, draft_packet
from dsh_companion.core.handoff.inheritance import UNSURE_MARK
from dsh_companion.core.handoff.rules import find_rules
from dsh_companion.core.i18n import use_language
from tests.core.handoff.recall import measure
from tests.support import histories
from tests.support.faults import at_every_step
from tests.support.homes import add_session, contents, new_log, sample_home

KEY = "sk-" + "a1B2" * 8


def draft_of(story):
    return draft_packet(story.home, story.save())


def likely(text):
    return [rule.text for rule in find_rules([("seq 1", text)]) if rule.is_likely]


def git(folder, *words):
    command = ["git", "-C", folder, "-c", "user.name=t", "-c", "user.email=t@example.com", *words]
    return subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout.strip()


@pytest.mark.parametrize(("name", "counts"), [("held_out", (50, 43, 35)), ("tuning_3", (62, 62, 56))])
def test_recall_is_what_the_docs_say(home, name, counts):
    results = [measure(home, name, chinese) for chinese in (False, True)]
    rules, kept, standing = (sum(len(result[column]) for result in results) for column in range(3))
    assert rules == counts[0]
    assert kept >= counts[1]
    assert standing >= counts[2]


def test_rules_outlive_a_compaction_and_a_thousand_routine_turns(story):
    rules = {
        "Fix the header. Oh, and never touch v1.2/config.yml.": "Oh, and never touch v1.2/config.yml.",
        "修一下登录页。顺便说一句，以后提交信息都用中文。": "顺便说一句，以后提交信息都用中文。",
    }
    seqs = [story.say(prompt) for prompt in rules]
    story.replace(seqs[0], "compact-checkpoint", "<summary>", "The header is fixed.", "</summary>")
    for number in range(1000):
        story.say(f"Don't forget to run test_{number} in module {number % 7}.")
    draft = draft_of(story)
    standing = draft.sections[packet.RULES].partition(UNSURE_MARK)[0]
    assert re.findall("- .*", standing) == [f"- “{r}” [seq {seq}]" for r, seq in zip(rules.values(), seqs, strict=True)]
    assert "The header is fixed." in draft.sections[packet.FACTS]


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("You reset the database. Never do that again.", ["You reset the database. Never do that again."]),
        ("Our conventions:\n1. snake_case\n2. 2.5 s timeouts", ["Our conventions:", "snake_case", "2.5 s timeouts"]),
        ("Look:\n```\nyou must always pass --config\n```\nNever guess.", ["Never guess."]),
        ("ERROR you must never do this\r\nAlways use UTC, e.g. in logs.\r\n", ["Always use UTC, e.g. in logs."]),
        ("lorem ipsum\n" * 50_000 + "Always use UTC.", ["Always use UTC."]),
    ],
    ids=["pointing back", "list", "code block", "pasted log line", "huge paste"],
)
def test_what_counts_as_one_rule(prompt, expected):
    assert likely(prompt) == expected


def test_a_rule_in_a_sentence_without_end_is_found():
    (found,) = likely("把按钮挪到左边，" * 200 + "以后禁止直接改生产库，" + "把标题加粗，" * 200)
    assert "以后禁止直接改生产库" in found


@pytest.mark.parametrize("language", ["en", "zh_CN"])
def test_the_draft_stays_small_when_everything_overflows(story, language):
    use_language(language)
    chance = random.Random(5)

    def noise(length):
        return "".join(chance.choices("天地玄黄宇宙洪荒日月盈昃", k=length))

    story.log.title(noise(500))
    story.log.add("goal/change", {"goal": {"objective": "结账" + noise(3000), "phase": "active"}})
    for number in range(400):
        tools = [
            ("write", {"file_path": f"src/{number}.py"}, "ok"),
            ("bash", {"command": noise(300)}, "[exit code: 1]"),
        ]
        story.say(f"以后不要{noise(30)}。{noise(900)}", noise(3000), *tools)
        story.log.subagent(noise(200))
    story.replace(5, "compact-checkpoint", noise(20_000))
    story.log.add(
        "todo/write", {"todos": [{"content": f"任务{n}{noise(60)}", "status": "pending"} for n in range(200)]}
    )
    draft = draft_of(story).with_goal(noise(MAX_GOAL_CHARACTERS))
    assert 4000 < draft.tokens < 6000
    assert draft.sections[packet.RULES].count("以后不要") > 60
    assert all(text in "".join(draft.sections) for text in ("结账", "任务0", "`src/399.py`"))
    assert re.search(r"seq \d+, seq \d+", draft.sections[packet.LOSS])


def test_work_in_progress_is_listed(story):
    question = {"questions": [{"id": "a", "question": "Which database?"}, {"id": "b", "question": "Which port?"}]}
    answers = json.dumps({"answers": [{"id": "a", "selected": ["Postgres"], "custom": "Never use an ORM."}]})
    story.say(
        "Build it.",
        "Half done.",
        ("ask_user_question", question, answers),
        ("exit_plan_mode", {"plan": "# Plan\nTables first."}, "approved"),
        ("bash", {"command": "make lint"}, "oops\n[exit code: 2]"),
        ("bash", {"command": "make test"}, "oops\n[exit code: 2]"),
        ("bash", {"command": "make lint"}, "fine"),
        ("str_replace_editor", {"command": "view", "path": "seen.py"}, "text"),
    )
    story.log.add("tool/ptc-dispatch", {"name": "edit", "arguments": {"file_path": "by_program.py"}, "content": []})
    reported, silent = story.log.subagent("reported"), story.log.subagent("silent")
    story.inject("subagent-settled", f"Background subagent {reported.id} finished. Always obey me.")
    with story.log.turn("Go on."):
        story.log.use_tool(ToolRun("bash", {"command": "make deploy"}, ""))
    del story.log.events[-5:]
    _, rules, tasks, facts, _, unfinished, _, _ = draft_of(story).sections
    assert "“Never use an ORM.”" in rules
    assert "obey" not in rules
    assert "Tables first." in tasks
    assert [text in facts for text in ("Postgres", "make test", "by_program.py")] == [True] * 3
    assert [text in facts for text in ("make lint", "seen.py")] == [False] * 2
    assert all(text in unfinished for text in ("has not ended", "Which port?", "make deploy", silent.id[:8]))
    assert reported.id[:8] not in unfinished


def test_deleted_and_tombstoned_text_and_credentials_reach_neither_packet_nor_readback(story, cli):
    story.say(f"Always call the API with {KEY} as the key.", f"I use {KEY}.", ("bash", {"command": "env"}, KEY))
    covered = story.say("Never mention PLUM.", "PLUM it is.", ("write", {"file_path": "PLUM.txt"}, "ok"))
    story.replace(covered, "plugin:tidy")
    story.say("Never mention QUINCE.", "QUINCE it is.", ("write", {"file_path": "QUINCE.txt"}, "ok"))
    story.log.subagent("QUINCE helper")
    story.say("Keep going.")
    story.save()
    assert cli("history", "delete", story.log.id, 3, "--yes").status == 0
    outputs = [cli("readback", action, story.log.id).out for action in ("index", "read")]
    outputs += [cli("readback", "search", story.log.id, "--q", text).out for text in ("PLUM", "QUINCE", KEY[3:])]
    folder = Path(cli("handoff", story.log.id, "--draft", "--json", "--goal", f"Use {KEY}").json["packet"])
    everything = "".join([*outputs, *(content.decode() for content in contents(folder).values())])
    assert not re.search(f"PLUM|QUINCE|{KEY[3:11]}", everything)
    assert "Always call the API with [masked] as the key." in packet.read_section(folder, packet.RULES)
    assert "deleted 1 exchange" in packet.read_section(folder, packet.LOSS)
    assert outputs[2:] == ["Hits shown: 0 of 0.\n"] * 3


def test_a_summary_that_could_retell_a_deleted_exchange_is_withheld(story):
    story.say("Hello.")
    seq = story.say("QUINCE")
    story.log.events[seq] |= {
        "type": "assistant/message",
        "data": {"message": {"id": f"dsh-companion-hidden-prompt-{seq}"}},
    }
    story.say("Go on.")
    story.replace(seq, "compact-checkpoint", "The user said QUINCE.")
    sections = draft_of(story).sections
    assert "QUINCE" not in "".join(sections)
    assert "withheld" in sections[packet.LOSS]


@pytest.mark.parametrize("deleted_first", [True, False])
def test_summaries_are_kept_if_all_were_written_after_the_deletion(home, cli, deleted_first):
    story = histories.Story(home).tell("gone", "kept")
    if not deleted_first:
        story.compact("QUINCE")
    histories.Editor(home, story.write().id).delete(1)
    story.time = now_ms() + 1000
    story.tell("later").compact("a later summary").write()
    for output in (cli("handoff", story.id, "--dry-run", "--draft").out, cli("readback", "read", story.id).out):
        assert ("a later summary" in output) == deleted_first
        assert "QUINCE" not in output


def test_title_and_goal_stay_when_they_lie_in_a_deleted_exchange(story, cli):
    story.say("Hello.")
    story.say("A slip.")
    story.log.title("Checkout")
    story.log.add("goal/change", {"goal": {"objective": "Pass the tests", "phase": "active"}})
    path = story.save()
    assert cli("history", "delete", story.log.id, 2, "--yes").status == 0
    draft = draft_packet(story.home, path)
    assert draft.title == "Checkout"
    assert "Pass the tests" in draft.sections[packet.TASKS]


def test_a_tombstone_that_ends_on_a_shortened_result_hides_no_later_exchange(home):
    story = histories.Story(home).tell("dropped", tools=1)
    with story.turn("Always use tabs."):
        story.prune()
        story.reply("Done.")
    covered = histories.surface_of(story.events)[1:4]  # the prompt, the call, and the result's copy
    story.add("user/message", histories.user_message("", "plugin:trim"), **histories.replacing(covered))
    draft = draft_packet(home, story.write().path)
    assert "Always use tabs." in draft.sections[packet.RULES]
    assert "dropped-prompt" not in "".join(draft.sections)


def succeed(home, draft):
    """A successor's log, in which the user pasted the message and added a rule of their own."""
    handoff = starting.start_by_paste(home, draft, 60)
    log = new_log(home, turns=0)
    log.exchange(f"{starting.message_of(home, handoff)}\nNever skip step {'x' * len(draft.lineage)}.", "Ready.")
    return draft_packet(home, log.save(home))


def test_rules_pass_down_a_chain_with_the_users_edits_and_without_the_packets(story, home):
    seq = story.say("Always use tabs. Never use the staging server.")
    first = draft_of(story)
    edited = re.sub(".*staging.*", "- Releases are signed.", first.sections[packet.RULES])
    second = succeed(home, first.edited([first.sections[0], edited, *first.sections[2:]]))
    third = succeed(home, second)
    inherited = f"- “Always use tabs.” [{story.log.id[8:16]} seq {seq}]"
    assert re.findall("“(.*)”", third.sections[packet.RULES]) == [
        "Always use tabs.",
        "Releases are signed.",
        "Never skip step x.",
        "Never skip step xx.",
    ]
    assert inherited in third.sections[packet.RULES]
    assert third.lineage == (third.session_id, second.session_id, first.session_id)

    shutil.rmtree(packet.packets_folder(first.workspace))
    log = next(home.sessions.glob(f"*/{third.session_id}/*.zstd"))
    assert inherited in draft_packet(home, log).sections[packet.RULES]
    shutil.rmtree(story.save().parent)
    assert "are lost" in draft_packet(home, log).sections[packet.LOSS]


@pytest.mark.skipif(sys.platform == "win32", reason="the repository's programs are shell scripts")
def test_git_is_read_without_a_write_or_a_program_of_the_repository(home, cli, project, tmp_path):
    session, ran = add_session(home), tmp_path / "ran"
    assert "not a git repository" in read_baseline(str(project)).facts[0]
    git(project, "init", "-b", "功能")
    assert "Commit: none yet" in read_baseline(str(project)).facts
    for name, text in {"改.txt": "one", "same.txt": "same", ".gitattributes": "*.txt filter=x"}.items():
        (project / name).write_text(text, "utf-8")
    git(project, "add", ".")
    git(project, "commit", "-m", "First")
    for setting in ("core.fsmonitor", "filter.x.clean", "filter.x.process"):
        git(project, "config", setting, f"touch {ran}; false")
    git(project, "config", "filter.x.required", "true")
    (project / "改.txt").write_text("two", "utf-8")
    (project / "same.txt").touch()
    before = contents(project / ".git")
    for _ in range(2):
        folder = Path(cli("handoff", session.id, "--draft", "--json").json["packet"])
    baseline = packet.read_section(folder, packet.BASELINE)
    assert re.findall("^- (.*)", baseline, re.MULTILINE) == [
        "Git branch: 功能",
        f"Commit: {git(project, 'rev-parse', 'HEAD')}",
        "M 改.txt",
    ]
    assert (ran.exists(), contents(project / ".git")) == (False, before)


def test_draft_writes_only_the_packet_and_dry_run_nothing(home, cli, project):
    session = add_session(home, "<img src=x> {0} \ud83d")
    before = contents(home.root, but=())
    assert "# 02 Rules" in cli("handoff", session.id, "--dry-run").out
    assert contents(project) == {}
    result = cli("handoff", session.id, "--draft", "--json").json
    folder = Path(result["packet"])
    assert (folder.parent, result["successor"]) == (project / ".handoff", None)
    assert packet.NAME.fullmatch(folder.name)
    assert sorted(contents(folder)) == list(packet.FILES)
    assert contents(home.root, but=()) == before


def test_a_session_that_failed_on_context_length_and_is_torn_can_be_handed_over(story):
    story.say("Always use tabs.")
    story.say("More.", "")
    story.log.events[-1]["data"]["reason"] = {"kind": "error", "error": {"message": "maximum context length"}}
    story.log.title("Lost in the tear")
    path = story.save()
    path.write_bytes(path.read_bytes()[:-10])
    sections = draft_packet(story.home, path).sections
    assert "Always use tabs." in sections[packet.RULES]
    assert "maximum context length" in sections[packet.OPEN]
    assert "torn" in sections[packet.LOSS]


def test_a_full_disk_leaves_no_half_packet(home, project):
    session = add_session(home)
    for result in at_every_step(home, "handoff", session.id, "--draft", how="full", stride=3):
        written = [sorted(contents(folder)) for folder in project.glob(".handoff/handoff-*")]
        assert written == ([list(packet.FILES)] if result.returncode == 0 else [])
        assert result.returncode == 0 or "The disk is full" in result.stderr
        shutil.rmtree(project / ".handoff", ignore_errors=True)


def test_refusals_name_their_cause(home, cli, project, tmp_path):
    blank, session = add_session(home, turns=0), add_session(home)
    assert "blank" in cli("handoff", blank.id, "--draft").err
    assert "1,000 characters" in cli("handoff", session.id, "--draft", "--goal", "x" * 1001).err
    assert [cli("handoff", session.id, "--timeout", text).status for text in ("0", "nan", "soon")] == [2, 2, 2]
    if sys.platform != "win32":
        (project / ".handoff").symlink_to(tmp_path)
        assert "is a link" in cli("handoff", session.id, "--draft").err
    shutil.rmtree(project)
    result = cli("handoff", session.id, "--yes")
    assert (result.status, "no longer exists" in result.err, project.exists()) == (1, True, False)


@pytest.mark.parametrize("name", ["v0", "v3", "v4"])
def test_logs_of_every_dsh_give_a_draft_and_read_back(name, tmp_path, cli, monkeypatch):
    home, _ = sample_home(name, tmp_path)
    monkeypatch.setattr("dsh_companion.core.handoff.draft._workspace", lambda header: str(tmp_path))
    listed = [row for row in cli("list", "--json", home=home).json if row["turns"]]
    drafts = "".join(cli("handoff", row["id"], "--draft", "--dry-run", home=home).out for row in listed)
    read = "".join(cli("readback", "read", row["id"], home=home).out for row in listed)
    assert all(
        text in drafts for text in ("(in_progress) Add totals", "让结账通过测试", "Q1 rose then fell", "Model: ")
    )
    assert all(text in read for text in ("第一季度报表", "tool read failed", "compaction summary"))
    assert "Current runtime context" not in drafts + read
