"""`delete` and `trash`."""

from argparse import ArgumentParser, Namespace
from collections import defaultdict

from dsh_companion.cli.changing import add_queue_option, apply
from dsh_companion.cli.console import changing, open_catalog, print_json, print_table, reporting, say, short_id
from dsh_companion.core.catalog.ids import Ids
from dsh_companion.core.changes.trash import Trashed, trashed
from dsh_companion.core.cleanup.delete import plan_deletion
from dsh_companion.core.display import age_text, one_line, size_text
from dsh_companion.core.errors import Refused
from dsh_companion.core.i18n import tr


def configure_delete(parser: ArgumentParser) -> None:
    changing(parser, _delete).add_argument("ids", nargs="+", metavar="ID")
    parser.add_argument("--stop", action="store_true", help=tr("stop turns, subagents, jobs and reminders first"))
    parser.add_argument("--permanent", action="store_true", help=tr("skip the trash; this cannot be undone"))
    add_queue_option(parser)


def configure_trash(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    reporting(actions.add_parser("list", help=tr("list what is in the trash")), _list)
    restore = changing(actions.add_parser("restore", help=tr("put entries back where they were")), _restore)
    restore.add_argument("ids", nargs="+", metavar="ID")
    purge = changing(actions.add_parser("purge", help=tr("delete entries permanently; all, if none is named")), _purge)
    purge.add_argument("ids", nargs="*", metavar="ID")


def _delete(arguments: Namespace) -> int:
    catalog = open_catalog(arguments)
    plan = plan_deletion(catalog, arguments.ids)
    notes = [tr("Space: {size}", size=size_text(plan.bytes))]
    notes += [tr("The fork “{title}” stays.", title=fork.name) for fork in plan.forks]
    notes += [tr("The reminder “{title}” will not fire.", title=one_line(title)) for title in plan.reminders]
    notes += [tr("In progress: {work}", work=work) for family in plan.families for work in family.work]
    notes += [tr("DSH has “{title}” locked.", title=f.deletion.title) for f in plan.families if f.locked]
    notes += [tr("This cannot be undone.")] if arguments.permanent else []
    return apply(arguments, catalog, plan.changes(arguments.permanent), notes)


def _list(arguments: Namespace) -> None:
    found = trashed(open_catalog(arguments).home)
    if arguments.json:
        print_json(list(map(_json, found)))
    elif found:
        print_table([(tr("ID"), tr("Deleted"), tr("Size"), tr("Title")), *map(_row, found)])
    else:
        say(tr("The trash is empty."))


def _json(item: Trashed) -> dict[str, object]:
    entry = item.entry
    facts = {"id": entry.id, "title": entry.title, "cwd": entry.cwd, "bytes": entry.bytes}
    return facts | {
        "deleted_at": entry.deleted_at,
        "sessions": entry.session_ids,
        "entry": item.name,
        "problem": item.problem,
    }


def _row(item: Trashed) -> tuple[str, ...]:
    entry = item.entry
    shown_id = short_id(entry.id) if entry.session_ids else entry.id
    return shown_id, age_text(entry.deleted_at), size_text(entry.bytes), item.problem or entry.title


def _restore(arguments: Namespace) -> int:
    catalog = open_catalog(arguments)
    return apply(arguments, catalog, [item.restoration() for item in _chosen(trashed(catalog.home), arguments.ids)])


def _purge(arguments: Namespace) -> int:
    catalog = open_catalog(arguments)
    found = trashed(catalog.home)
    chosen = _chosen(found, arguments.ids) if arguments.ids else found
    return apply(
        arguments, catalog, [item.purge() for item in chosen], [tr("This cannot be undone.")] if chosen else []
    )


def _chosen(found: list[Trashed], wanted: list[str]) -> list[Trashed]:
    """By a session's id or an entry's name, in the trash's own order."""
    names, ids, entries = set(), Ids(item.entry.id for item in found), defaultdict[str, list[str]](list)
    for item in found:
        entries[item.entry.id].append(item.name)
    known = {item.name for item in found}
    for text in wanted:
        matches = [text] if text in known else entries[ids.match(text)]
        if len(matches) > 1:
            raise Refused(
                tr("The trash holds “{text}” more than once. Name one entry: {ids}", text=text, ids=", ".join(matches))
            )
        names.add(matches[0])
    return [item for item in found if item.name in names]
