"""Each zip here holds what a release stored. It is never made again: a new format version gets a zip of its own."""

import zipfile
from pathlib import Path

import pytest

from dsh_companion.core.dsh.home import find_home
from dsh_companion.core.handoff.records import load_handoffs
from dsh_companion.core.settings import Settings, load_settings, save_settings
from tests.support.homes import standing


@pytest.mark.parametrize("sample", sorted(Path(__file__).parent.glob("*.zip")), ids=lambda path: path.stem)
def test_everything_stored_opens_whole(sample, tmp_path, cli, monkeypatch, project):
    with zipfile.ZipFile(sample) as packed:
        packed.extractall(stored := tmp_path / "stored")
    home = find_home(stored / "home")

    def run(*words):
        result = cli(*words, "--json", home=home)
        assert result.status == 0, result.err
        return result.json

    def prompts(name):
        return [(exchange["prompt"], exchange["deleted"]) for exchange in run("history", "show", name)]

    # The journal's change is taken back, and the queue's change and bookkeeping are carried out.
    assert {row["title"] for row in run("list")} == {"edited", "interrupted"}
    assert standing(home) == ({"/srv/shop": ["session-interrupted", "session-edited"]}, set(), [])

    run("trash", "restore", "trashed", "waiting", "queued", "--yes")
    order = [f"session-{name}" for name in ("waiting", "interrupted", "queued", "edited", "trashed")]
    assert standing(home) == ({"/srv/shop": order}, {"session-waiting"}, ["session-trashed"])

    assert prompts("edited") == [("edited 提问 1", False), ("edited 提问 2", True), ("changed", False)]
    run("history", "restore", "trashed", 1, "--yes")
    run("history", "restore", "edited", 2, "--yes")
    run("history", "edit", "edited", 3, "--revert", "prompt", "--yes")
    run("import", stored / "export.zip", "--workspace", project, "--yes")
    for name in ("trashed", "edited", "exported"):
        assert prompts(name) == [(f"{name} 提问 {number}", False) for number in (1, 2, 3)]

    (handoff,), problems = load_handoffs(home)
    assert (handoff.succeeded, handoff.successor, problems) == (True, "session-next", [])
    monkeypatch.setenv("DSH_COMPANION_CONFIG", str(stored / "config"))
    assert load_settings() == Settings(
        language="zh_CN", theme="dark", empty_trash_after_days=30, window={"order": [2, True]}
    )


def test_settings_of_a_newer_release_are_set_aside_and_not_overwritten(private_user):
    (path := private_user / "config" / "settings.json").parent.mkdir()
    path.write_text('{"version": 99}')
    save_settings(load_settings())
    assert sorted(file.read_text() for file in path.parent.iterdir() if file != path) == ['{"version": 99}']
