"""What DSH demands of a v4 log when it opens it, and what it needs to make a valid request from it."""

from bisect import bisect_left
from collections.abc import Callable
from typing import Any

from dsh_companion.core.dsh.editing.facts import Fact, Span
from dsh_companion.core.dsh.events import Header
from dsh_companion.core.dsh.surface import Shadows
from dsh_companion.core.errors import Refused
from dsh_companion.core.i18n import tr

_ROLES = {
    "system/message": "system",
    "developer/message": "developer",
    "user/message": "user",
    "assistant/message": "assistant",
    "tool/result": "tool",
}


class Violation(Refused):
    code = "invalid"

    def __init__(self, seq: int, rule: str) -> None:
        super().__init__(tr("DSH could not go on with the edited log, so it was left as it is "
                            "(event {seq} breaks the rule “{rule}”).", seq=seq, rule=rule))  # fmt: skip
        self.rule = rule


class Invariants:
    """Give it every event in order, then call `finish`. Event types that it does not know pass, as any plugin's do."""

    def __init__(self, header: Header) -> None:
        self.last_seq, self.inherited_events = -1, 0
        self.last_prompt_at: int | None = None
        self.title: str | None = None
        self._header, self._seeded, self._foreign_delivery = header, False, False
        self._turns = self._steps = self._goal_rounds = 0
        self._turn: int | None = None
        self._step: tuple[int, int] | None = None
        self._calls: dict[str, tuple[int, Any, Any]] = {}  # asked for and unanswered: by which message, and what
        self._started = set[str]()
        self._asked_by: dict[int, int] = {}  # each result's message
        self._surface, self._shadows = list[int](), Shadows[bool]()
        self._head: int | None = None
        self._results: dict[int, str] = {}
        self._prompts, self._inputs, self._seen = set[int](), set[int](), set[tuple[Any, ...]]()
        self._provider: str | None = None
        self._compaction: tuple[Any, Any, int | None] | None = None
        self._summarized = self._crossed = False
        self._inbox: dict[str, list[str]] = {"next-turn": [], "next-step": []}
        self._rules: dict[str, Callable[[Fact], None]] = {
            **dict.fromkeys(_ROLES, self._message),
            **dict.fromkeys(("turn/start", "turn/end"), self._turn_boundary),
            **dict.fromkeys(("compaction/start", "compaction/summary", "compaction/end"), self._compact),
            "step/start": self._step_start,
            "step/end": self._step_end,
            "tool/call": self._call,
            "agent/inbox/spliced": self._splice,
        }

    def accept(self, fact: Fact) -> None:
        self.last_seq += 1
        if fact.seq != self.last_seq:
            self._require(False, "dense seqs")
        if fact.surface_op is not None and fact.type not in _ROLES:
            self._require(fact.ignorable, "only messages have a surfaceOp")
        try:
            self._rules.get(fact.type, self._reference)(fact)
        except TypeError:
            self._require(False, "field types")

    def finish(self) -> None:
        self._require(self._turn is None, "closed turns")
        self._require(self._seeded == self._header.is_seeded, "a fork marks what it inherited")
        self._require(not self._foreign_delivery, "deliveries name their session")
        for result, message in self._asked_by.items() if self._shadows else ():
            if self._shadows.over(result) != self._shadows.over(message):
                raise Violation(result, "calls and results stay together")

    def _require(self, holds: object, rule: str) -> None:
        if not holds:
            raise Violation(self.last_seq, rule)

    def _in_step(self, fact: Fact) -> None:
        self._require((fact.data.turn, fact.data.step) == self._step, "the open step")

    def _once(self, *key: Any) -> None:
        self._require(key not in self._seen, "unique ids")
        self._seen.add(key)

    def _turn_boundary(self, fact: Fact) -> None:
        opening = fact.type == "turn/start"
        self._turns += opening
        self._require(self._turn == (None if opening else self._turns) and fact.data.turn == self._turns, "turn order")
        self._require(self._step is None, "step order")
        self._turn, self._steps, self._crossed = self._turns if opening else None, 0, self._compaction is not None

    def _step_start(self, fact: Fact) -> None:
        self._steps += 1
        step = fact.data.turn, fact.data.step
        self._require(self._turn and self._step is None and step == (self._turn, self._steps), "step order")
        self._step = step

    def _step_end(self, fact: Fact) -> None:
        self._in_step(fact)
        self._require(not self._calls, "every call has a result")
        self._step = None

    def _message(self, fact: Fact) -> None:
        kind, message, data = fact.type, fact.message, fact.data
        source = message.origin
        sound = message.id and message.role == _ROLES[kind] and message.content is not None
        self._require(sound and source.kind not in ("", "plugin"), "message shape")
        if kind == "assistant/message":
            self._in_step(fact)
            routed = source.kind == "model" and source.provider and source.model
            self._require(routed and data.stream and fact.source_event_seqs is None, "message shape")
            for block in message.content or ():
                if block.type == "tool-call":
                    self._require(block.id not in self._calls, "unique ids")
                    self._calls[block.id] = fact.seq, block.name, block.arguments
        elif kind == "tool/result":
            self._result(fact)
        elif kind == "user/message":
            self._inputs.add(fact.seq)
            if source.kind == "user":
                self._prompts.add(fact.seq)
                self.last_prompt_at = fact.time
            elif source.kind == "goal":
                self._goal_rounds += 1
                self._require(source.round == self._goal_rounds, "goal rounds")
            elif source.kind == "compact-checkpoint" and fact.surface_op != "append":
                self._require(self._compaction and self._compaction[0] == source.compaction_id, "whole compactions")
        else:
            self._in_step(fact)
            self._require(data.header_seq is None or ("header", data.header_seq) in self._seen, "references")
            if kind == "system/message":
                self._head = self._head if self._surface else fact.seq
                self._require(source.kind == "system-prompt" and self._head is not None, "the system prompt is first")
        if fact.source_event_seqs is not None:
            self._require(fact.sources and all(cited.stop <= fact.seq for cited in fact.sources), "references")
        if fact.surface_op == "append":
            self._surface.append(fact.seq)
        else:
            self._replace(fact)

    def _call(self, fact: Fact) -> None:
        self._in_step(fact)
        data = fact.data
        asked = self._calls.get(data.call_id, ())[1:] == (data.name, data.arguments)
        self._require(asked and data.call_id not in self._started, "a call matches its message")
        self._started.add(data.call_id)

    def _result(self, fact: Fact) -> None:
        message, error, call_id = fact.message, fact.data.error, fact.message.tool_call_id
        self._require(call_id == message.origin.call_id and (error is None or message.is_error), "message shape")
        self._results[fact.seq] = message.id
        if isinstance(span := fact.surface_op, Span):
            same = span.start_seq == span.end_seq and self._results.get(span.start_seq) == message.id
            self._require(self._turn and same, "a result replaces only itself")
            return
        self._in_step(fact)
        never_started = isinstance(error, dict) and error.get("code") == "TOOL_NOT_STARTED"
        self._require(call_id in self._calls and (call_id in self._started or never_started), "a result has its call")
        self._asked_by[fact.seq] = self._calls.pop(call_id)[0]
        self._started.discard(call_id)

    def _span(self, start: int, end: int) -> slice:
        place = self._shadows.place
        first, last = (bisect_left(self._surface, place(seq), key=place) for seq in (start, end))
        found = first <= last < len(self._surface) and (self._surface[first], self._surface[last]) == (start, end)
        self._require(found, "spans lie on the surface")
        return slice(first, last + 1)

    def _replace(self, fact: Fact) -> None:
        if not isinstance(fact.surface_op, Span) or fact.type == "assistant/message":
            raise Violation(fact.seq, "message shape")
        ends = fact.surface_op.start_seq, fact.surface_op.end_seq
        span = self._span(*ends)
        cited = {seq for run in fact.sources for seq in run}
        self._require(cited.issuperset(self._surface[span]), "a replacement cites its span")
        if ends[0] == self._head:
            self._require(fact.type == "system/message" and ends[1] == self._head, "the system prompt is first")
            self._head = fact.seq
        self._surface[span] = [fact.seq]
        if fact.type == "tool/result":
            self._shadows.stand_in(fact.seq, ends)
        else:
            self._shadows.cover(fact.seq, ends, True)

    def _shadowed(self, fact: Fact) -> None:
        ends, seqs = fact.data.shadowed_range, fact.data.shadowed_seqs
        exact = ends and tuple(self._surface[self._span(ends.start, ends.end)]) == seqs
        self._require(exact and self._head not in seqs, "a compaction names its exact span")

    def _compact(self, fact: Fact) -> None:
        data = fact.data
        owner = data.compaction_id, data.source_command_id, self._turn
        if fact.type == "compaction/start":
            self._require(self._compaction is None and data.turn == self._turn, "whole compactions")
            self._compaction, self._summarized, self._crossed = owner, False, False
            return
        self._require(owner == self._compaction and not self._crossed, "whole compactions")
        if fact.type == "compaction/summary":
            self._require(not self._summarized, "whole compactions")
            self._shadowed(fact)
            self._summarized = True
        else:
            self._require(self._summarized or data.error is not None, "whole compactions")
            self._compaction = None

    def _splice(self, fact: Fact) -> None:
        data = fact.data
        inbox, end = self._inbox.get(data.target), data.start + data.removed_count
        if inbox is None or not 0 <= data.start <= end <= len(inbox):
            raise Violation(fact.seq, "inbox bounds")
        inbox[data.start : end] = [message.id for message in data.inserted]
        if data.inserted:
            pending = self._inbox["next-turn"] + self._inbox["next-step"]
            self._require(len(set(pending)) == len(pending), "unique ids")

    def _reference(self, fact: Fact) -> None:
        data = fact.data
        match fact.type:
            case "session-log-deepseek/delivery-accepted":
                self._require(data.through_seq < fact.seq, "references")
                self._foreign_delivery |= data.session_id != self._header.id
            case "assistant/attempt":
                self._in_step(fact)
            case "request/header" | "request/context":
                self._require(self._turn, "an open turn")
                if fact.type == "request/header":
                    self._provider = data.header.config.provider
                    self._seen.add(("header", fact.seq))
            case "session/title" | "session/title-llm-request":
                by_user = fact.type == "session/title" and data.origin.kind == "user"
                self._require(by_user != bool(data.message_seqs), "titles cite prompts")
                self._require(self._prompts.issuperset(data.message_seqs), "titles cite prompts")
                self.title = data.title if fact.type == "session/title" else self.title
            case "compaction/prune":
                self._shadowed(fact)
            case "image/offload":
                self._require(data.targets, "references")
                for target in data.targets:
                    self._require(target.seq in self._inputs or target.seq in self._results, "references")
                    self._span(target.seq, target.seq)
            case "llm/retry":
                self._require((data.turn, data.step) == (self._turn, self._steps), "the open step")
                follows = data.retry == 1 or ("retry", data.retry_id, data.retry - 1) in self._seen
                self._require(follows and data.provider == self._provider, "retry order")
                self._once("retry", data.retry_id, data.retry)
            case "llm/retry-started":
                self._require(("retry", data.retry_id, data.retry) in self._seen, "retry order")
            case "tool/ptc-dispatch-start" | "tool/ptc-dispatch":
                self._once(fact.type, data.sub_call_id)
                self._require(self._turn and ("tool/ptc-dispatch-start", data.sub_call_id) in self._seen, "dispatches")
            case "command/run":
                self._once("command", data.command_id)
            case "command/done":
                self._require(("command", data.command_id) in self._seen, "references")
            case "subagent/catalog":
                self._once("child", self.inherited_events, data.child_id)
            case "goal/change":
                self._goal_rounds = data.rounds_started or 0
            case "session/end-seed":
                self._compaction = None
                if data.inherited:
                    self._seeded, self._foreign_delivery, self.inherited_events = True, False, fact.seq
