"""`commits predict`: what a pending commit will do to the test time."""

from dataclasses import replace

from perfluence.commits.forecast import Forecast, Pending, forecast
from perfluence.commits.project import Project, open_project, pace_settings
from perfluence.commits.sources.codebase import Codebase
from perfluence.core.errors import InputError
from perfluence.core.progress import SILENT, Progress
from perfluence.data.run import Status
from perfluence.formats.files import PathLike


def predict(
    ref: str | None = None,
    *,
    staged: bool = False,
    base: str | None = None,
    method: str = "auto",
    regressor: str | None = None,
    representation: str | None = None,
    verify: bool = False,
    timeout: float | None = None,
    seed: int = 0,
    repository: PathLike = ".",
    store: PathLike | None = None,
    progress: Progress = SILENT,
) -> Forecast:
    """Forecast the working tree, the staged changes or the commit `ref`, from earlier commits only."""
    if staged and ref:
        raise InputError("--staged and a commit name two different changes", remedy="Give one of them.")
    pace = pace_settings(method, regressor, representation, seed)
    with open_project(repository, store) as project:
        pending = _pending(project, ref, staged, base)
        history = project.history(pending.base)
        result = forecast(method, project.method(pace), project.sources, history.records, pending, progress)
        own = project.store.current().get(project.repository.resolve(ref)) if ref else None
        measured = own.seconds if own and own.status is Status.OK else None
        result = replace(result, measured=measured, notes=(*history.notes, *result.notes))
        if verify:
            # Imported here to keep the means of running programs out of a hook's start-up time.
            from perfluence.commits.verify import verified

            return verified(result, pending, history.records, project, timeout, progress)
        return result


def _pending(project: Project, ref: str | None, staged: bool, base: str | None) -> Pending:
    repo = project.repository
    if ref is None:
        label, files = (
            ("the staged changes", repo.staged()) if staged else ("the working tree", repo.working_tree())
        )
        start = repo.merge_base(base, "HEAD") if base else repo.resolve("HEAD")
        return Pending(label, start, Codebase(project.sources, files))
    commit = repo.log(repo.resolve(ref), limit=1)[0]
    start = repo.merge_base(base, commit.id) if base else commit.id
    if start == commit.id:
        if not commit.parents:
            raise InputError(f"{ref} has no earlier commit to learn from", remedy="Name a later commit.")
        start = commit.parents[0]
    return Pending(f"commit {commit.id[:10]}", start, project.sources.at(commit.id))
