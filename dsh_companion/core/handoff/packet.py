"""The packet on disk: eight files in a folder of the workspace, and their digest."""

import hashlib
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from dsh_companion.core import files
from dsh_companion.core.errors import Refused
from dsh_companion.core.i18n import tr
from dsh_companion.core.masking import mask_credentials

FILES = (
    "01-identity.md",
    "02-rules.md",
    "03-tasks.md",
    "04-facts.md",
    "05-baseline.md",
    "06-open.md",
    "07-next.md",
    "08-loss.md",
)
IDENTITY, RULES, TASKS, FACTS, BASELINE, OPEN, NEXT, LOSS = range(len(FILES))
NAME = re.compile(r"handoff-\d{8}-\d{6}")
MANIFEST = "HANDOFF-MANIFEST:"
MAX_SECTION_BYTES = 10_000_000


def section_titles() -> tuple[str, ...]:
    return (
        tr("Identity and mission"),
        tr("Rules and habits"),
        tr("Tasks and their state"),
        tr("Facts and decisions"),
        tr("Workspace baseline"),
        tr("Unfinished actions"),
        tr("Next steps"),
        tr("What was left out"),
    )


def nothing() -> str:
    return "> " + tr("Nothing was found for this section.")


def packets_folder(workspace: str | Path) -> Path:
    return Path(workspace, ".handoff")


def write_packet(workspace: str, sections: Sequence[str]) -> Path:
    """Into a new folder, named by the time."""
    parent = packets_folder(workspace)
    _make_own_folder(parent)
    with suppress(FileExistsError), (parent / ".gitignore").open("xb") as ignore:
        ignore.write(b"*\n")
    folder = _new_folder(parent)
    try:
        for index, text in enumerate(sections):
            write_section(folder, index, text)
    except BaseException:
        files.remove(folder)
        raise
    return folder


def keep_rules_as_sent(folder: Path) -> None:
    """The successor may rewrite the packet, and must not cost its own successor a rule by that."""
    _make_own_folder(as_sent(folder).parent)
    _make_own_folder(as_sent(folder))
    write_section(as_sent(folder), RULES, read_section(folder, RULES))


def as_sent(folder: Path) -> Path:
    return folder.parent / ".as-sent" / folder.name


def discard(folder: Path) -> None:
    files.remove(folder)
    if not files.is_link(as_sent(folder).parent):
        files.remove(as_sent(folder))


def _make_own_folder(folder: Path) -> None:
    if files.is_link(folder):
        raise Refused(tr("{path} is a link, and a packet must lie inside its workspace.", path=folder))
    folder.mkdir(exist_ok=True)


def write_section(folder: Path, index: int, text: str) -> None:
    text = text.strip() or nothing()  # an empty file would fail `verify`
    files.write_atomically(folder / FILES[index], mask_credentials(text + "\n").encode(errors="replace"))


def read_section(folder: Path, index: int) -> str:
    """Empty if it cannot be read."""
    return _content(folder / FILES[index]).decode("utf-8-sig", errors="replace")


def digest(folder: Path) -> str:
    contents = {name: _content(folder / name) for name in FILES}
    missing = [name for name in FILES if not (folder / name).is_file()]
    empty = [name for name, content in contents.items() if not content.strip() and name not in missing]
    faults = [tr("Missing: {files}.", files=", ".join(missing))] if missing else []
    faults += [tr("Empty or unreadable: {files}.", files=", ".join(empty))] if empty else []
    if faults:
        raise Refused(" ".join(faults))
    return hashlib.sha256(b"".join(contents.values())).hexdigest()[:16]


def manifest_line(folder: Path) -> str:
    return f"{MANIFEST} {folder}|01..08 齐备|sha256={digest(folder)}"


def _content(path: Path) -> bytes:
    """An agent can put anything there, so only a plain file of a sane size is opened."""
    try:
        return path.read_bytes() if path.is_file() and path.stat().st_size <= MAX_SECTION_BYTES else b""
    except OSError:
        return b""


def _new_folder(parent: Path) -> Path:
    """Of two handoffs in one second, the later takes the next second's name."""
    second = time.time()
    while True:
        folder = parent / time.strftime("handoff-%Y%m%d-%H%M%S", time.gmtime(second))
        with suppress(FileExistsError):
            folder.mkdir()
            return folder
        second += 1
