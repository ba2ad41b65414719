import errno
import hashlib
import json
import os
import re
import sys

import pytest
from markdown_it import MarkdownIt
from pathvalidate import validate_filename

from dsh_companion.core import files, places
from dsh_companion.core.dsh import attachments, frames
from dsh_companion.core.dsh.builder import ToolRun
from dsh_companion.core.errors import Cancelled, Stale
from dsh_companion.core.transfer import as_archive
from dsh_companion.core.transfer import export as exporting
from dsh_companion.core.transfer.conversation import MAX_TOOL_CHARACTERS
from dsh_companion.core.transfer.kinds import file_name
from dsh_companion.core.transfer.zipped import BadArchive
from tests.support.archives import attach, image_block, members, png
from tests.support.histories import Story
from tests.support.homes import add_session, contents, decoded, locked, new_log

KEY = "sk-" + "0f3a9c41d27b4e6f" * 2


def logs_in(archive):
    return {name: content for name, content in members(archive).items() if name.startswith("sessions/")}


def everything_in(path, scratch):
    """All the text of an export, its logs decoded."""
    if path.suffix != ".zip":
        return path.read_bytes()
    found = b""
    for name, content in members(path).items():
        (scratch / "member").write_bytes(content)
        found += decoded(scratch / "member") if name.endswith(".zstd") else content
    return found


def test_archive_holds_the_family_and_nothing_else(home, rich, export):
    fork, stranger = rich.fork(), add_session(home, "Stranger")
    fork.save(home)
    strangers_image = image_block(home, png(1))
    attach(home, stranger, strangers_image)
    rich.exchange(f"What is {json.dumps(strangers_image)}?", "No idea")
    rich.save(home)
    (home.root / ".credentials.yaml").write_text(KEY)
    (rich.path.parent / "copy.bak").write_text("stray")
    before = contents(home.root, but=())

    held = members(export(rich, rich.family[1]))

    manifest = json.loads(held.pop("manifest.json"))
    assert (manifest["version"], manifest["sessions"][0]["title"]) == (1, "购物车重构")
    assert manifest["files"] == {
        name: {"bytes": len(content), "sha256": hashlib.sha256(content).hexdigest()} for name, content in held.items()
    }
    assert all(re.fullmatch(r"[\w./-]{1,100}", name, re.ASCII) for name in held)
    transcript = held.pop("transcript.md").decode()
    assert all(text in transcript for text in ("# 购物车重构", "购物车重构 reply 2", "购物车重构 task 1", "数据.csv"))
    assert sorted(held.values()) == sorted([*(log.path.read_bytes() for log in rich.family), png(), b"a,b\n1,2\n"])
    assert contents(home.root, but=()) == before


@pytest.mark.parametrize("suffix", [".zip", ".md", ".html"])
def test_no_export_holds_a_deleted_exchange(home, cli, export, tmp_path, suffix):
    log = add_session(home, "Kept")
    attach(home, log, image_block(home, png()), text="regretted words")
    log.exchange("later prompt", "later reply")
    path = log.save(home)
    path.with_name("session.v3.jsonl.zstd").write_bytes(path.read_bytes())
    assert b"regretted" in everything_in(export(log, suffix=suffix), tmp_path)

    assert cli("history", "delete", log.id, 2, "--yes").status == 0

    for _ in ("with its vault", "without"):
        held = everything_in(export(log, suffix=suffix), tmp_path)
        assert b"later reply" in held
        assert not any(trace in held for trace in (b"regretted", b"I see it", png(), b"data:image/png"))
        files.remove(places.vault_folder(home, log.id))


def test_shared_text_leaves_out_what_belongs_to_removed_exchanges(home, cli, export):
    log = new_log(home, "Kept")
    with log.turn("delegate it"):
        child = log.subagent("regretted helper")
        log.reply("delegated")
    child.exchange("regretted task", "done")
    first = len(log.events)
    log.exchange("regretted by a plugin", "regretted reply")
    log.exchange("last prompt", "last reply")
    path = log.save(home)
    child.save(home)
    assert cli("history", "delete", log.id, 2, "--yes").status == 0
    span = {"op": "replace", "startSeq": first + 4, "endSeq": first + 5}
    message = {"id": "t", "role": "developer", "content": [], "source": {"kind": "plugin:other"}}
    tombstone = {"type": "developer/message", "seq": len(log.events), "time": 1, "data": {"message": message}}
    with path.open("ab") as file:
        file.write(frames.compress(json.dumps(tombstone | {"surfaceOp": span}).encode() + b"\n"))

    text = export(log, suffix=".md").read_text("utf-8")

    assert "last reply" in text
    assert "regretted" not in text


def test_archive_leaves_out_the_subagents_of_a_deleted_exchange_and_tells_of_summaries(home, cli, tmp_path):
    log, path = Story(home).tell("first"), tmp_path / "a.zip"
    with log.turn("delegate it"):
        dropped, continued = log.subagent("dropped"), log.subagent("continued")
        log.reply("delegated")
    log.exchange("go on", "sent", [ToolRun("send_message", {"agent_id": continued.id}, "ok")])
    log.compact().write()
    for child in (dropped.subagent("grandchild"), dropped, continued):
        child.exchange("task", "done")
        child.save(home)
    assert cli("history", "delete", log.id, 2, "--yes").status == 0

    done = cli("export", log.id, "-o", path, "--json").json

    assert done["sessions"] == [log.id, continued.id]
    assert list(logs_in(path).values()) == [log.path.read_bytes(), continued.save(home).read_bytes()]
    for words in ("“dropped” belongs to a deleted", "“grandchild” belongs", "compaction summary", "subagents' logs"):
        assert words in " ".join(done["notes"])


