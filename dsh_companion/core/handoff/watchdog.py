"""Watching one handoff to its verdict. All state is in the record and the successor's log, so anyone can pick it up."""

import time
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

import msgspec
import psutil

from dsh_companion.core.catalog.sweep import sweep
from dsh_companion.core.display import now_ms
from dsh_companion.core.dsh.following import FollowedTurn
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.log import read_header
from dsh_companion.core.dsh.naming import session_folder_name
from dsh_companion.core.dsh.summary import Summary
from dsh_companion.core.errors import Refused
from dsh_companion.core.handoff import records
from dsh_companion.core.handoff.locating import log_in
from dsh_companion.core.handoff.prompt import origin_of
from dsh_companion.core.handoff.records import Handoff
from dsh_companion.core.handoff.starting import START_LOCK, restore_default_model
from dsh_companion.core.handoff.verdict import Verdict, judge, reason
from dsh_companion.core.host import conversing
from dsh_companion.core.host.status import look
from dsh_companion.core.i18n import tr

POLL_SECONDS = 0.2
_SWEEP_SECONDS = 0.7
_DELIVERY_MS = 30_000
_CLOCK_SLACK_MS = 5_000  # file times are coarse
_UNSTOPPABLE = {Verdict.TIMEOUT: Verdict.TIMEOUT_STILL_RUNNING, Verdict.CANCELLED: Verdict.CANCELLED_STILL_RUNNING}


class Phase(StrEnum):
    AWAITING_PASTE = "awaiting-paste"
    WORKING = "working"
    AWAITING_USER = "awaiting-user"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def label(self) -> str:
        labels = [tr("Waiting for the paste"), tr("Taking over"), tr("Waiting for you")]
        labels += [tr("Succeeded"), tr("Failed"), tr("Cancelled")]
        return labels[list(Phase).index(self)]


class Standing(msgspec.Struct, frozen=True):
    handoff: Handoff
    phase: Phase
    seconds: int = 0  # on the clock
    steps: int = 0
    reason: str = ""
    waiting_for: tuple[str, ...] = ()

    @property
    def sentence(self) -> str:
        sentence = {
            Phase.AWAITING_PASTE: tr("Paste the prompt into a new DSH session in the same workspace."),
            Phase.WORKING: tr("The successor is reading the packet."),
            Phase.AWAITING_USER: tr("The successor is waiting for your approval or answer in DSH."),
            Phase.SUCCEEDED: tr("The successor has taken over."),
        }.get(self.phase, self.reason)
        if self.handoff.verdict and (model := self.handoff.displaced_default):
            sentence += " " + tr("Your default model could not be put back: choose {model} in DSH again.", model=model)
        return sentence

    def speaks_for(self, successor: Summary) -> bool:
        """Whether the successor's latest turn is the one that this handoff watches, or has judged."""
        if self.handoff.verdict in _UNSTOPPABLE.values():
            return False
        return self.handoff.ended_at is None or successor.turn_started_at <= self.handoff.ended_at


