"""The SQLite cache. It holds conversation text, so it is private, and what is deleted from it is overwritten."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec

from dsh_companion.core.catalog.session import Session
from dsh_companion.core.dsh.log import Cursor
from dsh_companion.core.dsh.numbering import Bookmark
from dsh_companion.core.dsh.summary import Utterance
from dsh_companion.core.dsh.surface import Node

# Raise it with any change to the tables, `Session` or `Summary`: a cache of another version is rebuilt.
_SCHEMA_VERSION = 4
_SCHEMA = f"""
PRAGMA page_size = 16384;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS sessions (key TEXT PRIMARY KEY, record BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS bookmarks (key TEXT, number INT, offset INT, seq INT, PRIMARY KEY (key, number));
CREATE TABLE IF NOT EXISTS messages (
    key TEXT, seq INT, number INT, is_prompt INT, text TEXT, time INT, UNIQUE (key, seq)
);
CREATE TABLE IF NOT EXISTS folded (message INTEGER PRIMARY KEY, text BLOB);
CREATE TABLE IF NOT EXISTS nodes (key TEXT, record BLOB);
CREATE INDEX IF NOT EXISTS nodes_by_key ON nodes (key);
CREATE TABLE IF NOT EXISTS identity AS SELECT random() AS value;
PRAGMA user_version = {_SCHEMA_VERSION};
COMMIT;
"""
_BUSY_SECONDS = 30
_session_decoder, _nodes_decoder = msgspec.msgpack.Decoder(Session), msgspec.msgpack.Decoder(list[Node])

DAMAGE = (sqlite3.Error, msgspec.DecodeError, OSError)


class Excerpt(NamedTuple):
    """What is kept of a run of events."""

    utterances: list[Utterance]
    bookmarks: list[Bookmark]
    nodes: list[Node]  # of a long log only


class Store:
    """One visit to the cache. No connection outlives it, so the file can be deleted at any time, on Windows too."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._sql = connection

    def hold_still(self) -> None:
        """Keep writers out for the rest of this visit, so that several reads agree."""
        self._sql.execute("BEGIN")

    def identity(self) -> int:
        """Differs for every cache that is built."""
        return int(self._sql.execute("SELECT value FROM identity").fetchone()[0])

    def sessions(self) -> dict[str, Session]:
        return _by_key(self._sql.execute("SELECT record FROM sessions"))

    def some_sessions(self, keys: Iterable[str]) -> dict[str, Session]:
        """As stored now, which may be further on than what this process has read."""
        query = "SELECT record FROM sessions WHERE key IN (SELECT value FROM json_each(?))"
        return _by_key(self._sql.execute(query, [msgspec.json.encode(list(keys)).decode()]))

    def save(self, session: Session) -> None:
        self._sql.execute("REPLACE INTO sessions VALUES (?, ?)", [session.key, msgspec.msgpack.encode(session)])

    def add(self, key: str, excerpt: Excerpt) -> None:
        utterances, bookmarks, nodes = excerpt
        places = [(key, number, at.offset, at.seq) for number, at in bookmarks]
        self._sql.executemany("REPLACE INTO bookmarks VALUES (?, ?, ?, ?)", places)
        for utterance in utterances:
            added = self._sql.execute("INSERT OR IGNORE INTO messages VALUES (?, ?, ?, ?, ?, ?)", (key, *utterance))
            if added.rowcount:
                self._sql.execute("INSERT INTO folded VALUES (?, ?)", (added.lastrowid, fold(utterance.text)))
        if nodes:
            self._sql.execute("INSERT INTO nodes VALUES (?, ?)", [key, msgspec.msgpack.encode(nodes)])

    def forget(self, keys: Iterable[str]) -> None:
        rows = [(key,) for key in keys]
        self._sql.executemany("DELETE FROM folded WHERE message IN (SELECT rowid FROM messages WHERE key = ?)", rows)
        for table in ("messages", "bookmarks", "nodes", "sessions"):
            self._sql.executemany(f"DELETE FROM {table} WHERE key = ?", rows)

    def commit(self) -> None:
        self._sql.commit()

    def bookmark(self, key: str, number: int) -> Bookmark | None:
        row = self._sql.execute("SELECT offset, seq FROM bookmarks WHERE key = ? AND number = ?", [key, number])
        return next((Bookmark(number, Cursor(*found)) for found in row), None)

    def bookmarks(self, key: str) -> list[Bookmark]:
        rows = self._sql.execute("SELECT number, offset, seq FROM bookmarks WHERE key = ? ORDER BY number", [key])
        return [Bookmark(number, Cursor(offset, seq)) for number, offset, seq in rows]

    def nodes(self, key: str) -> list[Node]:
        """Of a long log, in order. Two processes may each have added the same ones."""
        records = self._sql.execute("SELECT record FROM nodes WHERE key = ? ORDER BY rowid", [key])
        return list({node.seq: node for (record,) in records for node in _nodes_decoder.decode(record)}.values())

    def matches(self, text: str, key: str | None = None) -> list[tuple[str, int]]:
        """The session key and seq of each message that contains `text`, whatever its case."""
        # CROSS JOIN fixes the order: one pass over the folded text, or over one session's messages.
        tables = "folded CROSS JOIN messages" if key is None else "messages CROSS JOIN folded"
        query = f"SELECT key, seq FROM {tables} ON messages.rowid = message WHERE instr(folded.text, ?1)"
        if key is None:
            return self._sql.execute(query, [fold(text)]).fetchall()
        return self._sql.execute(query + " AND key = ?2", [fold(text), key]).fetchall()

    def utterance(self, key: str, seq: int) -> Utterance:
        query = "SELECT seq, number, is_prompt, text, time FROM messages WHERE key = ? AND seq = ?"
        seq, number, is_prompt, text, time = self._sql.execute(query, [key, seq]).fetchone()
        return Utterance(seq, number, bool(is_prompt), text, time)

    def gist(self, key: str) -> list[Utterance]:
        """The prompts and each exchange's last reply, in order, each cut to what a preview needs."""
        query = """
            SELECT max(seq) AS last, number, is_prompt, substr(text, 1, 800), time FROM messages WHERE key = ?
            GROUP BY number, is_prompt * (seq + 1) ORDER BY last
        """
        return list(map(Utterance._make, self._sql.execute(query, [key])))


def _by_key(rows: Iterable[tuple[bytes]]) -> dict[str, Session]:
    return {session.key: session for (record,) in rows for session in [_session_decoder.decode(record)]}


def fold(text: str) -> bytes:
    return text.casefold().encode(errors="replace")


@contextmanager
def visit(database: Path | str) -> Iterator[Store]:
    """`database` is a file, or the URI of a database in memory."""
    if isinstance(database, Path) and not database.exists():
        database.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        database.touch(0o600)
    with closing(sqlite3.connect(database, timeout=_BUSY_SECONDS, uri=isinstance(database, str))) as connection:
        connection.executescript("PRAGMA secure_delete = ON; PRAGMA synchronous = OFF; PRAGMA temp_store = MEMORY")
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        if version == 0:
            connection.executescript(_SCHEMA)
        elif version != _SCHEMA_VERSION:
            raise sqlite3.DatabaseError("a cache of another version")
        with connection:
            yield Store(connection)
