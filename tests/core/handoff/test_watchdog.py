"""The watchdog on logs that the tests write. test_with_dsh.py has it on DSH's own."""

import shutil
from pathlib import Path

import pytest

from dsh_companion.core.display import now_ms
from dsh_companion.core.handoff import packet, records, starting
from dsh_companion.core.handoff.draft import draft_packet
from dsh_companion.core.handoff.prompt import SUCCESS
from dsh_companion.core.handoff.watchdog import Phase, Watchdog
from tests.support.homes import add_session, contents, new_log

ENGLISH, CHINESE = SUCCESS["en"], SUCCESS["zh_CN"]


@pytest.fixture
def handoff(home):
    return starting.start_by_paste(home, draft_packet(home, add_session(home).path), timeout=60)


def successor(home, handoff, reply="", seconds_ago=0, ended=True):
    log = new_log(home, turns=0)
    log.time = now_ms() - seconds_ago * 1000
    log.exchange(starting.message_of(home, handoff), reply.format(manifest=packet.manifest_line(Path(handoff.packet))))
    if not ended:
        del log.events[-1]
    log.path = log.save(home)
    return log


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        (ENGLISH + "\n{manifest}", "succeeded"),
        ("## **我已经 成功接替了工作**, 请指示。\n```\n{manifest}\n```", "succeeded"),
        ("No step of the handoff failed.\n" + ENGLISH + "\n{manifest}", "succeeded"),
        (CHINESE, "no-manifest"),
        ("{manifest}", "no-sentence"),
        ("All good!", "no-sentence-or-manifest"),
        (CHINESE + "\n{manifest}0", "no-manifest"),
        ("**Handoff failed:** no log", "reported"),
        (CHINESE + "\n{manifest}\n抱歉，工作交接失败", "reported"),
    ],
)
def test_success_needs_the_sentence_and_the_manifest(home, handoff, reply, verdict):
    log = successor(home, handoff, reply)
    ended = Watchdog(home, handoff).check().handoff
    assert (ended.verdict, ended.successor) == (verdict, log.id)


def test_the_digest_is_that_of_this_packet_as_it_is_on_disk(home, handoff):
    other = packet.write_packet(str(Path(handoff.packet).parents[1]), ["other"] * 8)
    successor(home, handoff, f"{ENGLISH}\n{packet.manifest_line(other)}")
    assert Watchdog(home, handoff).check().handoff.verdict == "wrong-digest"


def test_a_section_removed_after_verify_is_named(home, handoff):
    successor(home, handoff, ENGLISH + "\n{manifest}")
    Path(handoff.packet, "02-rules.md").unlink()
    assert Watchdog(home, handoff).check().reason == "The packet is incomplete. Missing: 02-rules.md."


def test_only_the_handoffs_own_turn_is_judged_and_a_verdict_stands(home, handoff):
    log = successor(home, handoff, ENGLISH + "\n{manifest}", seconds_ago=9000)
    log.exchange("Next", "Handoff failed")
    log.save(home)
    assert Watchdog(home, handoff).check().phase is Phase.SUCCEEDED
    shutil.rmtree(handoff.packet)
    assert Watchdog(home, handoff).cancel().phase is Phase.SUCCEEDED


def test_the_clock_stops_while_the_user_is_asked(home, handoff):
    log = successor(home, handoff, seconds_ago=1000, ended=False)
    log.time += 30_000
    log.add("approval/asked", {"id": "a"})
    log.add("step/end", log.where)  # which closes a frame
    log.save(home)
    watchdog = Watchdog(home, handoff)
    assert (watchdog.check().phase, watchdog.check().seconds) == (Phase.AWAITING_USER, 30)
    log.time = now_ms() - 10_000
    log.add("approval/decided", {"id": "a"})
    log.add("step/end", log.where)  # which closes a frame
    log.save(home)
    assert watchdog.check().phase is Phase.WORKING
    assert 40 <= watchdog.check().seconds < 60
    records.update(home, handoff, timeout=39)
    assert watchdog.check().handoff.verdict == "timeout-still-running"


def test_a_write_in_progress_is_no_verdict_but_a_deleted_log_is(home, handoff):
    log = successor(home, handoff, ended=False)
    log.title("Half written")
    log.path.write_bytes(log.save(home).read_bytes()[:-10])
    watchdog = Watchdog(home, handoff)
    assert watchdog.check().phase is Phase.WORKING
    shutil.rmtree(log.path.parent)
    assert watchdog.check().handoff.verdict == "log-lost"


def test_a_prompt_that_is_never_pasted_times_out(home, handoff):
    assert Watchdog(home, handoff).check().phase is Phase.AWAITING_PASTE
    records.update(home, handoff, started_at=now_ms() - 61_000)
    assert Watchdog(home, handoff).check().handoff.verdict == "never-pasted"


def test_a_successors_reason_goes_with_its_log(home, handoff, cli):
    log = successor(home, handoff, "Handoff failed: QUINCE")
    assert "QUINCE" in Watchdog(home, handoff).check().reason
    assert cli("delete", log.id, "--permanent", "--yes").status == 0
    assert Watchdog(home, handoff).check().reason == "The successor reported that it could not take over."
    assert not any(b"QUINCE" in content for content in contents(home.companion).values())


def test_one_bad_record_hides_no_other(home, handoff):
    records.record_path(home, "damaged").write_bytes(b"{")
    records.record_path(home, "newer").write_bytes(b'{"version": 99}')
    handoffs, problems = records.load_handoffs(home)
    assert (handoffs, len(problems)) == ([handoff], 2)
