"""`search`."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from itertools import chain, islice

from dsh_companion.cli.console import open_catalog, print_json, print_table, reporting, say, short_id
from dsh_companion.core.catalog.search import Hit, search, search_tools
from dsh_companion.core.display import one_line
from dsh_companion.core.errors import Refused
from dsh_companion.core.i18n import tr


def configure_search(parser: ArgumentParser) -> None:
    reporting(parser, _search).add_argument("text", metavar="TEXT")
    parser.add_argument("--tools", action="store_true", help=tr("also look through tool calls and their output"))
    parser.add_argument("--session", metavar="ID", help=tr("look in this session only"))
    parser.add_argument("--limit", type=_positive, metavar="N", help=tr("stop after so many hits"))


def _positive(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10 and int(text)):
        raise ArgumentTypeError(tr("“{text}” is not a number from 1 to 999999999", text=one_line(text, 40)))
    return int(text)


def _search(arguments: Namespace) -> None:
    if not (text := arguments.text).strip():
        raise Refused(tr("There is no text to search for."))
    snapshot = (catalog := open_catalog(arguments)).refresh()
    within = snapshot.find(arguments.session) if arguments.session else None
    in_tools = search_tools(catalog, snapshot, text, within=within) if arguments.tools else ()
    hits = list(islice(chain(search(catalog, snapshot, text, arguments.limit, within).hits, in_tools), arguments.limit))
    if arguments.json:
        print_json(list(map(_json, hits)))
    elif hits:
        print_table([(tr("ID"), "#", tr("Title"), tr("Match")), *map(_row, hits)])
    else:
        say(tr("Nothing found.") if arguments.tools else tr("Nothing found. Add --tools to search tool output too."))


def _json(hit: Hit) -> dict[str, object]:
    found = {"id": hit.session.id, "number": hit.number, "snippet": hit.snippet}
    return found | {"title": hit.session.summary.title, "where": hit.where, "seq": hit.seq}


def _row(hit: Hit) -> tuple[str, ...]:
    return short_id(hit.session.id), str(hit.number), one_line(hit.session.name, 24), hit.snippet
