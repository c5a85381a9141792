"""A cache on disk, from content to bytes, that parallel jobs share."""

import hashlib
import json
import logging
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path

from platformdirs import user_cache_path

MOST_BYTES = 4 << 30  # the entries last used are kept

# Times of use have a table of their own, so that reading an entry does not rewrite it.
_TABLES = """
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, crc INTEGER, value BLOB);
    CREATE TABLE IF NOT EXISTS uses (key BLOB PRIMARY KEY, time REAL, size INTEGER);
"""
_PAST_THE_LIMIT = """
    SELECT key FROM (SELECT key, SUM(size) OVER (ORDER BY time DESC, key) AS total FROM uses)
    WHERE total > ?
"""


def path() -> Path:
    """The cache's SQLite file."""
    return user_cache_path("arclab") / "encoders.sqlite"


def key_of(*content: object) -> bytes:
    """The key for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(content).encode()).digest()


def read(keys: Iterable[bytes]) -> dict[bytes, bytes]:
    """Those of the entries that are there and undamaged."""
    found = {}

    def select(database: sqlite3.Connection) -> None:
        for key in keys:
            row = database.execute("SELECT crc, value FROM entries WHERE key = ?", [key]).fetchone()
            if row and isinstance(row[1], bytes) and row[0] == zlib.crc32(key + row[1]):
                found[key] = row[1]
        now = time.time()
        database.executemany("UPDATE uses SET time = ? WHERE key = ?", [(now, k) for k in found])

    _attempt(select)
    return found


def write(entries: Mapping[bytes, bytes]) -> None:
    """Add entries, and drop the least recently used of those past the limit."""

    def insert(database: sqlite3.Connection) -> None:
        now = time.time()
        for key, value in entries.items():
            crc = zlib.crc32(key + value)
            database.execute("REPLACE INTO entries VALUES (?, ?, ?)", [key, crc, value])
            database.execute("REPLACE INTO uses VALUES (?, ?, ?)", [key, now, len(value)])
        old = database.execute(_PAST_THE_LIMIT, [MOST_BYTES]).fetchall()
        database.executemany("DELETE FROM entries WHERE key = ?", old)
        database.executemany("DELETE FROM uses WHERE key = ?", old)

    _attempt(insert)


def _attempt(transaction: Callable[[sqlite3.Connection], None]) -> None:
    """A cache that is full, read-only or damaged costs time, and never stops a run."""
    try:
        path().parent.mkdir(parents=True, exist_ok=True)
        path().touch(0o600)  # vectors give away the text that they encode
        with closing(sqlite3.connect(path(), timeout=60)) as database, database:
            database.executescript(_TABLES)
            transaction(database)
    except (OSError, sqlite3.Error) as error:
        logging.getLogger(__name__).info("%s: the cache was not used: %s", path(), error)
        if type(error) is sqlite3.DatabaseError:  # damage; other failures raise its subclasses
            with suppress(OSError):
                path().unlink()
