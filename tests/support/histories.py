"""Logs with every kind of event that the history editor must handle, and the editor's verbs in short."""

import json
import uuid
from unittest.mock import patch

from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.changes.road import carry_out
from dsh_companion.core.dsh import frames
from dsh_companion.core.dsh.builder import LogBuilder, ToolRun
from dsh_companion.core.dsh.writer import encode_line
from dsh_companion.core.history import outline
from dsh_companion.core.history.plan import plan_exchange_deletion, plan_exchange_restoration, plan_text_edit
from dsh_companion.core.history.reading import History
from tests.support.homes import T0, decoded


def text(words):
    return [{"type": "text", "text": words}]


def user_message(words, kind="user", **source):
    return {"id": str(uuid.uuid4()), "role": "user", "content": text(words), "source": {"kind": kind, **source}}


def lines_of(path):
    return (decoded(path) if frames.is_compressed(path) else path.read_bytes()).split(b"\n")[1:-1]


def events_of(path):
    return list(map(json.loads, lines_of(path)))


def surface_of(events):
    surface = []
    for event in events:
        if event.get("surfaceOp") == "append":
            surface.append(event["seq"])
        elif span := event.get("surfaceOp"):
            surface[surface.index(span["startSeq"]) : surface.index(span["endSeq"]) + 1] = [event["seq"]]
    return surface


def replacing(seqs):
    return {"surfaceOp": {"op": "replace", "startSeq": seqs[0], "endSeq": seqs[-1]}, "sourceEventSeqs": list(seqs)}


def shadowing(seqs):
    return {"shadowedRange": {"start": seqs[0], "end": seqs[-1]}, "shadowedSeqs": list(seqs), "shadowedTokenCount": 9}


class Story(LogBuilder):
    """A log that goes on after it was edited. `events` stay as they would be without any edit."""

    def __init__(self, home, created_at=T0, **header):
        folder = home.root.parent / "projects" / "shop"
        folder.mkdir(parents=True, exist_ok=True)
        super().__init__(str(folder.resolve()), created_at, **header)
        self.home, self.path, self._saved = home, None, 0

    def write(self):
        if self.path is None:
            self.path = self.save(self.home)
        elif lines := b"".join(map(encode_line, self.events[self._saved :])):
            with self.path.open("ab") as file:
                file.write(frames.compress(lines) if self.home.compressed else lines)
        self._saved = len(self.events)
        return self

    def as_logged(self):
        return (events_of(self.path) if self.path else []) + self.events[self._saved :]

    def tell(self, *names, tools=0):
        for name in names:
            runs = [ToolRun("bash", {"command": f"{name}-call"}, f"{name}-output " * 20)] * tools
            self.exchange(f"{name}-prompt", f"{name}-reply", runs, reasoning=f"{name}-thought")
        return self

    def last(self, type):
        return next(event for event in reversed(self.events) if event["type"] == type)

    def steer(self, words):
        message, inbox = user_message(words), {"target": "next-step", "start": 0}
        self.add("agent/inbox/spliced", {**inbox, "inserted": [message]})
        self.add("agent/inbox/spliced", {**inbox, "removedCount": 1, "inserted": []})
        self.add("user/message", message)

    def title_from_prompt(self):
        prompt = self.last("user/message")
        words, cited = prompt["data"]["content"][0]["text"], {"messageSeqs": [prompt["seq"]]}
        self.add("session/title-llm-request", {**cited, "messages": [user_message(words, "dsh-session-title-llm")]})
        self.add("session/title", {"title": words, **cited, "source": {"kind": "fallback"}})
        return self

    def prune(self):
        """Shortens every result on the surface that is not yet, as DSH does within a turn."""
        events = self.as_logged()
        for event in (events[seq] for seq in surface_of(events)):
            if event["type"] == "tool/result" and event["surfaceOp"] == "append":
                message = event["data"]["message"]
                short = message | {"content": text(message["content"][0]["text"][:30])}
                self.add("compaction/prune", shadowing([event["seq"]]))
                self.add("tool/result", event["data"] | {"message": short}, **replacing([event["seq"]]))

    def compact(self, summary="the summary", keep=0):
        surface = surface_of(self.as_logged())
        seqs, owner = surface[1 : len(surface) - keep], {"compactionId": str(uuid.uuid4())}
        self.add("compaction/start", {**owner, "turn": None})
        told = {"summary": text(summary), "rawOutput": text(summary), "provider": "deepseek-official", "model": "m"}
        self.add("compaction/summary", {**owner, **told, **shadowing(seqs)})
        checkpoint = user_message("", "compact-checkpoint", **owner)
        checkpoint["content"] = text("<compacted-summary>") + text(summary) + text("</compacted-summary>")
        self.add("user/message", checkpoint, **replacing(seqs))
        self.add("compaction/end", {**owner, "turn": None})
        return self

    def branch(self, created_at):
        """A fork of the log as it is on disk."""
        fork = Story(self.home, created_at, parentSession=self.id, isSeeded=True)
        fork.events, fork.turns = self.as_logged(), self.turns
        fork.add("session/end-seed", {"inherited": True})
        return fork.write()


class Editor:
    """One session, by its id."""

    def __init__(self, home, id, catalog=None):
        self.id, self.catalog = id, catalog or Catalog(home)

    @property
    def history(self):
        snapshot = self.catalog.refresh()
        return History(self.catalog, snapshot, snapshot.by_id[self.id])

    @property
    def path(self):
        return self.history.session.log(self.catalog.home)

    def rows(self):
        return outline.read_outline(self.history).rows

    def rows_from_the_log(self):
        """Without what the catalog keeps of a long one."""
        with patch.object(outline, "_from_catalog", return_value=[]):
            return self.rows()

    def shown(self, number):
        return self.history.page(number, 1)[0]

    def do(self, plan):
        receipt = carry_out(self.catalog, [plan.change])
        assert receipt.done, receipt
        return receipt

    def delete(self, *numbers):
        return self.do(plan_exchange_deletion(self.catalog, self.id, numbers))

    def restore(self, *numbers):
        return self.do(plan_exchange_restoration(self.catalog, self.id, numbers))

    def edit(self, number, entry, words):
        return self.do(plan_text_edit(self.catalog, self.id, number, entry.seq, words))
