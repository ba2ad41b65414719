import pytest

from dsh_companion.core.dsh.builder import ToolRun
from tests.support.homes import new_log


class Story:
    """A log under construction, with the events that `LogBuilder` has no word for."""

    def __init__(self, home):
        self.home, self.log = home, new_log(home, turns=0)

    def say(self, prompt, reply="Done.", *tools):
        """Gives the prompt's seq. A tool is its name, arguments and output."""
        start = len(self.log.events)
        self.log.exchange(prompt, reply, [ToolRun(*tool) for tool in tools])
        return next(event["seq"] for event in self.log.events[start:] if event["type"] == "user/message")

    def replace(self, first, kind, *texts):
        """Takes everything from the seq `first` on out of the model's context."""
        seqs = [event["seq"] for event in self.log.events[first:] if "surfaceOp" in event]
        span = {"op": "replace", "startSeq": seqs[0], "endSeq": seqs[-1]}
        content = [{"type": "text", "text": text} for text in texts]
        return self.log.add(
            "user/message",
            {"id": "r", "role": "user", "content": content, "source": {"kind": kind}},
            surfaceOp=span,
            sourceEventSeqs=seqs,
        )

    def inject(self, kind, text):
        self.log.add("user/message", {"id": "i", "content": [{"type": "text", "text": text}], "source": {"kind": kind}})

    def save(self):
        return self.log.save(self.home)


@pytest.fixture
def story(home):
    return Story(home)
