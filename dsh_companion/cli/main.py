"""Parsing, and turning refusals into exit codes."""

import io
import locale
import os
import sys
from argparse import ArgumentParser, Namespace
from importlib import import_module

from dsh_companion import __version__
from dsh_companion.cli.console import add_home_options, print_json, warn
from dsh_companion.core.errors import Refused, explain
from dsh_companion.core.i18n import tr, use_language
from dsh_companion.core.settings import load_settings


def _commands() -> dict[str, tuple[str, str]]:
    """Each command's module, which has `configure_<command>(parser)`, and its line of help."""
    return {
        "list": ("listing", tr("list every session")),
        "delete": ("deleting", tr("move sessions and their subagents to the trash")),
        "trash": ("deleting", tr("list, restore or purge what was deleted")),
        "queue": ("waiting", tr("list or cancel the changes that wait for DSH to quit")),
        "status": ("connection", tr("say whether DSH is running and connected")),
        "connect": ("connection", tr("install the bridge into DSH")),
        "disconnect": ("connection", tr("remove the bridge from DSH")),
        "history": ("history", tr("show, delete, restore or edit a session's exchanges")),
        "search": ("search", tr("find text in all sessions")),
        "handoff": ("handoff", tr("hand a session over to a fresh one")),
        "readback": ("readback", tr("let a successor read the session before it")),
        "export": ("transfer", tr("save sessions as an archive, Markdown or HTML")),
        "import": ("transfer", tr("add the sessions of an archive")),
        "cleanup": ("cleanup", tr("show where the space goes, and reclaim it")),
        "doctor": ("doctor", tr("find and mend what keeps DSH from listing sessions")),
    }


def build_parser(words: list[str]) -> ArgumentParser:
    """Only the commands among `words` are imported, which keeps a start quick."""
    parser = ArgumentParser("dsh-companion", description=tr("Without a command, opens the window."))
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    parser.add_argument("--demo", action="store_true", help=tr("open the window on a throwaway home"))
    add_home_options(parser)
    parser.set_defaults(home=None, sessions_root=None, json=False, dry_run=False)
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, (module, summary) in _commands().items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if name in words:
            getattr(import_module(f"dsh_companion.cli.{module}"), f"configure_{name}")(subparser)
    return parser


def parse(words: list[str]) -> Namespace:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a terminal keeps its encoding; a pipe must not get the locale's
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    use_language(load_settings().language or _system_language())
    parser = build_parser(words)
    arguments = parser.parse_args(words)
    if arguments.demo and arguments.command:
        parser.error(tr("--demo opens the window, and takes no command"))
    return arguments


def run(arguments: Namespace) -> int:
    try:
        status = int(arguments.run(arguments) or 0)
        sys.stdout.flush()
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (Refused, OSError) as error:
        warn(explain(error))
        if arguments.json:
            print_json({"error": explain(error), "code": getattr(error, "code", "disk")})
        return 1
    except KeyboardInterrupt:
        warn(tr("Cancelled."))
        return 1
    return status


def _system_language() -> str:
    named = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), None)
    return named or locale.setlocale(locale.LC_CTYPE)
