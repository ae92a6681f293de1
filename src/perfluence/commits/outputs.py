"""The tables and pages that `commits` has written into a working tree, which are no part of a change."""

import json
from contextlib import suppress
from pathlib import Path

from perfluence.core.errors import InputError
from perfluence.formats.files import PathLike
from perfluence.measure.fingerprints import file_digest
from perfluence.vcs import Repository


def note_output(output: PathLike) -> None:
    file = Path(output).resolve()
    # Outside a repository, or in one that may only be read, there is nothing to note.
    with suppress(InputError, OSError):
        repository = Repository.find(file)
        digests = {str(path): file_digest(str(path)) for path in (*own_outputs(repository), file)}
        _list_of(repository).parent.mkdir(exist_ok=True)
        _list_of(repository).write_text(json.dumps(digests))


def own_outputs(repository: Repository) -> list[Path]:
    """Those that are still as they were written."""
    try:
        digests = dict(json.loads(_list_of(repository).read_bytes()))
    except (OSError, ValueError, TypeError):
        return []
    return [Path(path) for path, digest in digests.items() if digest and file_digest(path) == digest]


def _list_of(repository: Repository) -> Path:
    return repository.common_dir / "perfluence" / "outputs.json"
