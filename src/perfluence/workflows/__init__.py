"""The public API: joins files, store, measuring and analysis."""
