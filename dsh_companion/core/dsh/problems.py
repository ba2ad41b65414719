"""What can be wrong with a session's files."""

from enum import StrEnum

from dsh_companion.core.errors import Refused
from dsh_companion.core.i18n import tr


class Problem(StrEnum):
    TORN = "torn"
    DAMAGED_FRAME = "damaged-frame"
    BAD_EVENT = "bad-event"
    SEQUENCE_GAP = "sequence-gap"
    EVENT_TOO_LARGE = "event-too-large"
    NO_HEADER = "no-header"
    MISFRAMED = "misframed"
    NEWER = "newer"
    WRONG_VERSION = "wrong-version"
    MISPLACED = "misplaced"
    LINK = "link"
    UNREADABLE = "unreadable"

    @property
    def sentence(self) -> str:
        return {
            Problem.TORN: tr("The log is torn: its last write was cut short. DSH mends this when it next opens it."),
            Problem.DAMAGED_FRAME: tr("The log has a damaged frame, and can be read only up to it."),
            Problem.BAD_EVENT: tr("The log has a damaged line, and can be read only up to it."),
            Problem.SEQUENCE_GAP: tr("The log's events are out of sequence, and can be read only up to there."),
            Problem.EVENT_TOO_LARGE: tr("The log has an event larger than 256 MB, and can be read only up to it."),
            Problem.NO_HEADER: tr("The log is empty or has no valid header, so DSH does not list it."),
            Problem.MISFRAMED: tr("The header shares its frame with events, so DSH does not list this log."),
            Problem.NEWER: tr("The log's format is newer than this version of DSH Companion knows."),
            Problem.WRONG_VERSION: tr("The log's name and header give different formats, which breaks DSH's list."),
            Problem.MISPLACED: tr("The log lies in the wrong folder, which breaks DSH's whole session list."),
            Problem.LINK: tr("The session folder is a link, which neither DSH nor DSH Companion follows."),
            Problem.UNREADABLE: tr("The log cannot be opened. Check its permissions."),
        }[self]


class LogError(Refused):
    code = "damaged"

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.sentence)
        self.problem = problem
