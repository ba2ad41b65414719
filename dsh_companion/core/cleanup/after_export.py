"""Deleting what has just been exported. Only what the archive holds in full is deleted for good."""

from collections.abc import Iterable

from msgspec.structs import asdict, replace

from dsh_companion.core import files, places
from dsh_companion.core.changes.change import Claim, Stage, Steps
from dsh_companion.core.cleanup.delete import Deletion
from dsh_companion.core.dsh.naming import LOCK_NAME
from dsh_companion.core.i18n import tr

Copied = dict[str, dict[str, tuple[int, int]]]  # by session key and file name: the size and time of what was archived


class DeletionAfterExport(Deletion, frozen=True, kw_only=True, tag="delete-exported"):
    copied: Copied

    def stage(self, stage: Stage) -> Steps:
        lack = next(filter(None, (self._lack(stage, claim) for claim in self.claims)), None)
        if lack is None:
            return super().stage(stage)
        steps = Deletion.stage(replace(self, permanent=False), stage)
        steps.notes.append(tr("“{title}” went to the Trash instead. {cause}", title=self.title, cause=lack))
        return steps

    def _lack(self, stage: Stage, claim: Claim) -> str | None:
        """What the archive lacks of a session. It is locked by now, so the answer holds."""
        if any(places.vault_folder(stage.home, claim.id).glob("*.json")):
            return tr("No archive holds its deleted exchanges, or the originals of its edited text.")
        copied = self.copied.get(claim.key, {})
        for path in files.files_under(stage.home.sessions / claim.key):
            info = path.lstat()
            if path.name == LOCK_NAME or copied.get(path.name) == (info.st_size, info.st_mtime_ns):
                continue
            if path.name in copied:
                return tr("DSH has written to it since the export.")
            return tr("The archive does not hold {path}.", path=f"{claim.id}/{path.name}")
        return None


def after_export(deletions: Iterable[Deletion], copied: Copied) -> list[Deletion]:
    """`copied` is `Exported.copied`. A family with anything more than that goes to the trash, with a note."""
    return [
        DeletionAfterExport(**asdict(deletion), copied={c.key: copied.get(c.key, {}) for c in deletion.claims})
        if deletion.permanent
        else deletion
        for deletion in deletions
    ]
