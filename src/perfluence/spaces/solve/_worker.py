"""A script that hands the clauses on stdin to d4 or ganak. Arguments: which, the file to write, a time limit."""

import json
import signal
import sys
from pathlib import Path


def d4_circuit(clauses: list[list[int]], variables: int) -> str:
    import py_d4

    return str(py_d4.Solver(clauses, variables).compile().getNNFString())


def d4_count(clauses: list[list[int]], variables: int) -> str:
    import py_d4

    return hex(int(py_d4.Solver(clauses, variables).count().getResult()))


def ganak_count(clauses: list[list[int]], variables: int) -> str:
    import pyganak

    counter = pyganak.Counter()
    counter.new_vars(variables)
    counter.add_clauses(clauses)
    return hex(counter.count())  # unlike decimal, this reads back at any length


if __name__ == "__main__":
    _, name, result, seconds = sys.argv
    sys.set_int_max_str_digits(0)
    job = {job.__name__: job for job in (d4_circuit, d4_count, ganak_count)}[name]
    if sys.platform != "win32":
        signal.alarm(int(seconds) + 1)  # ends this process even if its parent was killed
    Path(result).write_text(job(*json.load(sys.stdin)), encoding="ascii")
