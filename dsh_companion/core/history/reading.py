"""A session's exchanges as we show them: the log, with the text of deleted ones from the vault."""

from collections.abc import Collection, Iterator
from itertools import islice

import msgspec

from dsh_companion.core.catalog.catalog import Catalog
from dsh_companion.core.catalog.session import Session
from dsh_companion.core.catalog.snapshot import Snapshot
from dsh_companion.core.dsh.entries import Compaction, Entry, Prompt, Reply, entries_of, gist_of
from dsh_companion.core.dsh.events import Event, decode_events
from dsh_companion.core.dsh.numbering import Bookmark
from dsh_companion.core.dsh.summary import Utterance
from dsh_companion.core.dsh.surface import Node
from dsh_companion.core.dsh.transcript import FIRST, Exchange, Transcript
from dsh_companion.core.errors import Refused, Stale
from dsh_companion.core.history.vault import Vault
from dsh_companion.core.i18n import tr, trn


class Shown(msgspec.Struct, frozen=True):
    """One exchange. If it is `deleted`, its entries are those that a restore would bring back."""

    number: int
    entries: list[Entry]
    deleted: bool = False
    restorable: bool = False  # false for a deleted one whose text is not in this home's vault
    edited: frozenset[int] = frozenset()  # the seqs of the entries whose text can be reverted

    @property
    def prompts(self) -> list[Prompt]:
        """The one that opened it, then those that steered it."""
        return [entry for entry in self.entries if isinstance(entry, Prompt)]

    @property
    def replies(self) -> list[Reply]:
        """Those with text. The last is the answer."""
        return [entry for entry in self.entries if isinstance(entry, Reply) and entry.text]

    @property
    def preview(self) -> str:
        return next((prompt.preview for prompt in self.prompts), "")

    @property
    def compactions(self) -> list[Compaction]:
        return [entry for entry in self.entries if isinstance(entry, Compaction)]


class History:
    """One session as of one snapshot: make a new one when the session changes. Every method reads the disk."""

    def __init__(self, catalog: Catalog, snapshot: Snapshot, session: Session) -> None:
        self.session, self._catalog = session, catalog
        self.vault = Vault(catalog.home, snapshot, session)

    def page(self, first: int | Bookmark, count: int) -> list[Shown]:
        """Up to `count` exchanges from `first` on. The last number is `session.summary.exchanges`."""
        return list(islice(self.exchanges(first), count))

    def exchanges(self, first: int | Bookmark = 1) -> Iterator[Shown]:
        number = first.number if isinstance(first, Bookmark) else first
        start = first if isinstance(first, Bookmark) else self.bookmark(first)
        return (self.show(exchange) for exchange in self.transcript(start) if exchange.number >= number)

    def bookmark(self, number: int) -> Bookmark:
        """The exchange's own, or the log's start while the catalog does not know it yet."""
        return (number > 1 and self._catalog.query(lambda store: store.bookmark(self.session.key, number))) or FIRST

    def catalogued(self) -> tuple[list[Bookmark], list[Node], list[Utterance]]:
        """What the catalog keeps of a long log."""
        key = self.session.key
        return self._catalog.query(lambda store: (store.bookmarks(key), store.nodes(key), store.gist(key)))

    def transcript(self, start: Bookmark = FIRST) -> Transcript:
        return Transcript(self.session.log(self._catalog.home), start)

    def show(self, exchange: Exchange, gist: bool = False) -> Shown:
        """With `gist`, its only entries are its prompts and its last reply."""
        (events, edited), deleted = self.unhollowed(exchange), exchange.deleted
        restorable = deleted and not Exchange(exchange.bookmark, events).deleted
        return Shown(exchange.number, entries_of(gist_of(events) if gist else events), deleted, restorable, edited)

    def unhollowed(self, exchange: Exchange) -> tuple[list[Event], frozenset[int]]:
        """Its events with what the vault has in place of the placeholders, and the seqs of its edited messages."""
        events, edited = list(exchange.events), set()
        if found := self.vault.within(events[0].seq, events[-1].seq):
            for index, event in enumerate(events):
                if kept := next((kept for _, kept in found.get(event.seq, ()) if _event(kept.written) == event), None):
                    events[index] = _event(kept.visible) or event
                    if kept.edited and event.surface_op:
                        edited.add(event.seq)
        return events, frozenset(edited)

    def chosen(self, numbers: Collection[int]) -> Iterator[Exchange]:
        """In order, as they stand in the log. Raises `Refused` for a number that the session does not have."""
        count = self.session.summary.exchanges
        if (wrong := next((number for number in numbers if not 1 <= number <= count), None)) is not None:
            raise Refused(trn("There is no exchange {number}: the session has {n} exchange.",
                              "There is no exchange {number}: the session has {n} exchanges.",
                              count, number=wrong))  # fmt: skip
        if not (remaining := set(numbers)):
            return
        for exchange in self.transcript(self.bookmark(min(remaining))):
            if exchange.number in remaining:
                remaining.remove(exchange.number)
                yield exchange
            if not remaining:
                return
        raise Stale(tr("The log changed while it was being read. Try again."))


def _event(line: str) -> Event | None:
    return next(iter(decode_events(line.encode() + b"\n")[0]), None)
