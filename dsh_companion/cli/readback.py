"""`readback`, which a successor runs inside DSH's sandbox."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator

from dsh_companion.cli.console import open_home, print_json, reporting, say
from dsh_companion.core.dsh.home import typed_path
from dsh_companion.core.dsh.surviving import Surviving
from dsh_companion.core.errors import Refused
from dsh_companion.core.handoff import readback
from dsh_companion.core.handoff.locating import find_log, surviving_in
from dsh_companion.core.i18n import tr


def configure_readback(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    index = reporting(actions.add_parser("index", help=tr("counts, the last todo list and an outline")), _index)
    read = reporting(actions.add_parser("read", help=tr("the full messages in a range")), _read)
    search = reporting(actions.add_parser("search", help=tr("find text, in tool output too")), _search)
    verify = reporting(actions.add_parser("verify", help=tr("check a packet and print its manifest line")), _verify)
    for action in (index, read, search):
        action.add_argument("id", metavar="ID")
    index.add_argument("--before", type=_at_least(0), metavar="SEQ", help=tr("outline what came before this seq"))
    index.add_argument("--max-chars", type=_at_least(1), default=12_000, metavar="N")
    read.add_argument("--from", dest="first", type=_at_least(0), default=0, metavar="SEQ")
    read.add_argument("--to", dest="last", type=_at_least(0), metavar="SEQ")
    read.add_argument("--max-chars", type=_at_least(1), default=30_000, metavar="N")
    read.add_argument("--offset", type=_at_least(0), default=0, metavar="N", help=tr("go on inside a long message"))
    read.add_argument("--user", action="store_true", help=tr("only the user's own words"))
    search.add_argument("--q", required=True, metavar="TEXT")
    search.add_argument("--max-hits", type=_at_least(1), default=40, metavar="N")
    verify.add_argument("folder", metavar="FOLDER")


def _at_least(least: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not least <= int(text) <= 10**9:
            raise ArgumentTypeError(tr("must be between {least} and {most:,}", least=least, most=10**9))
        return int(text)

    return number


def _log(arguments: Namespace) -> Surviving:
    home = open_home(arguments)
    return surviving_in(home, find_log(home, arguments.id))


def _show(arguments: Namespace, result: readback.Index | readback.Page | readback.Hits, lines: Iterator[str]) -> None:
    if arguments.json:
        print_json(result)
    else:
        say("\n".join([*lines, *filter(None, [result.problem])]))


def _index(arguments: Namespace) -> None:
    index = readback.index(_log(arguments), arguments.max_chars, arguments.before)
    _show(arguments, index, _index_lines(index))


def _index_lines(index: readback.Index) -> Iterator[str]:
    yield f"{index.id} {index.title}"
    yield tr(
        "Exchanges: {exchanges} ({deleted} deleted). Turns: {turns}. Tool calls: {calls}. Last seq: {seq}.",
        exchanges=index.exchanges,
        deleted=index.deleted,
        turns=index.turns,
        calls=index.tool_calls,
        seq=index.last_seq,
    )
    if index.compactions:
        yield tr("Latest compaction summaries: seq {seqs}", seqs=", ".join(map(str, index.compactions[-20:])))
    if index.todos:
        yield "\n" + tr("Last todo list") + f" [seq {index.todos_seq}]"
        yield from (f"- ({todo.status}) {todo.content}" for todo in index.todos)
    yield ""
    if index.cut and index.outline:
        yield tr("The outline is cut. For earlier exchanges, add: --before {seq}", seq=index.outline[0].first_seq)
    for row in index.outline:
        yield f"#{row.number} [seq {row.first_seq}-{row.last_seq}] user: {row.prompt}\n    assistant: {row.reply}"


def _read(arguments: Namespace) -> None:
    if arguments.last is not None and arguments.last < arguments.first:
        raise Refused(tr("--to must not be less than --from."))
    page = readback.read(
        _log(arguments), arguments.first, arguments.last, arguments.max_chars, arguments.offset, arguments.user
    )
    _show(arguments, page, _page_lines(page, arguments.user))


def _page_lines(page: readback.Page, user: bool) -> Iterator[str]:
    for message in page.messages:
        # Indented, so that no text can pass itself off as the next message.
        yield f"[seq {message.seq}] {message.role}\n  " + message.text.replace("\n", "\n  ")
    if page.next_seq is not None:
        offset = f" --offset {page.next_offset}" if page.next_offset else ""
        yield tr("There is more. Go on with: {options}", options=f"--from {page.next_seq}{offset}{' --user' * user}")
    elif not page.messages:
        yield tr("There are no messages in this range.")


def _search(arguments: Namespace) -> None:
    if not arguments.q.strip():
        raise Refused(tr("--q needs some text to look for."))
    found = readback.search(_log(arguments), arguments.q, arguments.max_hits)
    lines = [f"[seq {hit.seq}] {hit.role}: {hit.text}" for hit in found.hits]
    _show(arguments, found, iter([*lines, tr("Hits shown: {shown} of {total}.", shown=len(lines), total=found.total)]))


def _verify(arguments: Namespace) -> None:
    from dsh_companion.core.handoff.packet import manifest_line  # spares `index` the import of hashlib

    folder = typed_path(arguments.folder)
    if not folder.is_dir():
        raise Refused(tr("There is no packet folder at {path}.", path=folder))
    line = manifest_line(folder)
    if arguments.json:
        print_json({"packet": str(folder), "manifest": line})
    else:
        say(line)
