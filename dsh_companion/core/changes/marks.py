"""Changes to DSH's bookkeeping alone."""

from contextlib import suppress
from typing import ClassVar

from msgspec.structs import replace

from dsh_companion.core.catalog.session import Session
from dsh_companion.core.changes.change import Change, Move, Stage, Steps
from dsh_companion.core.changes.claim import work_in_progress
from dsh_companion.core.dsh.registry import Placement
from dsh_companion.core.dsh.storages import projection_path, read_reminders
from dsh_companion.core.errors import Busy, Refused, Stale
from dsh_companion.core.host.bridge import HostError
from dsh_companion.core.i18n import tr


class Archiving(Change, frozen=True, kw_only=True, tag="archive"):
    archived: bool
    pin: int | None = None  # archiving drops a pin, and undoing that gives it back

    reads_other_logs: ClassVar[bool] = False

    @classmethod
    def of(cls, session: Session, archived: bool) -> "Archiving":
        return cls(id=session.id, title=session.name, archived=archived)

    def describe(self) -> str:
        return (
            tr("Archive “{title}”", title=self.title) if self.archived else tr("Unarchive “{title}”", title=self.title)
        )

    def stage(self, stage: Stage) -> Steps:
        if self.id not in stage.snapshot.by_id:
            raise Stale(tr("The session is no longer there."))
        if self.archived:
            standings = [standing for bridge in stage.host.bridges for standing in bridge.inspect([self.id])]
            if work := work_in_progress(standings):
                raise Busy(tr("DSH is working in this session. {work}.", work="; ".join(work)))
            if read_reminders(stage.home).get(self.id):
                raise Refused(tr("DSH does not archive a session that has a reminder."))
        old = stage.placements[self.id]
        inverse = replace(self, archived=old.archived, pin=old.pin)
        return Steps(placements=[replace(old, archived=self.archived, pin=self.pin)], undo=inverse)


class LeftoverClearing(Change, frozen=True, kw_only=True, tag="clear-leftover"):
    """For a session that DSH still shows or names, though its log is gone."""

    def describe(self) -> str:
        return tr("Clear the leftover record of {id}", id=self.id)

    def stage(self, stage: Stage) -> Steps:
        if self.id in stage.snapshot.by_id:
            raise Stale(tr("The session has a log, so its record is no leftover."))
        for bridge in stage.host.bridges:
            with suppress(HostError):  # closing a log that is gone can fail, and still unloads the session
                bridge.call("release", sessionId=self.id, discardInbox=True)
            if self.id in bridge.loaded():
                raise Busy(tr("DSH has started work in this session, or has a message queued for it."))
        cache = Move(projection_path(stage.home, self.id), stage.folder)
        return Steps(followups=[cache], placements=[Placement(self.id)])
