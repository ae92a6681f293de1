"""Getting runs in and out of a study's store: `load`, `export` and `merge`."""
