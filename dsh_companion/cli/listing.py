"""`list`."""

from argparse import ArgumentParser, Namespace

from dsh_companion.cli.console import open_catalog, print_json, print_table, reporting, say, short_id
from dsh_companion.core.catalog.session import Session
from dsh_companion.core.catalog.snapshot import Snapshot
from dsh_companion.core.display import age_text, size_text
from dsh_companion.core.i18n import tr


def configure_list(parser: ArgumentParser) -> None:
    reporting(parser, _list)


def _list(arguments: Namespace) -> None:
    snapshot = open_catalog(arguments).refresh()
    rows = list(snapshot.nested(snapshot.roots, order=lambda session: -session.active_at))
    if arguments.json:
        print_json([_json(snapshot, session) for session, _ in rows])
    elif rows:
        heading = (tr("ID"), tr("Last prompt"), tr("Size"), tr("Subagents"), tr("Title"))
        print_table([heading, *(_row(snapshot, session, depth) for session, depth in rows)])
    else:
        say(tr("This home has no sessions yet."))


def _json(snapshot: Snapshot, session: Session) -> dict[str, object]:
    family, summary = snapshot.family(session), session.summary
    return {
        "id": session.id,
        "title": summary.title,
        "cwd": session.cwd,
        "parent": session.parent,
        "origin": session.header.origin if session.header else None,
        "bytes": session.stamp.bytes,
        "subagents": family.subagents,
        "archived": session.id in snapshot.archived,
        "pinned": session.id in snapshot.pinned,
        "format": session.format,
        "problem": session.problem.sentence if session.problem else None,
        "folder": session.key,
        "bytes_with_subagents": family.bytes,
        "created_at": session.header.created_at if session.header else None,
        "last_prompt_at": summary.last_prompt_at,
        "turns": summary.turns,
        "tokens": summary.tokens,
    }


def _row(snapshot: Snapshot, session: Session, depth: int) -> tuple[str, ...]:
    family = snapshot.family(session)
    marks = "".join(f" [{mark.label}]" for mark in snapshot.marks(session))
    title = "  " * min(depth, 10) + session.name + marks + (f" {session.problem.sentence}" if session.problem else "")
    return (
        short_id(session.id),
        age_text(session.active_at),
        size_text(family.bytes),
        str(family.subagents or "-"),
        title,
    )
