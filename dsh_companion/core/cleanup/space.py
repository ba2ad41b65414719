"""Where a home's space goes."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dsh_companion.core import files, places
from dsh_companion.core.catalog.snapshot import Snapshot
from dsh_companion.core.dsh.clutter import StoredAttachment, resized_images_folder
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.i18n import tr


class Share(NamedTuple):
    key: str  # a kind's fixed name, or a workspace's folder
    title: str
    bytes: int


class Space(NamedTuple):
    workspaces: list[Share]  # of the sessions' bytes, largest first
    kinds: list[Share]  # of all bytes, in a fixed order

    @property
    def bytes(self) -> int:
        return sum(share.bytes for share in self.kinds)


def measure(home: Home, snapshot: Snapshot, attachments: dict[str, StoredAttachment]) -> Space:
    sessions = snapshot.sessions.values()
    logs = sum(session.stamp.log_size for session in sessions)
    subagents = sum(session.stamp.log_size for session in sessions if session.is_subagent)
    trash = size_of(places.trash_folder(home))
    other = size_of(home.storages) + size_of(resized_images_folder(home)) + size_of(home.attachments / "tmp")
    kinds = [
        Share("sessions", tr("Sessions"), logs - subagents),
        Share("subagents", tr("Subagents"), subagents),
        Share("old-logs", tr("Old logs"), sum(session.stamp.bytes for session in sessions) - logs),
        Share("attachments", tr("Attachments"), sum(attachment.bytes for attachment in attachments.values())),
        Share("records", tr("DSH's records and caches"), other),
        Share("companion", tr("DSH Companion's data"), max(0, size_of(home.companion) - trash)),
        Share("trash", tr("Trash"), trash),
    ]
    workspaces = [Share(group.path or "", group.title, group.bytes) for group in snapshot.workspaces if group.bytes]
    return Space(sorted(workspaces, key=lambda share: -share.bytes), kinds)


def size_of(path: Path) -> int:
    """Files come and go while DSH runs, and one that we cannot see counts as empty."""
    total = 0
    with suppress(OSError):
        if files.is_link(path) or not path.is_dir():
            return path.lstat().st_size
        with os.scandir(path) as entries:
            for entry in entries:
                with suppress(OSError):
                    total += entry.stat().st_size if entry.is_file(follow_symlinks=False) else size_of(Path(entry))
    return total
