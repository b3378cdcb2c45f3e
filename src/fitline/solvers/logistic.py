"""Tall logistic and multinomial regression along a path of α."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from fitline.design.arrays import Floats
from fitline.objective.penalty import ElasticNetShape
from fitline.solvers.classification import Classification
from fitline.solvers.dependence import may_hide_dependence
from fitline.solvers.factor import Factor
from fitline.solvers.line_search import Outcome
from fitline.solvers.newton import Newton, hessian_cost
from fitline.solvers.problem import Problem, Solution
from fitline.solvers.starts import begin
from fitline.solvers.strides import can_stride, follow_guide, stride
from fitline.solvers.surface import Surface
from fitline.solvers.whitening import Whitening

_MOST_GUIDED_ALPHAS = 25  # on a finer grid, strides take fewer passes
_CHEAP_VALUES, _FEW_ROWS_PER_PARAMETER = 500_000, 20
_STEADYING = 1e-9  # a ridge of this share of each column's curvature keeps the Hessian sound


def classification_path(problem: Problem, alphas: Floats, start: Solution | None) -> list[Solution]:
    task = Classification(_tightened(problem) if len(alphas) == 1 else problem)
    penalty, guide = task.penalty(alphas[0]), problem.guide
    shape = problem.loss.n_outputs, problem.design.n_columns  # a subproblem's is not its guide's
    guide = guide if len(guide) == len(alphas) and guide[0].coef.shape == shape else ()
    start = guide[0] if guide and start is None else start
    surface, method, point, curvature = begin(task, penalty, start, single=len(alphas) == 1)
    problem.design.require_finite(point.gradient)
    sound = len(alphas)
    while sound and penalty.is_smooth and curvature is not None:
        if not is_ill_conditioned(curvature, alphas[sound - 1] * task.unit.l2, surface):
            break
        sound -= 1
    rest = [_solve_whitened(task.problem, alpha) for alpha in alphas[sound:]]
    if sound > 1 and isinstance(method, Newton):
        stop = task.stopping(surface, task.penalty(alphas[sound - 1]))
        if not stop.may_separate and can_stride(surface, cast(Floats, curvature)):
            along: Callable[..., Iterator[Outcome]] = stride
            if 0 < len(guide) <= _MOST_GUIDED_ALPHAS:
                thetas = [surface.to_theta(s.coef, s.intercept) for s in guide[:sound]]
                along = partial(follow_guide, guide=thetas)
            outcomes = along(method, point, alphas[:sound], task.unit, stop)
            return [task.solution(surface, method, outcome) for outcome in outcomes] + rest
    return task.follow_path(surface, method, point, alphas[:sound]) + rest


def _tightened(problem: Problem) -> Problem:
    """Newton's last step gains many digits, and a quasi-Newton method's only one.

    Where passes are cheap, or few rows leave the objective flat, it goes on for the others.
    """
    n, p = problem.design.n_rows, problem.design.n_columns
    size = problem.loss.n_outputs * (p + 1)
    if hessian_cost(n, size) and (n * p < _CHEAP_VALUES or n < _FEW_ROWS_PER_PARAMETER * size):
        return replace(problem, tol=problem.tol * 1e-4)
    return problem


def is_ill_conditioned(curvature: Floats, l2: Floats, surface: Surface) -> bool:
    size, p = len(curvature), surface.design.n_columns
    if (l2[:p] > _STEADYING * curvature.diagonal()[:p]).all():
        return False
    factor = Factor.cholesky(curvature + np.diag(l2[:size]))
    centre = np.zeros(size) if surface.centre is None else np.append(surface.centre, 0.0)[:size]
    return factor is None or may_hide_dependence(factor, centre)


def _solve_whitened(problem: Problem, alpha: float) -> Solution:
    """Solve on orthonormal combinations of the independent columns, then take the shortest coef."""
    rotation = Whitening(problem.design, alpha * problem.penalty.l2, problem.fit_intercept)
    shape = ElasticNetShape(factor=rotation.l2)
    task = Classification(
        replace(problem, design=problem.design.transformed(rotation), shape=shape)
    )
    if task.null_theta().size:
        surface, method, point, _ = begin(task, task.penalty(1.0), None, single=True)
        (found,) = task.follow_path(surface, method, point, np.ones(1))
    else:
        found = Solution(task.null_theta(), np.zeros(problem.loss.n_outputs), "newton")
    coef = found.coef @ rotation.basis.T
    found = replace(found, coef=coef, intercept=found.intercept - coef @ rotation.centre)
    return found if rotation.relations is None else rotation.relations.shortest(found)
