"""The places where one session's logs lie, and what is wrong with each."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from dsh_companion.core.display import one_line
from dsh_companion.core.doctor.finding import Symptom
from dsh_companion.core.dsh import layout
from dsh_companion.core.dsh.events import Header
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.layout import LogFile
from dsh_companion.core.dsh.log import LogReader
from dsh_companion.core.dsh.naming import CURRENT_FORMAT, log_kind, session_folder_name, session_key
from dsh_companion.core.dsh.problems import Problem
from dsh_companion.core.dsh.summary import Summary
from dsh_companion.core.i18n import tr
from dsh_companion.core.remembering import until_changed

inspect_log = until_changed(layout.inspect_log)
_fingerprint = until_changed(layout.fingerprint)


class Gist(NamedTuple):
    summary: Summary
    last_seq: int
    last_prompt: str


@until_changed
def gist_of(path: Path) -> Gist:
    summary, reader, prompt = Summary(), LogReader(path), ""
    for batch in reader:
        utterances, _ = summary.fold(batch)
        prompt = next((one_line(said.text, 80) for said in reversed(utterances) if said.is_prompt), prompt)
    return Gist(summary, reader.cursor.seq - 1, prompt)


class Copy(msgspec.Struct):
    """Generations of one session that lie together, by their format."""

    home: Home
    logs: dict[int, LogFile]
    folder: Path | None = None  # None for logs that lie loose in a project folder, or in another copy's folder

    @property
    def head(self) -> LogFile:
        return self.logs[max(self.logs)]

    @property
    def header(self) -> Header | None:
        return self.head.header

    @property
    def path(self) -> Path:
        return self.folder or self.head.path

    @property
    def name(self) -> str:
        """Shared by all copies of a session: the name that its folder should have."""
        return session_folder_name(self.header.id) if self.header else self.path.name

    @property
    def destination(self) -> Path:
        header = self.header
        return self.home.sessions / session_key(header.cwd, header.id) if header else self.path

    @property
    def in_place(self) -> bool:
        if self.folder is None:
            return False
        unknown_layout = self.head.version > CURRENT_FORMAT
        return unknown_layout or (self.destination.exists() and self.destination.samefile(self.folder))

    @property
    def faulty_logs(self) -> list[LogFile]:
        """DSH looks inside the newest generation only, and at the names of all."""
        compressed = self.home.compressed
        return [
            log
            for log in self.logs.values()
            if log.header
            and (log.path.name != log.proper_name(compressed) or (log is self.head and log.needs_rewriting(compressed)))
        ]

    @property
    def is_sound(self) -> bool:
        return self.header is not None and self.in_place and not self.faulty_logs

    def holds(self, other: "Copy") -> bool:
        same_format = self.logs.get(other.head.version)
        return same_format is not None and _fingerprint(same_format.path) == _fingerprint(other.head.path)

    def symptoms(self) -> Iterator[Symptom]:
        if self.header is None:
            yield Symptom(self.head.path, Problem.NO_HEADER.sentence)
        elif self.folder and not self.in_place:
            yield Symptom(self.folder, Problem.MISPLACED.sentence)
        for log in self.logs.values() if self.folder is None else self.faulty_logs:
            yield Symptom(log.path, fault_of(self.home, log))


def fault_of(home: Home, log: LogFile) -> str:
    if log.path.parent.parent == home.sessions:
        return tr("The file lies directly in a project folder, which breaks DSH's whole session list.")
    if log.compressed and not home.compressed:
        return tr("The log is compressed and DSH expects plain ones, which breaks its whole session list.")
    if home.compressed and not log.compressed:
        return tr("The log is not compressed as DSH expects, which breaks its whole session list.")
    if log.wrong_version:
        return Problem.WRONG_VERSION.sentence
    if log.misframed:
        return Problem.MISFRAMED.sentence
    return tr("The log's header has fields that DSH no longer accepts, which breaks its whole session list.")


def copies_in(home: Home, folder: Path) -> tuple[list[Copy], list[LogFile]]:
    """A session folder's copies, its own first, and the files that break DSH's list without being any session's."""
    logs = [inspect_log(folder / name) for name in sorted(os.listdir(folder)) if log_kind(name)]
    misnamed = [
        log
        for log in logs
        if log.compressed != home.compressed or log.wrong_version or (log.retired and not log.header)
    ]
    well_named = {log.version: log for log in logs if log not in misnamed}
    copies = [Copy(home, well_named, folder)] if well_named else []
    for log in misnamed:
        if log.header:
            name = session_folder_name(log.header.id)
            kin = next((c for c in copies if c.header and c.name == name and log.version not in c.logs), None)
            if kin:
                kin.logs[log.version] = log
            else:
                copies.append(Copy(home, {log.version: log}, None if copies else folder))
    return copies, [log for log in misnamed if not log.header]
