"""Wording in the user's language. The English text is the key into `resources/translations/<language>/*.json`."""

import msgspec

from dsh_companion.core.resources import RESOURCES

LANGUAGES = {"en": "English", "zh_CN": "简体中文"}

_language = "en"
_translations: dict[str, str] = {}


def use_language(locale_name: str) -> None:
    """Choose by a locale name in any system's spelling: `zh_CN.UTF-8`, `zh-Hans`, `Chinese (Simplified)_China`."""
    global _language  # noqa: PLW0603
    _language = "zh_CN" if locale_name.lower().startswith(("zh", "chinese")) else "en"
    _translations.clear()
    for path in sorted((RESOURCES / "translations" / _language).glob("*.json")):
        _translations.update(msgspec.json.decode(path.read_bytes(), type=dict[str, str]))


def language() -> str:
    return _language


def tr(text: str, /, **values: object) -> str:
    return _translations.get(text, text).format(**values)


def trn(one: str, many: str, count: int, /, **values: object) -> str:
    """Wording that depends on `count`, which fills `{n}`. Chinese has one form, kept under `many`."""
    return _translations.get(many, one if count == 1 else many).format(n=f"{count:,}", **values)
