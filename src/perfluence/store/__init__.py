"""The versioned SQLite file in which each run is committed as it ends."""

from perfluence.store.columns import Columns
from perfluence.store.connection import make_home
from perfluence.store.store import Store, open_store

__all__ = ["Columns", "Store", "make_home", "open_store"]
