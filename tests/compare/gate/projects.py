"""Small projects whose program prints its own metric, so that no test depends on the clock."""

STUDY = """
metric = "cost"
[options]
cache = [false, true]
codec = ["a", "b", "c"]
[run]
command = ["sh", "{version.dir}/prog.sh", "{cache}", "{codec}"]
[metrics]
cost = { regex = 'cost=([0-9.]+)' }
"""
BUILT = STUDY.replace("prog.sh", "built.sh") + '[build]\ncommand = ["sh", "build.sh"]\n'
BUILD = "cp prog.sh built.sh\n"
CORNER = {"cache": [1], "codec": ["b"]}


def program(cost=10, corner=""):
    """`corner` is shell text that runs when the cache is on and the codec is b."""
    return f'cost={cost}\nif [ "$1$2" = 1b ]; then {corner or ":"}; fi\necho "cost=$cost"\n'


def own_files(box):
    """All of the user's files, git's included."""
    return {path: data for path, data in box.contents().items() if ".perfluence" not in path.parts}
