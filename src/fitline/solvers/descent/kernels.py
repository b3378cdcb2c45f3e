"""The loops of descent, compiled. θ has a row [w, b] for each output and is changed in place.

Every loop makes the same update, with g the batch's mean gradient:

    θ ← shrink(θ − rate·pace·(g + drift + l2·θ),  rate·pace·l1)
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fitline.design.arrays import Array, Floats, Indices
from fitline.design.compiled import compiled

_ROWS_AHEAD = 4
_LINE_BYTES = 64
_PACE, _DECAY, _THRESHOLD, _DONE, _W, _ANCHOR, _PUSH = range(7)  # the last three for each output


class Rule(NamedTuple):
    """Arrays have a value for each column of θ."""

    pace: Floats
    l1: Floats
    l2: Floats
    positive: bool
    is_squared: bool
    steepest: float  # if not 0, no row's step may overshoot a loss that curves this much
    anchor: Floats  # if it has rows, g is taken less its value at this θ
    drift: Floats


class Rows(NamedTuple):
    order: Indices
    y: Floats  # rows × targets, or a column of class codes
    weight: Floats  # relative to the mean; empty if they are all 1
    batch_size: int


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_: Any, address: Any) -> Any:
    """Start loading memory that will be needed soon. Shuffled rows defeat the processor's guess."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, word = ir.PointerType(ir.IntType(8)), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(function, [builder.inttoptr(arguments[0], pointer), *map(word, (0, 3, 1))])

    return types.void(types.intp), generate


@compiled
def _shrunk(value: float, threshold: float, positive: bool) -> float:
    if value > threshold or math.isnan(value):
        return value - threshold
    return value + threshold if value < -threshold and not positive else 0.0


@compiled
def _residual(z: float, anchored: float, y: float, is_squared: bool, is_anchored: bool) -> float:
    """f − y, or f less the anchor's f."""
    if is_anchored:
        y = anchored if is_squared else 1.0 / (1.0 + math.exp(-anchored))
    return (z if is_squared else 1.0 / (1.0 + math.exp(-z))) - y


@compiled
def _softmax_residuals(z: Floats, label: float, is_anchored: bool) -> None:
    """As `_residual`, in place of the scores z[0]. Those of the anchor are z[1]."""
    for side in range(1 + is_anchored):
        top, total = -math.inf, 0.0
        for k in range(z.shape[1]):
            top = max(top, z[side, k])
        for k in range(z.shape[1]):
            z[side, k] = math.exp(z[side, k] - top)
            total += z[side, k]
        for k in range(z.shape[1]):
            z[side, k] /= total
    for k in range(z.shape[1]):
        z[0, k] -= z[1, k] if is_anchored else 1.0 * (label == k)


@compiled
def _share(rate: float, weight: float, batch: int, curvature: float) -> float:
    """What a row's residual is multiplied by."""
    share = rate * weight / batch
    return share / max(1.0, share * curvature)


@compiled
def dense_steps(
    theta: Floats, X: Array, centre: Floats, rows: Rows, rule: Rule, rate: float
) -> None:
    order, y, weight, batch_size = rows
    pace, l1, l2, positive, is_squared, steepest, anchor, drift = rule
    n_outputs, p, is_anchored = len(theta), X.shape[1], len(anchor) > 0
    decay, push, threshold = 1.0 - rate * pace * l2, rate * pace * drift, rate * pace * l1
    shrinks = positive or threshold.any()
    x, z, pull = np.empty(p), np.zeros((2, n_outputs)), np.zeros_like(theta)
    fixed = anchor if is_anchored else drift
    address, row_bytes = np.intp(X.ctypes.data), X.strides[0]
    for first in range(0, len(order), batch_size):
        last = min(first + batch_size, len(order)) - 1
        for i in range(first, last + 1):
            row, ahead = order[i], order[min(i + _ROWS_AHEAD, len(order) - 1)]
            for offset in range(0, min(row_bytes, 2048) + _LINE_BYTES - 1, _LINE_BYTES):
                _prefetch(address + ahead * row_bytes + offset)
            size = 0.0
            for k in range(n_outputs):
                size, score, anchored = pace[p], theta[k, p], fixed[k, p]
                for j in range(p):
                    value = X[row, j] - centre[j]
                    x[j] = value * pace[j]
                    size += value * value * pace[j]
                    score += value * theta[k, j]
                    anchored += value * fixed[k, j]
                z[0, k], z[1, k] = score, anchored
            if is_squared or n_outputs == 1:
                for k in range(n_outputs):
                    z[0, k] = _residual(z[0, k], z[1, k], y[row, k], is_squared, is_anchored)
            else:
                _softmax_residuals(z, y[row, 0], is_anchored)
            importance = weight[row] if len(weight) else 1.0
            share = _share(rate, importance, last + 1 - first, steepest * size)
            for k in range(n_outputs):
                r = share * z[0, k]
                if batch_size == 1:
                    for j in range(p):
                        theta[k, j] = decay[j] * theta[k, j] - push[k, j] - r * x[j]
                    theta[k, p] -= push[k, p] + r * pace[p]
                else:
                    for j in range(p):
                        pull[k, j] += r * x[j]
                    pull[k, p] += r * pace[p]
        for k in range(n_outputs):
            if batch_size > 1:
                for j in range(p + 1):
                    theta[k, j] = decay[j] * theta[k, j] - push[k, j] - pull[k, j]
                    pull[k, j] = 0.0
            if shrinks:
                for j in range(p):
                    theta[k, j] = _shrunk(theta[k, j], threshold[j], positive)


