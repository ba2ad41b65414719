"""Conversations as Markdown."""

import re
from collections.abc import Iterable, Iterator

from dsh_companion.core.display import time_text
from dsh_companion.core.dsh.entries import Prompt, Reply, ToolUse
from dsh_companion.core.i18n import tr
from dsh_companion.core.transfer.conversation import Conversation, Shown, Wording

_MARKUP = re.compile(r"[\\`*_\[\]<>&#|~]")
_BACKTICKS = re.compile(r"`+")
_FENCE = re.compile(r"^ {0,3}(`{3,}+(?!.*`)|~{3,})(.*)", re.MULTILINE)


def markdown_document(conversations: Iterable[Conversation], wording: Wording, tool_details: bool) -> Iterator[str]:
    for conversation in conversations:
        yield f"# {_plain(conversation.title)}\n\n{_plain(conversation.facts)}\n\n"
        for number, shown in conversation.exchanges():
            yield "".join(block + "\n\n" for block in _blocks(number, shown, wording, tool_details))


def _blocks(number: int, shown: list[Shown], wording: Wording, tool_details: bool) -> Iterator[str]:
    answering = False
    for item in shown:
        if isinstance(item, Prompt):
            answering = False
            yield f"## {number}. {tr('Prompt')} · {time_text(item.time)}"
            yield _closed(wording.text(item.text))
        elif isinstance(item, Reply | ToolUse) and not answering:
            answering = True
            yield f"### {tr('Reply')}"
        if isinstance(item, Reply) and item.text:
            yield _closed(wording.text(item.text))
        elif isinstance(item, ToolUse) and tool_details:
            yield f"**{_plain(tr('Tool: {name}', name=wording.line(item.name)))}**"
            yield from map(_fenced, filter(None, (wording.tool_input(item), wording.excerpt(item.output or ""))))
        elif isinstance(item, ToolUse):
            yield "- `" + wording.tool_line(item).replace("`", "'") + "`"
        elif not isinstance(item, Prompt | Reply):
            yield f"> {_plain(item.text)}"
        for attachment in item.attachments if isinstance(item, Prompt | ToolUse) else ():
            yield "> " + _plain(tr("Attachment: {name}", name=wording.line(attachment.name or attachment.media_type)))


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in _BACKTICKS.findall(text))])
    return f"{fence}\n{text.rstrip()}\n{fence}"


def _closed(text: str) -> str:
    """A message that ends inside a code block would turn all that follows it into code."""
    opened = ""
    for fence, rest in _FENCE.findall(text) if "```" in text or "~~~" in text else ():
        if not opened:
            opened = fence
        elif fence.startswith(opened) and not rest.strip():
            opened = ""
    return f"{text}\n{opened}" if opened else text
