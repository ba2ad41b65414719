"""The successor's first message, and recognising it in a log."""

import re
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

from dsh_companion.core.dsh.home import Home, find_home
from dsh_companion.core.errors import Refused
from dsh_companion.core.handoff import packet
from dsh_companion.core.i18n import language
from dsh_companion.core.resources import RESOURCES

SUCCESS = {
    "en": "I have successfully taken over the work. Awaiting your instructions.",
    "zh_CN": "我已经成功接替了工作，请指示。",
}
FAILURE = {"en": "Handoff failed", "zh_CN": "工作交接失败"}

_ORIGIN = re.compile(rf"HANDOFF-FROM: ?([\w.~,-]+) ?\| ?({packet.NAME.pattern})", re.ASCII)


class Origin(NamedTuple):
    """The last line of the message. It lets a successor's log tell its own lineage."""

    sessions: tuple[str, ...]  # as their folders are named, the direct predecessor first
    packet_name: str
    afterword: str = ""  # what the user typed after pasting the message


def origin_of(text: str) -> Origin | None:
    found = _ORIGIN.search(text)
    return Origin(tuple(found[1].split(",")), found[2], text[found.end() :].strip()) if found else None


def first_message(home: Home, folder: Path, lineage: tuple[str, ...]) -> str:
    native, other = (powershell_line, shlex.join) if sys.platform == "win32" else (shlex.join, powershell_line)
    command = readback_command(home)
    text = (RESOURCES / "handoff" / f"prompt.{language()}.md").read_text("utf-8")
    text = text.format(
        folder=folder,
        session=lineage[0],
        readback=native(command),
        verify=native([*command, "verify", str(folder)]),
        other_shell="bash" if sys.platform == "win32" else "PowerShell",
        other_readback=other(command),
        success=SUCCESS[language()],
        failure=FAILURE[language()],
    )
    return f"{text}\nHANDOFF-FROM: {','.join(lineage)}|{folder.name}"


def readback_command(home: Home) -> list[str]:
    """It names the console program, since the windowed one has no output."""
    program = Path(sys.executable)
    if getattr(sys, "frozen", False):
        start = [str(program.with_name(program.name.replace("dsh-companion-window", "dsh-companion")))]
    else:  # -P keeps the workspace's own modules from shadowing ours, and -B writes no bytecode
        start = [str(program.with_name(program.name.replace("pythonw", "python"))), "-P", "-B", "-m", "dsh_companion"]
    moved = [] if _finds_its_sessions(home) else ["--sessions-root", str(home.sessions)]
    return [*start, "--home", str(home.root), *moved, "readback"]


def powershell_line(words: list[str]) -> str:
    """PowerShell takes curly quotes for quotes too."""
    quoted = (
        w if re.fullmatch(r"-*\w[\w-]*", w, re.ASCII) else "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", w) + "'"
        for w in words
    )
    return "& " + " ".join(quoted)


def _finds_its_sessions(home: Home) -> bool:
    try:
        return find_home(home.root).sessions == home.sessions
    except Refused:
        return False
