"""Judging `workspace.json` as strictly as DSH does, and rebuilding one that it refuses from what is left."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from dsh_companion.core.dsh.events import MALFORMED
from dsh_companion.core.dsh.registry import Registry, folder_identity, folder_title
from dsh_companion.core.dsh.writer import Json
from dsh_companion.core.i18n import tr

_UNIT: Json = {"name": "workspace", "version": 2}
_EPOCH = "1970-01-01T00:00:00.000Z"
_TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|[\[\]{}]|true|false|null|-?\d{1,15}')


class Folders(NamedTuple):
    """What the logs say, by session id."""

    of_sessions: Mapping[str, str]
    of_listed: Mapping[str, str]  # those that DSH's sidebar shows, newest first


def is_from_newer_dsh(content: bytes) -> bool:
    unit = _table(_salvage(content)[0].get("unit"))
    version = unit.get("version")
    return unit.get("name") == _UNIT["name"] and isinstance(version, int) and version > _UNIT["version"]


def registry_fault(content: bytes) -> str | None:
    """Why DSH refuses the file, as the end of a sentence."""
    try:
        document = json.loads(content.decode(errors="replace"), parse_constant=_refuse)
    except MALFORMED:
        marked = content.startswith((b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"))
        return tr("it starts with a byte order mark") if marked else tr("it is not valid JSON")
    ill_formed = tr("a field is missing or has the wrong type")
    if not isinstance(document, dict) or not {"unit", "tables"} <= document.keys():
        return ill_formed
    try:
        registry = msgspec.convert(
            {name: value for name, value in document.items() if (name, value) != ("global", None)}, Registry
        )
    except MALFORMED:
        return ill_formed
    state = _table(document.get("global"))
    if not isinstance(state.get("defaultWorkspaceId", ""), str):
        return ill_formed
    if "pendingMutation" in state:
        if (pending := _pending_workspace(state)) is None:
            return ill_formed
        if pending in registry.state.workspace_ids:
            return tr("it holds a change that DSH cannot finish")
        registry.tables.workspaces.pop(pending, None)  # as DSH does when it starts
    return registry.fault()


def repaired(content: bytes, folders: Folders) -> bytes:
    """Keeps every workspace, title, place, mark and unknown field that can still be read."""
    document, whole = _salvage(content)
    state, tables = _table(document.get("global")), _table(document.get("tables"))
    records, order = _table(tables.get("workspaces")), _strings(state.get("workspaceIds"))
    if (pending := _pending_workspace(state)) and pending not in order:
        records.pop(pending, None)
    keys = [key for key in dict.fromkeys([*order, *records]) if key in records]
    readable = {key: records[key] for key in keys if isinstance(_table(records[key]).get("path"), str)}
    workspaces = _merged(readable)
    _settle_members(workspaces, folders.of_sessions)
    if not whole or len(readable) < len({*order, *records}):
        _adopt(workspaces, folders.of_listed)
    state.pop("pendingMutation", None)
    if not isinstance(state.get("defaultWorkspaceId", ""), str):
        del state["defaultWorkspaceId"]
    # DSH fills a registry that is not initialized from the logs.
    state |= {"initialized": bool(workspaces) and state.get("initialized") is not False}
    state |= {"workspaceIds": list(workspaces)}
    state |= {name: _strings(state.get(name)) for name in ("archivedSessionIds", "pinnedSessionIds")}
    document |= {"unit": _UNIT, "global": state, "tables": tables | {"workspaces": workspaces}}
    return (json.dumps(document, ensure_ascii=False, indent=2) + "\n").encode(errors="backslashreplace")


def _merged(records: dict[str, Json]) -> dict[str, Json]:
    """One well-formed workspace for each folder."""
    workspaces, by_folder = dict[str, Json](), dict[str, Json]()
    for key, record in records.items():
        members = _strings(record.get("sessionIds"))
        if record["path"] not in by_folder:
            defaults = _new_workspace(record["path"])
            lacking = {name: value for name, value in defaults.items() if not isinstance(record.get(name), str)}
            workspaces[key] = by_folder[record["path"]] = record | lacking | {"sessionIds": []}
        by_folder[record["path"]]["sessionIds"] += members
    return workspaces


def _settle_members(workspaces: dict[str, Json], cwds: Mapping[str, str]) -> None:
    """A session listed twice stays where its log says it belongs, else where it comes first."""
    owners = dict[str, str]()
    for key, workspace in workspaces.items():
        for id in workspace["sessionIds"]:
            if id not in owners or (id in cwds and _same_folder(cwds[id], workspace["path"])):
                owners[id] = key
    for key, workspace in workspaces.items():
        workspace["sessionIds"] = [id for id in dict.fromkeys(workspace["sessionIds"]) if owners[id] == key]


def _adopt(workspaces: dict[str, Json], cwds: Mapping[str, str]) -> None:
    """Sessions whose entry was lost would stay ungrouped for good, since DSH adopts none after its first start."""
    import uuid

    members = {id for workspace in workspaces.values() for id in workspace["sessionIds"]}
    by_folder = {folder_identity(workspace["path"]): workspace for workspace in workspaces.values()}
    for id, cwd in cwds.items():
        if id in members:
            continue
        folder = os.path.realpath(cwd) if os.path.isdir(cwd) else cwd
        if folder_identity(folder) not in by_folder and os.path.isdir(folder):
            by_folder[folder_identity(folder)] = workspaces[str(uuid.uuid4())] = _new_workspace(folder)
        if workspace := by_folder.get(folder_identity(folder)):
            workspace["sessionIds"].append(id)


def _new_workspace(folder: str) -> Json:
    return {"path": folder, "title": folder_title(folder), "sessionIds": [], "createdAt": _EPOCH, "updatedAt": _EPOCH}


def _same_folder(cwd: str, folder: str) -> bool:
    return folder_identity(folder) in (folder_identity(cwd), folder_identity(os.path.realpath(cwd)))


def _pending_workspace(state: Json) -> str | None:
    pending = _table(state.get("pendingMutation"))
    key = pending.get("workspaceId")
    return key if pending.get("operation") in ("create", "delete") and isinstance(key, str) else None


def _salvage(content: bytes) -> tuple[Json, bool]:
    """The document, and whether it was read whole. Of broken JSON: what its strings and brackets still say."""
    with suppress(*MALFORMED):
        document = json.loads(content, parse_constant=_refuse)  # this also reads a byte order mark and UTF-16
        return _table(document), isinstance(document, dict)
    with suppress(RecursionError):
        tokens = iter(_TOKEN.findall(content.decode(errors="replace")))
        return _table(_value(next(tokens, "null"), tokens)), False
    return {}, False


def _value(token: str, tokens: Iterator[str]) -> Any:
    if token not in ("[", "{"):
        try:
            return json.loads(token)
        except ValueError:  # a Windows path that was typed with single backslashes, or a string that was cut short
            return token[1:-1] if token[1:].endswith('"') else None
    values = []
    while (inner := next(tokens, "}")) not in ("]", "}"):
        values.append(_value(inner, tokens))
    pairs = zip(values[::2], values[1::2], strict=False)
    return values if token == "[" else {name: value for name, value in pairs if isinstance(name, str)}


def _table(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _strings(value: Any) -> list[str]:
    return list(dict.fromkeys(item for item in value if isinstance(item, str))) if isinstance(value, list) else []


def _refuse(constant: str) -> None:
    raise ValueError(constant)  # `NaN` and `Infinity` are JSON to Python only
