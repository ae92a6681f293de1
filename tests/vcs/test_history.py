import pytest

from perfluence.core.errors import InputError
from perfluence.vcs import Repository


def test_find_from_a_file_in_a_subfolder(box):
    box.commit({"a/b.txt": "1"})
    assert Repository.find(box.root / "a/b.txt").root == box.root.resolve()


def test_outside_a_repository_the_remedy_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    with pytest.raises(InputError, match="git init"):
        Repository.find(tmp_path)


def test_every_kind_of_ref_resolves_to_the_commit(box):
    first = box.commit({"a": "1"}, "the first")
    box.git("tag", "-a", "v1", "-m", "annotated")
    box.commit({"a": "2"})
    for ref in ("v1", "HEAD~1", "main^", first[:8], ":/the first"):
        assert box.repository.resolve(ref) == first


@pytest.mark.parametrize(
    "ref", ["nope", "", "--all", "--output=x", "^HEAD", "HEAD:a", "HEAD..HEAD", "0" * 40]
)
def test_what_is_no_commit_is_refused(box, ref):
    box.commit({"a": "1"})
    with pytest.raises(InputError, match="not a commit"):
        box.repository.resolve(ref)


def test_an_empty_repository_says_so(box):
    with pytest.raises(InputError, match="no commits yet"):
        box.repository.resolve("HEAD")


def test_a_shallow_clone_says_how_to_deepen_it(box, tmp_path):
    box.commit({"a": "1"})
    box.commit({"a": "2"})
    with pytest.raises(InputError, match="--unshallow"):
        box.clone(tmp_path / "shallow", "--depth=1").repository.resolve("HEAD~1")


def test_log_follows_parents_and_not_dates(box):
    ids = [
        box.commit({"a": year}, f"in {year}\n\nbody\nof {year}", GIT_COMMITTER_DATE=f"{year}-01-01T00:00:00")
        for year in ("2020", "2005", "2010")
    ]
    log = box.repository.log("HEAD")
    assert [commit.id for commit in log] == ids[::-1]
    assert (log[0].parents, log[0].subject, log[0].body) == ((ids[1],), "in 2010", "body\nof 2010")
    assert [commit.id for commit in box.repository.log(f"{ids[0]}..main")] == [ids[2], ids[1]]
    assert len(box.repository.log(limit=2)) == 2


def test_branches_and_merges(box):
    fork = box.commit({"a": "1"})
    box.git("switch", "-qc", "side")
    side = box.commit({"b": "1"})
    box.git("switch", "-q", "main")
    main = box.commit({"a": "2"})
    repository = box.repository
    assert repository.merge_base("main", "side") == fork
    assert repository.is_ancestor(fork, "side")
    assert not repository.is_ancestor("side", "main")
    box.git("merge", "-q", "side", "-m", "merge")
    assert [commit.id for commit in repository.log(first_parent=True)][1:] == [main, fork]
    assert side in [commit.id for commit in repository.log()]


def test_main_branch_is_the_default_of_the_remote(box, tmp_path):
    box.commit({"a": "1"})
    assert box.repository.main_branch() == "main"
    box.git("branch", "-m", "stable")
    assert box.clone(tmp_path / "clone").repository.main_branch() == "origin/stable"
    with pytest.raises(InputError, match="no branch called main"):
        box.repository.main_branch()
