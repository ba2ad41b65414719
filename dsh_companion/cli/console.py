"""What all commands share: their options, and printing."""

import sys
import unicodedata
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

import msgspec

from dsh_companion.core import places
from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.dsh.home import Home, find_home
from dsh_companion.core.errors import Refused
from dsh_companion.core.i18n import tr

Run = Callable[[Namespace], int | None]
_STEERING = dict.fromkeys(code for code in [*range(0x20), *range(0x7F, 0xA0)] if chr(code) not in "\n\t")


def add_home_options(parser: ArgumentParser) -> None:
    """They may stand before or after the command, so an absent one must not hide the other."""
    parser.add_argument("--home", default=SUPPRESS, help=tr("the DSH home (default: DSH_HOME, else ~/.dsh)"))
    parser.add_argument("--sessions-root", default=SUPPRESS, metavar="FOLDER", help=tr("where a patch moved the logs"))


def reporting(parser: ArgumentParser, run: Run) -> ArgumentParser:
    add_home_options(parser)
    parser.add_argument("--json", action="store_true", help=tr("print JSON"))
    parser.set_defaults(run=run)
    return parser


def changing(parser: ArgumentParser, run: Run) -> ArgumentParser:
    parser.add_argument("--dry-run", action="store_true", help=tr("show what would happen, and change nothing"))
    parser.add_argument("-y", "--yes", action="store_true", help=tr("do not ask"))
    return reporting(parser, run)


def open_home(arguments: Namespace) -> Home:
    return find_home(arguments.home, arguments.sessions_root)


def open_catalog(arguments: Namespace) -> Catalog:
    """Also finishes what an earlier run left undone."""
    catalog = Catalog(open_home(arguments))
    unfinished = (places.journal_folder(catalog.home), places.queue_folder(catalog.home))
    if not arguments.dry_run and any(any(folder.glob("*")) for folder in unfinished):
        from dsh_companion.cli.waiting import settle_aloud  # seldom needed, and slow to import

        settle_aloud(catalog)
    return catalog


def confirm(arguments: Namespace, lines: Iterable[str]) -> None:
    """Ask on the error stream, so that the output stays clean for a program."""
    if arguments.yes:
        return
    warn("\n".join(lines))
    print(tr("Go ahead? [y/N] "), end="", file=sys.stderr, flush=True)
    answer = ""
    with suppress(UnicodeDecodeError):
        answer = sys.stdin.readline() if sys.stdin else ""
    if answer.strip().lstrip("\ufeff").lower() not in ("y", "yes", "是"):  # PowerShell may pipe a byte order mark
        raise Refused(tr("Nothing was changed. To go ahead without being asked, add --yes."))


def say(text: str) -> None:
    """Text from a log must not steer the terminal."""
    print(text.translate(_STEERING))


def warn(text: str) -> None:
    print(text.translate(_STEERING), file=sys.stderr)


def print_json(value: object) -> None:
    try:
        encoded = msgspec.json.encode(value, enc_hook=str)
    except UnicodeEncodeError:  # a file name that is not Unicode
        import json

        encoded = json.dumps(msgspec.to_builtins(value, enc_hook=str)).encode()
    print(encoded.decode())


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Columns line up with Chinese text in them too."""
    widths = [max(map(_width, column)) for column in list(zip(*rows, strict=True))[:-1]]
    for *cells, last in rows:
        padded = (cell + " " * (width - _width(cell) + 2) for cell, width in zip(cells, widths, strict=True))
        say("".join(padded) + last)


def _width(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text)


def short_id(session_id: str) -> str:
    return session_id.removeprefix("session-")[:8]
