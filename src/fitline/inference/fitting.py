"""Fitting without a penalty, keeping what standard errors need."""

from __future__ import annotations

import numpy as np

from fitline.design.threads import serial_blas
from fitline.inference import evidence
from fitline.inference.covariance import Fitted
from fitline.objective.losses import Squared
from fitline.solvers.choose import solve, uses_moments
from fitline.solvers.least_squares import least_squares
from fitline.solvers.problem import Problem, Solution

_TOO_WIDE = (
    "No standard errors or p-values: there are too many columns for these rows. "
    "Fit on fewer columns to get them."
)
_NEEDS_ROWS = (
    "No standard errors or p-values yet: for a model of this size they would slow every fit. "
    "Pass the training rows to get them: summary(X, y)."
)
_MOST_PARAMETERS = 5000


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
    if not is_narrow:
        return solution, _TOO_WIDE
    if is_linear or not (whatever_it_costs or evidence.is_worth_keeping(problem)):
        return solution, _NEEDS_ROWS
    return solution, Fitted(problem.loss, solution, evidence.of_classifier(problem, solution))
