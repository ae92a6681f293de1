"""A script: compiles the clauses on stdin with d4. Its arguments are the file to write and a time limit."""

import json
import signal
import sys
from pathlib import Path

if __name__ == "__main__":
    import py_d4

    if sys.platform != "win32":
        signal.alarm(int(sys.argv[2]) + 1)  # ends this process even if its parent was killed
    clauses, variables = json.load(sys.stdin)
    Path(sys.argv[1]).write_text(py_d4.Solver(clauses, variables).compile().getNNFString(), encoding="ascii")
