"""Running SPL Conqueror's scripts."""
