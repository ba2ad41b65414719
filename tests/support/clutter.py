"""Filling a home with what a clean-up looks for."""

import hashlib
import json
import os
import shutil
from typing import NamedTuple

from dsh_companion.core.dsh import attachments, frames
from dsh_companion.core.dsh.builder import LogBuilder
from dsh_companion.core.dsh.writer import encode_line
from tests.support.homes import T0, add_session, mark, new_log

EVERY_GROUP = (
    *("--blank", "--archived", "--unused", "30", "--largest", "2", "--orphans"),
    *("--superseded", "--leftovers", "--temporary", "--attachments"),
)


def _store(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def add_image(home, content):
    """Gives its digest."""
    return _store(attachments.image_path(home, hashlib.sha256(content).hexdigest()), content).name


def add_upload(home, content, name="数据.csv"):
    """Gives the path that the model is told."""
    stored = _store(attachments.upload_path(home, hashlib.sha256(content).hexdigest()), content)
    (folder := attachments.upload_names_folder(home, stored.name)).mkdir(parents=True)
    os.link(stored, folder / name)
    return folder / name


def show_image(home, log, digest):
    with log.turn([{"type": "image", "attachment": {"attachmentId": f"sha256:{digest}"}}]):
        log.reply("A picture")
    log.save(home)


def add_old_log(log):
    """The session as it is now, in the generation before."""
    lines = (encode_line(log.header | {"version": 3}), b"".join(map(encode_line, log.events)))
    return _store(log.path.with_name("session.v3.jsonl.zstd"), b"".join(map(frames.compress, lines)))


def add_temporary(log):
    path = _store(log.path.with_name(f"{log.path.name}.0123456789ab.tmp"), b"half a log")
    os.utime(path, (T0 / 1000 - 1e8,) * 2)
    return path


def add_orphan(home):
    orphan = new_log(home).subagent("left behind")
    orphan.exchange("task", "done")
    orphan.path = orphan.save(home)
    return orphan


def add_reminder(home, log):
    task = {"sessionId": log.id, "status": "active", "record": {"title": "Stock count"}}
    (home.storages / "schedule.json").write_text(json.dumps({"tables": {"tasks": {"t": task}}}), "utf-8")


class Clutter(NamedTuple):
    keeper: LogBuilder  # has an old log and a temporary file
    blank: LogBuilder
    archived: LogBuilder
    idle: LogBuilder
    orphan: LogBuilder


def cluttered(home):
    """Something for every group."""
    made = Clutter(
        add_session(home, "Keeper", turns=3),
        add_session(home, "Blank", turns=0),
        add_session(home, "Archived"),
        add_session(home, "Idle", project="报表"),
        add_orphan(home),
    )
    mark(home, archived=[made.archived])
    add_old_log(made.keeper)
    add_temporary(made.keeper)
    add_image(home, b"an image")
    add_upload(home, b"an upload")
    shutil.rmtree(add_session(home, "Removed by hand").path.parent)
    return made
