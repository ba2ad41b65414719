"""`cleanup`."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from dsh_companion.cli.changing import add_queue_option, apply
from dsh_companion.cli.console import changing, open_catalog, print_json, print_table, say, short_id, warn
from dsh_companion.core.catalog.ids import Ids
from dsh_companion.core.changes.bookkeeping import host_now
from dsh_companion.core.cleanup.groups import Candidate, Criteria, Group, Kind, Survey
from dsh_companion.core.cleanup.space import Share
from dsh_companion.core.cleanup.survey import survey
from dsh_companion.core.display import one_line, size_text
from dsh_companion.core.i18n import tr

_BAR_WIDTH, _WORKSPACES_SHOWN = 30, 12


def configure_cleanup(parser: ArgumentParser) -> None:
    groups = parser.add_argument_group(tr("groups to move to the trash; with none, it only reports"))
    groups.add_argument("--unused", type=_count, metavar="DAYS", help=tr("sessions unused for that many days"))
    groups.add_argument("--largest", type=_count, metavar="N", help=tr("the N largest sessions"))
    for kind, summary in {
        Kind.BLANK: tr("sessions that never got a prompt"),
        Kind.ARCHIVED: tr("archived sessions"),
        Kind.ORPHANS: tr("subagents whose parent is gone"),
        Kind.SUPERSEDED: tr("logs that DSH has copied to a newer format"),
        Kind.LEFTOVERS: tr("cache records and bookkeeping without a session"),
        Kind.TEMPORARY: tr("temporary files older than a day"),
        Kind.ATTACHMENTS: tr("attachments that nothing names; DSH must be stopped"),
    }.items():
        groups.add_argument(f"--{kind}", action="store_true", help=summary)
    parser.add_argument("--except", dest="spared", nargs="+", default=[], metavar="ID", help=tr("leave these alone"))
    parser.add_argument("--list", action="store_true", help=tr("report what is in each group"))
    add_queue_option(changing(parser, _cleanup))


def _count(text: str) -> int:
    if not (text.strip().isdecimal() and int(text) > 0):
        raise ArgumentTypeError(tr("“{text}” is not a whole number above 0", text=text))
    return int(text)


def _cleanup(arguments: Namespace) -> int:
    catalog, usual = open_catalog(arguments), Criteria()
    snapshot = catalog.refresh()
    criteria = Criteria(arguments.unused or usual.unused_days, arguments.largest or usual.largest)
    found = survey(catalog.home, snapshot, host_now(catalog.home, snapshot), criteria)
    chosen = [group for group in found.groups if getattr(arguments, group.kind)]
    if not chosen:
        print_json(_json(found)) if arguments.json else _report(found, arguments.list)
        return 0
    ids = [*snapshot.by_id, *(candidate.id for group in chosen for candidate in group.candidates)]
    spared = set(map(Ids(ids).match, arguments.spared))

    def is_spared(candidate: Candidate) -> bool:
        family = snapshot.descendants(candidate.session) if candidate.session and not candidate.files else []
        return not spared.isdisjoint([candidate.id, *(member.id for member in family)])

    keys = [candidate.key for group in chosen for candidate in group.proposed if not is_spared(candidate)]
    cautioned = {one.key: one for group in chosen for one in group.candidates if one.caution}
    for candidate in cautioned.values():
        warn(tr("“{title}” stays: {reason}", title=candidate.title, reason=candidate.caution))
    obstacles = [f"{group.title}: {group.obstacle}" for group in chosen if group.obstacle]
    for obstacle in obstacles:
        warn(obstacle)
    notes = [tr("{size} goes to Trash, and is freed when you empty that.", size=size_text(found.size(keys)))]
    return apply(arguments, catalog, found.changes(keys), notes if keys else []) or int(bool(obstacles))


def _report(found: Survey, listing: bool) -> None:
    space = found.space
    say(tr("{size} in all", size=size_text(space.bytes)))
    for title, shares in ((tr("By kind"), space.kinds), (tr("By workspace"), space.workspaces[:_WORKSPACES_SHOWN])):
        if rows := [_share_row(share, space.bytes) for share in shares if share.bytes]:
            say(f"\n{title}")
            print_table(rows)
    say("")
    print_table([(tr("Option"), tr("Items"), tr("Size"), ""), *map(_group_row, found.groups)])
    for group in found.groups:
        if listing and group.candidates:
            say(f"\n{group.title}")
            print_table([_candidate_row(candidate) for candidate in group.candidates])
    say("\n" + tr("Add a group's option to move it to Trash, or --list to see what is in each."))


def _share_row(share: Share, total: int) -> tuple[str, ...]:
    return f"  {one_line(share.title, 40)}", size_text(share.bytes), "█" * round(_BAR_WIDTH * share.bytes / total)


def _group_row(group: Group) -> tuple[str, ...]:
    option = {Kind.UNUSED: "--unused DAYS", Kind.LARGEST: "--largest N"}.get(group.kind, f"--{group.kind}")
    about = f"{group.title} — {group.obstacle}" if group.obstacle else group.title
    return option, f"{len(group.candidates):,}", size_text(group.bytes), about


def _candidate_row(candidate: Candidate) -> tuple[str, ...]:
    about = " · ".join(filter(None, [one_line(candidate.title, 60), candidate.detail, candidate.caution]))
    is_loose_file = candidate.files and not candidate.session
    return f"  {'' if is_loose_file else short_id(candidate.id)}", size_text(candidate.bytes), about


def _json(found: Survey) -> dict[str, object]:
    return {
        "bytes": found.space.bytes,
        "kinds": [{"kind": share.key, "title": share.title, "bytes": share.bytes} for share in found.space.kinds],
        "workspaces": [{"path": s.key or None, "title": s.title, "bytes": s.bytes} for s in found.space.workspaces],
        "groups": [
            {
                "group": group.kind,
                "title": group.title,
                "bytes": group.bytes,
                "obstacle": group.obstacle,
                "items": [
                    {"id": one.id, "title": one.title, "bytes": one.bytes, "caution": one.caution}
                    for one in group.candidates
                ],
            }
            for group in found.groups
        ],
    }
