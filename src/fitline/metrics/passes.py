"""Passes over long arrays in cache-sized pieces, on threads."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from fitline.design.arrays import Array
from fitline.design.threads import ordered_map

T = TypeVar("T")

PIECE = 1 << 16
# Waking threads costs more than a pass over this many pieces.
_FEW_PIECES = 4


def over_rows(function: Callable[[slice], T], n_rows: int, step: int = 0) -> Iterable[T]:
    """`function` of each run of rows, in order. No rows at all make one empty run."""
    step = step or PIECE
    if n_rows <= step:
        return (function(slice(0, n_rows)),)
    runs = [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]
    return map(function, runs) if len(runs) <= _FEW_PIECES else ordered_map(function, runs)


def over_pieces(function: Callable[..., T], *arrays: Array, step: int = 0) -> Iterable[T]:
    """`function` of the same rows of each array. An array that is None stays None."""
    first = arrays[0]
    step = step or max(1, PIECE // (first.shape[1] if first.ndim == 2 else 1))
    if len(first) <= step:
        return (function(*arrays),)
    return over_rows(
        lambda rows: function(*(None if a is None else a[rows] for a in arrays)), len(first), step
    )


def summed(function: Callable[..., T], *arrays: Array, step: int = 0) -> T:
    """The sum of `function` over the pieces."""
    return reduce(operator.add, over_pieces(function, *arrays, step=step))


def mapped(function: Callable[..., Array], dtype: Any, *arrays: Array) -> Array:
    """A new vector of `dtype` that holds `function` of each piece."""
    if len(arrays[0]) <= PIECE:
        return function(*arrays).astype(dtype, copy=False)
    result = np.empty(len(arrays[0]), dtype)

    def fill(out: Array, *pieces: Array) -> None:
        out[:] = function(*pieces)

    list(over_pieces(fill, result, *arrays))
    return result


def extremes(values: Array) -> tuple[Any, Any]:
    """The least and greatest value: NaN if there is one, zeros if there are no values."""
    if values.size <= 4 * PIECE:
        return (values.min(), values.max()) if values.size else (0, 0)
    ends = np.array(list(over_pieces(lambda v: (v.min(), v.max()), values, step=2 * PIECE)))
    return ends.min(), ends.max()


def row_sum(values: Array, weights: Array | None) -> Array:
    """Σ weight · value down the rows, in float64. Unlike `@`, it wakes no BLAS threads."""
    if weights is None:
        return np.einsum("i...->...", values, dtype=np.float64)
    return np.einsum("i,i...->...", weights, values, dtype=np.float64)


def total_weight(weights: Array | None, n_rows: int) -> float:
    return float(n_rows if weights is None else weights.sum(dtype=np.float64))
