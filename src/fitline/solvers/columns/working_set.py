"""Lasso-like paths on a working set of columns (Tibshirani and others, 2012).

A few α at a time are solved on the set. One product with every column then shows, for all of them
at once, whether a column that was left out should have come in.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fitline.design.arrays import Floats, Indices
from fitline.objective.losses import Squared
from fitline.solvers.classification import Classification
from fitline.solvers.columns.matrix import Columns, PathMethod, take_columns
from fitline.solvers.problem import Problem, Solution, linear_scores

_ALPHAS_AT_ONCE = 8
_LEAST_ROOM = 100
_MANY = 1000  # truncated Newton then does better, narrowing the columns anew at each step
_TIE = 1e-9  # a column this close to entering may share a coefficient with its copy
_NOISE = 1e-11


def working_set_path(
    solve: PathMethod, problem: Problem, alphas: Floats, start: Solution | None
) -> list[Solution]:
    columns, l1, p = Columns(problem), problem.penalty.l1, problem.design.n_columns
    # Where only `positive` holds coefficients at zero, any pull at all releases them.
    has_l1 = bool(l1.any() and alphas.any())
    units, levels = (l1, alphas) if has_l1 else (np.ones(p), 0 * alphas)
    null = _null_model(columns)
    pulls = _pulls(columns, [null], np.arange(0)) / units
    noise = 0.0 if has_l1 else _NOISE * pulls[0]
    last = start or null
    urgency = pulls[0] if start is None else _pulls(columns, [start], np.arange(p))[0] / units
    path: list[Solution] = []
    chosen, expected = np.arange(0), urgency
    while (done := len(path)) < len(alphas):
        batch = slice(done, done + _ALPHAS_AT_ONCE)
        needed = last.coef.any(axis=0) | (units == 0)
        room = max(_LEAST_ROOM, int(needed.sum()))
        if problem.design.is_sparse:
            # While rows outnumber them by far, extra columns cost less than extra rounds.
            room = max(room, min(int((expected > levels[batch][-1]).sum()), len(columns.rows) // 10))
            room = p if room > _MANY else room
        chosen = _grown(chosen, needed, urgency, room)
        if len(chosen) == p:
            return path + solve(problem, alphas[done:], last)
        found = _solve_on(solve, columns, chosen, alphas[batch], last)
        entries = _pulls(columns, found, chosen) / units
        broken = entries > (1 - _TIE) * levels[batch, None] + noise
        broken[:, chosen] = False
        good = int(np.argmax(np.append(broken.any(axis=1), True)))
        path += found[:good]
        last, urgency, expected = found[max(good - 1, 0)], entries[-1], entries[-1]
        if good < len(found):
            urgency = (entries[good:] / np.where(has_l1, levels[batch][good:, None], 1)).max(axis=0)
        if good:
            chosen = np.flatnonzero(np.any([one.coef for one in found[good - 1 :]], axis=(0, 1)))
        else:
            urgency = np.where(broken.any(axis=0), urgency, np.minimum(urgency, float(has_l1)))
    return path


def _grown(chosen: Indices, needed: np.ndarray, urgency: Floats, room: int) -> Indices:
    """The chosen and the needed columns, and the most urgent of the others."""
    needed[chosen] = True
    if 2 * (needed.sum() + room) > len(needed):
        return np.arange(len(needed))
    needed[np.argpartition(np.where(needed, np.inf, -urgency), room)[:room]] = True
    return np.flatnonzero(needed)


def _solve_on(
    solve: PathMethod, columns: Columns, chosen: Indices, alphas: Floats, start: Solution
) -> list[Solution]:
    shape = columns.problem.shape
    shape = shape if shape.factor is None else replace(shape, factor=shape.factor[chosen])
    problem = columns.problem_on(take_columns(columns.rows.X, chosen), shape)
    path = solve(problem, alphas, replace(start, coef=start.coef[:, chosen]))
    coefs = np.zeros((len(path), *start.coef.shape))
    coefs[:, :, chosen] = [found.coef for found in path]
    return [replace(found, coef=coef) for found, coef in zip(path, coefs, strict=True)]


def _null_model(columns: Columns) -> Solution:
    problem = columns.problem
    coef = np.zeros((problem.loss.n_outputs, problem.design.n_columns))
    if not problem.fit_intercept:
        return Solution(coef, np.zeros(len(coef)), "none")
    if isinstance(problem.loss, Squared):
        return Solution(coef, np.atleast_1d(columns.share @ columns.rows.y), "none")
    return Solution(coef, Classification(problem).null_theta()[:, -1], "none")


def _pulls(columns: Columns, path: list[Solution], used: Indices) -> Floats:
    """How hard the loss pulls on each column at each solution, whose zeros lie outside `used`."""
    problem, coefs = columns.problem, np.array([found.coef[:, used] for found in path])
    support = np.flatnonzero(coefs.any(axis=(0, 1)))
    X, stacked = take_columns(columns.rows.X, used[support]), np.vstack(coefs[:, :, support])
    scores = linear_scores(X, stacked, np.concatenate([found.intercept for found in path]))
    by_model = scores.reshape(len(path), problem.loss.n_outputs, -1)
    residuals = np.vstack([problem.loss.evaluate(z, columns.rows.y)[1] for z in by_model])
    gradients = columns.weighted_sums(residuals * columns.share)
    problem.design.require_finite(gradients)
    return np.asarray(problem.penalty.pull(gradients).reshape(*by_model.shape[:2], -1).max(axis=1))
