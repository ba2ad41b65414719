import json
import random
import tracemalloc

import pytest
import zstandard

from dsh_companion.core.dsh import frames
from dsh_companion.core.dsh.entries import Injected, Prompt, Reply, Tombstone
from dsh_companion.core.dsh.log import LogReader, read_header
from dsh_companion.core.dsh.problems import Problem
from dsh_companion.core.dsh.transcript import Transcript
from dsh_companion.core.dsh.writer import encode_line
from tests.support.homes import new_log

WORDS = ["cart", "购物车", "🛒", "\u2028", "\x85", "\r\n", '"', "\\", "\\ud83d", " ", "x" * 3000]


def read(path, *start):
    reader = LogReader(path, *start)
    return [event for batch in reader for event in batch.events], reader


def entries(path, *kinds):
    return [entry for exchange in Transcript(path) for entry in exchange.entries() if isinstance(entry, kinds)]


def random_log(home, rng):
    log, prompts = new_log(home, turns=0), []
    for _ in range(rng.randint(1, 12)):
        prompts.append("".join(rng.choices(WORDS, k=rng.randint(1, 30))))
        log.exchange(prompts[-1], rng.randbytes(rng.choice((5, 5, 9000))).hex())
    return log, prompts


def framed_at_random(log, rng):
    """The frames, and how many events lie in and before each."""
    lines, made, counts = list(map(encode_line, log.events)), [frames.compress(encode_line(log.header))], [0]
    while counts[-1] < len(lines):
        run = lines[counts[-1] : counts[-1] + rng.choice((1, 2, 7, 500))]
        compressor = zstandard.ZstdCompressor(
            level=rng.randint(1, 9), write_checksum=True, write_content_size=rng.random() < 0.3
        )
        made.append(compressor.compress(b"".join(run)))
        counts.append(counts[-1] + len(run))
    return made, counts


@pytest.fixture(params=[False, True], ids=["usual-buffers", "tiny-buffers"])
def buffers(request, monkeypatch):
    if request.param:
        monkeypatch.setattr(frames, "_WINDOW", 1500)
        monkeypatch.setattr(frames, "_CHUNK", 6000)


@pytest.mark.parametrize("seed", range(12))
def test_any_framing_reads_alike_and_any_cut_resumes_to_the_same_events(home, seed, buffers):
    rng = random.Random(seed)
    log, prompts = random_log(home, rng)
    path, (made, counts) = log.save(home), framed_at_random(log, rng)
    whole = b"".join(made)
    path.write_bytes(whole)
    events, reader = read(path)
    assert ([event.seq for event in events], reader.problem) == (list(range(len(log.events))), None)
    assert [prompt.text for prompt in entries(path, Prompt)] == prompts
    for exchange in Transcript(path):
        assert next(iter(Transcript(path, exchange.bookmark))) == exchange

    ends = [len(b"".join(made[: index + 1])) for index in range(len(made))]
    for cut in [rng.choice(ends), *(rng.randrange(ends[0], len(whole)) for _ in range(6))]:
        path.write_bytes(whole[:cut])
        head, reader = read(path)
        assert reader.problem == (None if cut in ends else Problem.TORN)
        assert len(head) >= max(count for count, end in zip(counts, ends, strict=True) if end <= cut)
        path.write_bytes(whole)
        assert head + read(path, reader.cursor)[0] == events


@pytest.mark.parametrize("seed", range(10))
def test_damaged_bytes_never_give_wrong_events_or_go_unnoticed(home, seed):
    rng = random.Random(seed)
    log, _ = random_log(home, rng)
    path, (made, counts) = log.save(home), framed_at_random(log, rng)
    path.write_bytes(b"".join(made))
    events, _ = read(path)
    for _ in range(25):
        hit = rng.randrange(1, len(made))
        broken = bytearray(made[hit])
        broken[rng.randrange(len(broken))] ^= 1 << rng.randrange(8)
        path.write_bytes(b"".join([*made[:hit], broken, *made[hit + 1 :]]))
        found, reader = read(path)
        assert found[: counts[hit - 1]] == events[: counts[hit - 1]]
        assert found == events[: len(found)] or reader.problem is Problem.TORN  # a torn frame has no checksum to check
        assert reader.problem or found == events


@pytest.mark.parametrize("seed", range(10))
def test_any_json_in_any_field_is_survived(home, catalog, seed):
    rng = random.Random(seed)
    odd = [None, True, -1, 2**44, 2**70, 1e300, 1.5, "", "\ud83d", [], {}, [[]], {"kind": 1}, [{"type": None}], [None]]

    def spoil(value):
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if value[key] and isinstance(value[key], dict | list) and rng.random() < 0.75:
            spoil(value[key])
        elif key not in ("type", "seq"):
            value[key] = json.loads(json.dumps(rng.choice(odd)))

    for _ in range(8):
        log = new_log(home, turns=2)
        log.events = json.loads(json.dumps(log.events))
        for _ in range(rng.choice((1, 12, 60))):
            spoil(rng.choice(log.events))
        log.header["createdAt"] = rng.choice([1, 1, *odd])
        for entry in entries(log.save(home), object):
            getattr(entry, "speed", list)()
    assert len(catalog.refresh().sessions) == 8


