import ast
import json
import string
from collections import defaultdict

import pytest

from dsh_companion.core.i18n import tr, trn, use_language
from tests.support.homes import PROJECT_ROOT


def wordings():
    """Each key that the source asks for, with the file that asks."""
    for path in sorted((PROJECT_ROOT / "dsh_companion").rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) in ("tr", "trn"):
                key = node.args[node.func.id == "trn"]
                assert isinstance(key, ast.Constant), f"{path}:{node.lineno} words something that is not a literal"
                yield key.value, path.relative_to(PROJECT_ROOT).as_posix()


def translations():
    found = defaultdict(set)
    for path in (PROJECT_ROOT / "resources" / "translations" / "zh_CN").glob("*.json"):
        for english, chinese in json.loads(path.read_bytes()).items():
            found[english].add(chinese)
    return found


def fields(text):
    return {name for _, name, _, _ in string.Formatter().parse(text) if name}


def test_every_wording_is_translated():
    known = translations()
    assert [f"{path}: {key}" for key, path in wordings() if key not in known] == []


def test_no_translation_is_unused_or_given_two_ways():
    known = translations()
    assert known.keys() - dict(wordings()).keys() == set()
    assert {english: chinese for english, chinese in known.items() if len(chinese) > 1} == {}


def test_translations_keep_their_fields():
    assert [key for key, found in translations().items() if any(fields(key) != fields(one) for one in found)] == []


@pytest.mark.parametrize("name", ["zh_CN.UTF-8", "zh-Hans-CN", "Chinese (Simplified)_China.936"])
def test_chinese_is_chosen_by_any_systems_name_for_it(name):
    use_language(name)
    assert (tr("Untitled"), trn("{n} day ago", "{n} days ago", 1)) == ("未命名", "1 天前")


def test_values_are_never_read_as_a_format():
    assert tr("Restore “{title}”", title="{0.__class__}") == "Restore “{0.__class__}”"