@compiled
def _geometric_sum(decay: float, count: float) -> float:
    """1 + a + a² + … to `count` terms, where a = 1 − decay."""
    if decay * count < 1e-3:
        return count * (1.0 - (count - 1) * decay / 2 * (1.0 - (count - 2) * decay / 3))
    return (1.0 - math.pow(1.0 - decay, count)) / decay


@compiled
def _caught_up(
    w: float, count: float, decay: float, push: float, threshold: float, positive: bool
) -> float:
    """w after `count` steps whose rows lack its column. It is linear between changes of sign."""
    if not (threshold or positive):
        return w - (decay * w + push) * _geometric_sum(decay, count)
    while count > 0:
        before, w = w, _shrunk(w - decay * w - push, threshold, positive)
        count -= 1
        if w == before or math.isnan(w):
            break
        if w == 0 or decay >= 1:
            continue
        speed = decay * w + push + math.copysign(threshold, w)
        end = w - speed * _geometric_sum(decay, count)
        if end * w > 0:
            return end
        reach = math.log1p(-decay * w / speed) / math.log1p(-decay) if decay else w / speed
        steps = np.floor(reach) if 0 <= reach < count else 0.0
        w, count = w - speed * _geometric_sum(decay, steps), count - steps
    return w


@compiled
def _packed(theta: Floats, rule: Rule, rate: float) -> Floats:
    """All that concerns a column, side by side: with one output, in one line of the cache."""
    width = _W + 3 * len(theta) + 1
    cells = np.empty(theta.shape[1] * width + 8)
    first = -np.intp(cells.ctypes.data) // 8 % 8
    state = cells[first : first + theta.shape[1] * width].reshape(-1, width)
    for j in range(len(state)):
        step = rate * rule.pace[j]
        state[j, _PACE], state[j, _DONE] = rule.pace[j], 0.0
        state[j, _DECAY], state[j, _THRESHOLD] = step * rule.l2[j], step * rule.l1[j]
        for k in range(len(theta)):
            state[j, _W + 3 * k], state[j, _PUSH + 3 * k] = theta[k, j], step * rule.drift[k, j]
            state[j, _ANCHOR + 3 * k] = rule.anchor[k, j] if len(rule.anchor) else 0.0
    return state


