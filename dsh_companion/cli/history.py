"""`history`."""

import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from itertools import chain

from dsh_companion.cli.changing import add_queue_option, apply
from dsh_companion.cli.console import changing, open_catalog, print_json, print_table, reporting, say, warn
from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.display import count_text, one_line, time_text
from dsh_companion.core.errors import Refused
from dsh_companion.core.history.outline import Context, Row, read_outline
from dsh_companion.core.history.plan import Plan, plan_exchange_deletion, plan_exchange_restoration, plan_text_edit
from dsh_companion.core.history.reading import History, Shown
from dsh_companion.core.i18n import tr

_NUMBERS = re.compile(r"([0-9]{1,6})(?:-([0-9]{1,6}))?")
_PARTS = ("prompt", "reply", "summary")


def configure_history(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    show = reporting(actions.add_parser("show", help=tr("list the exchanges, or print some in full")), _show)
    delete = changing(actions.add_parser("delete", help=tr("take exchanges out of the session")), _delete)
    restore = changing(actions.add_parser("restore", help=tr("put deleted exchanges back in their place")), _restore)
    edit = changing(actions.add_parser("edit", help=tr("change the text of a message, or revert it")), _edit)
    for action in (show, delete, restore, edit):
        action.add_argument("id", metavar="ID")
    for action, count in ((show, "*"), (delete, "+"), (restore, "+")):
        action.add_argument("numbers", nargs=count, type=_numbers, metavar="N", help=tr("a number, or a range as 3-7"))
    delete.add_argument("--title", help=tr("the session's new title, if its title was made from a deleted prompt"))
    edit.add_argument("number", type=int, metavar="N")
    part = edit.add_mutually_exclusive_group(required=True)
    part.add_argument("--prompt", metavar="TEXT", help=tr("the new prompt; - reads it from standard input"))
    part.add_argument("--reply", metavar="TEXT", help=tr("the new text of the last reply"))
    part.add_argument("--summary", metavar="TEXT", help=tr("the new text of the last compaction summary"))
    part.add_argument("--revert", choices=_PARTS, help=tr("go back to the original text"))
    for action in (delete, restore, edit):
        add_queue_option(action)


def _numbers(text: str) -> list[int]:
    """`3`, `3-7` or `3,5`."""
    matches = [_NUMBERS.fullmatch(part.strip()) for part in text.strip(",").split(",")]
    runs = [range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0) for match in matches]
    if not all(runs):
        raise ArgumentTypeError(tr("“{text}” is neither a number nor a range as 3-7", text=one_line(text, 40)))
    return list(chain.from_iterable(runs))


def _history(catalog: Catalog, wanted: str) -> History:
    snapshot = catalog.refresh()
    session = snapshot.find(wanted)
    if session.problem and not session.summary.turns:
        raise Refused(session.problem.sentence)
    return History(catalog, snapshot, session)


def _show(arguments: Namespace) -> None:
    history, numbers = _history(open_catalog(arguments), arguments.id), set(chain.from_iterable(arguments.numbers))
    chosen = map(history.show, history.chosen(numbers)) if numbers else history.exchanges()
    if arguments.json:
        texts = [_texts(shown) for shown in chosen]
        rows = read_outline(history).rows
        print_json([text | _standing(rows[number - 1]) for number, text in texts if number <= len(rows)])
    elif numbers:
        say("\n\n".join(map(_in_full, chosen)))
    elif rows := read_outline(history).rows:
        print_table([("#", tr("Time"), tr("Tokens"), tr("Prompt")), *map(_row, rows)])
    else:
        say(tr("This session has no messages yet."))
    for problem in [*history.vault.problems.values(), *([p.sentence] if (p := history.session.problem) else [])]:
        warn(problem)


def _texts(shown: Shown) -> tuple[int, dict[str, object]]:
    prompt, *steering = [prompt.text for prompt in shown.prompts] or [""]
    reply = shown.replies[-1].text if shown.replies else ""
    summary = shown.compactions[-1].summary if shown.compactions else None
    texts = {"prompt": prompt, "reply": reply, "deleted": shown.deleted, "steering": steering, "summary": summary}
    return shown.number, {"number": shown.number, **texts}


def _standing(row: Row) -> dict[str, object]:
    return {name: getattr(row, name) for name in ("time", "tokens", "context", "edited", "inherited", "restorable")}


def _row(row: Row) -> tuple[str, ...]:
    marks = {
        tr("deleted"): row.deleted,
        tr("edited"): row.edited,
        tr("inherited"): row.inherited,
        tr("compacted"): row.context is Context.COMPACTED,
        tr("removed by a plugin"): row.context is Context.TOMBSTONED,
    }
    text = "".join(f"[{mark}] " for mark, applies in marks.items() if applies)
    text += one_line(row.prompts[0].preview, 80) if row.prompts else ""
    return str(row.number), time_text(row.time), count_text(row.tokens), text


def _in_full(shown: Shown) -> str:
    said = [(prompt.seq, tr("Prompt"), prompt.text) for prompt in shown.prompts]
    said += [(reply.seq, tr("Reply"), reply.text) for reply in shown.replies]
    said += [(compaction.seq, tr("Compaction summary"), compaction.summary) for compaction in shown.compactions]
    heading = f"#{shown.number}" + (f" [{tr('deleted')}]" if shown.deleted else "")
    return "\n".join([heading, *(f"--- {role}\n{text}" for _, role, text in sorted(said))])


def _delete(arguments: Namespace) -> int:
    catalog, numbers = open_catalog(arguments), chain.from_iterable(arguments.numbers)
    return _apply(arguments, catalog, plan_exchange_deletion(catalog, arguments.id, numbers, arguments.title))


def _restore(arguments: Namespace) -> int:
    catalog, numbers = open_catalog(arguments), chain.from_iterable(arguments.numbers)
    return _apply(arguments, catalog, plan_exchange_restoration(catalog, arguments.id, numbers))


def _edit(arguments: Namespace) -> int:
    part = arguments.revert or next(part for part in _PARTS if getattr(arguments, part) is not None)
    text = _standard_input() if getattr(arguments, part) == "-" else getattr(arguments, part)
    history = _history(catalog := open_catalog(arguments), arguments.id)
    (shown,) = map(history.show, history.chosen([arguments.number]))
    entries = shown.prompts if part == "prompt" else shown.replies[::-1] if part == "reply" else shown.compactions[::-1]
    seqs = [entry.seq for entry in entries]
    seq = next((seq for seq in seqs if arguments.revert and seq in shown.edited), seqs[0] if seqs else -1)
    return _apply(arguments, catalog, plan_text_edit(catalog, history.session.key, arguments.number, seq, text))


def _standard_input() -> str:
    """Bytes that are not UTF-8 pass, for the plan to refuse."""
    return sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape").rstrip("\r\n")


def _apply(arguments: Namespace, catalog: Catalog, plan: Plan) -> int:
    status = apply(arguments, catalog, [plan.change], [*(f"  {line}" for line in plan.previews), *plan.truths])
    if arguments.yes and not arguments.dry_run and status == 0 and plan.truths:  # no question has shown them
        warn("\n".join(plan.truths))
    return status
