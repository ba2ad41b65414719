"""`cordis.patch.yml`, changed as text so that the user's comments, tags and layout keep their bytes."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML, MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.error import YAMLError

from dsh_companion.core.errors import Refused
from dsh_companion.core.i18n import tr

_KEEP_BYTES = "surrogateescape"
_ODD_CHARACTERS = re.compile("[\x80-\x9f\u2028\u2029\udc80-\udcff]")
_UNINDENTED_PART = re.compile(r"^[ \t]+(?:#.*|\r?$)|\S.*", re.MULTILINE)  # a tab may stand anywhere but in an indent


def row_configs(content: bytes) -> dict[str, dict[str, str]]:
    """The scalar settings of each row that a patch configures. DSH cannot boot on a bad patch, so that sets none."""
    try:
        entries = [_fields(entry) for entry in _parse(_text(content)).value]
    except Refused:
        return {}
    return {
        entry["id"].value: {
            key: node.value for key, node in _fields(entry["config"]).items() if isinstance(node, ScalarNode)
        }
        for entry in entries
        if isinstance(entry.get("id"), ScalarNode) and "config" in entry
    }


def plugin_module(content: bytes, plugin_id: str) -> str | None:
    """The module that the patch loads under `plugin_id`."""
    for _, plugin in _insertions(_parse(_text(content)), plugin_id):
        return str(plugin["name"].value) if "name" in plugin else ""
    return None


def with_plugin(content: bytes | None, plugin_id: str, module: str) -> bytes:
    """Our entry goes first, on one line: no way of ending a file can disturb it there."""
    entry = json.dumps({"insert": [{"id": plugin_id, "name": module}]})
    if content is None:
        return f"- {entry}\n".encode()
    text = _text(content)
    root = _parse(text)
    if root.flow_style:
        at = text.index("[", root.start_mark.index) + 1
        addition = entry + (", " if root.value else "")
    else:
        at = _entry_start(text, root.value[0])
        indent = " " * (text.index("-", at) - at)
        addition = f"{indent}- {entry}" + ("\r\n" if "\r\n" in text else "\n")
    changed = text[:at] + addition + text[at:]
    _check_others_kept(root, changed, plugin_id, copies=1)
    return changed.encode(errors=_KEEP_BYTES)


def without_plugin(content: bytes, plugin_id: str) -> bytes | None:
    """None when nothing is left of the file."""
    text = _text(content)
    root = _parse(text)
    entry = next((entry for entry, _ in _insertions(root, plugin_id)), None)
    if entry is None:
        return content
    if root.flow_style:
        changed = text[: entry.start_mark.index] + re.sub(r"^\s*, ?", "", text[entry.end_mark.index :])
    else:
        start, end = _entry_start(text, entry), text.find("\n", _last_character(entry)) + 1 or len(text)
        if len(root.value) == 1 and not (text[:start] + text[end:]).strip():
            return None
        empty_list = "[]\n" if len(root.value) == 1 else ""  # DSH does not boot on a patch of comments alone
        changed = text[:start] + empty_list + text[end:]
    _check_others_kept(root, changed, plugin_id, copies=0)
    return changed.encode(errors=_KEEP_BYTES)


def _text(content: bytes) -> str:
    """DSH reads past bytes that are no UTF-8, such as a comment saved as GBK, so they are kept as they are."""
    if b"\0" in content:
        raise Refused(tr("It is not UTF-8 text: {cause}", cause="UTF-16"))
    return content.decode(errors=_KEEP_BYTES)


def _parse(text: str) -> SequenceNode:
    """Character for character, so that positions hold, this is given what DSH's parser accepts and ours does not."""
    plain = _UNINDENTED_PART.sub(lambda match: match[0].replace("\t", " "), _ODD_CHARACTERS.sub("\ufffd", text))
    try:
        root = YAML(typ="safe", pure=True).compose(plain)
    except (YAMLError, RecursionError) as error:
        raise Refused(tr("It is not valid YAML: {cause}", cause=" ".join(str(error).split()))) from error
    if not isinstance(root, SequenceNode) or not all(isinstance(entry, MappingNode) for entry in root.value):
        raise Refused(tr("It is not a list of patch entries, so DSH cannot boot with it either."))
    return root


def _fields(node: Node) -> dict[str, Any]:
    pairs = node.value if isinstance(node, MappingNode) else []
    return {key.value: value for key, value in pairs if isinstance(key, ScalarNode)}


def _insertions(root: SequenceNode, plugin_id: str) -> Iterator[tuple[MappingNode, dict[str, Any]]]:
    for entry in root.value:
        inserted = _fields(entry).get("insert")
        plugins = inserted.value if isinstance(inserted, SequenceNode) else []
        for plugin in map(_fields, plugins):
            if "id" in plugin and plugin["id"].value == plugin_id:
                if len(plugins) > 1:
                    raise Refused(tr("The entry for “{id}” also loads other plugins; remove it by hand.", id=plugin_id))
                yield entry, plugin


def _entry_start(text: str, entry: Node) -> int:
    """The start of the line that holds an entry's dash, after any byte order mark."""
    dashes = list(re.finditer(r"(?:^\ufeff?|(?<=\n))( *-)(?=\s)", text[: entry.start_mark.index + 1]))
    if not dashes:
        raise Refused(tr("Its layout cannot be changed safely."))
    return dashes[-1].start(1)


def _last_character(node: Node) -> int:
    """A block's own end mark lies at the next entry, past the comments that belong to that one."""
    while not isinstance(node, ScalarNode) and not node.flow_style:  # type: ignore[attr-defined]
        node = node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1]
    return int(node.end_mark.index) - 1


def _check_others_kept(before: SequenceNode, changed: str, plugin_id: str, copies: int) -> None:
    def others(root: SequenceNode) -> list[object]:
        ours = [entry for entry, _ in _insertions(root, plugin_id)]
        return [_shape(entry, ()) for entry in root.value if entry not in ours]

    after = _parse(changed)
    if others(after) != others(before) or len(after.value) != len(others(before)) + copies:
        raise Refused(tr("Its layout cannot be changed safely."))


def _shape(node: Any, above: tuple[Node, ...]) -> object:
    if isinstance(node, tuple):
        return [_shape(part, above) for part in node]
    if isinstance(node, ScalarNode) or (node.anchor and above):  # an alias is compared by name, not expanded
        return str(node.tag), node.anchor or node.value
    return str(node.tag), [_shape(child, (*above, node)) for child in node.value]
