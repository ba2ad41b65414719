import pytest

from dsh_companion.core.dsh.patch import plugin_module, with_plugin, without_plugin
from dsh_companion.core.errors import Refused

USUAL = "# 我的设置\n- id: storage-json  # why\n  config:\n    root: !!js dshHomePath('storages')\n\n# the end"
PATCHES = {
    "usual": USUAL,
    "crlf": USUAL.replace("\n", "\r\n"),
    "bom": "\ufeff" + USUAL,
    "bom-then-entry": "\ufeff- id: a\n",
    "empty-list": "# nothing yet\n[]\n",
    "json": '[\n  {"id": "a", "disabled": true}\n]',
    "indented": "---\n  - id: a\n  - id: b\n...\n",
    "dash-alone": "-\n  id: a\n",
    "tabs": "- id:\ta\t# why\n\t\n\t# more\n- id: b\n",
    "gbk": "# 我的设置\n- id: a\n".encode("gbk").decode(errors="surrogateescape"),
    "anchors": "- &base {id: a}\n- <<: *base\n  id: b\n",
    "block-text": "- id: a\n  config:\n    text: |+\n      kept\n\n",
}


@pytest.mark.parametrize("text", PATCHES.values(), ids=PATCHES)
def test_adding_keeps_every_byte_and_removing_gives_them_back(text):
    content = text.encode(errors="surrogateescape")
    added = with_plugin(content, "ours", "./m.mjs")
    assert plugin_module(added, "ours") == "./m.mjs"
    remaining = iter(added)
    assert all(byte in remaining for byte in content)
    assert without_plugin(added, "ours") == content


def test_a_patch_that_we_made_goes_whole_unless_the_user_added_to_it():
    added = with_plugin(None, "ours", "./m.mjs")
    assert without_plugin(added, "ours") is None
    assert without_plugin(added + b"# mine\n- id: a\n", "ours") == b"# mine\n- id: a\n"
    assert without_plugin(added + b"# mine\n", "ours") == b"[]\n# mine\n"


def test_entry_is_removed_after_an_editor_reformatted_it():
    text = b"- id: a\n- insert:\n    - id: ours\n      name: ./m.mjs\n# about b\n- id: b\n"
    assert without_plugin(text, "ours") == b"- id: a\n# about b\n- id: b\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"- id: [a\n", "YAML"),
        (b"- id: a\n\tdisabled: true\n", "YAML"),
        (b"id: a\n", "list"),
        (b"", "list"),
        (b"[]\n- id: a\n", "YAML"),
        ("- id: a".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_patch_is_refused_with_its_cause(content, cause):
    with pytest.raises(Refused, match=cause):
        with_plugin(content, "ours", "./m.mjs")
