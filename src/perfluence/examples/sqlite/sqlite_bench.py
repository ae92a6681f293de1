"""A small shop's database under Python's own SQLite. As a script, it makes the database."""

import os
import random
import sqlite3
import sys
from contextlib import closing

ORDERS, CUSTOMERS = 30_000, 3_000
TRANSACTIONS, ROWS_PER_TRANSACTION = 30, 20
LOOK_UPS = 2_000


def create(path: str, page_size: int) -> None:
    chance = random.Random(0)
    orders = (
        (chance.randrange(CUSTOMERS), chance.random(), chance.randbytes(50).hex()) for _ in range(ORDERS)
    )
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(f"PRAGMA page_size = {page_size}")
        database.execute(
            "CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER, price REAL, note TEXT)"
        )
        database.executemany("INSERT INTO orders VALUES (NULL, ?, ?, ?)", orders)
        database.execute("CREATE INDEX by_customer ON orders (customer)")


def write(database: sqlite3.Connection, chance: random.Random) -> None:
    for _ in range(TRANSACTIONS):
        with database:
            for _ in range(ROWS_PER_TRANSACTION):
                database.execute(
                    "INSERT INTO orders VALUES (NULL, ?, 1, 'new')", [chance.randrange(CUSTOMERS)]
                )
                database.execute(
                    "UPDATE orders SET price = price + 1 WHERE id = ?", [chance.randrange(ORDERS)]
                )


def read(database: sqlite3.Connection, chance: random.Random) -> None:
    for _ in range(LOOK_UPS):
        database.execute(
            "SELECT sum(price) FROM orders WHERE customer = ?", [chance.randrange(CUSTOMERS)]
        ).fetchall()
    database.execute("SELECT count(DISTINCT note) FROM orders WHERE id % 4 = 0").fetchall()


def work(workload: str, page_size: int, cache_kib: int, mmap: bool, **pragmas: str) -> None:
    """What is timed. The page size is already in the file."""
    settings = {**pragmas, "cache_size": -cache_kib, "mmap_size": 2**28 if mmap else 0}
    with closing(sqlite3.connect(os.environ["DATABASE"])) as database:
        for name, value in settings.items():
            database.execute(f"PRAGMA {name} = {value}")
        {"write": write, "read": read}[workload](database, random.Random(1))


if __name__ == "__main__":
    create(sys.argv[1], int(sys.argv[2]))
