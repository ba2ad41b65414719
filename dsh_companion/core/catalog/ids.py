"""Session ids as people type them: any unique prefix, in any case, with or without `session-`."""

from bisect import bisect_left
from collections.abc import Iterable

from dsh_companion.core.errors import Refused
from dsh_companion.core.i18n import tr

_PREFIX = "session-"


class Ids:
    def __init__(self, ids: Iterable[str]) -> None:
        self._sorted = sorted({(id.casefold().removeprefix(_PREFIX), id) for id in ids})

    def match(self, wanted: str) -> str:
        typed = wanted.strip().strip("\"'").casefold()
        bare = typed.removeprefix(_PREFIX)
        first, end = (bisect_left(self._sorted, (bound,)) for bound in (bare, bare + "\U0010ffff"))
        fitting = self._sorted[first:end] if bare else []
        exact = [id for _, id in fitting if id.casefold() == typed] or [id for key, id in fitting if key == bare]
        matches = exact or [id for _, id in fitting]
        if len(matches) == 1:
            return matches[0]
        if not matches:
            raise Refused(tr("No id starts with “{text}”.", text=wanted))
        listed = ", ".join(matches[:5]) + (", …" if len(matches) > 5 else "")
        raise Refused(tr("“{text}” fits {count} ids: {ids}", text=wanted, count=len(matches), ids=listed))
