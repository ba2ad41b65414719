"""Looking a home over. This reads only, and opens no log that it has already seen as it is."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from msgspec.structs import replace

from dsh_companion.core import files
from dsh_companion.core.catalog.session import Stamp
from dsh_companion.core.catalog.snapshot import Snapshot
from dsh_companion.core.display import one_line, size_text, time_text
from dsh_companion.core.doctor.copies import Copy, copies_in, fault_of, gist_of, inspect_log
from dsh_companion.core.doctor.finding import Finding, Option, Symptom
from dsh_companion.core.doctor.mending import Mend
from dsh_companion.core.doctor.workspaces import examine_registry
from dsh_companion.core.dsh import layout
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.dsh.layout import LogFile, is_flat_log
from dsh_companion.core.dsh.naming import log_kind, session_folder_name
from dsh_companion.core.dsh.problems import Problem
from dsh_companion.core.errors import explain
from dsh_companion.core.files import usual_spelling
from dsh_companion.core.i18n import tr, trn

_SUSPICIOUS = (Problem.MISPLACED, Problem.WRONG_VERSION, Problem.MISFRAMED, Problem.NO_HEADER, Problem.UNREADABLE)
_BEYOND_MENDING = (Problem.DAMAGED_FRAME, Problem.BAD_EVENT, Problem.SEQUENCE_GAP)


def examine(home: Home, snapshot: Snapshot) -> list[Finding]:
    """The worst first."""
    kinds = Counter(kind.compressed for s in snapshot.sessions.values() if (kind := log_kind(s.stamp.log_name)))
    in_doubt = kinds[not home.compressed] > kinds[home.compressed]
    found = _doubt_compression(home, snapshot, kinds) if in_doubt else _Examination(home, snapshot).findings()
    damaged = [
        Finding(session.name, (Symptom(session.log(home), session.problem.sentence),), fatal=False)
        for session in snapshot.sessions.values()
        if session.problem and session.problem in _BEYOND_MENDING
    ]
    return sorted([*examine_registry(home), *found, *damaged], key=lambda one: (not one.fatal, not one.alarming))


def _doubt_compression(home: Home, snapshot: Snapshot, kinds: Counter[bool]) -> list[Finding]:
    """DSH may run under a patch that we cannot see, and then converting the logs would break what works."""
    homes = {compressed: replace(home, compressed=compressed) for compressed in (True, False)}
    found = {compressed: _Examination(assumed, snapshot).findings() for compressed, assumed in homes.items()}
    mixed = kinds[home.compressed] > 0
    labels = {True: ("zstd", tr("DSH compresses its logs (its default)")), False: ("none", tr("DSH writes plain logs"))}
    options = []
    for compressed in (True, False) if mixed else (home.compressed,):
        detail = trn("{n} session is converted, and its original is kept in Trash.",
                     "{n} sessions are converted, and their originals are kept in Trash.",
                     kinds[not compressed])  # fmt: skip
        changes = tuple(finding.mend for finding in found[compressed] if finding.mend)
        options.append(Option(*labels[compressed], (detail,), changes))
    if mixed:
        problem = tr("Compressed and plain logs are mixed, which breaks DSH's whole session list.")
    else:
        problem = tr("No log has the compression that DSH's patch files ask for. If DSH lists your sessions, "
                     "it is started with another patch, and this is no fault.")  # fmt: skip
    doubt = Finding(tr("Compression"), (Symptom(home.sessions, problem),), options=tuple(options), fatal=mixed)
    return [doubt] if mixed else [doubt, *found[not home.compressed]]


class _Examination:
    def __init__(self, home: Home, snapshot: Snapshot) -> None:
        self._home, self._snapshot = home, snapshot
        self._found: list[Finding] = []
        self._copies = defaultdict[str, list[Copy]](list)
        self._opened: set[str] = set()

    def findings(self) -> list[Finding]:
        for project in self._entries(str(self._home.sessions)):
            for entry in self._entries(project.path) if _is_folder(project) else ():
                with self._reading(entry.path):
                    self._glance(f"{project.name}/{entry.name}", entry)
        if self._copies:
            for key, session in self._snapshot.sessions.items():
                if session.stamp.log_name and session_folder_name(session.id) in self._copies:
                    with self._reading(str(self._home.sessions / key)):
                        self._open(key)
        # Loose logs first: one may lie in a folder that another mend moves.
        for copies in sorted(self._copies.values(), key=lambda copies: all(copy.folder for copy in copies)):
            with self._reading(str(copies[0].path)):
                self._found += self._judge(copies)
        return self._found

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        with self._reading(folder), os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
        return []

    @contextmanager
    def _reading(self, path: str) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            pass  # gone this instant
        except OSError as error:
            problem = tr("DSH lists no session while it cannot read this. {cause}", cause=explain(error))
            self._found.append(Finding(os.path.basename(path), (Symptom(Path(path), problem),)))

    def _glance(self, key: str, entry: os.DirEntry[str]) -> None:
        if is_flat_log(entry.name) and entry.is_file(follow_symlinks=False):
            log = inspect_log(Path(entry.path))
            self._note([Copy(self._home, {log.version: log})] if log.header else [], [] if log.header else [log])
        elif (session := self._snapshot.sessions.get(key)) and _is_folder(entry):
            kinds = filter(None, map(log_kind, os.listdir(entry.path)))
            if (
                session.problem in _SUSPICIOUS
                or not self._snapshot.is_main(session)
                or any(kind.compressed != self._home.compressed for kind in kinds)
                or _has_retired_fields(entry.path, session.stamp)
            ):
                self._open(key)

    def _open(self, key: str) -> None:
        if key not in self._opened:
            self._opened.add(key)
            self._note(*copies_in(self._home, self._home.sessions / key))

    def _note(self, copies: list[Copy], rubbish: list[LogFile]) -> None:
        for copy in copies:
            self._copies[copy.name].append(copy)
        for log in rubbish:
            mend = Mend.discarding(self._home, self._snapshot, log.path)
            self._found.append(Finding(log.path.name, (Symptom(log.path, fault_of(self._home, log)),), mend))

    def _judge(self, copies: list[Copy]) -> list[Finding]:
        """All the copies of one session."""
        copies = sorted(copies, key=lambda copy: (not copy.is_sound, not copy.in_place, -copy.head.version))
        distinct = list[Copy]()
        for copy in copies:
            if copy.header and not any(earlier.holds(copy) for earlier in distinct):
                distinct.append(copy)
        symptoms = [symptom for copy in copies for symptom in copy.symptoms()]
        if not distinct:
            return [Finding(copies[0].name, tuple(symptoms), fatal=False)]
        if len(copies) == 1 and not symptoms:
            return []
        title = _title(distinct[0])
        mends = [Mend.keeping(self._snapshot, kept, [c for c in copies if c is not kept], title) for kept in distinct]
        if len(distinct) > 1:
            problem = tr("This session exists in copies that differ, which breaks DSH's whole session list.")
            strays = [copy for copy in copies if not copy.is_sound] or copies[1:]
            options = tuple(map(_option, distinct, mends))
            return [
                Finding(
                    title, tuple(Symptom(copy.path, problem) for copy in strays), options=options, between_copies=True
                )
            ]
        problem = tr("This is a stray copy of a session, which breaks DSH's whole session list.")
        symptoms = [
            symptom
            for copy in copies
            for symptom in (
                copy.symptoms() if copy is distinct[0] or not copy.header else [Symptom(copy.path, problem)]
            )
        ]
        hides_itself_only = (Problem.MISFRAMED.sentence, Problem.NO_HEADER.sentence)
        fatal = any(symptom.problem not in hides_itself_only for symptom in symptoms)
        return [Finding(title, tuple(symptoms), mends[0], fatal=fatal)]


@lru_cache(maxsize=100_000)
def _has_retired_fields(folder: str, stamp: Stamp) -> bool:
    return layout.inspect_log(Path(folder, stamp.log_name)).retired


def _is_folder(entry: os.DirEntry[str]) -> bool:
    """DSH follows no link here."""
    return entry.is_dir(follow_symlinks=False) and not (os.name == "nt" and files.is_link(entry.path))


def _title(copy: Copy) -> str:
    summary = gist_of(copy.head.path).summary
    return one_line(summary.label or summary.title or "") or tr("Untitled")


def _option(copy: Copy, mend: Mend) -> Option:
    summary, _, prompt = gist_of(copy.head.path)
    facts = [trn("{n} turn", "{n} turns", summary.turns), size_text(files.size_on_disk(copy.path))]
    facts += [time_text(summary.last_prompt_at)] if summary.last_prompt_at else []
    details = [tr("Last prompt: “{text}”", text=prompt)] if prompt else []
    details += [tr("Workspace: {path}", path=one_line(copy.header.cwd))] if copy.header and copy.header.cwd else []
    return Option(usual_spelling(str(copy.path)), " · ".join(facts), tuple(details), (mend,))
