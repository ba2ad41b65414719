"""How many standing instructions reach the draft: `python -m tests.core.handoff.recall [held_out|development]`."""

import random
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from dsh_companion.core.handoff import packet
from dsh_companion.core.handoff.draft import draft_packet
from dsh_companion.core.handoff.inheritance import UNSURE_MARK
from tests.support.homes import empty_home, new_log

LABEL = re.compile("⟦(.*?)⟧")
LONG = 1000


def sessions_of(name):
    text = Path(__file__).with_name("rule_sets").joinpath(f"{name}.txt").read_text("utf-8")
    return [[line.replace("\\n", "\n") for line in block.splitlines()[1:]] for block in text.split("\n==")[1:]]


def is_chinese(prompts):
    return bool(re.search("[\u4e00-\u9fff]", prompts[0]))


def lengthened(prompts, seed):
    """The prompts, then their ordinary ones over and over. A made-up name in each sentence keeps those distinct."""
    chance = random.Random(seed)
    ordinary = [prompt for prompt in prompts if "⟦" not in prompt and "```" not in prompt]

    def varied(prompt):
        name = "".join(chance.choices("bdgklmrvz", k=6))
        return re.sub(r"(?<![.?!。？！])([.?!。？！]+(?= |$)|[。？！]|$)", rf" {name}\1", prompt)

    return prompts + [varied(chance.choice(ordinary)) for _ in range(LONG - len(prompts))]


def measure(home, prompts, misses=None):
    log = new_log(home, turns=0)
    for prompt in prompts:
        log.exchange(LABEL.sub(r"\1", prompt), "Done.")  # a reply that gives nothing away
    draft = draft_packet(home, log.save(home))
    section = draft.sections[packet.RULES]
    likely = section.partition(UNSURE_MARK)[0]
    rules = [rule for prompt in prompts for rule in LABEL.findall(prompt)]

    def holds(text, rule):
        """Every sentence of it, word for word."""
        return all(part in text for part in re.split(r"(?<=[.!?]) |(?<=[。！？])", rule))

    def others(text):
        return [line for line in re.findall("“(.*)” ", text) if not any(r in line or line in r for r in rules)]

    if misses is not None:
        misses += [f"missed: {rule}" for rule in rules if not holds(likely, rule)]
        misses += [f"extra: {line}" for line in others(likely)]
    return Counter(
        rules=len(rules),
        kept=sum(holds(section, rule) for rule in rules),
        likely=sum(holds(likely, rule) for rule in rules),
        others_likely=len(others(likely)),
        others_kept=len(others(section)),
        turns=len(prompts),
        tokens=draft.tokens,
    )


def report(home, name):
    """By language: the sessions as written, and all of them joined at the start of one long session."""
    for language, chinese in (("English", False), ("Chinese", True)):
        sessions = [prompts for prompts in sessions_of(name) if is_chinese(prompts) == chinese]
        yield language, "as written", sum((measure(home, prompts) for prompts in sessions), Counter())
        yield language, "long", measure(home, lengthened([prompt for one in sessions for prompt in one], seed=1))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for language, shape, counts in report(empty_home(Path(folder, "home")), (*sys.argv, "held_out")[1]):
            print(language, shape, *(f"{name}={count}" for name, count in counts.items()))
