"""Lasso-like paths on a working set of columns (Tibshirani and others, 2012).

A few α at a time are solved on the set. One product with every column then shows, for all of them
at once, whether a column that was left out should have come in.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fitline.design.arrays import Array, Floats
from fitline.objective.losses import Squared
from fitline.solvers.classification import Classification
from fitline.solvers.columns.matrix import Columns, PathMethod, widened
from fitline.solvers.problem import Problem, Solution, linear_scores

_ALPHAS_AT_ONCE = 12
_LEAST_ROOM = 100
_MOST_SPARSE_ROOM = 1000  # past it truncated Newton does better, narrowing anew at each step
_TIE = 1e-9  # a column this close to entering may share a coefficient with its copy
_NOISE = 1e-11


def working_set_path(
    solve: PathMethod, problem: Problem, alphas: Floats, start: Solution | None
) -> list[Solution]:
    """`solve` works on the set. A column's entry is the α below which it would leave zero."""
    columns, l1, p = Columns(problem), problem.penalty.l1, problem.design.n_columns
    null = _null_model(columns)
    units, levels = l1, (1 - _TIE) * alphas
    if not (l1.any() and alphas.any()):
        # Where only `positive` holds coefficients at zero, any pull beyond rounding frees them.
        units, levels = _pulls(columns, [null], None)[0] + np.finfo(float).tiny, _NOISE + 0 * alphas
    last, chosen = start or null, np.arange(0)
    entries = _pulls(columns, [last], start and columns.rows.X) / units
    urgency = entries[0] if units is l1 else units
    path: list[Solution] = []
    while (done := len(path)) < len(alphas):
        batch = slice(done, done + _ALPHAS_AT_ONCE)
        needed = last.coef.any(axis=0) | (units == 0)
        room = _room(columns, int(needed.sum()), int((entries[-1] > levels[batch][-1]).sum()))
        needed[chosen] = True
        if 2 * (needed.sum() + room) > p:
            return path + solve(problem, alphas[done:], last)
        needed[np.argpartition(np.where(needed, np.inf, -urgency), room)[:room]] = True
        chosen = np.flatnonzero(needed)
        part = columns.narrowed(chosen)
        found = solve(part, alphas[batch], replace(last, coef=last.coef[:, chosen]))
        entries = _pulls(columns, found, part.design.collect().X) / units
        excess = entries / levels[batch, None]
        urgency = excess[-1].copy()
        excess[:, chosen] = 0.0
        good = int(np.argmax(np.append(excess.max(axis=1) > 1, True)))
        path += [widened(one, chosen, p) for one in found[:good]]
        last = path[-1] if good else widened(found[0], chosen, p)
        urgency = np.maximum(urgency, excess[good:].max(axis=0, initial=0.0))
        # The set shrinks only where progress is sure, so that the loop cannot cycle.
        if good or (excess[0].max() > 1.01 and found[0].converged):
            chosen = chosen[np.any([one.coef for one in found[max(good - 1, 0) :]], axis=(0, 1))]
    return path


def _room(columns: Columns, support: int, pulled: int) -> int:
    """How many columns to add to the set."""
    room = max(_LEAST_ROOM, 2 * support // 3)
    if not columns.problem.design.is_sparse:
        return room
    # While rows outnumber them by far, extra columns cost less than extra rounds.
    room = max(room, min(pulled, len(columns.rows) // 10))
    return room if room <= _MOST_SPARSE_ROOM else len(columns.origin)


def _null_model(columns: Columns) -> Solution:
    problem = columns.problem
    coef = np.zeros((problem.loss.n_outputs, problem.design.n_columns))
    if not problem.fit_intercept:
        return Solution(coef, np.zeros(len(coef)), "none")
    if isinstance(problem.loss, Squared):
        return Solution(coef, np.atleast_1d(columns.share @ columns.rows.y), "none")
    return Solution(coef, Classification(problem).null_theta()[:, -1], "none")


def _pulls(columns: Columns, path: list[Solution], X: Array) -> Floats:
    """How hard the loss pulls on each column, at each solution on the columns X (or on none)."""
    problem, levels = columns.problem, np.concatenate([found.intercept for found in path])
    scores = np.repeat(levels[:, None], len(columns.rows), axis=1)
    if X is not None:
        scores += linear_scores(X, np.vstack([found.coef for found in path]))
    by_model = scores.reshape(len(path), problem.loss.n_outputs, -1)
    residuals = np.vstack([problem.loss.evaluate(z, columns.rows.y)[1] for z in by_model])
    gradients = columns.weighted_sums(residuals * columns.share)
    problem.design.require_finite(gradients)
    return np.asarray(problem.penalty.pull(gradients).reshape(*by_model.shape[:2], -1).max(axis=1))
