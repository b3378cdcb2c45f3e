"""Minimise wᵀGw/2 − bᵀw + α·Σⱼ (l1ⱼ·|wⱼ| + l2ⱼ·wⱼ²/2), with wⱼ ≥ 0 where `bounded`.

Coordinate descent (Friedman, Hastie and Tibshirani, 2010) runs while it is cheaper than factoring
the support. An active-set method then finishes exactly (Lee, Battle, Raina and Ng, 2007): solve on
the support, cut the step at the first sign change, let the violators in. Along a lasso path the
factor is updated instead of being made again.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from fitline.design.arrays import Floats, Indices
from fitline.design.compiled import compiled

Flags = NDArray[np.bool_]

_NOISE = 1e-14  # of a slope, beside the terms that it sums
_SETTLED = 1e-13
_LEAST_PIVOT = 1e-14
_DEPENDENT = 1e-10


def minimise_quadratic(
    G: Floats,
    b: Floats,
    l1: Floats,
    l2: Floats,
    bounded: Flags,
    alphas: Floats,
    start: Floats,
    max_rounds: int,
) -> tuple[Floats, Indices]:
    """The minimiser for each α, and the rounds it took: more than `max_rounds` if it ran out."""
    scale = np.sqrt(G.diagonal())
    scale[scale == 0] = 1.0
    scaled = np.ascontiguousarray(G / scale / scale[:, None])
    start = np.where(bounded, np.maximum(start, 0.0), start) * scale
    coefs, rounds = np.empty((len(alphas), len(b))), np.empty(len(alphas), np.intp)
    slope, upper = np.empty_like(start), np.empty_like(scaled)
    order, varies, size = np.empty(len(b), np.intp), bool(l2.any()), 0
    b, l1, l2 = b / scale, l1 / scale, l2 / scale**2
    for i, alpha in enumerate(alphas):
        size, rounds[i] = _minimise(
            scaled, b, alpha * l1, alpha * l2, bounded, start, slope,
            upper, order, 0 if varies else size, max_rounds,
        )  # fmt: skip
        coefs[i] = start
    return coefs / scale, rounds


@compiled
def _minimise(
    G: Floats,
    b: Floats,
    l1: Floats,
    l2: Floats,
    bounded: Flags,
    w: Floats,
    slope: Floats,
    upper: Floats,
    order: Indices,
    size: int,
    max_rounds: int,
) -> tuple[int, int]:
    """Improve `w` in place. `upper` is the Cholesky factor of the columns `order[:size]`."""
    p = len(w)
    noise = _set_slope(G, b, w, slope)
    sweeps, work = 0, 0.0
    while size == 0:
        change, support, length = _sweep(G, l1, l2, bounded, w, slope, noise, False)
        sweeps += 1
        work += support * p
        if change <= _SETTLED * length:
            return 0, 1
        if sweeps >= 3 and work > support**3 / 6:
            noise = _set_slope(G, b, w, slope)
            break
    step, factored = np.empty(p), np.zeros(p, np.bool_)
    for i in range(size):
        factored[order[i]] = True
    rounds = 1
    while rounds <= max_rounds:
        # Tiny pivots would amplify each other's rounding, so dependent columns enter one by one.
        dependent = False
        for j in range(p):
            if w[j] != 0 and not factored[j] and not dependent:
                dependent = _append(G[j], G[j, j] + l2[j], upper, order, size, step)
                order[size], factored[j] = j, True
                size += 1
        while True:
            for i in range(size - 1, -1, -1):
                if w[order[i]] == 0:
                    factored[order[i]] = False
                    _delete(upper, order, size, i)
                    size -= 1
            cut = _step_on_support(l1, l2, bounded, w, slope, upper, order, size, step)
            if not cut:
                break
        noise = _set_slope(G, b, w, slope)
        if dependent:
            continue
        if _sweep(G, l1, l2, bounded, w, slope, noise, True)[0] == 0:
            return size, rounds
        rounds += 1
    return 0, max_rounds + 1


@compiled
def _set_slope(G: Floats, b: Floats, w: Floats, slope: Floats) -> float:
    """slope = b − G·w. Returns the size of its rounding error."""
    bulk = 0.0
    for j in range(len(w)):
        slope[j] = b[j]
    for j in range(len(w)):
        if w[j] != 0:
            _subtract(slope, G[j], w[j])
            bulk += abs(w[j])
    return _NOISE * bulk


@compiled
def _sweep(
    G: Floats,
    l1: Floats,
    l2: Floats,
    bounded: Flags,
    w: Floats,
    slope: Floats,
    noise: float,
    zeros_only: bool,
) -> tuple[float, int, float]:
    """Minimise along each coordinate. Returns the largest change, the support's size and ‖w‖∞."""
    change, support, length = 0.0, 0, 0.0
    for j in range(len(w)):
        if zeros_only and w[j] != 0:
            continue
        pull = slope[j] + G[j, j] * w[j]
        excess = (pull if bounded[j] else abs(pull)) - l1[j]
        new = 0.0
        if G[j, j] > 0 and excess > (noise + _NOISE * l1[j] if w[j] == 0 else 0.0):
            new = np.copysign(excess, pull) / (G[j, j] + l2[j])
            support += 1
        if new != w[j]:
            _subtract(slope, G[j], new - w[j])
            change = max(change, abs(new - w[j]))
            w[j] = new
        length = max(length, abs(new))
    return change, support, length


