"""Compiled loops for large row-major arrays. Each makes a single pass."""

from __future__ import annotations

import numpy as np

from fitline.design.arrays import Array, Floats
from fitline.design.compiled import compiled


@compiled
def column_sums(X: Array, weight: Floats, origin: Floats) -> Floats:
    """Σs, Σs·d and Σs·d² for d = x − origin, then the least and greatest x. NaN is skipped."""
    p = X.shape[1]
    seen, total, squares = np.zeros(p), np.zeros(p), np.zeros(p)
    low, high = np.full(p, np.inf), np.full(p, -np.inf)
    for i in range(len(X)):
        for j in range(p):
            x, least, most = X[i, j], low[j], high[j]
            gap, s = (x - origin[j], weight[i]) if x == x else (0.0, 0.0)
            seen[j] += s
            total[j] += s * gap
            squares[j] += s * gap * gap
            low[j], high[j] = x if x < least else least, x if x > most else most
    sums = np.empty((5, p))
    for j in range(p):
        sums[0, j], sums[1, j], sums[2, j] = seen[j], total[j], squares[j]
        sums[3, j], sums[4, j] = low[j], high[j]
    return sums


@compiled
def rescale(X: Array, frames: Floats, out: Array) -> bool:
    """From the origin and unit in frames[:2] to those in frames[2:]. Whether X has an infinity."""
    infinities = 0
    for i in range(len(X)):
        for j in range(X.shape[1]):
            infinities += abs(X[i, j]) == np.inf
            out[i, j] = (X[i, j] - frames[0, j]) / frames[1, j] * frames[3, j] + frames[2, j]
    return infinities > 0


@compiled
def multiply_out(X: Array, columns: Array, parents: Array, has_bias: bool, out: Array) -> None:
    """Each term is a column times an earlier term, or times 1. `out` takes the last of them."""
    terms, skipped = np.ones(len(columns) + 1), len(columns) + 1 - out.shape[1]
    for i in range(len(X)):
        for t in range(len(columns)):
            terms[t + 1] = terms[parents[t]] * X[i, columns[t]]
        for t in range(out.shape[1]):
            out[i, t] = terms[np.uintp(t + skipped)]
        if has_bias:
            out[i, 0] = 1.0
