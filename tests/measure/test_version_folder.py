"""Which folder {version.dir} is for a study in a subfolder of a repository."""

import sys

import pytest

from perfluence.data.study import CURRENT, Version
from perfluence.formats.study.reader import read_study
from perfluence.measure.versions import find_code

BUILT = '[run]\ncommand = ["{build.dir}/prog"]\n[build]\ncommand = '


@pytest.mark.parametrize(
    ("text", "folder"),
    [
        ('[run]\ncommand = ["sh", "{version.dir}/prog.sh"]', ""),
        (BUILT + '["make"]', ""),
        (BUILT + '["sh", "prog.sh"]', ""),
        ('[run]\nfunction = "only_in_the_root:main"', ""),
        # These work in the study's folder, whatever the root has.
        (BUILT + '["cargo", "build"]', "bench"),
        (BUILT + '["sh", "-c", "cc prog.c -o {build.dir}/prog"]', "bench"),
        ('[run]\nfunction = "numpy:main"', "bench"),
        ('[run]\nfunction = "only_in_the_root:main"\nenv = { PYTHONPATH = ".." }', "bench"),
    ],
)
def test_it_is_the_root_only_if_the_study_cannot_run_otherwise(tmp_path, monkeypatch, text, folder):
    for name in (".git", "bench", "build", "numpy"):
        (tmp_path / name).mkdir()
    for name in ("Makefile", "prog.sh", "only_in_the_root.py"):
        (tmp_path / name).touch()
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])  # as for a script in the root
    (path := tmp_path / "bench/study.toml").write_text(f"[options]\na = [0, 1]\n{text}\n")
    assert find_code(read_study(path), Version(CURRENT)).folder == tmp_path / folder
