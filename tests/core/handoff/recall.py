"""How many standing instructions reach the draft: `python -m tests.core.handoff.recall [SET] [--misses]`.

A set's prompts of one language are spread over a session of 1,000 turns. Its ordinary requests fill the other turns.
"""

import argparse
import random
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

from dsh_companion.core.dsh.builder import ToolRun
from dsh_companion.core.handoff import packet
from dsh_companion.core.handoff.draft import draft_packet
from dsh_companion.core.handoff.inheritance import UNSURE_MARK
from tests.support.histories import Story
from tests.support.homes import empty_home

LABEL = re.compile("⟦(.*?)⟧")
TURNS, COMPACTED_AT = 1000, 600
NOUNS = "slot order user cart stock price batch token queue cache report filter clinic route label audit"
VERBS = "load save build parse sync check merge render fetch apply"
THINGS = {
    False: ("login search export upload billing profile invite archive", "page form dialog job panel flow"),
    True: ("登录 搜索 导出 上传 账单 资料 邀请 归档", "页面 表单 弹窗 任务 面板 流程"),
}


class Recall(NamedTuple):
    rules: list[str]
    kept: list[str]  # anywhere in the section, word for word
    standing: list[str]  # listed as standing instructions
    lines: int
    tokens: int


def prompts_of(name, chinese):
    text = Path(__file__).with_name("rule_sets").joinpath(f"{name}.txt").read_text("utf-8")
    sessions = [[line.replace("\\n", "\n") for line in block.splitlines()[1:]] for block in text.split("\n==")[1:]]
    return [prompt for prompts in sessions if is_chinese(prompts[0]) == chinese for prompt in prompts]


def is_chinese(text):
    return bool(re.search("[\u4e00-\u9fff]", text))


def filled(template, chance):
    def pick(words):
        return chance.choice(words.split())

    def value(slot):
        if slot[1] == "thing":  # plain words, so that a repeated request cannot be told by its shape
            chinese = is_chinese(template)
            return ("" if chinese else " ").join(map(pick, THINGS[chinese]))
        file = f"src/{pick(NOUNS)}/{pick(NOUNS)}_{pick(VERBS)}.py"
        name = pick(VERBS) + pick(NOUNS).title() + pick(NOUNS).title()
        return {"file": file, "name": name, "n": str(chance.randint(2, 900))}[slot[1]]

    return re.sub(r"\{(file|name|n|thing)\}", value, template)


def long_session(home, prompts, chance):
    """With files written, failed commands, todo lists and a compaction, which compete for room in the packet."""
    prompts, ordinary = list(prompts), [prompt for prompt in prompts if not LABEL.search(prompt)]
    while len(prompts) < TURNS:
        prompts.insert(chance.randint(1, len(prompts)), chance.choice(ordinary))
    story = Story(home)
    for turn, prompt in enumerate([filled(prompt, chance) for prompt in prompts], 1):
        with story.turn(LABEL.sub(r"\1", prompt)):
            if turn % 3 == 0:
                story.use_tool(ToolRun("write", {"file_path": filled("{file}", chance), "content": "x"}, "ok"))
            if turn % 7 == 0:
                story.use_tool(ToolRun("bash", {"command": filled("pytest {file}", chance)}, "[exit code: 1]"))
            if turn % 50 == 0:
                story.add("todo/write", {"todos": [todo(chance) for _ in range(12)]})
            story.reply("Done.")  # which gives nothing away
        if turn == COMPACTED_AT:
            line = "- {name} in {file} was reworked and has {n} tests."
            story.compact("\n".join(filled(line, chance) for _ in range(120)))
    return story.write().path


def todo(chance):
    content = filled("Rework {name} in {file}", chance)
    return {"content": content, "status": chance.choice(["pending", "completed", "in_progress"])}


def measure(home, name, chinese):
    prompts = prompts_of(name, chinese)
    draft = draft_packet(home, long_session(home, prompts, random.Random(1)))
    section, rules = draft.sections[packet.RULES], [rule for prompt in prompts for rule in LABEL.findall(prompt)]

    def held_by(text):
        return [rule for rule in rules if all(part in text for part in re.split(r"(?<=[.!?]) |(?<=[。！？])", rule))]

    standing = section.partition(UNSURE_MARK)[0]
    return Recall(rules, held_by(section), held_by(standing), section.count("\n- “"), draft.tokens)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("set", nargs="?", default="held_out")
    parser.add_argument("--misses", action="store_true", help="whoever tunes on these needs a new held-out set")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        home = empty_home(Path(folder, "home"))
        for language in ("English", "Chinese"):
            rules, kept, standing, lines, tokens = measure(home, arguments.set, language == "Chinese")
            print(f"{language}: {len(kept)} of {len(rules)} kept, {len(standing)} as standing; {lines=} {tokens=}")
            for rule in rules if arguments.misses else ():
                if rule not in standing:
                    print("  unsure:" if rule in kept else "  missed:", rule)
