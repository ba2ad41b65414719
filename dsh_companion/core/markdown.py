"""A message's Markdown as HTML that is safe to show: it runs nothing and loads nothing.

The HTML has classes and no colours. `code_style` colours it, in CSS that both browsers and Qt's rich text understand.
"""

from functools import cache, lru_cache
from html import escape

from markdown_it import MarkdownIt
from mdit_py_cjk_friendly import cjk_friendly  # type: ignore[import-untyped]
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.styles import get_style_by_name
from pygments.token import STANDARD_TYPES
from pygments.util import ClassNotFound

MAX_MARKDOWN_CHARACTERS = 200_000
MAX_HIGHLIGHTED_CHARACTERS = 20_000
_LINK_SCHEMES = ("http://", "https://", "mailto:")


def markdown_html(text: str) -> str:
    """Raw HTML stays text, an image becomes a link, and only web and mail links are links.

    Text past `MAX_MARKDOWN_CHARACTERS` is shown as typed.
    """
    return str(_parser().render(text)) if len(text) <= MAX_MARKDOWN_CHARACTERS else code_html(text)


def code_html(code: str, language: str = "") -> str:
    """A `<pre class="code">`, highlighted if the language is known and the code short enough to do that quickly."""
    lexer = _lexer(language.lower()) if language and len(code) <= MAX_HIGHLIGHTED_CHARACTERS else None
    body = highlight(code, lexer, _formatter()) if lexer else escape(code)
    return '<pre class="code">' + body.removesuffix("\n") + "</pre>"


def code_style(dark: bool) -> str:
    """The colours of highlighted code. Backgrounds, fonts and spacing are the caller's."""
    return "\n".join(
        f"pre.code .{name} {{ color: #{style['color']}; }}"
        for token, style in get_style_by_name("github-dark" if dark else "default")
        if style["color"] and (name := STANDARD_TYPES.get(token)) and name not in ("err", "w")
    )


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(_LINK_SCHEMES)


@cache
def _parser() -> MarkdownIt:
    options = {"html": False, "breaks": True, "highlight": lambda code, language, _: code_html(code, language)}
    return _Parser("commonmark", options).enable(["table", "strikethrough"]).disable("image").use(cjk_friendly)


@cache
def _formatter() -> "HtmlFormatter[str]":
    return HtmlFormatter(nowrap=True)


@lru_cache(maxsize=256)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None
