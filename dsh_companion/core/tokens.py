"""About how many tokens a text holds."""


def estimate_tokens(text: str) -> int:
    """By DeepSeek's rule of thumb: 0.3 for an English character, 0.6 for a Chinese one."""
    wide = 0 if text.isascii() else len(text) - len(text.encode("ascii", "ignore"))
    return (3 * (len(text) + wide) + 9) // 10
