"""Git, as the rest of perfluence sees it. Nothing here writes to the user's repository."""

from perfluence.vcs.git import clean_environment
from perfluence.vcs.repository import Commit, Repository
from perfluence.vcs.snapshot import Snapshot

__all__ = ["Commit", "Repository", "Snapshot", "clean_environment"]