class Watchdog:
    def __init__(self, home: Home, handoff: Handoff) -> None:
        self._home, self.handoff = home, handoff
        self._turns: dict[str, FollowedTurn] = {}  # by session key: the successor's, or those that may prove to be it
        self._next_sweep = 0.0

    def check(self) -> Standing:
        if not self.handoff.verdict:
            self.handoff = records.reload(self._home, self.handoff)  # another window or command may know more
        if not (self.handoff.verdict or self.handoff.successor):
            self._look_for_successor()
        if not self.handoff.verdict and (verdict := self._verdict()):
            self._end(verdict)
        return self._standing()

    def cancel(self) -> Standing:
        self.check()
        self._end(Verdict.CANCELLED)
        return self._standing()

    def _verdict(self) -> Verdict | None:
        handoff, now = self.handoff, now_ms()
        if not handoff.successor:
            return Verdict.NEVER_PASTED if now - handoff.started_at > handoff.timeout * 1000 else None
        host_is_gone = self._host_is_gone()  # asked first: whatever it wrote is then in the log
        turn = self._turn(handoff.successor_key)
        if turn and (verdict := judge(turn, Path(handoff.packet))):
            return verdict
        if (turn and turn.problem) or (not turn and self._turns):
            return Verdict.LOG_LOST
        if not turn or turn.prompted_at is None:
            overdue = host_is_gone or now - handoff.started_at > _DELIVERY_MS
            return self._undelivered() if overdue else None
        if host_is_gone:
            return Verdict.DSH_QUIT
        return Verdict.TIMEOUT if turn.working_ms(now) > handoff.timeout * 1000 else None

    def _undelivered(self) -> Verdict | None:
        with records.taking_turns(self._home, START_LOCK):  # whoever starts it may only be slow
            self.handoff = records.reload(self._home, self.handoff)
            turn = self._turn(self.handoff.successor_key)
        if turn is None:
            return Verdict.LOG_LOST
        return Verdict.NEVER_STARTED if turn.prompted_at is None else None

    def _end(self, verdict: Verdict) -> None:
        """The first verdict stands. The turn is cancelled inside the lock, or another watcher would call it stopped."""
        restore_default_model(self._home, self.handoff)
        with records.taking_turns(self._home):
            self.handoff = records.reload(self._home, self.handoff)
            if self.handoff.verdict:
                return
            if verdict in _UNSTOPPABLE and (successor := self.handoff.successor):
                try:
                    conversing.cancel_turn(look(self._home).bridge_for(successor), successor)
                except Refused:
                    verdict = _UNSTOPPABLE[verdict]
            self.handoff = records.update(self._home, self.handoff, verdict=verdict.value, ended_at=now_ms())

    def _standing(self) -> Standing:
        handoff = self.handoff
        if handoff.succeeded:
            return Standing(handoff, Phase.SUCCEEDED)
        if handoff.verdict:
            quoting = handoff.verdict in (Verdict.REPORTED, Verdict.ERROR, Verdict.STOPPED)
            turn = self._turn(handoff.successor_key) if quoting else None
            self._turns.clear()  # so that nothing of a successor outlives its deletion
            cancelled = handoff.verdict in (Verdict.CANCELLED, Verdict.CANCELLED_STILL_RUNNING)
            return Standing(handoff, Phase.CANCELLED if cancelled else Phase.FAILED, reason=reason(handoff, turn))
        if not (turn := self._turns.get(handoff.successor_key or "")):
            return Standing(handoff, Phase.WORKING if handoff.successor else Phase.AWAITING_PASTE)
        phase = Phase.AWAITING_USER if turn.waiting_for else Phase.WORKING
        return Standing(handoff, phase, turn.working_ms(now_ms()) // 1000, turn.steps, waiting_for=turn.waiting_for)

    def _turn(self, key: str | None) -> FollowedTurn | None:
        if not (key and (log := log_in(self._home, key))):
            return None
        if key not in self._turns or self._turns[key].path != log:
            self._turns[key] = FollowedTurn(log, self._is_our_message)
        with suppress(OSError):  # held for a moment by a virus scanner, say
            self._turns[key].read_on()
        return self._turns[key]

    def _is_our_message(self, text: str) -> bool:
        origin = origin_of(text)
        ours = (self.handoff.lineage[:1], Path(self.handoff.packet).name)
        return origin is not None and (origin.sessions[:1], origin.packet_name) == ours

    def _look_for_successor(self) -> None:
        """DSH's page keeps a blank session ready, so the one pasted into may be older than the handoff."""
        if time.monotonic() < self._next_sweep:
            return
        self._next_sweep = time.monotonic() + _SWEEP_SECONDS
        since, old = (self.handoff.started_at - _CLOCK_SLACK_MS) * 1_000_000, session_folder_name(self.handoff.session)
        for key, stamp in sweep(self._home).items():
            turn = self._turn(key) if stamp.log_modified >= since and not key.endswith(f"/{old}") else None
            header = read_header(turn.path)[0] if turn and turn.prompted_at is not None else None
            if header and not header.is_subagent:
                self.handoff = records.update(self._home, self.handoff, successor=header.id, successor_key=key)
                return

    def _host_is_gone(self) -> bool:
        if self.handoff.host_pid is None:
            return False
        try:
            process = psutil.Process(self.handoff.host_pid)
            # A process that began after the handoff has merely inherited the number.
            reborn = process.create_time() * 1000 > self.handoff.started_at + 60_000
            return reborn or process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True
        except psutil.Error:
            return False
