"""The rules of a session, with those that it inherited through earlier handoffs."""

import re
from collections.abc import Iterator

from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.recap import Recap
from dsh_companion.core.dsh.surviving import Surviving
from dsh_companion.core.errors import Refused
from dsh_companion.core.handoff import packet
from dsh_companion.core.handoff.cues import LIKELY, rule_score
from dsh_companion.core.handoff.locating import find_log
from dsh_companion.core.handoff.prompt import Origin, origin_of
from dsh_companion.core.handoff.quoting import short_name
from dsh_companion.core.handoff.rules import Rule, find_rules, merged
from dsh_companion.core.masking import mask_credentials

UNSURE_MARK = "(?)"
"""Ends the heading of the sentences that may be rules, in any language."""

_QUOTED = re.compile(r"- “(.+)” \[([^\[\]]+)\]")
_NOT_A_RULE = re.compile(r"# .*|## .*|> .*|- `[^`]+` \[seq \d+\]|[-=`|:\s]*")
_OWN_POINTER = re.compile(r"\[(?=seq \d)")


def rule_line(rule: Rule) -> str:
    return f"- “{rule.text}” [{rule.pointer}]"


def origins_of(recap: Recap) -> list[Origin]:
    return [origin for prompt in recap.prompts if (origin := origin_of(prompt.text))]


class Inheritance:
    def __init__(self, home: Home, workspace: str) -> None:
        self._home, self._workspace = home, workspace
        self._visited: set[str] = set()
        self.lost: list[str] = []  # earlier sessions of which neither packet nor log is left

    def rules(self, recap: Recap, prefix: str = "") -> list[Rule]:
        inherited = [rule for origin in origins_of(recap) for rule in self._inherited(origin)]
        said = sorted([*recap.prompts, *recap.typed_answers])
        own = ((f"{prefix}seq {seq}", origin.afterword if (origin := origin_of(text)) else text) for seq, text in said)
        return merged([*inherited, *find_rules(own)])

    def _inherited(self, origin: Origin) -> list[Rule]:
        """From the packet, which has the user's edits; if that is gone, from the earlier log."""
        predecessor = origin.sessions[0]
        if predecessor in self._visited:
            return []
        self._visited.add(predecessor)
        prefix, folder = short_name(predecessor) + " ", packet.packets_folder(self._workspace) / origin.packet_name
        texts = [packet.read_section(source, packet.RULES) for source in (packet.as_sent(folder), folder)]
        if any(texts):
            return [rule for text in texts for rule in _listed_rules(mask_credentials(text), prefix)]
        try:
            return self.rules(Surviving(find_log(self._home, predecessor)).read(Recap), prefix)
        except (Refused, OSError):
            self.lost.append(predecessor)
            return []


def _listed_rules(section: str, prefix: str) -> Iterator[Rule]:
    unsure = False
    for line in map(str.strip, _OWN_POINTER.sub(f"[{prefix}", section).split("\n")):
        unsure = line.endswith(UNSURE_MARK) if line.startswith("#") else unsure
        quoted = _QUOTED.fullmatch(line)
        if quoted and "seq" in quoted[2]:
            score = rule_score(quoted[1])
            yield Rule(quoted[1], quoted[2], score if unsure else max(score, LIKELY) + 1)
        elif not _NOT_A_RULE.fullmatch(line):  # someone took the trouble to write it there
            text, pointer = (
                quoted.groups() if quoted else (line.removeprefix("- "), prefix + packet.FILES[packet.RULES])
            )
            yield Rule(text, pointer, max(rule_score(text), LIKELY) + 3)
