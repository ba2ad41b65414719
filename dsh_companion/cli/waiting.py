"""`queue`, and what a command says when it finds work that an earlier run left."""

from argparse import ArgumentParser, Namespace

from dsh_companion.cli.changing import change_json, done_lines, refusal_line
from dsh_companion.cli.console import changing, confirm, open_home, print_json, reporting, say, warn
from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.catalog.ids import Ids
from dsh_companion.core.changes.queue import Queued, dequeue
from dsh_companion.core.errors import Refused, explain
from dsh_companion.core.i18n import tr
from dsh_companion.core.upkeep import queued_changes, settle


def configure_queue(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    reporting(actions.add_parser("list", help=tr("list the queued changes")), _list)
    cancel = changing(
        actions.add_parser("cancel", help=tr("cancel queued changes; all, if no session is named")), _cancel
    )
    cancel.add_argument("ids", nargs="*", metavar="ID")


def settle_aloud(catalog: Catalog) -> None:
    try:
        receipt = settle(catalog)
    except (Refused, OSError) as error:  # a read-only home can still be listed
        warn(explain(error))
        return
    done = [line for outcome in receipt.done for line in done_lines(outcome)]
    for line in (*done, *map(refusal_line, receipt.skipped + receipt.failed), *receipt.notes):
        warn(line)


def _list(arguments: Namespace) -> None:
    _print(arguments, queued_changes(open_home(arguments)))


def _cancel(arguments: Namespace) -> None:
    home = open_home(arguments)
    found = queued_changes(home)
    ids = set(map(Ids(queued.change.id for queued in found if queued.change).match, arguments.ids))
    chosen = [queued for queued in found if not ids or (queued.change and queued.change.id in ids)]
    if chosen and not arguments.dry_run:
        confirm(arguments, [tr("Take these off the queue:"), *map(_line, chosen)])
        dequeue(home, [queued.name for queued in chosen])
    _print(arguments, chosen)


def _print(arguments: Namespace, found: list[Queued]) -> None:
    if arguments.json:
        print_json(
            [(change_json(q.change) if q.change else {}) | {"queued_at": q.queued_at, "held": q.held} for q in found]
        )
    else:
        say("\n".join(map(_line, found)) or tr("Nothing is queued."))


def _line(queued: Queued) -> str:
    return " — ".join(filter(None, [queued.change.describe() if queued.change else None, queued.held]))
