"""`storages/workspace.json`: which workspace a session belongs to, where in it, and whether archived or pinned."""

import json
import ntpath
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from dsh_companion.core.dsh.events import MALFORMED, readable
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.storages import write_storage
from dsh_companion.core.errors import Refused
from dsh_companion.core.i18n import tr
from dsh_companion.core.remembering import until_changed

_NEIGHBOURS_KEPT = 8
_WINDOWS_PATH = re.compile(r"[A-Za-z]:|\\\\")


class Placement(msgspec.Struct, frozen=True, omit_defaults=True):
    """A session's standing in the registry. With the id alone, the registry should know nothing of it."""

    id: str
    workspace: str | None = None  # the workspace's folder
    index: int = 0
    before: tuple[str, ...] = ()  # the members that followed it, nearest first
    archived: bool = False
    pin: int | None = None  # its place among the pinned
    leftover: bool = False  # to be placed though it has no log, as when its clearing is undone

    def position(self, members: list[str]) -> int:
        """Where it belongs among today's members."""
        following = next((member for member in self.before if member in members), None)
        return members.index(following) if following else len(members) if self.index else 0


class Workspace(msgspec.Struct, rename="camel"):
    path: str
    title: str
    session_ids: list[str]
    created_at: str
    updated_at: str


class _State(msgspec.Struct, rename="camel"):
    initialized: bool
    workspace_ids: list[str]
    archived_session_ids: list[str] = []
    pinned_session_ids: list[str] = []


class _Unit(msgspec.Struct):
    name: str
    version: int


class _Tables(msgspec.Struct):
    workspaces: dict[str, Workspace] = {}


class Registry(msgspec.Struct):
    unit: _Unit = msgspec.field(default_factory=lambda: _Unit("workspace", 2))
    state: _State = msgspec.field(name="global", default_factory=lambda: _State(False, []))
    tables: _Tables = msgspec.field(default_factory=_Tables)

    @property
    def workspaces(self) -> list[Workspace]:
        table = self.tables.workspaces
        return [table[key] for key in dict.fromkeys([*self.state.workspace_ids, *table]) if key in table]

    def fault(self) -> str | None:
        """Why DSH would refuse this registry, and with it every session call."""
        table, order = self.tables.workspaces, self.state.workspace_ids
        members = Counter(member for workspace in table.values() for member in workspace.session_ids)
        if (self.unit.name, self.unit.version) != ("workspace", 2):
            return tr("it has an unknown version")
        if (
            len(set(order)) < len(order)
            or set(order) - set(table)
            or (self.state.initialized and len(order) < len(table))
        ):
            return tr("its order of workspaces does not match its workspaces")
        if len({workspace.path for workspace in table.values()}) < len(table):
            return tr("two workspaces have the same folder")
        return tr("it lists a session twice") if max(members.values(), default=0) > 1 else None

    def placements(self, ids: Collection[str]) -> dict[str, Placement]:
        """Where `ids` stand now, with enough neighbours to find that place again once all of them have left."""
        archived = set(self.state.archived_session_ids)
        pins = {member: index for index, member in enumerate(self.state.pinned_session_ids)}
        found = {id: Placement(id, archived=id in archived, pin=pins.get(id)) for id in ids}
        for workspace in self.workspaces:
            members, staying = workspace.session_ids, list[str]()
            for index in reversed(range(len(members))):
                if (id := members[index]) not in found:
                    staying = [id]
                    continue
                before = tuple(dict.fromkeys(members[index + 1 : index + 1 + _NEIGHBOURS_KEPT] + staying))
                found[id] = msgspec.structs.replace(found[id], workspace=workspace.path, index=index, before=before)
        return found

    def place(self, placements: Iterable[Placement]) -> None:
        wanted = {placement.id: placement for placement in placements}
        state = self.state
        for ids in (state.archived_session_ids, *(w.session_ids for w in self.workspaces)):
            ids[:] = [id for id in ids if id not in wanted]
        for placement in neighbours_first(wanted.values()):
            if placement.workspace is not None:
                members = self._workspace_at(placement.workspace).session_ids
                members.insert(placement.position(members), placement.id)
        state.archived_session_ids += [id for id, placement in wanted.items() if placement.archived]
        state.pinned_session_ids = with_pins(state.pinned_session_ids, wanted.values())

    def _workspace_at(self, folder: str) -> Workspace:
        same = [
            workspace for workspace in self.workspaces if folder_identity(workspace.path) == folder_identity(folder)
        ]
        if same:
            return next((workspace for workspace in same if workspace.path == folder), same[0])
        import uuid

        key, now = str(uuid.uuid4()), datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        self.state.workspace_ids.insert(0, key)
        return self.tables.workspaces.setdefault(key, Workspace(folder, folder_title(folder), [], now, now))


