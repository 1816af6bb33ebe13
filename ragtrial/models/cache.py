"""Finished model calls, in SQLite."""

import json
import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ragtrial.errors import InputError
from ragtrial.files import FORMAT


def default_folder() -> Path:
    if folder := os.environ.get("RAGTRIAL_CACHE"):
        return Path(folder)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ragtrial"


class Cache:
    def __init__(self, folder: str | Path | None = None) -> None:
        self.path = Path(folder or default_folder()).expanduser() / "calls.sqlite"
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None

    def get(self, keys: Iterable[str]) -> dict[str, Any]:
        with self._database() as database:
            found = (
                (key, database.execute("SELECT result FROM calls WHERE key = ?", (key,)).fetchone()) for key in keys
            )
            return {key: json.loads(row[0]) for key, row in found if row}

    def put(self, results: Mapping[str, Any]) -> None:
        rows = [(key, json.dumps(result)) for key, result in results.items()]
        with self._database() as database:
            database.executemany("INSERT OR REPLACE INTO calls VALUES (?, ?)", rows)

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
                self._connection = None

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock:
                self._connection = self._connection or self._connect()
                with self._connection:
                    yield self._connection
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"Can't use the cache {self.path}: {error}. Give another folder with --cache.") from error

    def _connect(self) -> sqlite3.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)  # replies quote private documents
        connection = sqlite3.connect(self.path, timeout=60, check_same_thread=False)
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT:
            raise InputError(f"The cache {self.path} is from a newer release. Upgrade, or give another with --cache.")
        if version == 0:
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("CREATE TABLE IF NOT EXISTS calls (key TEXT PRIMARY KEY, result TEXT NOT NULL)")
            connection.execute(f"PRAGMA user_version = {FORMAT}")
        connection.execute("PRAGMA synchronous = NORMAL")
        return connection
