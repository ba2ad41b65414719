"""How every command that changes a home goes: show the plan, ask, carry it out, print the receipt."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from dsh_companion.cli.console import confirm, print_json, say, warn
from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.changes.change import Change
from dsh_companion.core.changes.queue import enqueue_locked
from dsh_companion.core.changes.receipt import Outcome, Receipt
from dsh_companion.core.changes.road import carry_out
from dsh_companion.core.i18n import tr


def add_queue_option(parser: ArgumentParser) -> None:
    parser.add_argument("--queue", action="store_true", help=tr("if DSH has a session locked, wait until it quits"))


def change_json(change: Change) -> dict[str, object]:
    sessions = [claim.id for claim in change.claims]
    return {"id": change.id, "title": change.title, "action": change.describe(), "sessions": sessions}


def apply(arguments: Namespace, catalog: Catalog, changes: Sequence[Change], notes: Sequence[str] = ()) -> int:
    """`notes` are what the user should know before agreeing. Gives the exit status."""
    lines = [*(change.describe() for change in changes), *notes]
    if arguments.dry_run:
        if arguments.json:
            print_json({"dry_run": True, "planned": list(map(change_json, changes)), "notes": notes})
        else:
            say("\n".join(lines) or tr("Nothing to do."))
        return 0
    if not changes:
        return report(arguments, Receipt())
    confirm(arguments, lines)
    receipt = carry_out(catalog, changes, stop=getattr(arguments, "stop", False))
    return report(arguments, enqueue_locked(catalog.home, receipt) if getattr(arguments, "queue", False) else receipt)


def report(arguments: Namespace, receipt: Receipt) -> int:
    groups = {"done": receipt.done, "skipped": receipt.skipped, "failed": receipt.failed}
    if arguments.json:
        outcomes = {name: list(map(_outcome_json, group)) for name, group in groups.items()}
        print_json({**outcomes, "bytes": receipt.bytes, "notes": receipt.notes})
    else:
        done = [line for outcome in receipt.done for line in done_lines(outcome)]
        if done or receipt.notes or not any(groups.values()):
            say("\n".join([*done, *receipt.notes]) or tr("Nothing to do."))
    for outcome in (*receipt.skipped, *receipt.failed):
        warn(refusal_line(outcome))
    codes = {outcome.code for outcome in receipt.skipped}
    if any(outcome.code == "locked" and not outcome.change.needs_dsh_stopped for outcome in receipt.skipped):
        warn(tr("Run “dsh-companion connect” to do this while DSH runs."))
    if "locked" in codes and hasattr(arguments, "queue"):
        warn(tr("Add --queue to have it done once DSH has quit."))
    if "busy" in codes and hasattr(arguments, "stop") and not arguments.stop:
        warn(tr("Add --stop to stop that work."))
    return 0 if receipt.complete else 1


def done_lines(outcome: Outcome) -> list[str]:
    return [tr("Done: {action}", action=outcome.change.describe()), *outcome.notes]


def refusal_line(outcome: Outcome) -> str:
    return tr("Not done: {action}. {reason}", action=outcome.change.describe(), reason=outcome.reason)


def _outcome_json(outcome: Outcome) -> dict[str, object]:
    result = {"code": outcome.code, "reason": outcome.reason, "bytes": outcome.bytes, "notes": outcome.notes}
    return change_json(outcome.change) | result
