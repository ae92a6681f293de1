"""Results that can be computed again, kept between runs. A cache that cannot be used only costs time."""

import json
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from perfluence._version import __version__

# Raise this whenever a cached computation changes between releases.
_REVISION = 2
_KEYS_PER_QUERY = 500


class Cache:
    """JSON values by key. What is added stays in memory until `close`, so that no lock is held for long."""

    def __init__(self, folder: Path | None) -> None:
        self._table = f'"{__version__} {_REVISION}"'
        self._added: dict[str, str] = {}
        self._database = self._open(folder / "cache.sqlite") if folder and folder.is_dir() else None

    def get_many(self, keys: Iterable[str]) -> dict[str, Any]:
        wanted = list(keys)
        found = {key: self._added[key] for key in wanted if key in self._added}
        if self._database:
            with suppress(sqlite3.DatabaseError):
                for start in range(0, len(wanted), _KEYS_PER_QUERY):
                    some = wanted[start : start + _KEYS_PER_QUERY]
                    query = f"SELECT * FROM {self._table} WHERE key IN ({','.join('?' * len(some))})"
                    found.update(self._database.execute(query, some))
        return {key: json.loads(value) for key, value in found.items()}

    def get(self, key: str) -> Any:
        return self.get_many([key]).get(key)

    def put(self, values: Mapping[str, Any]) -> None:
        self._added.update((key, json.dumps(value, separators=(",", ":"))) for key, value in values.items())

    def close(self) -> None:
        if self._database:
            with suppress(sqlite3.DatabaseError), self._database as database:
                database.executemany(
                    f"INSERT OR REPLACE INTO {self._table} VALUES (?, ?)", self._added.items()
                )
            self._database.close()

    def _open(self, path: Path) -> sqlite3.Connection | None:
        database = None
        try:
            database = sqlite3.connect(path)
            tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
            for outdated in {f'"{name}"' for (name,) in tables} - {self._table}:
                database.execute(f"DROP TABLE {outdated}")
            database.execute(f"CREATE TABLE IF NOT EXISTS {self._table} (key TEXT PRIMARY KEY, value TEXT)")
        except sqlite3.DatabaseError as error:
            if database:
                database.close()
            if not isinstance(error, sqlite3.OperationalError):  # damaged, rather than locked or read-only
                path.unlink(missing_ok=True)
            return None
        return database
