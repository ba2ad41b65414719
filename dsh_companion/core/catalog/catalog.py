"""The catalog of one home: the cache, brought up to date with the disk on request."""

import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import closing, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TypeVar

from dsh_companion.core import places
from dsh_companion.core.catalog.session import Session, Stamp
from dsh_companion.core.catalog.snapshot import Snapshot
from dsh_companion.core.catalog.store import DAMAGE, Excerpt, Store, visit
from dsh_companion.core.catalog.sweep import sweep, trusted_stamps
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.log import START
from dsh_companion.core.dsh.problems import Problem
from dsh_companion.core.dsh.registry import Registry, read_registry

T = TypeVar("T")
Preview = Callable[[Snapshot], None]
"""Gets snapshots while summaries are still arriving. It may raise `Cancelled`; what was read is kept."""

_PREVIEW_SECONDS = 0.3


class Catalog:
    """Any thread may call any method. Nothing here writes to the home."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self._database: Path | str = places.cache_folder(home) / "catalog.sqlite"
        self._memory_keeper: sqlite3.Connection | None = None
        self._guard = threading.RLock()
        self._cache_identity: int | None = None
        self._sessions: dict[str, Session] = {}
        self._snapshot = Snapshot({}, Registry())

    def cached(self) -> Snapshot:
        """The home as last seen, without a look at the logs."""
        with self._guard:
            self._with_store(self._load)
            return self._publish()

    def refresh(self, preview: Preview | None = None, keys: Iterable[str] | None = None) -> Snapshot:
        """The home as it is now.

        With `keys` it is quick: sessions that came or went are noticed, but of the others only those are looked at.
        """
        with self._guard:
            self._with_store(partial(self._update, preview, None if keys is None else set(keys)))
            return self._publish()

    def refresh_families(self, wanted: Collection[str]) -> Snapshot:
        """A quick refresh for the sessions that `Snapshot.find` gives, and their subagents."""
        snapshot = self.refresh(keys=())
        return self.refresh(keys=[session.key for session in snapshot.families(wanted)])

    def forget(self, keys: Iterable[str]) -> None:
        """Have logs read from their start again, after a rewrite."""
        with self._guard:
            forgotten = set(keys)
            self._with_store(lambda store: store.forget(forgotten))
            self._sessions = {key: session for key, session in self._sessions.items() if key not in forgotten}

    def query(self, question: Callable[[Store], T]) -> T:
        """Ask the cache, as of the last refresh, without waiting for one that is under way."""
        with suppress(*DAMAGE), visit(self._database) as store:
            store.hold_still()
            if store.identity() == self._cache_identity:
                return question(store)

        def rebuild_and_ask(store: Store) -> T:
            self._update(None, None, store)
            return question(store)

        with self._guard:
            return self._with_store(rebuild_and_ask)

    def _with_store(self, work: Callable[[Store], T]) -> T:
        """A damaged cache is built anew; one that cannot be written at all is kept in memory."""
        if self.home.sessions.exists():
            next(self.home.sessions.iterdir(), None)  # a home that cannot be read is no fault of the cache
        for remedy in (self._discard_cache, self._keep_in_memory):
            try:
                with visit(self._database) as store:
                    return work(store)
            except DAMAGE:
                self._cache_identity = None
                remedy()
        with visit(self._database) as store:
            return work(store)

    def _discard_cache(self) -> None:
        if isinstance(self._database, Path):
            for suffix in ("", "-journal"):
                with suppress(OSError):
                    Path(f"{self._database}{suffix}").unlink()

    def _keep_in_memory(self) -> None:
        self._discard_cache()
        self._database = f"file:/catalog-{id(self)}-{time.monotonic_ns()}?vfs=memdb"
        self._memory_keeper = sqlite3.connect(self._database, uri=True, check_same_thread=False)

    def _load(self, store: Store) -> None:
        if (identity := store.identity()) != self._cache_identity:
            self._sessions, self._cache_identity = store.sessions(), identity

    def _update(self, preview: Preview | None, keys: set[str] | None, store: Store) -> None:
        self._load(store)
        known = self._sessions
        stamps = sweep(self.home, {} if keys is None else trusted_stamps(known.values(), but=keys))
        if gone := known.keys() - stamps.keys():
            store.forget(gone)
            known = self._sessions = {key: session for key, session in known.items() if key not in gone}
        changed = [
            key
            for key, stamp in stamps.items()
            if (old := known.get(key)) is None
            or old.stamp != stamp
            or not old.summarized
            or old.problem is Problem.UNREADABLE
        ]
        if changed:
            self._read({key: stamps[key] for key in changed}, preview, store)

    def _read(self, stamps: dict[str, Stamp], preview: Preview | None, store: Store) -> None:
        # A warm start is spared these.
        from dsh_companion.core.catalog.assistants import summarize_all
        from dsh_companion.core.catalog.reading import starting_point

        stored, sessions = store.some_sessions(stamps), dict(self._sessions)
        starts = [starting_point(self.home, key, stamp, stored.get(key)) for key, stamp in stamps.items()]
        starts.sort(key=lambda session: -session.active_at)
        outdated = {session.key for session in starts if session.cursor == START} & stored.keys()
        for session in starts:
            sessions.setdefault(session.key, session)

        def make_room(key: str) -> None:
            """Not earlier: a commit must never leave a session out that another companion takes to be stored."""
            if key in outdated:
                outdated.remove(key)
                store.forget([key])

        def keep(key: str, excerpt: Excerpt) -> None:
            make_room(key)
            store.add(key, excerpt)

        def show_progress() -> float:
            store.commit()
            self._sessions = dict(sessions)
            if preview:
                preview(self._publish())
            return time.monotonic() + pause

        pause = _PREVIEW_SECONDS * (1 + len(sessions) / 5000)
        due = time.monotonic() + pause if self._sessions else show_progress()
        with closing(summarize_all(self.home, [s for s in starts if not s.summarized], keep)) as summarized:
            for session in chain((session for session in starts if session.summarized), summarized):
                make_room(session.key)
                store.save(session)
                sessions[session.key] = session
                if time.monotonic() >= due:
                    due = show_progress()
        if sessions != self._sessions:
            self._sessions = sessions

    def _publish(self) -> Snapshot:
        """The same object for as long as nothing has changed."""
        registry = read_registry(self.home)
        if self._snapshot.sessions is not self._sessions or self._snapshot.registry != registry:
            self._snapshot = Snapshot(self._sessions, registry)
        return self._snapshot
