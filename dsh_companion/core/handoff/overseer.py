"""Watching every handoff of a home on one thread, whoever started it."""

import logging
from collections.abc import Callable
from contextlib import suppress

from dsh_companion.core.background import Background
from dsh_companion.core.display import now_ms
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.errors import Refused
from dsh_companion.core.handoff import records
from dsh_companion.core.handoff.watchdog import POLL_SECONDS, Phase, Standing, Watchdog

_IDLE_SECONDS = 1.0


class Overseer(Background):
    """Calls back on its own thread. After `wake` it looks at everything anew, ended handoffs too.

    `changed` gets all standings, the newest first, and why any records cannot be read. `noteworthy` gets a handoff
    that has ended since we started, or has begun to wait for the user.
    """

    def __init__(
        self,
        home: Home,
        changed: Callable[[list[Standing], list[str]], object],
        noteworthy: Callable[[Standing], object],
    ) -> None:
        super().__init__("handoffs")
        self._home, self._changed, self._noteworthy = home, changed, noteworthy
        self._since = now_ms()
        self._watchdogs: dict[str, Watchdog] = {}
        self._standings: dict[str, Standing] = {}
        self._problems: list[str] = []
        self._shown: tuple[list[Standing], list[str]] | None = None
        self._listed_at: int | None = None

    def _run(self) -> None:
        thorough = True
        while not self._stopping.is_set():
            self._wake.clear()
            self._look(thorough)
            busy = any(not watchdog.handoff.verdict for watchdog in self._watchdogs.values())
            thorough = self._wake.wait(POLL_SECONDS if busy else _IDLE_SECONDS)

    def _look(self, thorough: bool) -> None:
        listed_at = None
        with suppress(OSError):
            listed_at = records.records_folder(self._home).stat().st_mtime_ns
        if thorough or listed_at != self._listed_at:
            self._listed_at = listed_at
            handoffs, self._problems = records.load_handoffs(self._home)
            known = self._watchdogs
            self._watchdogs = {one.name: known.get(one.name) or Watchdog(self._home, one) for one in handoffs}
        for name, watchdog in list(self._watchdogs.items()):
            before = self._standings.get(name)
            if thorough or not (before and before.handoff.verdict):
                self._check(watchdog, before)
        shown = [self._standings[name] for name in self._watchdogs if name in self._standings], self._problems
        if shown != self._shown:
            self._shown = shown
            self._changed(*shown)

    def _check(self, watchdog: Watchdog, before: Standing | None) -> None:
        """Trouble with one handoff must not end the watch over the others."""
        try:
            standing = watchdog.check()
            handoff, had_ended = standing.handoff, before and before.handoff.verdict
            self._standings[handoff.name] = standing
            ended = not had_ended and (handoff.ended_at or 0) >= self._since and standing.phase != Phase.CANCELLED
            if ended or set(standing.waiting_for) - set(before.waiting_for if before else ()):
                self._noteworthy(standing)
        except (Refused, OSError):  # a full disk, say: the next look tries again
            pass
        except Exception:
            logging.getLogger(__name__).exception("watching a handoff failed")
            del self._watchdogs[watchdog.handoff.name]
