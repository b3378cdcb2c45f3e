"""Grids of α."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fitline.design.arrays import Floats, rough_median, shifted, to_numpy, weighted_sums
from fitline.design.block import Block
from fitline.objective.losses import Squared
from fitline.objective.penalty import ElasticNetShape
from fitline.solvers.choose import measure, solve, uses_moments
from fitline.solvers.classification import Classification
from fitline.solvers.problem import Problem, linear_scores

# Ridge never reaches zero, so its grid starts where a nearly pure ridge net's would.
_LEAST_L1_RATIO = 1e-3


def alpha_grid(problem: Problem, count: int = 100, ratio: float = 1e-3) -> Floats:
    """Evenly spaced in logarithm, from the least α that zeroes every penalised coefficient."""
    measure(problem)
    l1_ratio = max(problem.shape.l1_ratio, _LEAST_L1_RATIO)
    as_lasso = replace(problem, shape=replace(problem.shape, l1_ratio=l1_ratio))
    pull = problem.penalty.pull(_null_gradient(as_lasso))
    l1 = as_lasso.penalty.l1
    # The margin keeps rounding from leaving a coefficient of 1e-17 at the first α.
    largest = (pull[:, l1 > 0] / l1[l1 > 0]).max(initial=0.0) * (1 + 1e-13)
    return (largest or 1e-15) * np.geomspace(1.0, ratio, count)


def ridge_grid(problem: Problem) -> Floats:
    """α against the summed loss, two to a decade: from shrinking every column to none."""
    moments, l2 = problem.design.column_moments, problem.penalty.l2
    squares = (moments.variance + (0.0 if problem.fit_intercept else moments.mean**2))[: len(l2)]
    counted = (squares > 0) & (l2 > 0)
    halving = moments.weight * squares[counted] / l2[counted] if counted.any() else np.ones(1)
    strongest = 10 * max(halving.max(), halving.sum() / moments.weight)
    weakest = halving.min() * min(1e-3, 0.1 / moments.weight)
    top, bottom = np.ceil(2 * np.log10(strongest)), np.floor(2 * np.log10(weakest))
    return np.asarray(10 ** (np.arange(top, bottom - 1, -1) / 2))


def freeing_alpha(problem: Problem) -> float:
    """The α below which even the smallest column, if it matters, is hardly held back."""
    variance, p = problem.design.column_moments.variance, problem.design.n_columns
    spread = np.sqrt(variance[p:].max()) if isinstance(problem.loss, Squared) else 0.5
    with np.errstate(all="ignore"):
        by_l1 = np.sqrt(variance[:p]) * spread / problem.penalty.l1
        limits = np.fmin(by_l1, variance[:p] / problem.penalty.l2)
    return 0.05 * float(limits[limits > 0].min(initial=np.inf))


def _null_gradient(problem: Problem) -> Floats:
    """The loss's gradient once the intercept and the unpenalised columns are fitted."""
    design, loss, p = problem.design, problem.loss, problem.design.n_columns
    moments = design.moments if uses_moments(problem) else None
    free = np.flatnonzero(problem.penalty.l1 == 0)
    coef, intercept = np.zeros((loss.n_outputs, p)), np.zeros(loss.n_outputs)
    if len(free):
        shape = ElasticNetShape(positive=problem.shape.positive)
        fitted = solve(replace(problem, design=design.select(free), shape=shape))
        coef[:, free], intercept = fitted.coef, fitted.intercept
    elif problem.fit_intercept and isinstance(loss, Squared):
        intercept = design.column_moments.mean[p:]
    elif problem.fit_intercept:
        intercept = Classification(problem).null_theta()[:, -1]
    if moments is not None:
        products = moments.products(centred=problem.fit_intercept)
        return coef @ products[:p, :p] - products[p:, :p]
    centre = np.zeros(p)
    if problem.fit_intercept:
        centre = rough_median(design.typical_rows)

    def gradient(tile: Block) -> Floats:
        residual = loss.evaluate(linear_scores(tile.X, coef, intercept), tile.y)[1]
        weighted = residual if tile.weight is None else residual * tile.weight
        return np.asarray(to_numpy(weighted_sums(weighted, shifted(tile.X, centre))))

    total = design.reduce(gradient)
    design.require_finite(total)
    return total / design.total_weight
