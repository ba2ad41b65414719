"""Where a workspace's git repository stands, read without changing it or running a program that it configures."""

import shutil
import subprocess
from typing import NamedTuple

from dsh_companion.core.host.programs import NO_CONSOLE, users_environment
from dsh_companion.core.i18n import tr

_SECONDS = 5
_SAFE = {"core.fsmonitor": "", "core.quotePath": "false", "color.status": "false", "protocol.allow": "never"}


class Baseline(NamedTuple):
    facts: list[str]
    changes: list[str] = []  # as `git status --short` lists them


def read_baseline(workspace: str) -> Baseline:
    program = shutil.which("git")
    if program is None:
        return Baseline([tr("Git is not installed, so the state of the repository is unknown.")])
    environment = {name: value for name, value in users_environment().items() if not name.startswith("GIT_")}
    environment |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "LC_ALL": "C"}

    def git(*words: str, settings: dict[str, str] = _SAFE) -> subprocess.CompletedProcess[str]:
        overrides = {"GIT_CONFIG_COUNT": str(len(settings))}
        for index, (key, value) in enumerate(settings.items()):
            overrides |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        return subprocess.run(
            [program, "-C", workspace, *words],
            env=environment | overrides,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=_SECONDS,
            check=False,
            creationflags=NO_CONSOLE,
        )

    facts = []
    try:
        branch = git("symbolic-ref", "--quiet", "--short", "HEAD")
        if branch.returncode > 1:
            return Baseline([tr("Git says: {message}", message=branch.stderr.partition("\n")[0])])
        commit = git("rev-parse", "--quiet", "--verify", "HEAD").stdout.strip()
        facts.append(tr("Git branch: {name}", name=branch.stdout.strip() or tr("none, HEAD is detached")))
        facts.append(tr("Commit: {hash}", hash=commit or tr("none yet")))
        # `status` pipes changed files through the repository's filters, and would enter submodules to use theirs.
        filters = git("config", "--null", "--name-only", "--get-regexp", r"^filter\.").stdout.split("\0")
        settings = _SAFE | dict.fromkeys(filter(None, filters), "")
        if git("config", "protocol.allow").stdout.strip() != "never":  # before 2.31, git ignores these overrides
            return Baseline([*facts, tr("Uncommitted changes are unknown.")])
        status = git("status", "--porcelain", "--no-renames", "--ignore-submodules=dirty", settings=settings)
    except (OSError, subprocess.TimeoutExpired):
        status = None
    if status is None or status.returncode:
        return Baseline([*facts, tr("Uncommitted changes are unknown.")])
    changes = status.stdout.encode(errors="replace").decode().splitlines()
    return Baseline(facts if changes else [*facts, tr("The working tree is clean.")], changes)
