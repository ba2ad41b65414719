"""Where a session's work stands, folded from its exchanges: what a successor would want to know."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from dsh_companion.core.dsh.entries import Compaction, Injected, Prompt, Reply, Subagent, ToolUse, TurnEnd
from dsh_companion.core.dsh.events import MALFORMED, Event, parse
from dsh_companion.core.dsh.summary import ASK_USER_TOOL
from dsh_companion.core.dsh.surviving import INSTRUCTIONS
from dsh_companion.core.dsh.transcript import Exchange

LATE_ANSWER, SUBAGENT_REPORT = "user-question-reply", "subagent-settled"

_SHELLS = ("bash", "pwsh")
_WRITERS = ("write", "edit", "str_replace_editor")
_EXIT_CODE = re.compile(r"\[(?:Command finished with )?exit code:? (-?\d+)\]\s*$")
_INSTRUCTION_FILE = re.compile(r"(?m)^(?:(?:Additional i|Updated i|I)nstructions from|Instructions (removed)): (.+)")


class Noted(NamedTuple):
    seq: int
    text: str


class Todo(msgspec.Struct, frozen=True):
    content: str = ""
    status: str = ""

    @property
    def is_open(self) -> bool:
        return self.status != "completed"


class Goal(msgspec.Struct, frozen=True):
    objective: str = ""
    phase: str = ""


class Model(msgspec.Struct, rename="camel", frozen=True, omit_defaults=True):
    provider: str
    model: str
    reasoning_effort: str | None = None

    def __str__(self) -> str:
        return f"{self.provider}/{self.model}" + (f" ({self.reasoning_effort})" if self.reasoning_effort else "")


class _Request(msgspec.Struct, rename="camel"):
    config: Model | None = None
    adapter_defaults: dict[str, bool] = {}


class _Question(msgspec.Struct):
    id: str = ""
    question: str = ""


class _Answer(msgspec.Struct):
    id: str = ""
    selected: list[str] = []
    custom: str = ""


class _Fields(msgspec.Struct):
    """Of the arguments and results of DSH's own tools."""

    file_path: str = ""
    path: str = ""
    command: str = ""
    plan: str = ""
    questions: list[_Question] = []
    answers: list[_Answer] = []


