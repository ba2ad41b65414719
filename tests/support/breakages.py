"""Ways in which people and tools break a home. Each takes a saved session of `add_session`."""

import json
import shutil

from dsh_companion.core.dsh import frames
from dsh_companion.core.dsh.builder import LogBuilder
from dsh_companion.core.dsh.writer import encode_line
from tests.support.homes import decoded


def stray_copy(log):
    return shutil.copytree(log.path.parent, log.path.parent.with_name(f"{log.id} - Copy"))


def renamed_folder(log):
    return log.path.parent.rename(log.path.parent.with_name(f"{log.id}.deleting"))


def in_another_project(log, project="--elsewhere--"):
    (other := log.path.parents[2] / project).mkdir(exist_ok=True)
    return log.path.parent.rename(other / log.id)


def in_a_trash_folder(log):
    return in_another_project(log, ".trash")


def unpacked_beside(log):
    (plain := log.path.with_suffix("")).write_bytes(decoded(log.path))
    return plain


def unpacked(log):
    plain = unpacked_beside(log)
    log.path.unlink()
    return plain


def flat_copy(log):
    return shutil.copyfile(log.path, log.path.parents[1] / f"{log.id}.jsonl.zstd")


def flat_only(log):
    (flat := log.path.parents[1] / f"{log.id}.jsonl").write_bytes(decoded(log.path))
    shutil.rmtree(log.path.parent)
    return flat


def flat_notes(log):
    (notes := log.path.parents[1] / "notes.jsonl").write_bytes(b'{"to do": "tidy up"}\n')
    return notes


def empty_plain_log(log):
    (plain := log.path.with_suffix("")).touch()
    return plain


def wrong_version(log):
    return log.path.rename(log.path.with_name("session.v3.jsonl.zstd"))


def retired_field(log, field="sandboxMode"):
    header, _, body = decoded(log.path).partition(b"\n")
    log.path.write_bytes(frames.compress(encode_line(json.loads(header) | {field: "x"})) + frames.compress(body))
    return log.path


def all_at_once(log):
    retired_field(log, "approvalPolicy")
    unpacked(log).rename(log.path.with_name("session.jsonl"))
    return renamed_folder(log)


def one_frame(log):
    """This one hides only its own session."""
    log.path.write_bytes(frames.compress(decoded(log.path)))
    return log.path


FATAL = (
    stray_copy,
    renamed_folder,
    in_another_project,
    in_a_trash_folder,
    unpacked_beside,
    unpacked,
    flat_copy,
    flat_only,
    flat_notes,
    empty_plain_log,
    wrong_version,
    retired_field,
    all_at_once,
)


def differing_copy(home, log):
    """The stray folder has the session as it was; the one in place has gone on."""
    stray = stray_copy(log)
    log.exchange("only in place", "yes")
    log.save(home)
    return stray


def same_id_elsewhere(home, log, folder):
    twin = LogBuilder(str(folder), log.header["createdAt"], log.id)
    twin.exchange("only in the twin", "yes")
    twin.title("Twin")
    return twin.save(home).parent
