"""The record of each handoff, under `<home>/companion/handoffs/`. It holds ids, times and codes only."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import msgspec

from dsh_companion.core import stored
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.naming import session_folder_name
from dsh_companion.core.dsh.recap import Model
from dsh_companion.core.errors import Refused, explain
from dsh_companion.core.turns import turn

DEFAULT_TIMEOUT = 600
SUCCEEDED = "succeeded"
_TURN_SECONDS = 120


class Handoff(stored.Record, frozen=True, kw_only=True):
    name: str
    session: str
    lineage: tuple[str, ...]
    packet: str
    started_at: int
    timeout: float = DEFAULT_TIMEOUT
    host_pid: int | None = None  # of the DSH that we sent the message to; None if the user pastes it
    successor: str | None = None
    successor_key: str | None = None
    displaced_default: Model | None = None  # the user's default model, for the moment that DSH has another
    verdict: str | None = None
    ended_at: int | None = None

    @property
    def succeeded(self) -> bool:
        return self.verdict == SUCCEEDED


def records_folder(home: Home) -> Path:
    return home.companion / "handoffs"


def record_path(home: Home, name: str) -> Path:
    return records_folder(home) / f"{session_folder_name(name)}.json"


def load_handoffs(home: Home) -> tuple[list[Handoff], list[str]]:
    """The newest first, and why any others cannot be read."""
    handoffs, problems = [], []
    for path in records_folder(home).glob("*.json"):
        try:
            handoffs.append(stored.load(path, Handoff))
        except FileNotFoundError:
            pass
        except (Refused, OSError) as error:
            problems.append(explain(error))
    return sorted(handoffs, key=lambda handoff: -handoff.started_at), problems


def reload(home: Home, handoff: Handoff) -> Handoff:
    return stored.load(record_path(home, handoff.name), Handoff)


def create(home: Home, handoff: Handoff) -> Handoff:
    with taking_turns(home):
        stored.save(record_path(home, handoff.name), handoff)
    return handoff


def update(home: Home, handoff: Handoff, **changes: Any) -> Handoff:
    with taking_turns(home):
        return create(home, msgspec.structs.replace(reload(home, handoff), **changes))


def forget(home: Home, handoff: Handoff) -> None:
    """The packet and the successor stay."""
    record_path(home, handoff.name).unlink(missing_ok=True)


def taking_turns(home: Home, purpose: str = "records") -> AbstractContextManager[None]:
    return turn(home.companion, records_folder(home) / f"{purpose}.lock", _TURN_SECONDS)
