"""Finished model calls and other costly results, in SQLite. Threads and processes may share one."""

import json
import os
import sqlite3
import threading
import time
import zlib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from ragtrial.errors import InputError, Stopped
from ragtrial.io.files import FORMAT, user_path

Result = TypeVar("Result")
_LOCK_SECONDS = 60  # how long another process may keep the file locked
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_STORE = "INSERT OR REPLACE INTO results VALUES (?, ?, ?)"


def default_folder() -> Path:
    if folder := os.environ.get("RAGTRIAL_CACHE"):
        return Path(folder)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ragtrial"


class Cache:
    def __init__(self, folder: str | Path | None = None) -> None:
        self.path = user_path(folder or default_folder()) / "calls.sqlite"
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None

    def get(self, keys: Iterable[str]) -> dict[str, Any]:
        """The JSON values of those keys that have one. A damaged entry counts as missing."""
        wanted, query = list(keys), "SELECT value, checksum FROM results WHERE key = ?"
        rows = self._use(lambda database: {key: database.execute(query, (key,)).fetchone() for key in wanted})
        return {key: json.loads(row[0]) for key, row in rows.items() if row and row[1] == _checksum(key, row[0])}

    def put(self, results: Mapping[str, Any]) -> None:
        values = {key: json.dumps(result).encode() for key, result in results.items()}
        rows = [(key, value, _checksum(key, value)) for key, value in values.items()]
        self._use(lambda database: database.executemany(_STORE, rows))

    def forget(self, keys: Iterable[str]) -> None:
        rows = [(key,) for key in keys]
        self._use(lambda database: database.executemany("DELETE FROM results WHERE key = ?", rows))

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def _use(self, action: Callable[[sqlite3.Connection], Result]) -> Result:
        """Run one transaction, and retry it while another process has the file locked."""
        deadline = time.monotonic() + _LOCK_SECONDS
        with self._lock:
            while True:
                try:
                    with self._connect() as database:
                        return action(database)
                except (OSError, sqlite3.Error, UnicodeDecodeError) as error:
                    self._disconnect()
                    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
                    if code != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                        raise self._explained(error, code) from error
                    time.sleep(0.05)  # SQLite does not wait by itself while two processes set up a new file

    def _connect(self) -> sqlite3.Connection:
        if self._connection:
            return self._connection
        self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)  # replies quote private documents
        connection = self._connection = sqlite3.connect(self.path, timeout=_LOCK_SECONDS, check_same_thread=False)
        connection.text_factory = bytes  # a damaged value then fails its checksum, rather than failing to decode
        if connection.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
            self._disconnect()
            raise InputError(f"The cache {self.path} is from a newer release. Upgrade, or give another with --cache.")
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, value BLOB, checksum INTEGER)")
        connection.execute(f"PRAGMA user_version = {FORMAT}")  # also finds a read-only file before any call is paid for
        return connection

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _explained(self, error: Exception, code: int) -> Exception:
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            return Stopped(
                f"Can't write to the cache {self.path}: {error}. Stopped, so as not to pay for replies that can't be "
                "kept. Make room on the disk, and run again to go on from here."
            )
        if code in _DAMAGED:
            return InputError(f"The cache {self.path} is damaged: {error}. Delete it, and its calls are made again.")
        return InputError(f"Can't use the cache {self.path}: {error}. Give another folder with --cache.")


def _checksum(key: str, value: object) -> int:
    return zlib.crc32(key.encode() + value) if isinstance(value, bytes) else -1
