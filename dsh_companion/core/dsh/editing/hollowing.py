"""Hollowing exchanges, and filling them again: events swap with empty ones of types that DSH knows.

No event is added, removed or renumbered, and each message keeps its place on the surface, so whatever cites one
stays valid. docs/history-editing.md has the table.
"""

from functools import cached_property
from itertools import takewhile
from pathlib import Path

from dsh_companion.core.dsh.editing.facts import Fact, Span, fact_of
from dsh_companion.core.dsh.editing.versions import Versions, filler, parsed, spelled, stand_in, with_data
from dsh_companion.core.dsh.entries import ToolUse, entries_of
from dsh_companion.core.dsh.events import HIDDEN_ID, HIDDEN_PROMPT_ID, Event
from dsh_companion.core.dsh.surface import EXCHANGE_KINDS, Shadows, read_shadows
from dsh_companion.core.dsh.writer import Json
from dsh_companion.core.errors import Refused
from dsh_companion.core.i18n import tr

_FILLED = frozenset({
    "tool/call", "assistant/attempt", "llm/retry", "llm/retry-started", "todo/write", "workspace/changes",
    "tool/ptc-dispatch-start", "tool/ptc-dispatch", "approval/asked", "approval/decided", "hook/invoked",
    "hook/result", "deliverables/presented", "web/deepseek-search-llm-request",
})  # fmt: skip
# Background work may end during a later exchange, and belongs to the one that began it.
_WORK_BEGINS = frozenset({"job/registered", "tool-workflow/run-start"})
_WORK_GOES_ON = frozenset({
    "job/settled", "tool-workflow/agent-start", "tool-workflow/agent-end", "tool-workflow/run-end",
})  # fmt: skip
_CITING = frozenset({"session/title", "session/title-llm-request", "image/offload"})
_FOLLOWING = _CITING | _WORK_GOES_ON | {"compaction/prune", "command/run"}


