"""Bounds on input, far above what real files need, so that a wrong file is refused quickly."""

MAX_FILE_BYTES = 2 * 1024**3
MAX_UNPACKED_BYTES = 2 * 1024**3
# Studies, feature models and model files are held in memory whole.
MAX_TEXT_BYTES = 256 * 1024**2
# Brackets in an expression, levels of a feature tree, levels of JSON or XML.
MAX_NESTING = 60
MAX_OPTIONS = 200_000
MAX_VALUES_PER_OPTION = 100_000
