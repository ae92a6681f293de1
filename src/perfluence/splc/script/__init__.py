"""SPL Conqueror's automation scripts, read whole and checked before anything runs."""
