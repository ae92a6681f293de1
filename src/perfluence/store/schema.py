"""The store's tables.

Format history:
  1  The first.
"""

FORMAT = 1
APPLICATION_ID = 0x50666C75  # "Pflu"

TABLES = """
CREATE TABLE cells (
    id INTEGER PRIMARY KEY,
    recipe TEXT NOT NULL,
    configuration TEXT NOT NULL,  -- JSON: the active options
    version TEXT NOT NULL,
    workload TEXT NOT NULL,
    machine TEXT NOT NULL,
    inputs TEXT NOT NULL,         -- JSON: the digest of each named file that the run left alone
    UNIQUE (recipe, configuration, version, workload, machine, inputs)
);
CREATE TABLE nodes (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    description TEXT NOT NULL,    -- JSON
    UNIQUE (name, description)
);
CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    uid TEXT NOT NULL UNIQUE,
    cell INTEGER NOT NULL REFERENCES cells,
    node INTEGER NOT NULL REFERENCES nodes,
    purpose TEXT NOT NULL,        -- run, check, bisect or tune
    role TEXT NOT NULL,           -- measurement, warmup or drift
    status INTEGER NOT NULL,      -- 0 ok, 1 failed, 2 timeout
    started REAL NOT NULL,
    seconds REAL NOT NULL,
    metrics TEXT NOT NULL,        -- JSON
    time_limit REAL,
    exit_code INTEGER,
    signal INTEGER,
    stage TEXT NOT NULL,
    reason TEXT NOT NULL,
    output TEXT NOT NULL,
    output_bytes INTEGER NOT NULL,
    load REAL,
    written TEXT,                 -- JSON: the named files that the run changed, and those it created
    retired INTEGER NOT NULL DEFAULT 0  -- set aside by --fresh or --retry-failed
);
CREATE TABLE packs (              -- see columns.py
    last_run INTEGER PRIMARY KEY,
    header TEXT NOT NULL,
    numbers BLOB NOT NULL
);
CREATE INDEX retired_runs ON runs (id) WHERE retired;
CREATE INDEX runs_of_cell ON runs (cell);
CREATE INDEX runs_that_wrote ON runs (written) WHERE written IS NOT NULL;
"""
