"""What each section of the draft says, and what gives way when there is too much."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from dsh_companion.core.dsh.events import Header
from dsh_companion.core.dsh.recap import Noted, Recap, Todo
from dsh_companion.core.handoff import packet
from dsh_companion.core.handoff.baseline import Baseline
from dsh_companion.core.handoff.budget import Listing, share_out
from dsh_companion.core.handoff.inheritance import UNSURE_MARK, origins_of, rule_line
from dsh_companion.core.handoff.prompt import origin_of
from dsh_companion.core.handoff.quoting import line_of, short_name, start_of
from dsh_companion.core.handoff.rules import Rule
from dsh_companion.core.i18n import tr
from dsh_companion.core.tokens import estimate_tokens

LISTED_TOKENS = 4_700
"""Titles, the last section and the user's goal come on top, and all of it stays under 6,000."""

_ALL = LISTED_TOKENS
_MOST_LINES = 300  # more could never fit


class Sections:
    def __init__(self, header: Header, recap: Recap, rules: list[Rule], baseline: Baseline, reminders: list[str]):
        self._recap = recap
        self._likely = [rule for rule in rules if rule.is_likely]
        requests = [prompt for prompt in recap.prompts if not origin_of(prompt.text)]
        tasks = [todo for todo in recap.todos if todo.is_open]

        identity = Listing(tr("The old session"), _bullets(_identity(header, recap)))
        first = _passage(tr("First prompt"), requests[:1], 400)
        instruction_files = _paths(tr("Instruction files that DSH loaded"), recap.instruction_files)
        self._rules = _rules(tr("The user's standing instructions, word for word, oldest first"), self._likely)
        unsure = _rules(
            tr("Other words of the user, which may have been meant only once") + f" {UNSURE_MARK}",
            [rule for rule in rules if not rule.is_likely],
        )
        goal = Listing(tr("Goal"), _goal(recap))
        open_tasks = self._todos(tr("Open tasks"), tasks)
        done_tasks = self._todos(tr("Finished tasks"), [todo for todo in recap.todos if not todo.is_open])
        plan = _passage(tr("Last plan"), [recap.plan] if recap.plan else [], 4000)
        summary = _passage(tr("Compaction summary"), recap.summaries[-1:], 8000)
        older_summaries = _newest(tr("Earlier compaction summaries"), recap.summaries[:-1], 120)
        decisions = _newest(tr("The user's answers to questions"), recap.decisions, 300)
        written = _paths(tr("Files written, newest first"), recap.files_written)
        failed = _newest(tr("Commands that failed"), _noted(recap.failed_commands), 160)
        git = Listing(tr("Repository"), _bullets(baseline.facts))
        changes = Listing(tr("Uncommitted changes"), _bullets(baseline.changes[:_MOST_LINES]))
        unfinished = Listing(tr("Left open in the old session"), _bullets(_unfinished(recap, reminders), 300))
        request = _passage(tr("Last request"), requests[-1:], 1500)
        answer = _passage(tr("Last answer"), [recap.last_reply] if recap.last_reply else [], 2000)
        upcoming = self._todos(tr("First open tasks"), sorted(tasks, key=lambda t: t.status != "in_progress")[:3])

        self._layout = (
            [identity, first],
            [instruction_files, self._rules, unsure],
            [goal, open_tasks, done_tasks, plan],
            [summary, older_summaries, decisions, written, failed],
            [git, changes],
            [unfinished],
            [request, answer, upcoming],
        )
        self._uncounted = {written: len(recap.files_written), changes: len(baseline.changes)}
        # A little of what no successor can do without, then the rules, then the rest.
        essentials = [(identity, 250), (goal, 400), (git, 120), (instruction_files, 100), (open_tasks, 400)]
        essentials += [(written, 150), (unfinished, 150), (request, 150)]
        rest = [(open_tasks, 1000), (first, 150), (upcoming, 120), (summary, 500), (answer, 200), (written, 300)]
        rest += [(changes, 100), (decisions, 150), (plan, 200), (failed, 100), (unsure, 1500)]
        spare = [unfinished, instruction_files, summary, request, answer, plan, decisions, written, done_tasks]
        spare += [changes, failed, older_summaries, first, unsure]
        share_out(_ALL, [*essentials, (self._rules, _ALL), *rest, *((one, 500) for one in spare), (unsure, _ALL)])

    def texts(self, unknowns: Iterable[str]) -> tuple[str, ...]:
        bodies = ["\n\n".join(filter(None, (listing.text for listing in listings))) for listings in self._layout]
        bodies.append("\n".join(f"- {line}" for line in (*self._cuts(), *unknowns)))
        titled = enumerate(zip(packet.section_titles(), bodies, strict=True), 1)
        return tuple(f"# {number:02} {title}\n\n{body or packet.nothing()}\n" for number, (title, body) in titled)

    def _cuts(self) -> Iterator[str]:
        yield tr(
            "No model read the conversation: reasons, disproved ideas and files changed by commands are only in the "
            "log. Rules were picked by their wording, so some may be missing and some may be none."
        )
        cut = []
        for listing in (listing for listings in self._layout for listing in listings):
            if count := len(listing.waiting) + self._uncounted.get(listing, listing.total) - listing.total:
                cut.append(f"{listing.heading.removesuffix(UNSURE_MARK).strip()}: {count:,}")
        if cut:
            yield tr("Lines cut to keep the packet small: {lists}", lists="; ".join(cut))
        if pointers := list(dict.fromkeys(self._likely[index].pointer[:24] for index in self._rules.waiting))[:12]:
            yield tr("The likeliest rules that were cut are at: {pointers}", pointers=", ".join(pointers))

    def _todos(self, heading: str, todos: list[Todo]) -> Listing:
        lines = [f"- ({line_of(todo.status, 20)}) {line_of(todo.content, 400)}" for todo in todos]
        return Listing(f"{heading} [seq {self._recap.todos_seq}]", lines)


