"""The public functions `learn`, `predict`, `best` and `evaluate`."""
