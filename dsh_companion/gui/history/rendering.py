"""An exchange as blocks. This runs in jobs. Text from the log reaches the HTML only escaped, or through `markdown`."""

import re
from collections.abc import Iterator, Mapping
from html import escape
from itertools import groupby
from typing import Any

from dsh_companion.core.display import one_line, size_text
from dsh_companion.core.dsh import entries
from dsh_companion.core.dsh.entries import Compaction, Entry, Injected, Prompt, Reply, ToolUse, TurnEnd
from dsh_companion.core.dsh.events import Attachment
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.history.reading import Shown
from dsh_companion.core.i18n import tr, trn
from dsh_companion.core.markdown import code_html, code_style, markdown_html
from dsh_companion.gui.history.blocks import (
    CODE_PADDING,
    Block,
    Click,
    Look,
    Message,
    Page,
    Part,
    entry_key,
    exchange_key,
    stretch_key,
    stretch_of,
)
from dsh_companion.gui.history.pictures import find_picture
from dsh_companion.gui.history.pieces import Piece, markdown_pieces, plain_pieces
from dsh_companion.gui.history.wording import arguments_of, footer_text, moment_text, tool_brief

_AT_FIRST, _WITH_EACH_CLICK = 16_000, 100_000  # characters
_PROMPT_AT_FIRST = 1  # which gives its first piece
_MOST_CELLS = 600  # Qt stalls on a table with more
_UNGROUPED_STEPS, _INDENT = 3, 20
_CODE = re.compile(r'<pre class="code">.*?</pre>', re.DOTALL)


class _Thought(Entry):
    text: str


def render(shown: Shown, opened: Mapping[str, int], home: Home, dark: bool) -> Page:
    """`opened` has what the user has unfolded and folded, by the keys of `blocks`."""
    return _Renderer(shown, opened, home, dark).page()


def text_to_copy(shown: Shown, key: str) -> str:
    """The whole text of that entry, or else of the opening prompt."""
    match next((entry for entry in _in_order(shown) if _key(entry) == key), None):
        case (
            Prompt(text=text) | Reply(text=text) | _Thought(text=text) | Injected(text=text) | Compaction(summary=text)
        ):
            return text
        case ToolUse() as tool:
            return tool.output or tool.arguments
    return next((prompt.text for prompt in shown.prompts), "")


