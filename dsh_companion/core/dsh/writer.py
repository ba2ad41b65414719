"""Writing logs."""

import json
from typing import Any

Json = dict[str, Any]


def encode_line(value: Json) -> bytes:
    """As JavaScript's `JSON.stringify` spells it, lone surrogates included."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace") + b"\n"
