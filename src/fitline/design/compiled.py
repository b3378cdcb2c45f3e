"""Numba with this project's settings. Importing it takes a while, so do that only when needed."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    """Compile a loop that releases the GIL and may reorder sums. NaN and infinity stay intact."""
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # neither the installation nor the home folder is writable
        return cast(F, numba.njit(**options)(function))
