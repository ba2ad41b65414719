"""A throwaway home of lifelike sessions, which the real DSH opens too."""

import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from dsh_companion.core import files, places
from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.display import now_ms
from dsh_companion.core.dsh.builder import LogBuilder, ToolRun
from dsh_companion.core.dsh.home import Home, find_home
from dsh_companion.core.dsh.registry import Placement, Registry, registry_path
from dsh_companion.core.dsh.storages import projection_path, title_record
from dsh_companion.core.resources import RESOURCES

_HOUR_MS = 3_600_000
_in_use: set[Home] = set()


class _Exchange(msgspec.Struct):
    prompt: str
    reply: str
    reasoning: str = ""
    tools: list[tuple[str, dict[str, Any], str]] = []
    subagents: list[tuple[str, str, str]] = []  # label, task, answer


class _Story(msgspec.Struct):
    workspace: str
    hours_ago: float
    title: str = ""
    context_tokens: int = 9000
    fork_of: str | None = None
    pinned: bool = False
    archived: bool = False
    exchange: list[_Exchange] = []


@contextmanager
def demo_home() -> Iterator[Home]:
    with tempfile.TemporaryDirectory(prefix="dsh-demo-", ignore_cleanup_errors=True) as folder:
        home = build_demo(Path(folder).resolve())
        _in_use.add(home)
        try:
            yield home
        finally:
            _in_use.remove(home)
            files.remove(places.cache_folder(home))


def is_demo(home: Home) -> bool:
    """Whether it is thrown away at quit, with any work that a DSH has done in it."""
    return home in _in_use


def build_demo(folder: Path) -> Home:
    (folder / "home" / "sessions").mkdir(parents=True)
    home, registry, logs = find_home(folder / "home"), Registry(), dict[str, LogBuilder]()
    stories = tomllib.loads((RESOURCES / "demo.toml").read_text("utf-8"))["session"]
    for story in msgspec.convert(stories, list[_Story]):
        (workspace := folder / story.workspace).mkdir(exist_ok=True)
        started_at = now_ms() - round(story.hours_ago * _HOUR_MS)
        log = logs[story.title] = (
            logs[story.fork_of].fork() if story.fork_of else LogBuilder(str(workspace), started_at)
        )
        log.time, log.context_tokens = started_at, story.context_tokens
        _tell(home, log, story)
        registry.place([Placement(log.id, str(workspace), archived=story.archived, pin=0 if story.pinned else None)])
    registry.state.initialized = True
    files.write_new(registry_path(home), msgspec.json.encode(registry))
    for session in Catalog(home).refresh().sessions.values():
        if session.header:
            record = title_record(session.header, session.summary, session.cursor.seq - 1)
            files.write_new(projection_path(home, session.id), record)
    return home


def _tell(home: Home, log: LogBuilder, story: _Story) -> None:
    for exchange in story.exchange:
        with log.turn(exchange.prompt):
            for tool in exchange.tools:
                log.use_tool(ToolRun(*tool))
            for label, task, answer in exchange.subagents:
                child = log.subagent(label)
                child.exchange(task, answer)
                child.save(home)
                log.use_tool(ToolRun("subagent", {"description": label, "prompt": task}, answer))
            log.reply(exchange.reply, exchange.reasoning)
        log.time += 150_000
    if story.title:
        log.title(story.title)
    log.add("sandbox/mode", {"mode": "workspace-write"})
    log.save(home)
