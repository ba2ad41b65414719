"""Conversations as one HTML page that holds all it shows, and has no script."""

import base64
from collections.abc import Iterable, Iterator
from html import escape
from itertools import chain

from dsh_companion.core.display import size_text, time_text
from dsh_companion.core.dsh.attachments import digest_of
from dsh_companion.core.dsh.entries import Prompt, Reply, ToolUse
from dsh_companion.core.dsh.events import Attachment
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.survey import Attached
from dsh_companion.core.i18n import language, tr
from dsh_companion.core.markdown import code_html, code_style, markdown_html
from dsh_companion.core.resources import RESOURCES
from dsh_companion.core.transfer.conversation import Conversation, Shown, Wording
from dsh_companion.core.transfer.sources import stored_attachment

MAX_IMAGE_BYTES = 20_000_000
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/webp", "image/gif")
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'"


def html_document(conversations: Iterator[Conversation], wording: Wording, home: Home) -> Iterator[str]:
    first, page = next(conversations), _Page(wording, home)
    yield _head(first.title)
    for index, conversation in enumerate(chain([first], conversations)):
        yield f'<article class="{"subagent" if conversation.is_subagent else "session"}"><header>'
        yield f'<h1 dir="auto">{escape(conversation.title)}</h1><p>{escape(conversation.facts)}</p></header>\n'
        for number, shown in conversation.exchanges():
            anchor = f"s{index + 1}-{number}"
            yield f'<section id="{anchor}">{"".join(page.item(item, number, anchor) for item in shown)}</section>\n'
        yield "</article>\n"
    yield f"</main><footer>{escape(tr('Exported with DSH Companion'))}</footer></body></html>\n"


def _head(title: str) -> str:
    style = (RESOURCES / "export" / "page.css").read_text("utf-8")
    for scheme in ("light", "dark"):
        style += f"@media (prefers-color-scheme: {scheme}) {{\n{code_style(scheme == 'dark')}\n}}\n"
    return (
        f'<!doctype html>\n<html lang="{language().replace("_", "-")}"><head><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta http-equiv="X-DNS-Prefetch-Control" content="off"><meta name="referrer" content="no-referrer">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(title)}</title><style>\n{style}</style></head><body><main>\n"
    )


class _Page:
    def __init__(self, wording: Wording, home: Home) -> None:
        self._wording, self._home = wording, home

    def item(self, item: Shown, number: int, anchor: str) -> str:
        wording = self._wording
        if isinstance(item, Prompt):
            return (
                f'<div class="prompt"><h2><a href="#{anchor}">{number}. {escape(tr("Prompt"))}</a>'
                f"<time>{time_text(item.time)}</time></h2>"
                f'<p dir="auto">{escape(wording.text(item.text))}</p>{self._attachments(item.attachments)}</div>'
            )
        if isinstance(item, Reply):
            thought = f"<p>{escape(wording.text(item.reasoning))}</p>"
            text = f'<div class="reply">{markdown_html(wording.text(item.text))}</div>' if item.text else ""
            return (_folded("reasoning", escape(tr("Reasoning")), thought) if item.reasoning else "") + text
        if isinstance(item, ToolUse):
            given = wording.tool_input(item)
            summary = f"<b>{escape(wording.line(item.name))}</b> {escape(wording.line(given, 120))}"
            body = "".join(map(code_html, filter(None, (given, wording.excerpt(item.output or "")))))
            return _folded(
                "tool failed" if item.failed else "tool", summary, body + self._attachments(item.attachments)
            )
        return f'<p class="remark">{escape(item.text)}</p>'

    def _attachments(self, attachments: Iterable[Attachment]) -> str:
        return "".join(map(self._attachment, attachments))

    def _attachment(self, attachment: Attachment) -> str:
        name, digest = self._wording.line(attachment.name), digest_of(attachment.attachment_id)
        if digest and attachment.media_type in _IMAGE_TYPES:
            path = stored_attachment(self._home, Attached(digest, True, "", ""))
            if path and path.stat().st_size <= MAX_IMAGE_BYTES:
                content = base64.b64encode(path.read_bytes()).decode()
                return f'<img alt="{escape(name)}" src="data:{attachment.media_type};base64,{content}">'
        label = tr("Attachment: {name}", name=name)
        return f'<span class="attachment">{escape(label)} · {size_text(attachment.bytes)}</span>'


def _folded(kind: str, summary: str, body: str) -> str:
    return f'<details class="{kind}"><summary>{summary}</summary>{body}</details>'
