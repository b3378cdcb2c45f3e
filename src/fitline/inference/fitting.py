"""Fitting without a penalty, keeping what standard errors need."""

from __future__ import annotations

import numpy as np

from fitline.design.arrays import Floats, rough_median, to_numpy, weighted_sums, with_ones
from fitline.design.block import Block
from fitline.design.threads import serial_blas
from fitline.inference import evidence
from fitline.inference.covariance import Fitted
from fitline.objective.losses import Squared
from fitline.solvers.choose import solve, uses_moments
from fitline.solvers.least_squares import least_squares
from fitline.solvers.problem import Problem, Solution, linear_scores

_TOO_WIDE = (
    "No standard errors or p-values: there are too many columns for these rows. "
    "Fit on fewer columns to get them."
)
_NEEDS_ROWS = (
    "No standard errors or p-values yet: for a model of this size they would slow every fit. "
    "Pass the training rows to get them: summary(X, y)."
)
_MOST_PARAMETERS = 5000
_OWN_SLOPE, _SCORE_ROUNDING = 0.01, 1e-13


def fit_unpenalised(
    problem: Problem, start: Solution | None = None, whatever_it_costs: bool = False
) -> tuple[Solution, Fitted | str]:
    """The solution, and its evidence or the reason why there is none."""
    design, p = problem.design, problem.design.n_columns
    is_linear = isinstance(problem.loss, Squared)
    is_narrow = (
        p < design.n_rows and p * (1 if is_linear else problem.loss.n_outputs) <= _MOST_PARAMETERS
    )
    if uses_moments(problem) or (is_linear and is_narrow and whatever_it_costs):
        with serial_blas:
            fit = least_squares(design, np.zeros(p), problem.fit_intercept)
            solution = fit.solution()
            return solution, Fitted(problem.loss, solution, evidence.of_least_squares(fit))
    solution = solve(problem, 0.0, start)
    if not solution.converged:
        return solution, f"No standard errors or p-values. {solution.warning}"
    if not (problem.fit_intercept or solution.coef.any()):
        return solution, "No standard errors or p-values: the model has nothing to estimate."
    if not is_narrow:
        return solution, _TOO_WIDE
    if is_linear or not (whatever_it_costs or evidence.is_worth_keeping(problem)):
        return solution, _NEEDS_ROWS
    return solution, Fitted(problem.loss, solution, evidence.of_classifier(problem, solution))


def is_optimum_of(problem: Problem, solution: Solution) -> bool:
    """Whether these can be the fit's own rows. On others, its residuals follow the columns.

    A fresh sample gives each column's slope a spread of 1 in units of its standard error.
    """
    loss, coef, intercept = problem.loss, solution.coef, solution.intercept
    centre = rough_median(problem.design.typical_rows) * problem.fit_intercept

    def sums(tile: Block) -> tuple[Floats, Floats, Floats]:
        z = linear_scores(tile.X, coef, intercept)
        residual = loss.evaluate(z, tile.y)[1]
        columns = with_ones(tile.X, centre)
        rounding = linear_scores(abs(tile.X), np.abs(coef), np.abs(intercept)) * _SCORE_ROUNDING
        parts = [(residual, columns), (residual**2, columns**2), (rounding, abs(columns))]
        weight = 1.0 if tile.weight is None else tile.weight
        slope, spread, noise = (to_numpy(weighted_sums(v * weight, X)) for v, X in parts)
        return slope, spread, noise

    slope, spread, noise = problem.design.reduce(sums)
    problem.design.require_finite(slope)
    # A fit within tol of its optimum keeps a slope of about √(n·tol) standard errors.
    share = max(_OWN_SLOPE, np.sqrt(problem.design.total_weight * problem.tol))
    allowed = share * np.sqrt(spread) + noise
    return bool((np.abs(slope) <= allowed)[:, : None if problem.fit_intercept else -1].all())