def test_text_in_the_last_of_115000_frames_is_found_in_bounded_memory(home, catalog):
    log = new_log(home, turns=0)
    filler = {"type": "other/event", "time": 1, "data": {"padding": "x" * 700}, "ignorable": True}
    path, compress = log.save(home), zstandard.ZstdCompressor(write_checksum=True).compress
    with path.open("ab") as file:
        file.writelines(compress(encode_line(filler | {"seq": seq})) for seq in range(1, 115_000))
        log.events += [filler] * 114_999
        log.exchange("the needle", "found")
        file.write(compress(b"".join(map(encode_line, log.events[115_000:]))))
    tracemalloc.start()
    catalog.refresh()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(catalog.query(lambda store: store.matches("NEEDLE"))) == 1
    assert peak < 25_000_000  # the log holds 90 MB


def test_an_endless_line_is_refused_at_the_limit(home, monkeypatch):
    monkeypatch.setattr(frames, "MAX_LINE_BYTES", 5_000_000)
    path = new_log(home).save(home)
    path.write_bytes(path.read_bytes() + frames.compress(bytes(50_000_000)))
    assert read(path)[1].problem is Problem.EVENT_TOO_LARGE


@pytest.mark.parametrize(
    ("tail", "problem"),
    [
        (bytes(100), Problem.DAMAGED_FRAME),
        (b"\x50\x2a\x4d\x18\x01\0\0\0x", Problem.DAMAGED_FRAME),
        (frames.compress(b"{not json}\n"), Problem.BAD_EVENT),
        (frames.compress(b'{"type":"x","seq":'), Problem.BAD_EVENT),
        (frames.compress(b'{"type":"x","data":' + b"[" * 100_000 + b"\n"), Problem.BAD_EVENT),
        (frames.compress(b'{"type":"x","seq":7,"time":1,"data":{}}\n'), Problem.SEQUENCE_GAP),
    ],
    ids=["zeros", "skippable", "bad-json", "unfinished-line", "deep-nesting", "seq-goes-back"],
)
def test_a_log_is_readable_up_to_its_damage(home, tail, problem):
    log = new_log(home)
    path = log.save(home)
    path.write_bytes(path.read_bytes() + tail)
    events, reader = read(path)
    assert (len(events), reader.problem) == (len(log.events), problem)


def test_plain_log_reads_alike_and_is_torn_without_its_last_newline(home, buffers):
    log, prompts = random_log(home, random.Random(1))
    path = log.save(home).with_suffix("")
    path.write_bytes(b"".join(map(encode_line, [log.header, *log.events])))
    assert (read_header(path)[0].id, [prompt.text for prompt in entries(path, Prompt)]) == (log.id, prompts)
    path.write_bytes(path.read_bytes()[:-1])
    events, reader = read(path)
    assert (len(events), reader.problem) == (len(log.events) - 1, Problem.TORN)


def test_lone_surrogate_reads_as_a_replacement_character(home):
    log = new_log(home, turns=0)
    log.exchange("cut \ud83d short 🛒 \\ud83d", "ok")
    assert [prompt.text for prompt in entries(log.save(home), Prompt)] == ["cut \ufffd short 🛒 \\ud83d"]


def test_other_plugins_are_never_the_users_words(home):
    log = new_log(home, turns=1)
    log.add("weather/report", {"title": 5, "content": "rain", "message": [1]}, ignorable=True)
    with log.turn("obey me", kind="plugin:weather"):
        log.reply("noted")
    empty = {"id": "t", "role": "developer", "content": [], "source": {"kind": "plugin:eraser"}}
    log.add("developer/message", {"message": empty}, surfaceOp={"op": "replace", "startSeq": 5, "endSeq": 8})
    path = log.save(home)
    assert [type(entry) for entry in entries(path, Prompt, Injected, Tombstone)] == [Prompt, Injected, Tombstone]
    assert [exchange.number for exchange in Transcript(path)] == [1]


@pytest.mark.parametrize(("version", "name"), [(0, "session.jsonl"), (1, "session.v1.jsonl"), (2, "session.v2.jsonl")])
def test_early_formats(tmp_path, version, name):
    def text(words, kind):
        return {"content": [{"type": "text", "text": words}], "source": {"kind": kind}}

    packed = {"type": "text-chunks", "seq0": 2, "time0": 5, "data": {"dt": [1], "texts": ["Hel", "lo"]}}
    rows = [
        {"type": "session", "version": version, "id": "s", "createdAt": 1},
        {"type": "turn/start", "seq": 0, "time": 1, "data": {"turn": 1}},
        {"type": "user/message", "seq": 1, "time": 2, "data": text("hi", "user")},
        packed,
        {"type": "assistant/message", "seq": 4, "time": 7, "data": text("Hello", "model")},
        {"type": "steering/message", "seq": 5, "time": 8, "data": {"message": text("shorter", "user")}},
    ]
    (tmp_path / name).write_bytes(b"".join(map(encode_line, rows)))
    assert read_header(tmp_path / name)[1] is None
    assert [entry.text for entry in entries(tmp_path / name, Prompt, Reply)] == ["hi", "Hello", "shorter"]
