"""Compresses 180 kB of Python's own library. Reading it is part of the import, which is not timed."""

import os
import sysconfig
from pathlib import Path

import brotli

MODULES = ("argparse", "difflib")
TEXT = b"".join(Path(sysconfig.get_path("stdlib"), f"{name}.py").read_bytes() for name in MODULES)
MODES = {"generic": brotli.MODE_GENERIC, "text": brotli.MODE_TEXT, "font": brotli.MODE_FONT}


def compress(quality: int, window: int, mode: str) -> None:
    packed = brotli.compress(TEXT, quality=quality, lgwin=window, mode=MODES[mode])
    Path(os.environ["PACKED"]).write_bytes(packed)