@compiled
def sparse_steps(
    theta: Floats, csr: tuple[Floats, Array, Array], rows: Rows, rule: Rule, rate: float
) -> None:
    """As `dense_steps`, but a column's penalty and drift wait until a row has that column."""
    (values, columns, starts), (order, y, weight, batch_size) = csr, rows
    n_outputs, p, is_anchored = len(theta), theta.shape[1] - 1, len(rule.anchor) > 0
    state, positive, step = _packed(theta, rule, rate), rule.positive, 0.0
    shrinks = positive or rule.l1.any()
    z, pulls = np.zeros((2, n_outputs)), np.empty((min(batch_size, len(order)), n_outputs))
    for first in range(0, len(order), batch_size):
        count = min(batch_size, len(order) - first)
        for i in range(first, first + count):
            row, size, ahead = order[i], 0.0, order[min(i + 1, len(order) - 1)]
            further = np.intp(starts[order[min(i + _ROWS_AHEAD, len(order) - 1)]])
            for line in range(4):
                _prefetch(np.intp(values.ctypes.data) + further * 8 + line * _LINE_BYTES)
                _prefetch(np.intp(columns.ctypes.data) + further * columns.itemsize + line * 32)
            for at in range(starts[ahead], starts[ahead + 1]):
                _prefetch(np.intp(state.ctypes.data) + np.intp(columns[at]) * state.strides[0])
            for k in range(n_outputs):
                w, anchor, push = _W + 3 * k, _ANCHOR + 3 * k, _PUSH + 3 * k
                size, score, anchored = state[p, _PACE], state[p, w], state[p, anchor]
                for at in range(starts[row], starts[row + 1]):
                    j, x = columns[at], values[at]
                    state[j, w] = _caught_up(
                        state[j, w], step - state[j, _DONE], state[j, _DECAY], state[j, push],
                        state[j, _THRESHOLD], positive,
                    )  # fmt: skip
                    if k == n_outputs - 1:
                        state[j, _DONE] = step
                    size += x * x * state[j, _PACE]
                    score += x * state[j, w]
                    anchored += x * state[j, anchor]
                z[0, k], z[1, k] = score, anchored
            if rule.is_squared or n_outputs == 1:
                for k in range(n_outputs):
                    z[0, k] = _residual(z[0, k], z[1, k], y[row, k], rule.is_squared, is_anchored)
            else:
                _softmax_residuals(z, y[row, 0], is_anchored)
            share = _share(rate, weight[row] if len(weight) else 1.0, count, rule.steepest * size)
            for k in range(n_outputs):
                pulls[i - first, k] = share * z[0, k]
        for k in range(n_outputs):
            w, push = _W + 3 * k, _PUSH + 3 * k
            begun = -1.0 - k  # marks the columns whose step has had its decay and drift
            state[p, w] -= state[p, push]
            for i in range(count):
                row, pull = order[first + i], pulls[i, k]
                state[p, w] -= state[p, _PACE] * pull
                for at in range(starts[row], starts[row + 1]):
                    j = columns[at]
                    idle = state[j, _DECAY] * state[j, w] + state[j, push]
                    idle = 0.0 if state[j, _DONE] == begun else idle
                    state[j, w] -= idle + state[j, _PACE] * pull * values[at]
                    state[j, _DONE] = begun
        step += 1.0
        for i in range(first, first + count):
            for at in range(starts[order[i]], starts[order[i] + 1]):
                j = columns[at]
                if shrinks and state[j, _DONE] < 0:
                    for w in range(_W, _W + 3 * n_outputs, 3):
                        state[j, w] = _shrunk(state[j, w], state[j, _THRESHOLD], positive)
                state[j, _DONE] = step
    state[p, _DONE] = step
    for j in range(p + 1):
        for k in range(n_outputs):
            theta[k, j] = _caught_up(
                state[j, _W + 3 * k], step - state[j, _DONE], state[j, _DECAY],
                state[j, _PUSH + 3 * k], state[j, _THRESHOLD], positive,
            )  # fmt: skip


@compiled
def gram_steps(
    theta: Floats,
    products: Floats,
    mean: Floats,
    l1: Floats,
    l2: Floats,
    positive: bool,
    fit_intercept: bool,
    rate: float,
    costs: Floats,
) -> None:
    """Batch steps on squared loss from the centred moments of [X y], at p² an epoch.

    `costs` receives the cost after each of them.
    """
    p = len(l1)
    slope = np.empty(p)
    costs[:] = 0.0
    for k in range(len(theta)):
        for epoch in range(len(costs) + 1):
            bias, twice_cost = theta[k, p] - mean[p + k], products[p + k, p + k]
            for j in range(p):
                total = -products[p + k, j]
                for i in range(p):
                    total += products[j, i] * theta[k, i]
                w = theta[k, j]
                slope[j] = total + l2[j] * w
                bias += mean[j] * w
                twice_cost += w * (slope[j] - products[p + k, j]) + 2 * l1[j] * abs(w)
            if epoch:
                costs[epoch - 1] += 0.5 * (max(twice_cost, 0.0) + bias * bias)
            if epoch == len(costs):
                break
            for j in range(p):
                moved = theta[k, j] - rate * (slope[j] + bias * mean[j])
                theta[k, j] = _shrunk(moved, rate * l1[j], positive)
            theta[k, p] -= rate * bias * fit_intercept
