"""Running the command line with a fault at its n-th change to the disk: `python -m tests.support.faults HOW N ...`."""

import errno
import itertools
import os
import shutil
import subprocess
import sys

from dsh_companion.core import files
from tests.support.homes import PROJECT_ROOT

KILLED = 77
_FAILED_MARK = "<fault injected>"
_STEPS = {"kill": ("replace", "unlink", "rmdir", "mkdir", "fsync"), "full": ("replace", "mkdir", "fsync")}


def at_every_step(home, *words, how="kill", stride=1):
    """Runs the command on the home as it is now, once for each step, and yields the result of each faulty run.

    With "kill" the process dies at that step; with "full" that step and no other meets a full disk.
    """
    saved = shutil.copytree(home.root, home.root.with_name("home-before-faults"))
    for step in itertools.count(1, stride):
        files.remove(home.root)
        shutil.copytree(saved, home.root)
        command = [sys.executable, "-m", __name__, how, str(step), "--home", str(home.root), *map(str, words)]
        result = subprocess.run(command, cwd=PROJECT_ROOT, capture_output=True, encoding="utf-8", check=False)
        assert "Traceback" not in result.stderr, result.stderr
        if _FAILED_MARK not in result.stderr:
            assert result.returncode == 0, result.stderr
            assert step > 3, "the command hardly touched the disk"
            files.remove(saved)
            return
        yield result


def _inject(how, step):
    count = itertools.count(1)

    def failing(original):
        def call(*args, **options):
            futile = original.__name__ == "mkdir" and os.path.isdir(args[0])
            if not futile and next(count) == step:
                print(_FAILED_MARK, file=sys.stderr, flush=True)
                if how == "kill":
                    os._exit(KILLED)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return original(*args, **options)

        return call

    for name in _STEPS[how]:
        setattr(os, name, failing(getattr(os, name)))


if __name__ == "__main__":
    from dsh_companion.__main__ import main

    _inject(sys.argv.pop(1), int(sys.argv.pop(1)))
    sys.exit(main())
