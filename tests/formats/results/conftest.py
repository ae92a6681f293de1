import csv
import json
from pathlib import Path

import pytest


@pytest.fixture
def imported(cli):
    """Imports contents by label (or one without), and gives the outcome and the rows of table.csv."""

    def call(content=None, *flags, **versions):
        arguments = []
        for label, each in (versions or {"": content}).items():
            path = Path(f"{label}.result")
            path.write_text(each if isinstance(each, str) else json.dumps(each))
            arguments.append(f"{label}={path}" if label else path)
        outcome = cli("import", *arguments, *flags, "-o", "table.csv")
        if outcome.code:
            return outcome, []
        with Path("table.csv").open() as file:
            return outcome, list(csv.DictReader(file))

    return call
