"""Giving the real DSH every kind of work at once."""

import json

from tests.support.real_dsh import wait_until

_TOOLS = {
    "bash": {"description": "long job", "command": "sleep 300", "run_in_background": True},
    "subagent": {"description": "slow helper", "prompt": "Think\n!sleep 300"},
    "schedule_create": {"title": "stock count", "prompt": "Count", "after_seconds": 86400},
}


def keep_busy(dsh, bridge, session):
    directives = [f"!tool {name} {json.dumps(arguments)}" for name, arguments in _TOOLS.items()]
    dsh.send(session, "\n".join(["Work", *directives, "!sleep 300"]))
    kinds = {"turn", "job", "subagent", "schedule"}
    wait_until(lambda: {work.kind for work in bridge.inspect([session])[0].activity} == kinds)
