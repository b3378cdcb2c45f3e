"""The few operations that differ between NumPy arrays, CSR matrices and tensors."""

from __future__ import annotations

import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = Any
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]

EPS = float(np.finfo(np.float64).eps)


def is_sparse(X: object) -> bool:
    if isinstance(X, np.ndarray):
        return False
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(X))


def is_tensor(X: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(X, torch.Tensor)


def is_dask(X: object) -> bool:
    return type(X).__module__.startswith("dask")


def namespace(X: Array) -> Any:
    """The array API module for `X` and for vectors computed from it."""
    if isinstance(X, np.ndarray) or not is_tensor(X):
        return np
    from array_api_compat import array_namespace

    return array_namespace(X)


def to_numpy(X: Array) -> Array:
    if isinstance(X, np.ndarray):
        return X
    if is_sparse(X):
        return X.toarray()
    return X.detach().cpu().numpy() if is_tensor(X) else np.asarray(X)


def beside(values: Array, X: Array) -> Array:
    """NumPy `values` on the device that holds `X`."""
    if isinstance(X, np.ndarray) or not is_tensor(X):
        return values
    return namespace(X).asarray(np.array(values), device=X.device)


def look_up(table: Array, codes: Array) -> Array:
    """`table[codes]`, in the same kind of array as `codes` where that can hold the table's type."""
    if is_dask(codes):
        return codes.map_blocks(table.take, dtype=table.dtype)
    if is_tensor(codes) and table.dtype.kind in "biuf":
        return beside(table, codes)[codes.long()]
    return table.take(to_numpy(codes))


def class_totals(codes: Array, weight: Array, n_classes: int) -> Floats:
    """The total weight of each class, in host memory."""
    totals = namespace(codes).bincount(codes, weight, minlength=n_classes)
    return np.asarray(to_numpy(totals), dtype=np.float64)


def as_float64(X: Array) -> Array:
    xp = namespace(X)
    return X.astype(np.float64, copy=False) if xp is np else xp.astype(X, xp.float64, copy=False)


def ones_for(X: Array) -> Array:
    """A 1 for each row, on the device that holds `X`."""
    xp = namespace(X)
    return xp.ones(X.shape[0], dtype=xp.float64, device=getattr(X, "device", None))


def _sparse() -> Any:
    from fitline.design import sparse

    return sparse


def take_rows(X: Array, rows: Any) -> Array:
    return _sparse().rows(X, rows) if is_sparse(X) else X[rows]


def shifted(X: Array, origin: Floats) -> Array:
    """A new X − origin. A sparse X fills in only the columns whose origin is not zero."""
    return _sparse().shifted(X, origin) if is_sparse(X) else X - beside(origin, X)


def with_ones(X: Array, origin: Floats) -> Array:
    """A new [X − origin, 1]."""
    if is_sparse(X):
        return _sparse().with_ones(X, origin)
    xp, (n, p) = namespace(X), X.shape
    by_column = xp is np and (p < 16 or X.strides[0] < X.strides[1])
    result = xp.empty((p + 1, n) if by_column else (n, p + 1), dtype=xp.float64, device=X.device)
    result = result.T if by_column else result
    xp.subtract(X, beside(origin, X), out=result[:, :p])
    result[:, p] = 1.0
    return result


def rough_median(X: Array) -> Floats:
    """Of a few rows. Being one of the values, it shifts a constant column to exact zeros."""
    if not X.shape[0]:
        return np.zeros(X.shape[1])
    if is_sparse(X):
        return np.asarray(_sparse().rough_median(X))
    few = np.sort(to_numpy(X[:: -(-X.shape[0] // 15)]), axis=0)
    median: Floats = few[len(few) // 2]
    return median


def scale_rows(X: Array, factors: Array, in_place: bool = True) -> Array:
    """Each row of `X` times its factor."""
    if is_sparse(X):
        return _sparse().scale_rows(X, factors, in_place)
    if not in_place:
        return X * factors[:, None]
    X *= factors[:, None]
    return X


def weighted_sums(weights: Array, X: Array) -> Array:
    """weights @ X. NumPy's `@` keeps the GIL when its result is small, however long the sums."""
    if isinstance(X, np.ndarray):
        if X.flags.forc:
            return np.dot(weights, X)
        if len(weights) == 1:
            return np.einsum("ki,ij->kj", weights, X)
    return (weights[0] @ X)[None] if len(weights) == 1 else weights @ X


def gram(X: Array) -> Array:
    """XᵀX, dense."""
    return _sparse().gram(X) if is_sparse(X) else weighted_sums(X.T, X)


def column_squares(X: Array) -> Array:
    """The diagonal of XᵀX."""
    return _sparse().column_squares(X) if is_sparse(X) else namespace(X).einsum("ij,ij->j", X, X)
