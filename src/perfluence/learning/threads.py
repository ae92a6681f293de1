"""Keeps linear algebra on one thread."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any


@cache
def _thread_pools() -> Any:
    """Finding the loaded libraries takes longer than most predictions, so it is done once."""
    import scipy.linalg  # noqa: F401  (its own BLAS must be loaded to be limited)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """Our matrices are small: threads would only wait for each other, and change the last digits."""
    with _thread_pools().limit(limits=1):
        yield
