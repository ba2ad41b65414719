"""A home at one moment: its sessions, their families and their workspaces."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

import msgspec

from dsh_companion.core.catalog.ids import Ids
from dsh_companion.core.catalog.session import Session
from dsh_companion.core.dsh.problems import Problem
from dsh_companion.core.dsh.registry import Registry, folder_identity, folder_title
from dsh_companion.core.i18n import tr


class Mark(StrEnum):
    DAMAGED = "damaged"
    PINNED = "pinned"
    ARCHIVED = "archived"
    FORK = "fork"
    BLANK = "blank"

    @property
    def label(self) -> str:
        labels = (tr("damaged"), tr("pinned"), tr("archived"), tr("fork"), tr("blank"))
        return labels[list(Mark).index(self)]


class Family(msgspec.Struct, frozen=True, gc=False):
    subagents: int = 0  # to any depth
    bytes: int = 0  # the session's own included


class WorkspaceGroup(NamedTuple):
    path: str | None  # as DSH spells it; None for sessions without a folder
    title: str
    roots: list[Session]
    bytes: int


class Snapshot:
    """Never changes once built, so any thread may read it."""

    def __init__(self, sessions: dict[str, Session], registry: Registry) -> None:
        self.sessions, self.registry = sessions, registry
        self.archived = frozenset(registry.state.archived_session_ids)
        self.pinned = frozenset(registry.state.pinned_session_ids)
        # Of several folders with one id, the one that DSH would open is the session, and the others are copies.
        ranked = sorted(sessions.values(), key=lambda s: (s.problem is not Problem.MISPLACED, s.header is not None))
        self.by_id = {session.id: session for session in ranked}
        self.roots: list[Session] = []
        self._children = defaultdict[str, list[Session]](list)
        self._families: dict[str, Family] = {}
        self._build_families()

    def _build_families(self) -> None:
        parents = {}
        for session in self.sessions.values():
            parent = self.by_id.get(session.parent or "") if session.is_subagent and self.is_main(session) else None
            if parent:
                parents[session.key] = parent
            (self._children[parent.key] if parent else self.roots).append(session)
        for root in self.roots:
            self._measure(root)
        for session in self.sessions.values():
            if session.key not in self._families:  # parent links form a cycle: cut it, and one of them is a root
                seen = set()
                while session.key not in seen:
                    seen.add(session.key)
                    session = parents[session.key]  # noqa: PLW2901
                self._children[parents[session.key].key].remove(session)
                self.roots.append(session)
                self._measure(session)

    def _measure(self, root: Session) -> None:
        if root.key not in self._children:  # most sessions, and three times as quick
            self._families[root.key] = Family(0, root.stamp.bytes)
            return
        for session in reversed([root, *self.descendants(root)]):
            count, size = 0, session.stamp.bytes
            for child in self.children(session):
                below = self._families[child.key]
                count, size = count + below.subagents + 1, size + below.bytes
            self._families[session.key] = Family(count, size)

    def is_main(self, session: Session) -> bool:
        """False for a stray copy, which has no claim on the subagents and bookkeeping of its id."""
        return self.by_id[session.id].key == session.key

    def children(self, session: Session) -> list[Session]:
        return self._children.get(session.key, [])

    def descendants(self, session: Session) -> list[Session]:
        """Subagents to any depth, parents before their children. Forks are sessions of their own."""
        found = list(self.children(session))
        for member in found:
            found += self.children(member)
        return found

    def topmost(self, wanted: Iterable[str]) -> list[Session]:
        """Those that `find` gives, each once, but for any that is a subagent of another."""
        chosen = {session.key: session for session in map(self.find, wanted)}
        covered = {member.key for session in chosen.values() for member in self.descendants(session)}
        return [session for key, session in chosen.items() if key not in covered]

    def families(self, wanted: Iterable[str]) -> list[Session]:
        """Each wanted session once, and after it its subagents."""
        return [member for root in self.topmost(wanted) for member in (root, *self.descendants(root))]

    def nested(
        self,
        roots: Iterable[Session],
        order: Callable[[Session], Any],
        descending: bool = False,
        opened: Container[str] | None = None,
    ) -> Iterator[tuple[Session, int]]:
        """Each session with its depth, and under it its subagents: all, or those of the keys in `opened`."""
        pending = [(root, 0) for root in sorted(roots, key=order, reverse=not descending)]
        while pending:
            session, depth = pending.pop()
            yield session, depth
            if session.key in self._children and (opened is None or session.key in opened):
                children = sorted(self._children[session.key], key=order, reverse=not descending)
                pending += [(child, depth + 1) for child in children]

    def marks(self, session: Session) -> list[Mark]:
        applies = (
            session.problem,
            session.id in self.pinned,
            session.id in self.archived,
            session.is_fork,
            session.is_blank,
        )
        return [mark for mark, applying in zip(Mark, applies, strict=True) if applying]

    def family(self, session: Session) -> Family:
        return self._families[session.key]

    @cached_property
    def workspaces(self) -> list[WorkspaceGroup]:
        """DSH's workspaces in its order, then the folders that only sessions name."""
        known = self.registry.workspaces
        membership = {id: workspace.path for workspace in known for id in workspace.session_ids}
        names = {folder_identity(workspace.path): (workspace.path, workspace.title) for workspace in reversed(known)}
        roots: dict[str | None, list[Session]] = {folder_identity(workspace.path): [] for workspace in known}
        for root in self.roots:
            path = membership.get(root.id, root.cwd)
            roots.setdefault(None if path is None else folder_identity(path), []).append(root)
            if path is not None and folder_identity(path) not in names:
                names[folder_identity(path)] = path, folder_title(path)
        groups = []
        for identity, members in roots.items():
            path, title = (None, tr("No folder")) if identity is None else names[identity]
            groups.append(WorkspaceGroup(path, title, members, self.size(members)))
        return groups

    @cached_property
    def archived_roots(self) -> list[Session]:
        return [root for root in self.roots if root.id in self.archived] if self.archived else []

    def size(self, roots: list[Session]) -> int:
        return sum(self._families[root.key].bytes for root in roots)

    @cached_property
    def leftover_ids(self) -> list[str]:
        """Sessions that DSH's bookkeeping names though they have no log."""
        members = [id for workspace in self.registry.workspaces for id in workspace.session_ids]
        return [id for id in dict.fromkeys([*members, *sorted(self.archived | self.pinned)]) if id not in self.by_id]

    def find(self, wanted: str) -> Session:
        """By a unique prefix of its id, with or without `session-`; a stray copy by `<project>/<folder>`."""
        return self.sessions.get(wanted) or self.by_id.get(wanted) or self.by_id[self._ids.match(wanted)]

    @cached_property
    def _ids(self) -> Ids:
        return Ids(self.by_id)
