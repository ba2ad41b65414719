"""What came of each change."""

import msgspec

from dsh_companion.core.changes.change import Change
from dsh_companion.core.errors import Refused, explain


class Outcome(msgspec.Struct, frozen=True):
    change: Change
    code: str = "done"  # else `queued`, or the refusal's: `locked`, `busy`, `stale`, `cancelled`, `disk`…
    reason: str | None = None
    bytes: int = 0
    undo: Change | None = None
    notes: tuple[str, ...] = ()


class Receipt(msgspec.Struct):
    done: list[Outcome] = []
    skipped: list[Outcome] = []  # left alone, for a reason that may pass
    failed: list[Outcome] = []
    notes: list[str] = []

    @property
    def complete(self) -> bool:
        return not self.failed and all(outcome.code == "queued" for outcome in self.skipped)

    @property
    def bytes(self) -> int:
        return sum(outcome.bytes for outcome in self.done)

    def inverse(self) -> list[Change]:
        """The changes that undo this, last first."""
        return [outcome.undo for outcome in reversed(self.done) if outcome.undo]

    def refuse(self, change: Change, error: Refused | OSError) -> None:
        code = error.code if isinstance(error, Refused) else "disk"
        passing = code in ("locked", "busy", "stale", "cancelled")
        (self.skipped if passing else self.failed).append(Outcome(change, code, explain(error)))
