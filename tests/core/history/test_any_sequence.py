"""Seeded mixes of deletes, edits, restores and new turns, against a model of what should be there."""

import random
import re

import pytest

from dsh_companion.core import places
from dsh_companion.core.changes.road import undo
from dsh_companion.core.display import now_ms
from dsh_companion.core.dsh.builder import ToolRun
from tests.support.histories import Editor, Story, events_of, lines_of, surface_of

MARK = re.compile(r"x\d+-(?:prompt|reply|steering|edit\d+)")


class Walk:
    def __init__(self, home, seed):
        self.random, self.story = random.Random(seed), Story(home)
        self.texts, self.originals, self.deleted, self.count = {}, {}, set(), 0  # texts by (number, seq)
        for _ in range(4):
            self.grow()
        self.editor = Editor(home, self.story.id)

    def grow(self):
        story, chance, first = self.story, self.random.random, len(self.story.events)
        self.count += 1
        name = f"x{self.count}"
        with story.turn(f"{name}-prompt 你好"):
            if self.count == 1:
                story.title_from_prompt()
            if chance() < 0.4:
                story.prune()
            for _ in range(self.random.randrange(3)):
                story.use_tool(ToolRun("bash", {"command": f"{name}-call"}, f"{name}-output " * 9))
                if chance() < 0.3:
                    story.steer(f"{name}-steering")
            story.reply(f"{name}-reply", "thinking")
        for event in story.events[first:]:
            if event["type"] in ("user/message", "assistant/message"):
                for block in event["data"].get("message", event["data"])["content"]:
                    if block["type"] == "text":
                        self.texts[self.count, event["seq"]] = self.originals[self.count, event["seq"]] = block["text"]
        if chance() < 0.2:
            with story.turn(f"{name}-notice", kind="subagent-settled"):
                story.reply("", "noted")
        if chance() < 0.15:
            self.compact()
        story.write()

    def compact(self):
        # A shortened copy that is hollow now never returns, since the summary cites the result instead.
        for logged, event in zip(self.story.as_logged(), self.story.events, strict=True):
            pruning = event["type"] == "compaction/prune" or isinstance(event.get("surfaceOp"), dict)
            if pruning and logged["type"] == "agent/inbox/spliced":
                self.story.events[event["seq"]] = logged
        self.story.compact()

    def step(self, index):
        present = sorted(set(range(1, self.count + 1)) - self.deleted)
        move, before = self.random.choice(["delete", "delete", "restore", "edit", "edit", "grow"]), self.state()
        if move == "delete" and present:
            self.deleted |= set(chosen := self.some(present))
            receipt = self.editor.delete(*chosen)
        elif move == "restore" and self.deleted:
            self.deleted -= set(chosen := self.some(sorted(self.deleted)))
            receipt = self.editor.restore(*chosen)
        elif move == "edit" and present:
            key = self.random.choice([key for key in self.texts if key[0] in present])
            revert = self.texts[key] != self.originals[key] and self.random.random() < 0.5
            receipt = self.edit(key, None if revert else f"x{key[0]}-edit{index}")
        else:
            return self.grow()
        if self.random.random() < 0.2:
            assert undo(self.editor.catalog, receipt).complete
            self.texts, self.deleted, lines = before
            assert lines_of(self.story.path) == lines
        return None

    def state(self):
        return dict(self.texts), set(self.deleted), lines_of(self.story.path)

    def some(self, numbers):
        return self.random.sample(numbers, self.random.randint(1, min(3, len(numbers))))

    def edit(self, key, words):
        self.texts[key] = words or self.originals[key]
        return self.editor.edit(key[0], next(e for e in self.editor.shown(key[0]).entries if e.seq == key[1]), words)

    def check(self):
        page = self.editor.history.page(1, 99)
        assert {(s.number, e.seq): e.text for s in page for e in (*s.prompts, *s.replies)} == self.texts
        assert {shown.number for shown in page if shown.deleted} == self.deleted
        assert {(s.number, seq) for s in page for seq in s.edited} == {
            key for key, words in self.texts.items() if words != self.originals[key]
        }
        log = b"".join(lines_of(self.story.path)).decode()
        assert set(MARK.findall(log)) == set(self.marks())
        assert not any(f"x{number}-" in log for number in self.deleted)
        assert self.editor.rows() == self.editor.rows_from_the_log()

    def marks(self, seqs=None):
        shown = (
            words
            for (number, seq), words in self.texts.items()
            if number not in self.deleted and seq in (seqs or [seq])
        )
        return MARK.findall(" ".join(shown))


@pytest.mark.usefixtures("every_log_is_long")
@pytest.mark.parametrize("seed", range(10))
def test_restoring_and_reverting_everything_gives_the_original_events(home, seed):
    walk = Walk(home, seed)
    for index in range(18):
        walk.step(index)
        walk.check()
    if walk.deleted:
        walk.editor.restore(*walk.deleted)
    for key in [key for key, words in walk.texts.items() if words != walk.originals[key]]:
        walk.edit(key, None)
    assert events_of(walk.story.path) == walk.story.events
    for record in places.vault_folder(home, walk.story.id).iterdir():
        assert b"compaction/prune" in record.read_bytes()


def test_real_dsh_resumes_states_in_between(home, start_dsh):
    samples = {}
    for seed in range(100, 104):
        walk = Walk(home, seed)
        for index in range(15):
            walk.step(index)
            if index % 5 == 4:
                copy = walk.story.branch(now_ms())
                samples[copy.id] = walk.marks(surface_of(copy.events))
    dsh = start_dsh()
    assert {id: MARK.findall(dsh.resume(id)) for id in samples} == samples
    assert sum(map(bool, samples.values())) > len(samples) / 2