class Recap:
    """Each dict keeps the seq of the latest mention, and the latest last."""

    def __init__(self, exchanges: Iterable[Exchange]) -> None:
        self.exchanges = self.context_tokens = self.todos_seq = self.goal_seq = 0
        self.title = self.preset = self.directory = ""
        self.model: Model | None = None
        self.goal: Goal | None = None
        self.todos: list[Todo] = []
        self.plan: Noted | None = None
        self.planning = False
        self.prompts: list[Noted] = []
        self.typed_answers: list[Noted] = []  # the user's own words, given to the agent's questions
        self.decisions: list[Noted] = []
        self.summaries: list[Noted] = []
        self.last_reply: Noted | None = None
        self.open_turn: int | None = None
        self.last_ending: TurnEnd | None = None
        self.instruction_files: dict[str, int] = {}
        self.files_written: dict[str, int] = {}
        self.failed_commands: dict[str, int] = {}  # those that did not succeed later
        self.unanswered: dict[str, int] = {}
        self.unfinished_calls: list[Noted] = []
        self.jobs: dict[str, Noted] = {}
        self.subagents: dict[str, Noted] = {}  # those that have not reported back
        self._chosen_model: Model | None = None
        for exchange in exchanges:
            self.exchanges = exchange.number
            self._take_entries(exchange)
            for event in exchange.events:
                self._take_event(event)
        self.model = self._chosen_model or self.model

    def _take_entries(self, exchange: Exchange) -> None:
        for entry in exchange.entries():
            match entry:
                case ToolUse():
                    self._take_tool(entry)
                case Reply() if entry.text:
                    self.last_reply = Noted(entry.seq, entry.text)
                case Prompt():
                    self.prompts.append(Noted(entry.seq, entry.text))
                case Compaction():
                    self.summaries.append(Noted(entry.seq, entry.summary))
                case Subagent():
                    self.subagents[entry.session_id] = Noted(entry.seq, entry.label)
                case Injected():
                    self._take_context(entry)
                case TurnEnd():
                    self.last_ending = entry
                    for file in entry.files:
                        self.files_written.setdefault(file.path, entry.seq)

    def _take_context(self, context: Injected) -> None:
        if context.kind.endswith(INSTRUCTIONS):
            for removed, path in _INSTRUCTION_FILE.findall(context.text):
                _mention(self.instruction_files, path, None if removed else context.seq)
        elif context.kind.endswith(SUBAGENT_REPORT):
            self.subagents = {id: noted for id, noted in self.subagents.items() if id not in context.text}
        elif context.kind == LATE_ANSWER:
            self._take_answers(context.seq, _fields(context.text), _fields(context.text))

    def _take_tool(self, use: ToolUse) -> None:
        if use.name == ASK_USER_TOOL:
            self._take_answers(use.result_seq or use.seq, _fields(use.arguments), _fields(use.output or ""))
        elif use.name == "exit_plan_mode":
            self.plan = Noted(use.seq, _fields(use.arguments).plan)
        elif use.output is None:
            self.unfinished_calls.append(Noted(use.seq, f"{use.name} {use.arguments}"))
        elif use.name in _WRITERS and not use.failed:
            fields = _fields(use.arguments)
            if fields.command != "view":
                _mention(self.files_written, fields.file_path or fields.path, use.seq)
        elif use.name in _SHELLS:
            code = _EXIT_CODE.search(use.output[-60:])
            failed = use.failed or (code and code[1] != "0")
            if failed or self.failed_commands:
                _mention(self.failed_commands, _fields(use.arguments).command, use.seq if failed else None)

    def _take_answers(self, seq: int, asked: _Fields, answered: _Fields) -> None:
        answers = {answer.id: answer for answer in answered.answers}
        for question in asked.questions:
            answer = answers.get(question.id)
            _mention(self.unanswered, question.question, None if answer else seq)
            if answer and (given := "; ".join(filter(None, [*answer.selected, answer.custom]))):
                self.decisions.append(Noted(seq, f"{question.question} → {given}"))
            if answer and answer.custom:
                self.typed_answers.append(Noted(seq, answer.custom))

    def _take_event(self, event: Event) -> None:
        data = event.data
        match event.type:
            case "step/start" | "step/end" | "tool/call" | "tool/result" | "agent/inbox/spliced":
                pass
            case "assistant/message" if data.usage:
                self.context_tokens = data.usage.total
            case "turn/start":
                self.open_turn = event.seq
            case "turn/end":
                self.open_turn = None
            case "todo/write":
                self.todos, self.todos_seq = todos_of(event), event.seq
            case "goal/change":
                self.goal, self.goal_seq = parse(data.goal, Goal, Goal()) if data.goal else None, event.seq
            case "plan/mode":
                self.planning = data.active
            case "session/title":
                self.title = data.title or ""
            case "agent-preset/selected":
                self.preset = data.agent_preset
            case "working-directory/change":
                self.directory = data.cwd
            case "job/registered":
                self.jobs[data.job_id] = Noted(event.seq, data.label)
            case "job/settled":
                self.jobs.pop(data.job_id, None)
            case "tool/ptc-dispatch":  # a call that a program of the model's made
                arguments = bytes(data.arguments).decode(errors="replace")
                self._take_tool(
                    ToolUse(event.seq, event.time, "", data.name, arguments, data.text(), event.seq, data.is_error)
                )
            case "model/selection":
                self._chosen_model = Model(data.provider, data.model, data.reasoning_effort or None)
            case "request/header":
                self._take_request(parse(data.header, _Request, _Request()))

    def _take_request(self, request: _Request) -> None:
        """As DSH's own `modelSelection`: a choice stands until a request has used it."""
        if used := request.config:
            self._chosen_model = None if used == self._chosen_model else self._chosen_model
            self.model = Model(used.provider, used.model) if request.adapter_defaults.get("reasoningEffort") else used


def todos_of(event: Event) -> list[Todo]:
    return parse(event.data.todos, list[Todo], [])


def _mention(mentions: dict[str, int], what: str, seq: int | None) -> None:
    mentions.pop(what, None)
    if what and seq is not None:
        mentions[what] = seq


def _fields(json: str) -> _Fields:
    try:
        return msgspec.json.decode(json, type=_Fields)
    except MALFORMED:
        return _Fields()
