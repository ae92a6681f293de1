"""The source code of commits: what uses what, what it states to cost, and what a diff changes."""
