"""What a permanent delete takes besides the trash entry: whatever else in the home holds the sessions' text."""

from dsh_companion.core import files, places
from dsh_companion.core.changes.trash import Trashed, trashed
from dsh_companion.core.dsh.clutter import cache_records
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.naming import session_folder_name
from dsh_companion.core.dsh.storages import drop_from_old_storages
from dsh_companion.core.i18n import tr


def erase_traces(home: Home, session_ids: set[str]) -> list[str]:
    """For sessions that have no log. One that the trash still holds is spared. Gives notes for the user."""
    if not session_ids:
        return []
    trash = trashed(home)
    gone = session_ids.difference(*(found.entry.session_ids for found in trash))
    names, records = set(map(session_folder_name, gone)), cache_records(home)
    for id in gone:
        for path in (*records.get(session_folder_name(id), []), places.vault_folder(home, id)):
            files.remove(path)
    drop_from_old_storages(home, gone)
    return [note for found in trash if (note := _erase_from(home, found, names))]


def _erase_from(home: Home, found: Trashed, folder_names: set[str]) -> str | None:
    """Old logs that a clean-up took could never be restored. The doctor's originals may hold more, so they stay."""
    items = zip(found.entry.items, found.item_paths(home), strict=True)
    theirs = [(item, path) for item, path in items if _session_folder(item.origin) in folder_names]
    if any(item.original for item, _ in theirs):
        return tr("The trash still holds “{title}”, with text of what was deleted.", title=found.entry.title)
    if paths := [path for item, path in theirs if item.kind == "data"]:
        found.erase_items(home, paths)
    return None


def _session_folder(address: str) -> str | None:
    parts = address.split("/")
    return parts[2] if parts[0] == "sessions" and len(parts) > 2 else None
