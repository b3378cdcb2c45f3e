"""The operations of `arrays` for CSR matrices, none of which makes one dense."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

Matrix = Any

_LEAST_COMPILED_PAIRS = 200_000


def rows(X: Matrix, which: Any) -> Matrix:
    """A run of rows shares the matrix's values, which SciPy's slicing would copy."""
    if not isinstance(which, slice) or which.step not in (None, 1):
        return X[which]
    chosen = range(X.shape[0])[which]
    starts = X.indptr[chosen.start : chosen.start + len(chosen) + 1]
    view, stored = sparse.csr_array((len(chosen), X.shape[1])), slice(starts[0], starts[-1])
    view.data, view.indices, view.indptr = X.data[stored], X.indices[stored], starts - starts[0]
    return view


def shifted(X: Matrix, origin: Any) -> Matrix:
    if not origin.any():
        return X.copy()
    return X - _ones(X) @ sparse.csr_array(origin[None])


def with_ones(X: Matrix, origin: Any) -> Matrix:
    return sparse.hstack([shifted(X, origin), _ones(X)], format="csr")


def rough_median(X: Matrix) -> Any:
    """Of a few rows. It is 0 for every column that is not stored in most of them."""
    few, median = X[:: -(-X.shape[0] // 15) or 1], np.zeros(X.shape[1])
    common = np.flatnonzero(2 * np.bincount(few.indices) >= few.shape[0])
    if len(common):
        median[common] = np.sort(few[:, common].toarray(), axis=0)[few.shape[0] // 2]
    return median


def scale_rows(X: Matrix, factors: Any, in_place: bool) -> Matrix:
    X = X if in_place else X.copy()
    X.data *= np.repeat(factors, np.diff(X.indptr))
    return X


def gram(X: Matrix) -> Any:
    if X.nnz**2 <= _LEAST_COMPILED_PAIRS * X.shape[0]:
        return (X.T @ X).toarray()
    X, half = X.tocsr(), np.zeros((X.shape[1], X.shape[1]))
    columns = X.indices.view(f"u{X.indices.itemsize}")
    _compiled_pairs()(X.indptr.astype(np.uint64), columns, X.data, half)
    return half + half.T


def _add_pairs(starts: Any, columns: Any, values: Any, half: Any) -> None:
    for i in range(len(starts) - 1):
        for first in range(starts[i], starts[i + 1]):
            row, value = half[columns[first]], values[first]
            row[columns[first]] += value * value / 2
            for second in range(starts[i], first):
                row[columns[second]] += value * values[second]


@cache
def _compiled_pairs() -> Any:
    from fitline.design.compiled import compiled

    return compiled(_add_pairs)


def column_squares(X: Matrix) -> Any:
    return np.bincount(X.indices, X.data**2, X.shape[1])


def _ones(X: Matrix) -> Matrix:
    return sparse.csr_array(np.ones((X.shape[0], 1)))