@compiled
def _step_on_support(
    l1: Floats,
    l2: Floats,
    bounded: Flags,
    w: Floats,
    slope: Floats,
    upper: Floats,
    order: Indices,
    size: int,
    step: Floats,
) -> bool:
    """Move towards the minimum for the present signs. True if a coefficient reached 0 first."""
    for i in range(size):
        j = order[i]
        step[i] = slope[j] - l2[j] * w[j] - np.copysign(l1[j], w[j])
    _solve_transposed(upper, size, step)
    for i in range(size - 1, -1, -1):
        row, later, total = upper[i, i + 1 : size], step[i + 1 : size], 0.0
        for k in range(len(row)):
            total += row[k] * later[k]
        step[i] = (step[i] - total) / upper[i, i]
    length, first = 1.0, -1
    for i in range(size):
        j = order[i]
        if (l1[j] > 0 or bounded[j]) and step[i] * w[j] < 0 and -w[j] / step[i] <= length:
            length, first = -w[j] / step[i], i
    for i in range(size):
        j = order[i]
        # The step removes this share of each optimality residual, so no product with G is needed.
        left = (1 - length) * (slope[j] - l2[j] * w[j] - np.copysign(l1[j], w[j]))
        new = w[j] + length * step[i]
        crossed = (l1[j] > 0 or bounded[j]) and new * w[j] < 0
        w[j] = 0.0 if i == first or crossed else new
        slope[j] = left + l2[j] * w[j] + np.copysign(l1[j], w[j])
    return first >= 0


@compiled
def _append(
    products: Floats, diagonal: float, upper: Floats, order: Indices, size: int, column: Floats
) -> bool:
    """True if the column depends on those in the factor."""
    for i in range(size):
        column[i] = products[order[i]]
    _solve_transposed(upper, size, column)
    pivot = diagonal
    for i in range(size):
        upper[i, size] = column[i]
        pivot -= column[i] ** 2
    # A dependent column gets a tiny pivot, so the step follows the relation until a sign changes.
    upper[size, size] = np.sqrt(max(abs(pivot), _LEAST_PIVOT * diagonal))
    return pivot < _DEPENDENT * diagonal


@compiled
def _delete(upper: Floats, order: Indices, size: int, position: int) -> None:
    for i in range(size):
        row = upper[i, max(i - 1, position) : size]
        for k in range(len(row) - 1):
            row[k] = row[k + 1]
    for i in range(position, size - 1):
        order[i] = order[i + 1]
        top, bottom = upper[i, i : size - 1], upper[i + 1, i : size - 1]
        radius = np.hypot(top[0], bottom[0])
        cos, sin = top[0] / radius, bottom[0] / radius
        for k in range(len(top)):
            top[k], bottom[k] = cos * top[k] + sin * bottom[k], cos * bottom[k] - sin * top[k]


@compiled
def _solve_transposed(upper: Floats, size: int, values: Floats) -> None:
    for i in range(size):
        values[i] /= upper[i, i]
        _subtract(values[i + 1 : size], upper[i, i + 1 : size], values[i])


@compiled
def _subtract(values: Floats, row: Floats, amount: float) -> None:
    for k in range(len(values)):
        values[k] -= amount * row[k]
