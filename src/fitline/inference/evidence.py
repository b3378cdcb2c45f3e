"""What an unpenalised fit leaves behind, so that its standard errors need no rows."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from fitline.design.arrays import Floats
from fitline.design.block import Block
from fitline.design.matrix import Design
from fitline.design.threads import serial_blas
from fitline.solvers.classification import Classification
from fitline.solvers.dependence import Relations, block_qr
from fitline.solvers.factor import Factor, damped_cholesky
from fitline.solvers.least_squares import LeastSquares
from fitline.solvers.logistic import is_ill_conditioned
from fitline.solvers.newton import hessian_cost
from fitline.solvers.problem import Problem, Solution, linear_scores
from fitline.solvers.whitening import Whitening

_CHEAP_FLOPS = 2e9
_CHEAP_PASSES = 8
_NEARLY_PERFECT = 1e-5  # of the target's variance: below it, moments give too few digits


@dataclass(frozen=True)
class Evidence:
    """Cov(θ) = dispersion · root·rootᵀ / n, for θ = (coefficients, score at `centre`).

    With many classes, θ is each later class's difference from the first.
    """

    n: float  # the total weight: weights count as repeated rows
    centre: Floats | None  # None without an intercept
    root: Floats  # outputs × (columns + intercept) × estimable parameters
    loss: Floats  # mean squared residual of each target, or the mean log loss
    null_loss: Floats  # the same without columns
    inflation: Floats  # of each column's variance by the other columns
    relations: Relations | None


def of_least_squares(fit: LeastSquares) -> Evidence:
    equations = fit.equations
    design, kept, factor = equations.design, equations.kept, equations.factor
    moments, p, centred = design.moments, design.n_columns, equations.fit_intercept
    spread = moments.variance + (0.0 if centred else moments.mean**2)
    loss = fit.twice_objective()
    if design.source.n_rows:
        if factor.solve_error > (1e-11 if _is_cheap(design.n_rows, 10 * p) else 1e-7):
            factor = factor if factor.from_qr else Factor.qr(block_qr(design, centred)[:, kept])
        if fit.regression.mean_square is None and (loss < _NEARLY_PERFECT * spread[p:]).any():
            loss = _mean_squared_residual(design, fit.regression.form[0])
    whitener = factor.whitener()
    root = np.zeros((1, p + centred, len(kept) + centred))
    root[0, kept, : len(kept)] = whitener
    if centred:
        root[0, -1, -1] = 1.0
    inflation = np.full(p, np.nan)
    inflation[kept] = spread[kept] * (whitener * whitener).sum(axis=1)
    centre = moments.mean[:p] if centred else None
    return Evidence(moments.weight, centre, root, loss, spread[p:], inflation, fit.relations)


def _mean_squared_residual(design: Design, form: Floats) -> Floats:
    coef = form[: design.n_columns].T

    def squares(tile: Block) -> Floats:
        residual = linear_scores(tile.X, coef, form[-1]) - tile.y.reshape(len(tile), len(coef)).T
        weighted = residual if tile.weight is None else residual * tile.weight
        return np.array((weighted * residual).sum(1).tolist())

    return design.reduce(squares) / design.moments.weight


def is_worth_keeping(problem: Problem) -> bool:
    """Whether a classifier's Hessian adds little to the cost of its fit."""
    rows, size = problem.design.n_rows, problem.loss.n_outputs * (problem.design.n_columns + 1)
    is_quick = problem.design.in_memory and hessian_cost(rows, size) <= _CHEAP_PASSES
    return is_quick or _is_cheap(rows, size)


def _is_cheap(n_rows: int, size: int) -> bool:
    return n_rows * size**2 <= _CHEAP_FLOPS


def of_classifier(problem: Problem, solution: Solution, whiten: bool = True) -> Evidence:
    """One pass for the Hessian at the solution."""
    task, p = Classification(problem), problem.design.n_columns
    with serial_blas:
        surface = task.surface()
        point = surface.at(surface.to_theta(solution.coef, solution.intercept), hessian=True)
    hessian, width = point.hessian, point.theta.shape[1]
    assert hessian is not None
    first = hessian[:width, :width]
    if whiten and is_ill_conditioned(first, np.zeros(width), surface):
        return _through_whitening(problem, solution)
    if len(point.theta) > 1:
        hessian = hessian[width:, width:]
    root = damped_cholesky(hessian).whitener().reshape(-1, width, len(hessian))
    inverse = damped_cholesky(first).whitener()
    spread = first.diagonal()[:p] - (first[-1, :p] ** 2 / first[-1, -1] if width > p else 0.0)
    inflation = spread * (inverse * inverse).sum(axis=1)[:p]
    losses = np.array([point.loss]), np.array([task.null_loss])
    return Evidence(task.weight, surface.centre, root, *losses, inflation, None)


def _through_whitening(problem: Problem, solution: Solution) -> Evidence:
    design, p = problem.design, problem.design.n_columns
    rotation = Whitening(design, np.zeros(p), problem.fit_intercept)
    products = design.moments.products(problem.fit_intercept)[:p, :p]
    kept = np.flatnonzero(rotation.basis.any(axis=1))
    basic = (
        solution.coef
        if rotation.relations is None
        else rotation.relations.basic(solution.coef, kept)
    )
    coef = np.asarray(np.linalg.solve(rotation.basis[kept], basic[:, kept].T).T, np.float64)
    rotated = replace(
        solution, coef=coef, intercept=solution.intercept + solution.coef @ rotation.centre
    )
    inner = of_classifier(replace(problem, design=design.transformed(rotation)), rotated, False)
    back = rotation.basis
    if inner.centre is not None:
        back = block_diag(back, 1.0)
        back[-1, :-1] = -inner.centre
    return replace(
        inner,
        centre=None if inner.centre is None else rotation.centre,
        root=back @ inner.root,
        inflation=products.diagonal() * (rotation.basis**2).sum(axis=1),
        relations=rotation.relations,
    )
