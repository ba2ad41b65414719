"""Which sessions a place in the sidebar stands for."""

from dsh_companion.core.catalog.session import Session
from dsh_companion.core.catalog.snapshot import Snapshot, WorkspaceGroup

ALL, ARCHIVED = "all", "archived"


def workspace_scope(group: WorkspaceGroup) -> str:
    return f"workspace:{group.path or ''}"


def roots_in(snapshot: Snapshot, scope: str) -> list[Session]:
    if scope == ALL:
        return snapshot.roots
    if scope == ARCHIVED:
        return snapshot.archived_roots
    return next((group.roots for group in snapshot.workspaces if workspace_scope(group) == scope), [])


def matching(snapshot: Snapshot, roots: list[Session], text: str) -> list[Session]:
    """Those of the roots and their subagents whose title has the text, or whose id starts with it."""
    wanted = text.casefold()
    return [
        session
        for root in roots
        for session in (root, *snapshot.descendants(root))
        if wanted in (session.summary.label or session.summary.title or "").casefold()
        or (len(wanted) > 3 and session.id.startswith((wanted, f"session-{wanted}")))
    ]