def with_pins(pinned: list[str], placements: Collection[Placement]) -> list[str]:
    placed = {placement.id for placement in placements}
    result = [id for id in pinned if id not in placed]
    for pin, id in sorted((placement.pin, placement.id) for placement in placements if placement.pin is not None):
        result.insert(pin, id)
    return result


def neighbours_first(placements: Iterable[Placement]) -> list[Placement]:
    """The order given, except that each comes after the neighbours by which it finds its place."""
    unseen, ordered = {placement.id: placement for placement in placements}, []
    for id in list(unseen):
        path = [unseen.pop(id)] if id in unseen else []
        while path:
            neighbour = next((member for member in path[-1].before if member in unseen), None)
            if neighbour:
                path.append(unseen.pop(neighbour))
            else:
                ordered.append(path.pop())
    return ordered


@lru_cache(maxsize=1024)
def folder_identity(folder: str) -> str:
    """Equal for `C:/Proj`, `c:\\proj\\` and `C:\\Proj`, on any system."""
    return ntpath.normcase(ntpath.normpath(folder)) if _WINDOWS_PATH.match(folder) else posixpath.normpath(folder)


def folder_title(folder: str) -> str:
    return re.split(r"[/\\]", folder.rstrip("/\\"))[-1] or folder


def registry_path(home: Home) -> Path:
    return home.storages / "workspace.json"


def decode_registry(content: bytes) -> Registry:
    try:
        return msgspec.json.decode(content, type=Registry)
    except msgspec.ValidationError:
        raise
    except MALFORMED:
        return msgspec.json.decode(readable(content), type=Registry)


def _load(path: Path) -> Registry:
    try:
        return decode_registry(path.read_bytes())
    except (FileNotFoundError, *MALFORMED):
        return Registry()


_load_if_changed = until_changed(_load)


def read_registry(home: Home) -> Registry:
    """Shared, so not to be changed. Empty if the file is missing or unreadable: sessions are listed all the same.

    It is opened only when it has changed, since on Windows DSH cannot replace a file that we have open.
    """
    try:
        return _load_if_changed(registry_path(home))
    except OSError:
        return Registry()


def registry_to_change(home: Home) -> Registry:
    """Raises if the file cannot be opened just now, or the sessions of a change would lose their places and marks."""
    return _load(registry_path(home))


def write_placements(home: Home, placements: Iterable[Placement]) -> None:
    """Only while DSH is stopped. Fields that we do not know are kept."""
    path = registry_path(home)
    if not path.exists():
        return  # DSH builds it from the logs
    content = path.read_bytes()
    try:
        before, registry, document = decode_registry(content), decode_registry(content), json.loads(content)
    except MALFORMED as error:
        raise Refused(tr("{path} is damaged: {cause}", path=path, cause=error)) from error
    registry.place(placements)
    if fault := before.fault() or registry.fault():
        raise Refused(tr("{path} is damaged: {cause}", path=path, cause=fault))
    if registry != before:
        _merge_changes(document, msgspec.to_builtins(before), msgspec.to_builtins(registry))
        write_storage(path, document)


def _merge_changes(document: dict[str, Any], before: dict[str, Any], after: dict[str, Any]) -> None:
    for key, value in after.items():
        if isinstance(value, dict) and key in document:
            _merge_changes(document[key], before[key], value)
        elif value != before.get(key):
            document[key] = value
