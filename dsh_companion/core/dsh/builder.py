"""Composing a v4 log from nothing, as DSH would have written it. The demo home is made this way."""

import json
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from dsh_companion.core.dsh import frames
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.naming import CURRENT_FORMAT, log_name, session_key
from dsh_companion.core.dsh.writer import Json, encode_line

_ROUTE = {"provider": "deepseek-official", "model": "deepseek-v4-flash"}


class ToolRun(NamedTuple):
    name: str
    arguments: Json
    output: str


class LogBuilder:
    def __init__(self, cwd: str | None, created_at: int, session_id: str | None = None, **header: Any) -> None:
        self.id = session_id or ("" if "origin" in header else "session-") + str(uuid.uuid4())
        self.header: Json = {"type": "session", "version": CURRENT_FORMAT, "id": self.id, "createdAt": created_at}
        self.header |= ({"cwd": cwd} if cwd else {}) | {"isSeeded": False, "delegationDepth": 0} | header
        self.events: list[Json] = []
        self.time, self.turns, self.context_tokens, self._step = created_at, 0, 8000, 0

    def add(self, type: str, data: Json, **envelope: Any) -> int:
        """Gives the event's seq."""
        if type.endswith(("/message", "/result")):
            envelope.setdefault("surfaceOp", "append")
        self.time += 40
        self.events.append({"type": type, "seq": len(self.events), "time": self.time, "data": data, **envelope})
        return len(self.events) - 1

    def title(self, title: str) -> None:
        self.add("session/title", {"title": title, "messageSeqs": [], "source": {"kind": "user"}})

    def exchange(self, prompt: str, reply: str, tools: Sequence[ToolRun] = (), reasoning: str = "") -> None:
        with self.turn(prompt):
            for tool in tools:
                self.use_tool(tool)
            self.reply(reply, reasoning)

    @contextmanager
    def turn(self, prompt: str | list[Json], kind: str = "user") -> Iterator[None]:
        """`prompt` is text or content blocks."""
        message, inbox = _message("user", prompt, {"kind": kind}), {"target": "next-turn", "start": 0}
        self.turns, self._step = self.turns + 1, 1
        self.add("agent/inbox/spliced", {**inbox, "inserted": [message]})
        self.add("turn/start", {"turn": self.turns})
        self.add("agent/inbox/spliced", {**inbox, "removedCount": 1, "inserted": []})
        self.add("step/start", self.where)
        if self.turns == 1:
            system = _message("system", "You are a coding agent.", {"kind": "system-prompt"})
            self.add("system/message", {**self.where, "message": system})
        self.add("user/message", message)
        if self.turns == 1:
            self.add("request/header", {"header": {"config": _ROUTE}, "reason": "initial"})
            self.add("request/context", {**_ROUTE, "contextWindow": 1_000_000})
        yield
        self.add("step/end", self.where)
        self.add("turn/end", {"turn": self.turns, "reason": {"kind": "completed"}})

    @property
    def where(self) -> Json:
        return {"turn": self.turns, "step": self._step}

    def reply(self, text: str, reasoning: str = "") -> None:
        parts = {"reasoning": reasoning, "text": text}
        self._answer([{"type": kind, "text": part} for kind, part in parts.items() if part])

    def use_tool(self, tool: ToolRun) -> None:
        call_id = f"call_{uuid.uuid4().hex[:24]}"
        call = {"name": tool.name, "arguments": json.dumps(tool.arguments, ensure_ascii=False)}
        self._answer([{"type": "tool-call", "id": call_id, **call}])
        call_seq = self.add("tool/call", {**self.where, "callId": call_id, **call})
        result = _message("tool", tool.output, {"kind": "tool", "callId": call_id})
        result |= {"toolCallId": call_id, "isError": False}
        self.add("tool/result", {**self.where, "message": result}, sourceEventSeqs=[call_seq])
        self.add("step/end", self.where)
        self._step += 1
        self.add("step/start", self.where)

    def subagent(self, label: str) -> "LogBuilder":
        depth = self.header["delegationDepth"] + 1
        child = LogBuilder(
            self.header.get("cwd"), self.time, parentSession=self.id, origin="subagent", delegationDepth=depth
        )
        about = {"mode": "continuable", "label": label}
        route = {"agentProvider": _ROUTE["provider"], "agentModel": _ROUTE["model"]}
        child.add("subagent/descriptor", {"version": 3, "provider": "spawn", **about, **route})
        self.add("subagent/catalog", {"version": 0, "childId": child.id, "childCreatedAt": self.time, **about})
        return child

    def fork(self) -> "LogBuilder":
        fork = LogBuilder(self.header.get("cwd"), self.time, parentSession=self.id, isSeeded=True)
        fork.events, fork.turns, fork.context_tokens = list(self.events), self.turns, self.context_tokens
        fork.add("session/end-seed", {"inherited": True})
        return fork

    def save(self, home: Home) -> Path:
        """A frame for the header and one for each step, so saving again after more turns only appends."""
        runs = [encode_line(self.header), b""]
        for event in self.events:
            runs[-1] += encode_line(event)
            if event["type"] in ("step/end", "turn/end", "session/title"):
                runs.append(b"")
        path = home.sessions / session_key(self.header.get("cwd"), self.id) / log_name(CURRENT_FORMAT, home.compressed)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"".join(frames.compress(run) if home.compressed else run for run in runs if run))
        return path

    def _answer(self, blocks: list[Json]) -> None:
        made = 1 + len(json.dumps(blocks)) // 6
        usage = {"inputTokens": self.context_tokens, "outputTokens": made, "totalTokens": self.context_tokens + made}
        first_token_at, stream = self.time + 600, list[Json]()
        self.time, self.context_tokens = first_token_at + made * 15, self.context_tokens + made
        for index, block in enumerate(blocks):
            run = {"type": f"{block['type']}-chunks", "time0": first_token_at, "index": index, "dt": []}
            run |= (
                {"texts": [block["text"]]}
                if "text" in block
                else {"id": block["id"], "name": block["name"], "args": [block["arguments"]]}
            )
            stream.append(_chunk(first_token_at, type="block-start", index=index, blockType=block["type"]))
            stream += [run, _chunk(self.time, type="block-end", index=index, block=block)]
        ending = "tool-calls" if blocks and blocks[-1]["type"] == "tool-call" else "stop"
        stream += [
            _chunk(self.time, type="usage", usage=usage),
            _chunk(self.time, type="finish", reason={"kind": ending}),
        ]
        message = _message("assistant", blocks, {"kind": "model", **_ROUTE})
        self.add("assistant/message", {**self.where, "message": message, "usage": usage, "stream": stream})


def _chunk(time: int, **chunk: Any) -> Json:
    return {"type": "chunk", "time": time, "chunk": chunk}


def _message(role: str, content: str | list[Json], source: Json) -> Json:
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return {"role": role, "content": blocks, "source": source, "id": str(uuid.uuid4())}
