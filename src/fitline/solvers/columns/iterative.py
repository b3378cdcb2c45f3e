"""Paths by truncated Newton, within a set number of conjugate-gradient steps."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from fitline.design.arrays import Floats
from fitline.objective.losses import Squared
from fitline.solvers.classification import Classification
from fitline.solvers.columns.conjugate import Quadratic
from fitline.solvers.columns.matrix import Columns, widened
from fitline.solvers.columns.newton_cg import NewtonCG
from fitline.solvers.problem import Problem, Solution, out_of_iterations

_FEW_VALUES_A_COLUMN = 20


class _Regression(Classification):
    """One target whose mean is zero. It follows a path as classes do, but cannot be separated."""

    null_loss = 0.0

    def __post_init__(self) -> None:
        self.loss, self.shares = self.problem.loss, np.ones(2)  # type: ignore[assignment]


def iterative_path(
    problem: Problem, alphas: Floats, start: Solution | None, patience: int
) -> list[Solution]:
    columns, p = Columns(problem), problem.design.n_columns
    if problem.design.is_sparse and columns.X.size < _FEW_VALUES_A_COLUMN * p:
        # Most hashed columns are empty, yet each would lengthen every vector.
        used = np.flatnonzero(np.bincount(columns.rows.X.indices))
        if 0 < len(used) < 0.7 * p:
            start = start and replace(start, coef=start.coef[:, used])
            path = iterative_path(columns.narrowed(used), alphas, start, patience)
            return [widened(found, used, p) for found in path]
    if isinstance(problem.loss, Squared):
        return _each_target(columns, alphas, start, patience)
    return _follow(Classification(problem), NewtonCG(columns, patience), alphas, start)


def _each_target(
    columns: Columns, alphas: Floats, start: Solution | None, patience: int
) -> list[Solution]:
    problem = columns.problem
    y, by_target = columns.rows.y.reshape(len(columns.rows), -1), []
    level = y[0] + columns.share @ (y - y[0]) if problem.fit_intercept else np.zeros(y.shape[1])
    task = _Regression(replace(problem, loss=Squared()))
    for k, target in enumerate((y - level).T):
        own = start and Solution(start.coef[[k]], start.intercept[[k]] - level[k], "given")
        by_target.append(_follow(task, NewtonCG(columns, patience, target), alphas, own))
    return [
        replace(
            max(found, key=lambda one: (not one.converged, one.suboptimality)),
            coef=np.vstack([one.coef for one in found]),
            intercept=level + [one.intercept[0] for one in found],
        )
        for found in zip(*by_target, strict=True)
    ]


def _follow(
    task: Classification, method: NewtonCG, alphas: Floats, start: Solution | None
) -> list[Solution]:
    problem, penalty = task.problem, task.penalty(alphas[0])
    point = method.evaluate(task.null_theta(), None)
    problem.design.require_finite(point.gradient)
    # Without a penalty, a start would leave its mark on which of the solutions is found.
    if start is not None and not penalty.is_zero:
        theta = method.to_theta(start.coef, start.intercept).copy()
        if penalty.positive:
            theta[:, : start.coef.shape[1]] = np.maximum(start.coef, 0.0)
        elif len(theta) > 1:
            theta -= theta.mean(axis=0) * (penalty.l1 == 0)
        warm = method.evaluate(theta, None)
        point = warm if warm.loss + penalty.value(theta) < point.loss else point
    method.certifies = len(alphas) == 1
    path = task.follow_path(method, method, point, alphas)
    if penalty.is_zero and penalty.is_smooth and path[0].converged and method.may_be_long:
        path = [_shortest(method, path[0])] * len(path)
    solved = len(path) if method.patience else method.penalties_begun - 1
    return path[:solved] + [
        out_of_iterations(replace(found, suboptimality=math.inf), problem)
        for found in path[solved:]
    ]


def _shortest(method: NewtonCG, found: Solution) -> Solution:
    """Minimise ‖coef‖² along the changes that leave every score as it is."""
    model, mean = method.last_model
    p, coef = len(mean), found.coef

    def scaled(coef: Floats) -> Floats:
        return model.precondition(np.pad(coef, [(0, 0), (0, int(method.centre is not None))]))

    def null_part(slope: Floats) -> Floats:
        """What is left of a preconditioned step once its effect on the scores is undone."""
        rest = scaled(slope)
        # The second round is as accurate as the remainder needs, however small that is.
        for accuracy in (1e-18, 1e-22):
            floor = accuracy * float(np.vdot(rest[:, :p], slope))
            rest, _, steps = model.minimise(rest, model.times(rest), method.patience, floor)
            method.patience -= steps
            if not (method.patience and np.vdot(rest[:, :p], slope) > negligible):
                return np.zeros_like(slope)
        return rest[:, :p]

    negligible = 1e-14 * float(np.vdot(coef, scaled(coef)[:, :p]))
    lengths = Quadratic(lambda change: change, null_part)
    shortest = lengths.minimise(coef, coef, method.patience, 0.0)[0]
    moved = (shortest - coef) @ (mean + method.columns.origin)
    return replace(found, coef=shortest, intercept=found.intercept - moved)
