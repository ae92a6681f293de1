"""Building a version, once for each rendered command."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from perfluence.core.progress import Progress
from perfluence.data.study import CURRENT
from perfluence.measure import fingerprints
from perfluence.measure.folders import locked, remove
from perfluence.measure.job import BUILD_DIR, VERSION_DIR, BuildStep, Job, digest
from perfluence.measure.stages import Environment, StageError, require_ok


class Builder:
    def __init__(self, inherited: Mapping[str, str], progress: Progress) -> None:
        self._inherited, self._progress = inherited, progress
        self._announced: set[str] = set()
        self._failed: dict[str, StageError] = {}

    def ensure(self, job: Job, step: BuildStep) -> list[str]:
        """Build unless that was done. Returns the names in `job.files` that the build writes."""
        if step.key in self._failed:
            raise self._failed[step.key].with_traceback(None)
        name = digest(job.places[VERSION_DIR]) if step.in_place else step.key
        receipt = Path(job.home, "builds", f"{name}.json")
        if (products := _products_if_current(receipt, job, step)) is not None:
            return products
        receipt.parent.mkdir(parents=True, exist_ok=True)
        with locked(receipt.with_suffix(".lock")):  # workers on other nodes may want the same build
            if (products := _products_if_current(receipt, job, step)) is not None:
                return products
            receipt.unlink(missing_ok=True)
            content = self._build(job, step)
            receipt.write_text(json.dumps(content))
            return list(content["products"])

    def _build(self, job: Job, step: BuildStep) -> dict[str, Any]:
        folder, sources = Path(job.places[BUILD_DIR]), Path(job.places[VERSION_DIR])
        if job.cell.version not in self._announced:
            self._announced.add(job.cell.version)
            self._progress.note(
                "building" if job.cell.version == CURRENT else f"building version {job.cell.version}"
            )
        remove(folder)
        folder.mkdir()
        before, sources_before = fingerprints.signatures(job.files), _source_signatures(sources, step)
        setting = Environment(job.places, self._inherited, step.env, VERSION_DIR)
        try:
            require_ok(setting.run("build", step.command, step.timeout), "build", "the build")
        except StageError as error:
            self._failed[step.key] = error
            raise
        finally:
            written = _source_signatures(sources, step).items() - sources_before.items()
            fingerprints.note_generated_sources(Path(job.home), [path for path, _ in written])
        products = [name for name, now in fingerprints.signatures(job.files).items() if now != before[name]]
        read = [name for name in step.files if before[name] is not None and name not in products]
        # What an in-place build wrote can be overwritten or cleaned away behind our back.
        kept = [name for name in products if step.in_place and name not in step.files]
        digests = {name: fingerprints.file_digest(job.files[name]) for name in (*read, *kept)}
        return {"key": step.key, "products": products, "digests": digests}


def _source_signatures(folder: Path, step: BuildStep) -> dict[str, fingerprints.Signature | None]:
    paths = fingerprints.source_files(folder) if step.watch_sources else ()
    return {path: fingerprints.signature(path) for path in paths}


def _products_if_current(receipt: Path, job: Job, step: BuildStep) -> list[str] | None:
    try:
        content = json.loads(receipt.read_text())
    except (OSError, ValueError):
        return None
    current = (
        content["key"] == step.key
        and Path(job.places[BUILD_DIR]).is_dir()
        and all(
            fingerprints.file_digest(job.files[name]) == known
            for name, known in content["digests"].items()
            if name in job.files
        )
        and all(Path(job.files[name]).exists() for name in content["products"] if name in job.files)
    )
    return content["products"] if current else None
