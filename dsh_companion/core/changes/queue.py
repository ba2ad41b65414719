"""Changes that wait until DSH quits. Each is a file, so that they survive our restart."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from dsh_companion.core import places, stored
from dsh_companion.core.changes.change import Change
from dsh_companion.core.changes.receipt import Outcome, Receipt
from dsh_companion.core.display import now_ms
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.errors import Refused, explain
from dsh_companion.core.i18n import tr


class _Record(stored.Record, frozen=True):
    change: dict[str, Any]
    queued_at: int
    held: str | None = None


class Queued(msgspec.Struct, frozen=True):
    name: str
    change: Change | None  # None if the file cannot be read
    queued_at: int
    held: str | None  # why it no longer goes ahead by itself


def _path(home: Home, name: str) -> Path:
    return places.queue_folder(home) / f"{name}.change.json"


def enqueue(home: Home, changes: Iterable[Change]) -> None:
    for number, change in enumerate(changes):
        name = f"{now_ms()}-{number:06}-{os.urandom(2).hex()}"
        stored.save(_path(home, name), _Record(msgspec.to_builtins(change), now_ms()))


def enqueue_locked(home: Home, receipt: Receipt) -> Receipt:
    """Queue what the receipt skipped for a lock, and give the receipt that says so."""
    enqueue(home, [outcome.change for outcome in receipt.skipped if outcome.code == "locked"])
    reason = tr("Queued until DSH quits.")
    skipped = [Outcome(old.change, "queued", reason) if old.code == "locked" else old for old in receipt.skipped]
    return msgspec.structs.replace(receipt, skipped=skipped)


def read_queue(home: Home, kinds: Sequence[type[Change]]) -> list[Queued]:
    """Oldest first."""
    by_tag, found = {kind.__struct_config__.tag: kind for kind in kinds}, []
    for path in sorted(places.queue_folder(home).glob("*.change.json")):
        name = path.name.removesuffix(".change.json")
        try:
            record = stored.load(path, _Record)
            change = msgspec.convert(record.change, by_tag[record.change["kind"]])
            found.append(Queued(name, change, record.queued_at, record.held))
        except FileNotFoundError:
            pass  # carried out or cancelled this instant
        except (Refused, OSError) as error:
            found.append(Queued(name, None, 0, explain(error)))
        except (KeyError, TypeError, msgspec.ValidationError) as error:
            found.append(Queued(name, None, 0, tr("{path} is damaged: {cause}", path=path, cause=error)))
    return found


def hold(home: Home, queued: Queued, reason: str) -> None:
    stored.save(_path(home, queued.name), _Record(msgspec.to_builtins(queued.change), queued.queued_at, reason))


def dequeue_sessions(home: Home, session_ids: set[str]) -> None:
    """For sessions that are gone. What was queued may hold their text, and must not meet them if they return."""
    for path in places.queue_folder(home).glob("*.change.json") if session_ids else ():
        with suppress(Refused, OSError):
            change = stored.load(path, _Record).change
            if change.get("claims") and change.get("id") in session_ids:
                path.unlink()


def dequeue(home: Home, names: Iterable[str]) -> None:
    for name in names:
        _path(home, name).unlink(missing_ok=True)
