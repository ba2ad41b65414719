"""A scripted model that plays a successor, using only the commands that its first message gives it.

The user's goal names its part, as in `act:lie`. Anything else that it is sent goes to the usual directives.
"""

import json
import os
import re
import shlex
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support.homes import empty_home
from tests.support.scripted_model import Reply, blocks_of, follow_directives

SHELL = "pwsh" if sys.platform == "win32" else "bash"
ADDED = "Checked against the log by the successor."


@contextmanager
def home_in_sight():
    """DSH's sandbox hides /tmp on Linux. The name has what commands must survive: spaces, Chinese and a quote."""
    with tempfile.TemporaryDirectory(dir="/var/tmp" if sys.platform == "linux" else None) as folder:
        yield empty_home(Path(os.path.realpath(folder), "李's 工作 $dir", "dsh home"))


def play_successor(request):
    blocks = [block for message in request["messages"] for block in blocks_of(message)]
    prompt = next((block["text"] for block in blocks if "HANDOFF-FROM:" in block.get("text", "")), None)
    answered = any(
        message["role"] == "assistant" and not any(block["type"] == "tool_use" for block in blocks_of(message))
        for message in request["messages"]
    )
    if not (prompt and request.get("tools")) or answered:
        return follow_directives(request)
    folder = Path(re.search("`([^`]+)`", prompt)[1])
    part = re.search(r"act:([\w-]+)|$", (folder / "01-identity.md").read_text("utf-8"))[1]
    results = [block for block in blocks if block["type"] == "tool_result"]
    commands, (verify,), (sentence, _) = (block.strip().split("\n") for block in prompt.split("```")[1::2])
    match part:
        case "error":
            return Reply(status=400)
        case "give-up":
            return Reply("**工作交接失败**：the old log makes no sense")
        case "lie":
            return Reply(f"{sentence}\nHANDOFF-MANIFEST: {folder}|01..08 齐备|sha256={'0' * 16}")
        case "hang":
            time.sleep(60)
            return Reply("Too late.")
        case "ask" if not results:
            return _shell("echo hi", sandbox_permissions="danger-full-access", justification="To look around.")
    note = folder / "04-facts.md"
    quoted = shlex.quote(str(note)) if SHELL == "bash" else "'" + str(note).replace("'", "''") + "'"
    steps = [
        commands[0],
        commands[1].replace("--from SEQ --to SEQ", "--from 0 --to 40"),
        commands[2].replace("TEXT", "缩进"),
        f"echo '{ADDED}' >> {quoted}",
        verify,
    ]
    if len(results) < len(steps):
        return _shell(steps[len(results)])
    printed = "".join(block["text"] for block in blocks_of(results[-1]))
    return Reply(f"**{sentence}**\n\n`{printed.strip()}`")


def _shell(command, **more):
    return Reply(tool=SHELL, arguments=json.dumps({"description": "take over", "command": command, **more}))
