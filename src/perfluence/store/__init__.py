"""The versioned SQLite file in which each run is committed as it ends."""

from perfluence.store.connection import make_home
from perfluence.store.store import Columns, Store, open_store

__all__ = ["Columns", "Store", "make_home", "open_store"]
