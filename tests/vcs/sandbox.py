"""Small git repositories for tests."""

import os
import subprocess

from perfluence.vcs import Repository, clean_environment

IDENTITY = {
    "GIT_AUTHOR_NAME": "test",
    "GIT_AUTHOR_EMAIL": "test@example.invalid",
    "GIT_COMMITTER_NAME": "test",
    "GIT_COMMITTER_EMAIL": "test@example.invalid",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
}


class Sandbox:
    def __init__(self, root, init=True):
        self.root = root
        if init:
            root.mkdir(parents=True, exist_ok=True)
            self.git("init", "-q", "-b", "main")

    @property
    def repository(self):
        return Repository.find(self.root)

    def attempt(self, *arguments, **variables):
        return subprocess.run(
            ["git", "-c", "protocol.file.allow=always", *map(str, arguments)],
            cwd=self.root,
            env={**clean_environment(), **IDENTITY, **variables},
            capture_output=True,
            text=True,
        )

    def git(self, *arguments, **variables):
        result = self.attempt(*arguments, **variables)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def write(self, files):
        """Write files; None deletes one."""
        for name, text in files.items():
            path = self.root / name
            if text is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, encoding="utf-8")

    def stage(self, files):
        self.write(files)
        self.git("add", "-A")

    def commit(self, files, message="change", **variables):
        self.stage(files)
        self.git("commit", "-q", "--allow-empty", "-m", message, **variables)
        return self.git("rev-parse", "HEAD")

    def clone(self, destination, *flags):
        self.git("clone", "-q", *flags, self.root.as_uri(), destination)
        return Sandbox(destination, init=False)

    def contents(self):
        """Every file, those in .git included."""
        return {path: path.read_bytes() for path in self.root.rglob("*") if path.is_file()}
