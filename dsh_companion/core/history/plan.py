"""Plans for editing a history: the change, and what the user should know before agreeing. They only read.

    plan = plan_exchange_deletion(catalog, session.key, [3, 4])  # raises `Refused` with the reason
    receipt = carry_out(catalog, [plan.change])
    undo(catalog, receipt)

`wanted` is a session's key, id or a prefix of it.
"""

from collections.abc import Iterable

import msgspec

from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.catalog.session import Session
from dsh_companion.core.changes.change import Change


class Plan(msgspec.Struct, frozen=True):
    change: Change
    previews: list[str]  # a line for each of the first few exchanges concerned
    truths: list[str]  # sentences for the confirmation: what still holds the text, and what else changes
    new_title: str | None = None  # set if the session's title gives way; plan again with `title=` to choose another


def why_not_editable(session: Session) -> str | None:
    """Touches no disk, so the window can ask at any time."""
    raise NotImplementedError


def plan_exchange_deletion(catalog: Catalog, wanted: str, numbers: Iterable[int], title: str | None = None) -> Plan:
    raise NotImplementedError


def plan_exchange_restoration(catalog: Catalog, wanted: str, numbers: Iterable[int]) -> Plan:
    raise NotImplementedError


def plan_text_edit(catalog: Catalog, wanted: str, number: int, seq: int, text: str | None) -> Plan:
    """`seq` is that of a `Prompt`, `Reply` or `Compaction` of the exchange. A `text` of None reverts it."""
    raise NotImplementedError
