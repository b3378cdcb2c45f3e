"""The one product that moments and Hessians both need."""

from __future__ import annotations

import numpy as np

from fitline.design.arrays import Array, Floats, gram, scale_rows, shifted, to_numpy, weighted_sums


def augmented_gram(X: Array, origin: Floats, extra: Array, root: Array, compiled: bool) -> Floats:
    """DᵀD for D = root·[X − origin, extraᵀ], where `root` may be None for ones."""
    p = X.shape[1]
    if compiled and isinstance(X, np.ndarray):
        from fitline.design.gram_kernel import compiled_gram

        return compiled_gram(X, origin, extra, np.ones(len(X)) if root is None else root)
    X = shifted(X, origin)
    if root is not None:
        X, extra = scale_rows(X, root), extra * root
    total = np.empty((p + len(extra), p + len(extra)))
    total[:p, :p], total[p:, p:] = to_numpy(gram(X)), to_numpy(extra @ extra.T)
    total[p:, :p] = to_numpy(weighted_sums(extra, X))
    total[:p, p:] = total[p:, :p].T
    return total


def plain_gram(X: Array, compiled: bool) -> Floats:
    if compiled and isinstance(X, np.ndarray):
        return augmented_gram(X, np.zeros(X.shape[1]), np.empty((0, len(X))), None, compiled)
    return np.asarray(to_numpy(gram(X)))