class _Renderer:
    def __init__(self, shown: Shown, opened: Mapping[str, int], home: Home, dark: bool) -> None:
        self._shown, self._opened, self._home, self._dark = shown, opened, home, dark
        self._all_open = bool(opened.get(exchange_key(shown.number)))
        self._stretches = [(*stretch, end) for key, end in opened.items() if (stretch := stretch_of(key))]
        self._blocks, self._messages = list[Block](), list[Message]()
        self._entry, self._indent, self._count, self._struck = "", 0, 0, False

    def page(self) -> Page:
        shown = self._shown
        opening = next(iter(shown.prompts or shown.entries), None)
        self._add("heading", text=moment_text(opening.time) if opening else "", gap=10)
        if shown.deleted and not shown.restorable:
            self._line("eye-off", tr("This exchange is deleted, and its text is not in this home."))
        for are_steps, run in groupby(_in_order(shown), lambda entry: isinstance(entry, ToolUse | _Thought | Injected)):
            if are_steps:
                self._steps(list(run))
            else:
                for entry in run:
                    self._show(entry)
        return Page(shown.number, self._blocks, self._messages, shown.deleted)

    def _steps(self, steps: list[Entry]) -> None:
        """A long run of tool calls and reasoning is one line until it is opened."""
        if len(steps) > _UNGROUPED_STEPS:
            tools = [step for step in steps if isinstance(step, ToolUse)]
            self._begin(f"steps {_key(steps[0])}")
            has_open = self._all_open or any(self._opened.get(_key(step)) for step in steps)
            is_open = bool(self._opened.get(self._entry, has_open))
            title = trn("{n} tool call", "{n} tool calls", len(tools)) if tools else tr("Context and reasoning")
            names = ", ".join(dict.fromkeys(tool.name for tool in tools))
            self._line(_chevron(is_open), title, names, Click(self._entry, int(not is_open)))
            if not is_open:
                return
            self._indent = _INDENT
        for step in steps:
            self._show(step)
        self._indent = 0

    def _show(self, entry: Entry) -> None:
        self._begin(_key(entry))
        self._struck = self._shown.deleted and not isinstance(entry, Compaction | Injected | TurnEnd)
        match entry:
            case Prompt():
                self._attachments(entry.attachments)
                self._text("prompt", entry.text, _PROMPT_AT_FIRST)
                self._message(entry, "prompt", entry.text)
            case Reply():
                self._text("text", entry.text)
                self._message(entry, "reply", entry.text)
            case _Thought():
                if self._fold("brain", tr("Reasoning"), entry.text):
                    self._text("text", entry.text, indent=_INDENT)
            case ToolUse():
                self._tool(entry)
            case Injected():
                if self._fold("layers", tr("Added context"), entry.kind):
                    self._text("code", entry.text, indent=_INDENT)
            case Compaction():
                if self._fold("fold-vertical", tr("Compacted here"), tr("The model gets a summary of the above")):
                    self._text("text", entry.summary, indent=_INDENT)
                self._message(entry, "summary", entry.summary)
            case entries.Tombstone():
                self._line("eye-off", tr("A plugin took earlier messages out of the model's context."))
            case entries.Subagent():
                self._line("bot", tr("Subagent"), entry.label, Click(entry.session_id), "link")
            case TurnEnd() if not self._shown.deleted:
                self._footer(entry)

    def _tool(self, tool: ToolUse) -> None:
        icon, tone = ("triangle-alert", "danger") if tool.failed else ("wrench", "muted")
        if self._fold(icon, tool.name, tool_brief(tool), tone):
            spelled = "\n".join(f"{name}: {value}" for name, value in arguments_of(tool).items())
            self._text("code", spelled or tool.arguments, indent=_INDENT)
            self._text("code", tr("No result yet") if tool.output is None else tool.output, indent=_INDENT)
            self._attachments(tool.attachments, _INDENT)

    def _footer(self, end: TurnEnd) -> None:
        if end.error:
            self._note("danger", tr("The turn failed: {cause}", cause=one_line(end.error, 1000)))
        for file in end.files:
            self._note("muted", one_line(" — ".join(filter(None, (file.path, file.description))), 500), "file-text")
        self._note("small", footer_text(end))

    def _message(self, entry: Entry, part: Part, text: str) -> None:
        self._messages.append(Message(entry.seq, part, text, edited := entry.seq in self._shown.edited))
        if edited:
            side = "right" if part == "prompt" else "left"
            self._add("text", f'<p class="small" align="{side}">{escape(tr("Edited"))}</p>', gap=3)

    def _attachments(self, attachments: list[Attachment], indent: int = 0) -> None:
        for number, attachment in enumerate(attachments):
            if picture := find_picture(self._home, attachment):
                key = f"{self._entry} picture {number}"
                click = Click(key, int(not self._opened.get(key)))
                self._add("picture", picture=picture, click=click, indent=indent)
            else:
                self._line("paperclip", attachment.name or tr("Attachment"), size_text(attachment.bytes))

    def _text(self, look: Look, text: str, at_first: int = _AT_FIRST, indent: int = 0) -> None:
        """Its beginning and the stretches that were asked for, with "Show more" in place of the rest."""
        text, start, shown_to = text.rstrip(), 0, 0
        wanted = [(first, last) for entry, first, last in self._stretches if entry == self._entry]
        wanted.append((0, _WITH_EACH_CLICK if self._all_open else at_first))
        for piece in markdown_pieces(text) if look == "text" else plain_pieces(text):
            if all(last <= start for _, last in wanted):
                break
            if any(first < piece.end and start < last for first, last in wanted):
                self._offer_more(shown_to, start)
                self._piece(look, piece, indent, continues=0 < start == shown_to and look != "text")
                shown_to = piece.end
            start = piece.end
        self._offer_more(shown_to, len(text))

    def _piece(self, look: Look, piece: Piece, indent: int, continues: bool) -> None:
        if look == "text":
            html = self._markdown(piece.text)
        else:  # Qt would take a carriage return for a second line break
            html = f'<p class="{look}">' + escape(piece.text.replace("\r\n", "\n").removesuffix("\n")) + "</p>"
        guess = 16 + 18 * (piece.text.count("\n") + 1 + len(piece.text) // 80)
        block = self._add(look, html, text=piece.text, end=piece.end, indent=indent, height=guess)
        if continues:
            self._blocks[-2].continued, block.continues, block.gap = True, True, 0

    def _offer_more(self, start: int, end: int) -> None:
        if start < end:
            rest = trn("{n} more character", "{n} more characters", end - start)
            click = Click(stretch_key(self._entry, start), start + _WITH_EACH_CLICK)
            self._line("chevrons-down", tr("Show more"), rest, click)

    def _markdown(self, text: str) -> str:
        html = markdown_html(text).replace("<table>", '<table class="data" cellspacing="0">')
        if html.count("</td>") + html.count("</th>") > _MOST_CELLS:
            html = code_html(text)
        boxed = rf'<table class="box" width="100%" cellspacing="0" cellpadding="{CODE_PADDING}"><tr><td>\g<0></table>'
        html, has_code = _CODE.subn(boxed, html)
        return f"<style>{code_style(self._dark)}</style>{html}" if has_code else html

    def _fold(self, icon: str, title: str, detail: str, tone: str = "muted") -> bool:
        """Gives whether it is open."""
        is_open = bool(self._opened.get(self._entry, self._all_open))
        self._line(_chevron(True) if is_open else icon, title, detail, Click(self._entry, int(not is_open)), tone)
        return is_open

    def _line(self, icon: str, title: str, detail: str = "", click: Click | None = None, tone: str = "muted") -> None:
        words = escape(one_line(title)), escape(one_line(detail))
        html = f'<span class="{tone}">{words[0]}</span>&nbsp;&nbsp;<span class="faint">{words[1]}</span>'
        self._add("line", html, icon=icon, click=click, gap=0 if self._blocks[-1].look == "line" else 6)

    def _note(self, tone: str, text: str, icon: str = "") -> None:
        self._add("text", f'<p class="{tone}">{escape(text)}</p>', icon=icon)

    def _begin(self, entry: str) -> None:
        self._entry, self._count = entry, 0

    def _add(self, look: Look, html: str = "", indent: int = 0, **more: Any) -> Block:
        self._count += 1
        key, indent = f"{self._entry}/{self._count}", self._indent + indent
        self._blocks.append(Block(key, look, html, entry=self._entry, indent=indent, struck=self._struck, **more))
        return self._blocks[-1]


def _in_order(shown: Shown) -> Iterator[Entry]:
    for entry in shown.entries:
        if isinstance(entry, Reply) and entry.reasoning:
            yield _Thought(entry.seq, entry.time, entry.reasoning)
        if not isinstance(entry, Reply) or entry.text:
            yield entry


def _key(entry: Entry) -> str:
    if isinstance(entry, _Thought):
        return f"{entry.seq} reasoning"
    return entry_key(entry.seq, entry.call_id if isinstance(entry, ToolUse) else "")


def _chevron(is_open: bool) -> str:
    return "chevron-down" if is_open else "chevron-right"
