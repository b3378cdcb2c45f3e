"""Compiled loops for large arrays. Each makes a single pass."""

from __future__ import annotations

import numpy as np

from fitline.design.arrays import Array, Floats, Indices
from fitline.design.compiled import compiled

_LANES = 128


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
def column_sums_by_column(X: Array, weight: Floats, origin: Floats) -> Floats:
    """As `column_sums`, where a column's values lie together."""
    sums, low, high = np.empty((5, X.shape[1])), np.empty(_LANES), np.empty(_LANES)
    for j in range(X.shape[1]):
        column, shift, seen, total, squares = (
            np.ascontiguousarray(X[:, j]),
            origin[j],
            0.0,
            0.0,
            0.0,
        )
        for i in range(len(column)):
            gap, s = column[i] - shift, weight[i]
            gap, s = (gap, s) if gap == gap else (0.0, 0.0)
            seen, total, squares = seen + s, total + s * gap, squares + s * gap * gap
        low[:], high[:] = np.inf, -np.inf
        for start in range(0, len(column), _LANES):
            part = column[start : start + _LANES]
            for i in range(len(part)):
                x, least, most = part[i], low[i], high[i]
                low[i], high[i] = x if x < least else least, x if x > most else most
        sums[0, j], sums[1, j], sums[2, j] = seen, total, squares
        sums[3, j], sums[4, j] = low.min(), high.max()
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
def rescale_by_column(X: Array, frames: Floats, out: Array, first: int) -> bool:
    """As `rescale`, into the rows from `first` on of a column-major array."""
    infinities = 0
    for j in range(X.shape[1]):
        column, written = np.ascontiguousarray(X[:, j]), out.T[j][first:]
        origin, unit, new_origin, new_unit = frames[0, j], frames[1, j], frames[2, j], frames[3, j]
        for i in range(len(column)):
            infinities += abs(column[i]) == np.inf
            written[i] = (column[i] - origin) / unit * new_unit + new_origin
    return infinities > 0


@compiled
def multiply_out(X: Array, columns: Array, parents: Array, out: Array) -> None:
    """Each term is a column times an earlier term, or times 1. `out` takes the last of them."""
    terms, skipped = np.ones(len(columns) + 1), len(columns) + 1 - out.shape[1]
    for i in range(len(X)):
        for t in range(len(columns)):
            terms[t + 1] = terms[parents[t]] * X[i, columns[t]]
        for t in range(out.shape[1]):
            out[i, t] = terms[np.uintp(t + skipped)]


@compiled
def multiply_out_by_column(X: Array, columns: Array, parents: Array, out: Array) -> None:
    """As `multiply_out`, into rows of a column-major array."""
    lanes = min(len(X), 4 * _LANES)
    terms, skipped = np.ones((len(columns) + 1, lanes)), len(columns) + 1 - out.shape[1]
    for start in range(0, len(X), lanes):
        inputs, written = X[start : start + lanes].T.copy(), out[start : start + lanes]
        for t in range(len(columns)):
            made, parent, column = terms[t + 1], terms[parents[t]], inputs[columns[t]]
            for i in range(len(column)):
                made[i] = parent[i] * column[i]
        for t in range(out.shape[1]):
            made, target = terms[t + skipped], np.ascontiguousarray(written[:, t])
            for i in range(len(target)):
                target[i] = made[i]


@compiled
def multiply_sparse(
    csr: tuple[Floats, Indices, Indices],
    shifts: Indices,
    firsts: Indices,
    gap: int,
    out: tuple[Array, Array, Indices],
) -> None:
    """Each row's products of stored values, written from out[2][row] on, degree by degree.

    Column j times term t of degree d + 1 is term t + shifts[d, j] of the next, and term 0 of degree
    d + 1 is the output column firsts[d] (negative if unwanted). A `gap` of 1 leaves out powers.
    """
    (values, columns, starts), (products, places, positions) = csr, out
    for row in range(len(starts) - 1):
        x, own = values[starts[row] : starts[row + 1]], columns[starts[row] : starts[row + 1]]
        terms, numbers, runs, at = x, own, np.arange(len(x) + 1), np.uintp(positions[row])
        for d in range(len(firsts)):
            if d:
                size, count = len(x) * len(terms) - runs[gap : len(x) + gap].sum(), 0
                made, made_numbers = np.empty(size), np.empty(size, np.intp)
                for e in range(len(x)):
                    begin, runs[e], shift = runs[e + gap], count, shifts[d - 1, own[e]]
                    for t in range(begin, len(terms)):
                        made[count], made_numbers[count] = x[e] * terms[t], shift + numbers[t]
                        count += 1
                terms, numbers, runs[-1] = made, made_numbers, count
            for t in range(len(terms) if firsts[d] >= 0 else 0):
                products[at], places[at] = terms[t], firsts[d] + numbers[t]
                at += np.uintp(1)