def _identity(header: Header, recap: Recap) -> Iterator[str]:
    facts = {
        tr("Title"): recap.title,
        tr("ID"): header.id,
        tr("Workspace"): header.cwd,
        tr("Working directory"): recap.directory,
        tr("Preset"): recap.preset,
        tr("Model"): recap.model,
        tr("Exchanges"): recap.exchanges,
        tr("Subagent of") if header.is_subagent else tr("Forked from"): header.parent_session,
    }
    yield from (f"{name}: {value}" for name, value in facts.items() if value)
    for origin in origins_of(recap):
        sessions = ", ".join(map(short_name, origin.sessions))
        yield tr("Earlier handoff: .handoff/{name}, from {sessions}", name=origin.packet_name, sessions=sessions)


def _goal(recap: Recap) -> list[str]:
    goal = recap.goal
    return [f"- ({line_of(goal.phase, 20)}) {line_of(goal.objective, 600)} [seq {recap.goal_seq}]"] if goal else []


def _unfinished(recap: Recap, reminders: list[str]) -> Iterator[str]:
    ending = recap.last_ending
    if recap.open_turn is not None:
        yield tr("The last turn has not ended.") + f" [seq {recap.open_turn}]"
    elif ending and ending.ending != "completed":
        how = line_of(f"{ending.ending} {ending.error}")
        yield tr("The last turn did not complete: {how}", how=how) + f" [seq {ending.seq}]"
    if recap.planning:
        yield tr("Plan mode is on: nothing was to be changed before the user approves a plan.")
    kinds = {
        tr("Unanswered question"): _noted(recap.unanswered),
        tr("Call without a result"): recap.unfinished_calls,
        tr("Background job"): list(recap.jobs.values()),
        tr("Subagent that has not reported back"): [
            Noted(seq, f"{label} ({short_name(id)})") for id, (seq, label) in recap.subagents.items()
        ],
    }
    yield from (tr("Reminder") + f": {title}" for title in reminders[:10])
    for kind, notes in kinds.items():
        yield from (f"{kind}: {line_of(text)} [seq {seq}]" for seq, text in reversed(notes[-10:]))


def _rules(heading: str, rules: list[Rule]) -> Listing:
    # Of two equally likely sentences the shorter goes first, which lets more of them in.
    ranks = [rule.score - estimate_tokens(rule.text) / 60 for rule in rules]
    return Listing(heading, list(map(rule_line, rules)), ranks)


def _passage(heading: str, notes: list[Noted], limit: int) -> Listing:
    """A quotation in short lines, so that any part of it can be kept."""
    if not notes:
        return Listing(heading, [])
    ((seq, text),) = notes
    lines = [line for line in start_of(text, limit).splitlines() if line.strip()]
    pieces = [f"> {line[start : start + 200]}" for line in lines for start in range(0, len(line), 200)]
    return Listing(f"{heading} [seq {seq}]", pieces, contiguous=True)


def _newest(heading: str, notes: list[Noted], limit: int) -> Listing:
    return Listing(heading, [f"- {line_of(text, limit)} [seq {seq}]" for seq, text in reversed(notes[-_MOST_LINES:])])


def _paths(heading: str, seqs: Mapping[str, int]) -> Listing:
    newest = islice(reversed(list(seqs.items())), _MOST_LINES)
    return Listing(heading, [f"- `{line_of(path, 260)}` [seq {seq}]" for path, seq in newest])


def _noted(seqs: Mapping[str, int]) -> list[Noted]:
    return [Noted(seq, text) for text, seq in seqs.items()]


def _bullets(texts: Iterable[str], limit: int = 260) -> list[str]:
    return [f"- {line_of(text, limit)}" for text in texts]
