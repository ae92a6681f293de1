"""A script that hands the clauses on stdin to d4 or ganak. Arguments: which, the file to write, a time limit."""

import json
import signal
import sys
from pathlib import Path


def d4(clauses: list[list[int]], variables: int) -> str:
    import py_d4

    return str(py_d4.Solver(clauses, variables).compile().getNNFString())


def ganak(clauses: list[list[int]], variables: int) -> str:
    import pyganak

    sys.set_int_max_str_digits(0)
    counter = pyganak.Counter()
    counter.new_vars(variables)
    counter.add_clauses(clauses)
    return hex(counter.count())  # unlike decimal, this reads back at any length


if __name__ == "__main__":
    _, tool, result, seconds = sys.argv
    if sys.platform != "win32":
        signal.alarm(int(seconds) + 1)  # ends this process even if its parent was killed
    Path(result).write_text({"d4": d4, "ganak": ganak}[tool](*json.load(sys.stdin)), encoding="ascii")