@pytest.mark.parametrize("suffix", [".md", ".html"])
def test_credentials_are_masked_unless_asked_otherwise(home, export, suffix):
    log = new_log(home, f"Title {KEY}", turns=0)
    across_the_cut = "x " * (MAX_TOOL_CHARACTERS // 2 - 8) + KEY + " y" * 5000
    tools = [
        ToolRun("bash", {"command": f"cd a\n{KEY}", "password": "my hunter"}, f"密钥{KEY}"),
        ToolRun("read", {}, across_the_cut),
    ]
    log.exchange(f"my key is {KEY}", f"```sh\nexport K={KEY}\n```", tools, reasoning=KEY)
    log.save(home)
    assert not re.search(f"{KEY[:10]}|hunter", export(log, suffix=suffix).read_text("utf-8"))
    assert export(log, suffix=suffix, options=["--no-mask"]).read_text("utf-8").count(KEY) >= 5


def test_markdown_survives_odd_text(home, export):
    log = new_log(home, "<img src=x> \ud83d", turns=0)
    log.exchange("half \ud83d", "```py\nnever closed", [ToolRun("read", {"path": "\ud83d"}, "````\ninner\n````")])
    log.exchange("second", "fine")
    log.save(home)
    html = MarkdownIt().render(export(log, suffix=".md").read_text("utf-8"))
    assert "<h1>&lt;img src=x&gt; \ufffd</h1>" in html
    assert "<h2>2. Prompt" in html
    assert "<pre><code>````\ninner\n````\n</code></pre>" in html


def test_running_session_goes_up_to_its_last_complete_frame(home, export):
    log = add_session(home)
    whole = log.path.read_bytes()
    log.path.write_bytes(whole + frames.compress(b'{"type":"unfinished"}\n')[:-6])
    with locked(log.path.parent):
        assert list(logs_in(export(log)).values()) == [whole]


@pytest.mark.parametrize(
    "damage",
    [
        lambda log: log[:-10],
        lambda log: log[:400] + b"\0" * 9 + log[409:],
        lambda log: log + b"\0" * 100,
        lambda log: b"garbage",
        lambda log: b"",
    ],
)
def test_every_byte_of_a_damaged_log_is_kept(home, export, damage):
    log = add_session(home, turns=3)
    log.path.write_bytes(damaged := damage(log.path.read_bytes()))
    assert b"".join(logs_in(export(log)).values()) == damaged


@pytest.mark.skipif(sys.platform == "win32", reason="making links needs a privilege")
def test_a_file_that_is_not_the_attachment_stays_home(home, rich, cli, tmp_path):
    image = attachments.image_path(home, hashlib.sha256(png()).hexdigest())
    (home.root / ".credentials.yaml").write_text(KEY)
    image.unlink()
    image.symlink_to(home.root / ".credentials.yaml")
    result = cli("export", rich.id, "-o", tmp_path / "a.zip")
    assert "“截图.png” is missing or damaged" in result.out
    assert KEY.encode() not in members(tmp_path / "a.zip").values()


@pytest.mark.parametrize(
    "title", ["../x", "CON", "nul.txt", "<img src=x>", "a:b|c?. ", "🙂" * 300, "...", "a\u202egpj"]
)
def test_file_name_is_safe_everywhere(home, catalog, title):
    log = add_session(home, title)
    name = file_name([catalog.refresh().by_id[log.id]])
    validate_filename(name, "universal")
    assert name.endswith(".zip")
    assert name.isprintable()
    assert not name.startswith(".")


def test_what_goes_wrong_leaves_no_file_and_spares_the_old_one(home, catalog, rich, tmp_path, monkeypatch):
    path, sessions = tmp_path / "out" / "a.zip", [catalog.refresh().by_id[rich.id]]
    files.write_new(path, b"older")

    def fails(error, progress=lambda done, total: None):
        with pytest.raises(error):
            exporting.export(home, sessions, path, progress=progress)
        assert contents(path.parent) == {"a.zip": b"older"}

    def once_writing(action):
        return lambda done, total: len(os.listdir(path.parent)) > 1 and action()

    def raising(error):
        def run():
            raise error

        return run

    fails(Cancelled, once_writing(raising(Cancelled())))
    fails(OSError, once_writing(raising(OSError(errno.ENOSPC, "full"))))
    if sys.platform != "win32":  # which does not replace a file that is being read
        edited = tmp_path / "edited"
        edited.write_bytes(rich.path.read_bytes())
        fails(Stale, once_writing(lambda: edited.exists() and edited.replace(rich.path)))

    def flip_a_byte_then_verify(written, meter):
        with written.open("r+b") as file:
            file.seek(100)
            file.write(b"rot")
        as_archive.verify_archive(written, meter)

    monkeypatch.setattr(exporting, "verify_archive", flip_a_byte_then_verify)
    fails(BadArchive)


def test_command_line_guards(home, rich, cli, tmp_path, monkeypatch):
    path = tmp_path / "a b.ZIP"
    assert cli("export", rich.id, "-o", tmp_path / "a.txt").status == 2
    assert "DSH's own files" in cli("export", rich.id, "-o", rich.path.parent / "a.zip").err
    assert cli("export", rich.id, "-o", places.trash_folder(home) / "a.zip").status == 1
    assert len(cli("export", rich.id, "-o", path, "--dry-run", "--json").json["sessions"]) == 3
    assert not path.exists()
    assert cli("export", rich.id[8:14], "-o", f'"{path}"', "--json").json["bytes"] == path.stat().st_size
    path.write_bytes(b"mine")
    monkeypatch.setattr(sys, "stdin", None)
    assert (cli("export", rich.id, "-o", path).status, path.read_bytes()) == (1, b"mine")