class Hollowing:
    """A `Reviser` that hides the exchanges given to `add`, or without `hide` shows them again."""

    def __init__(self, log: Path, hide: bool, new_title: str = "") -> None:
        self.stuck = 0  # tool calls that cannot be shown again
        self.removed_title = ""  # the `new_title` of the delete that this takes back
        self._log, self._hide, self._new_title = log, hide, new_title
        self._wanted: dict[int, bool] = {}  # for each seq of the exchanges: whether it is to be hidden
        self._message_ids = set[str]()
        self._prompts: dict[str, int] = {}  # the last seq of each text
        self._work: dict[object, bool] = {}
        self._pruned: dict[int, int] = {}  # the result that each shortened copy stands for
        self._gone = set[int]()
        self._step: Json | None = None

    def add(self, events: list[Event]) -> None:
        """An exchange's events, as they read when it is not deleted."""
        self._wanted |= dict.fromkeys([event.seq for event in events], self._hide)
        self._message_ids |= {e.data.id for e in events if e.data.origin.kind in EXCHANGE_KINDS and e.data.id}
        self._prompts |= {e.message.text().strip(): e.seq for e in events if e.is_prompt}
        for use in () if self._hide else entries_of(events):
            # A summary made while they were hollow can cover a call and not its result, which no provider accepts.
            if isinstance(use, ToolUse) and use.result_seq and self._covered(use.seq) != self._covered(use.result_seq):
                rest_of_step = takewhile(lambda event: event.type != "step/end", events[use.seq - events[0].seq :])
                self._wanted |= {event.seq: True for event in rest_of_step if event.type != "user/message"}
                self.stuck += 1

    def concerns(self, facts: list[Fact]) -> list[int]:
        wanted, ids = self._wanted, self._message_ids
        return [
            fact.seq
            for fact in facts
            if fact.seq in wanted
            or fact.type in _FOLLOWING
            or type(fact.surface_op) is Span
            or (fact.data.inserted and any(message.id in ids for message in fact.data.inserted))
        ]

    def revise(self, versions: Versions) -> Versions:
        _, visible, written = versions
        fact = fact_of(visible)
        if fact.type in ("step/start", "step/end"):
            self._step = {"turn": fact.data.turn, "step": fact.data.step} if fact.type == "step/start" else None
        elif fact.type == "agent/inbox/spliced":
            written = spelled(self._splice(parsed(visible), parsed(written)), visible, written)
        elif fact.type == "compaction/prune" or (fact.type == "tool/result" and fact.surface_op != "append"):
            written = self._prune(fact, visible, written)
        elif fact.type == "command/run":
            if fact.plan_request and fact.seq < self._prompts.get(fact.plan_request, -1):
                written = spelled(with_data(parsed(visible), args=""), written) if self._hide else visible
        elif fact.type in _CITING:
            written = self._citing(fact, visible, written)
        elif (hide := self._hides(fact)) is not None:
            hollow = self._hollow(fact, visible) if hide else None
            written = spelled(hollow, written) if hollow else visible
        if fact.surface_op and written != visible:
            self._gone.add(fact.seq)
        return versions._replace(written=written)

    def _covered(self, seq: int) -> bool:
        return self._shadows.over(seq) is not None

    @cached_property
    def _shadows(self) -> Shadows[str]:
        """Costs a pass over the log, which most deletes do not need."""
        return read_shadows(self._log)

    def _hides(self, fact: Fact) -> bool | None:
        """None for an event of another exchange."""
        work = fact.data.job_id or fact.data.run_id
        if fact.type in _WORK_GOES_ON:
            return self._work.get(work)
        if fact.type in _WORK_BEGINS and fact.seq in self._wanted:
            self._work[work] = self._wanted[fact.seq]
        return self._wanted.get(fact.seq)

    def _hollow(self, fact: Fact, line: bytes) -> Json | None:
        """None for an event that stays."""
        kind = fact.message.origin.kind
        if fact.type in _FILLED or fact.type in _WORK_BEGINS or fact.type in _WORK_GOES_ON:
            return filler(fact)
        if fact.type == "turn/end":
            return with_data(parsed(line), reason={"kind": "completed"})
        spoken = fact.type in ("assistant/message", "tool/result")
        if fact.surface_op != "append" or not (spoken or (fact.type == "user/message" and kind in EXCHANGE_KINDS)):
            return None
        if self._step is None:
            raise Refused(tr("Event {seq} is a message outside any step, and DSH allows no placeholder there.",
                             seq=fact.seq))  # fmt: skip
        name = f"{HIDDEN_PROMPT_ID if kind == 'user' else HIDDEN_ID}{fact.seq}"
        source = {"kind": "model", "provider": "dsh-companion", "model": "hidden"}
        data = {**self._step, "message": {"id": name, "role": "assistant", "content": [], "source": source}}
        return stand_in(fact, "assistant/message", data | {"stream": []}) | {"surfaceOp": "append"}

    def _splice(self, visible: Json, written: Json) -> Json:
        """The inbox holds a copy of each prompt, and one splice may hold those of several exchanges."""
        inserted = []
        for shown, message in zip(visible["data"]["inserted"], written["data"]["inserted"], strict=True):
            blank = {"content": [], "source": {"kind": "user"}} if self._hide else {}
            inserted.append(shown | blank if shown["id"] in self._message_ids else message)
        return with_data(visible, inserted=inserted)

    def _prune(self, fact: Fact, visible: bytes, written: bytes) -> bytes:
        """DSH shortens a result by a `compaction/prune` and a copy that replaces it. Both go with the result."""
        span = fact.surface_op if isinstance(fact.surface_op, Span) else None
        seqs = (span.start_seq,) if span else fact.data.shadowed_seqs
        if len(seqs) != 1:
            return written
        result = self._pruned.get(seqs[0], seqs[0])
        if span:
            self._pruned[fact.seq] = result
        if result not in self._wanted:
            return written
        if not self._covered(result):
            return spelled(filler(fact), written) if result in self._gone else visible
        # A summary cites the copy if that was there at the time, else the result itself. Either must stay so.
        if fact_of(written).type == "agent/inbox/spliced":
            return written
        if not (span and result in self._gone):
            return visible
        data = {
            "id": f"{HIDDEN_ID}{fact.seq}",
            "role": "user",
            "content": [{"type": "text", "text": "(removed)"}],  # a fork from before the summary sends it
            "source": {"kind": "plugin:dsh-companion"},
        }
        return spelled(parsed(visible) | stand_in(fact, "user/message", data), written)

    def _citing(self, fact: Fact, visible: bytes, written: bytes) -> bytes:
        cited = [*fact.data.message_seqs, *(target.seq for target in fact.data.targets)]
        if not any(self._pruned.get(seq, seq) in self._wanted for seq in cited):
            return written
        if self._gone.isdisjoint(cited):
            if fact.type == "session/title" and written != visible:
                self.removed_title = fact_of(written).data.title
            return visible
        event = parsed(visible)
        if fact.type == "session/title":
            untitled = with_data(event, title=self._new_title, messageSeqs=[], source={"kind": "user"})
            return spelled(untitled) if written == visible else written
        targets = [target for target in event["data"].get("targets", []) if target["seq"] not in self._gone]
        return spelled(with_data(event, targets=targets) if targets else filler(fact), written)
