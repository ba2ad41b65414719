"""What hollowing and rewording share: a line's three versions, and the events that stand in for others."""

import json
from typing import NamedTuple, Protocol

from dsh_companion.core.dsh.editing.facts import Fact
from dsh_companion.core.dsh.problems import LogError, Problem
from dsh_companion.core.dsh.writer import Json, encode_line


class Versions(NamedTuple):
    """Of one line. All three are the same until we change it."""

    original: bytes
    visible: bytes  # with the user's edits, and nothing deleted
    written: bytes  # as it stands in the log


class Reviser(Protocol):
    """Sees, in order, the events that it asks for and all that were changed before."""

    def concerns(self, facts: list[Fact]) -> list[int]:
        """The seqs to look at, among a run of events as they stand in the log."""

    def revise(self, versions: Versions) -> Versions: ...


def parsed(line: bytes) -> Json:
    """Unlike our readers, this keeps lone surrogates."""
    try:
        event: Json = json.loads(line.decode())
    except (ValueError, RecursionError) as error:
        raise LogError(Problem.BAD_EVENT) from error
    return event


def spelled(event: Json, *known: bytes) -> bytes:
    """The first of the `known` lines that means the same, so that what does not change keeps its bytes."""
    return next((line for line in known if parsed(line) == event), None) or encode_line(event)[:-1]


def same_event(one: bytes, other: bytes) -> bool:
    """DSH spells each line anew when it forks a session."""
    return one == other or parsed(one) == parsed(other)


def with_data(event: Json, **fields: object) -> Json:
    return event | {"data": event["data"] | fields}


def stand_in(fact: Fact, type: str, data: Json) -> Json:
    return {"type": type, "seq": fact.seq, "time": fact.time, "data": data}


def filler(fact: Fact) -> Json:
    """An inbox splice that changes nothing."""
    return stand_in(fact, "agent/inbox/spliced", {"target": "next-step", "start": 0, "inserted": []})
