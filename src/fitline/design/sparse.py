"""The operations of `arrays` for CSR matrices, none of which makes one dense."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

Matrix = Any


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
    return (X.T @ X).toarray()


def column_squares(X: Matrix) -> Any:
    return np.bincount(X.indices, X.data**2, X.shape[1])


def _ones(X: Matrix) -> Matrix:
    return sparse.csr_array(np.ones((X.shape[0], 1)))
