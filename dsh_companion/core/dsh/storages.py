"""What else DSH keeps for a session, beside its log."""

import json
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import msgspec

from dsh_companion.core import files
from dsh_companion.core.dsh.events import MALFORMED, Header, readable
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.naming import CURRENT_FORMAT, session_folder_name
from dsh_companion.core.dsh.summary import Summary


class _Schedule(msgspec.Struct):
    title: str = ""
    prompt: str = ""


class _Task(msgspec.Struct, rename="camel"):
    session_id: str
    status: str
    record: _Schedule


class _ScheduleFile(msgspec.Struct):
    tables: dict[str, dict[str, _Task]]


def projection_folder(home: Home) -> Path:
    return home.storages / "session_projcache" / "sessions"


def projection_path(home: Home, session_id: str) -> Path:
    """DSH's cached title and outline. Without it DSH lists the session as "Untitled" until it is opened."""
    return projection_folder(home) / f"{session_folder_name(session_id)}.json"


def projection_record(home: Home, session_id: str) -> object:
    content = readable(projection_path(home, session_id).read_bytes())
    return msgspec.json.decode(content, type=dict[str, object])["record"]


def drop_from_old_storages(home: Home, session_ids: set[str]) -> None:
    """DSH 0.1 keeps all sessions' cache records in one file and their feedback in another. Neither is ever deleted."""
    for path in (home.storages / "session_projcache.json", home.storages / "message_feedback.json"):
        with suppress(FileNotFoundError, LookupError, TypeError, AttributeError, *MALFORMED):
            document = json.loads(path.read_bytes())
            records = document["tables"]["sessions"]
            if session_ids & records.keys():
                document["tables"]["sessions"] = {id: kept for id, kept in records.items() if id not in session_ids}
                write_storage(path, document)


def write_storage(path: Path, document: object) -> None:
    """In DSH's layout. `json` and not msgspec, for the lone surrogates that DSH's files may hold."""
    text = json.dumps(document, ensure_ascii=False, indent=2) + "\n"
    files.write_atomically(path, text.encode(errors="backslashreplace"))


def read_reminders(home: Home) -> dict[str, list[str]]:
    """The titles of each session's active reminders."""
    try:
        stored = msgspec.json.decode(readable((home.storages / "schedule.json").read_bytes()), type=_ScheduleFile)
    except (OSError, *MALFORMED):
        return {}
    reminders = defaultdict[str, list[str]](list)
    for task in stored.tables.get("tasks", {}).values():
        if task.status == "active":
            reminders[task.session_id].append(task.record.title or task.record.prompt)
    return dict(reminders)


def title_record(header: Header, summary: Summary, last_seq: int, inherited_events: int = 0) -> bytes:
    """A cache record with just what DSH's sidebar needs. DSH works out the rest when it opens the session."""
    identity = {"formatVersion": CURRENT_FORMAT, "createdAt": header.created_at, "cwd": header.cwd}
    identity |= {
        "isSeeded": header.is_seeded or header.seed_length is not None,
        "inheritedEventCount": inherited_events,
    }
    rows = {name: {"ver": 1, "seq": last_seq, "val": value} for name, value in sidebar_values(summary).items()}
    record = {"identity": {name: value for name, value in identity.items() if value is not None}, "rows": rows}
    return msgspec.json.encode({"version": 7, "record": record})


def sidebar_values(summary: Summary) -> dict[str, object]:
    metadata = {"blank": summary.turns == 0, "lastPromptAt": summary.last_prompt_at}
    return {"title": summary.title, "sessionListMetadata": metadata}
