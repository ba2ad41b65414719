"""`export` and `import`."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from dsh_companion.cli.console import changing, confirm, open_catalog, print_json, say, warn
from dsh_companion.core.display import one_line, size_text
from dsh_companion.core.dsh.home import typed_path
from dsh_companion.core.errors import Refused
from dsh_companion.core.i18n import tr, trn
from dsh_companion.core.transfer.export import export
from dsh_companion.core.transfer.kinds import Kind
from dsh_companion.core.transfer.sources import families


def configure_export(parser: ArgumentParser) -> None:
    changing(parser, _export).add_argument("ids", nargs="+", metavar="ID")
    kinds = tr("a .zip to keep or import, or a .md or .html to read and share")
    parser.add_argument("-o", "--output", required=True, type=_output_path, metavar="FILE", help=kinds)
    parser.add_argument("--no-mask", action="store_true", help=tr("leave credentials readable in Markdown and HTML"))


def configure_import(parser: ArgumentParser) -> None:
    changing(parser, _import).add_argument("file", type=typed_path, metavar="FILE")
    parser.add_argument("--workspace", type=_named_folder, metavar="FOLDER", help=tr("put the sessions in this folder"))
    moving = tr("put the sessions of one workspace in another folder; may be repeated")
    parser.add_argument("--move", nargs=2, action="append", default=[], metavar=("OLD", "NEW"), help=moving)


def _named_folder(text: str) -> Path:
    """A script's unset variable must not come to mean the current folder."""
    if not text.strip():
        raise ArgumentTypeError(tr("The folder's name is empty."))
    return typed_path(text)


def _output_path(text: str) -> Path:
    try:
        Kind.of(path := typed_path(text))
    except Refused as error:
        raise ArgumentTypeError(error) from error
    return path


def _export(arguments: Namespace) -> None:
    catalog, path = open_catalog(arguments), arguments.output
    sessions = families(catalog.home, catalog.cached(), arguments.ids)
    plan = trn("Export {n} session to {path}", "Export {n} sessions to {path}", len(sessions), path=path)
    warnings = [tr("{path} exists, and will be replaced.", path=path)] if path.exists() else []
    if arguments.dry_run:
        facts = {"dry_run": True, "path": path, "sessions": [session.id for session in sessions], "notes": warnings}
        return print_json(facts) if arguments.json else say("\n".join([plan, *warnings]))
    if warnings:
        confirm(arguments, warnings)
    done = export(catalog.home, sessions, path, mask=not arguments.no_mask)
    if arguments.json:
        return print_json({"path": done.path, "bytes": done.bytes, "sessions": done.ids, "notes": done.notes})
    return say("\n".join([tr("Done: {action}", action=f"{plan} ({size_text(done.bytes)})"), *done.notes]))


def _import(arguments: Namespace) -> int:
    # An export is spared these.
    from dsh_companion.cli.changing import apply, report
    from dsh_companion.core.transfer.importing import import_archive, plan_import
    from dsh_companion.core.transfer.preview import preview

    catalog = open_catalog(arguments)
    seen = preview(catalog, arguments.file)
    named = [arrival.root.cwd for arrival in seen.arrivals if arrival.root.cwd]
    plan = plan_import(seen, _folders(arguments, named, seen.missing_folders))
    welcome = [admission for admission in plan if not admission.arrival.refusal]
    refused = [tr("“{title}”: {cause}", title=a.title, cause=a.arrival.refusal) for a in plan if a.arrival.refusal]
    if arguments.dry_run:
        return apply(arguments, catalog, welcome, [*refused, *seen.notes]) or int(bool(refused))
    if welcome:
        confirm(arguments, [*(admission.describe() for admission in welcome), *refused, *seen.notes])
    return report(arguments, import_archive(catalog, seen, plan))


def _folders(arguments: Namespace, named: list[str], missing: list[str]) -> dict[str, Path]:
    from dsh_companion.core.dsh.registry import folder_identity

    folders = dict.fromkeys(named, arguments.workspace) if arguments.workspace else {}
    for old, new in arguments.move:
        if not (same := [folder for folder in named if folder_identity(folder) == folder_identity(old)]):
            raise Refused(tr("No session in the archive has the workspace {path}.", path=old))
        folders |= dict.fromkeys(same, typed_path(new))
    for folder in missing:
        if folder not in folders:
            folders[folder] = _ask_for_folder(arguments, folder)
    return folders


def _ask_for_folder(arguments: Namespace, missing: str) -> Path:
    problem, answer = tr("The workspace folder {path} does not exist here.", path=one_line(missing, 1000)), ""
    if not (arguments.yes or arguments.dry_run) and sys.stdin and sys.stdin.isatty():
        warn(f"{problem} {tr('Which folder should take its place?')}")
        answer = sys.stdin.readline().strip()
    if not answer:
        raise Refused(f"{problem} {tr('Name another with --workspace FOLDER.')}")
    return typed_path(answer)
