"""The one place that matches a method to a problem."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from fitline.design.arrays import Floats
from fitline.design.threads import serial_blas
from fitline.objective.losses import Squared
from fitline.solvers.absent_classes import lacks_a_class, without_absent_classes
from fitline.solvers.classification import classification_path
from fitline.solvers.gram import lasso_path, ridge_path
from fitline.solvers.least_squares import least_squares
from fitline.solvers.problem import Problem, Solution

PathMethod = Callable[[Problem, Floats, Solution | None], list[Solution]]


def solve(problem: Problem, alpha: float = 0.0, start: Solution | None = None) -> Solution:
    """The minimiser of mean loss + α·P, as accurately as the data allow."""
    return solve_path(problem, np.array([alpha], dtype=np.float64), start)[0]


def solve_path(problem: Problem, alphas: Floats, start: Solution | None = None) -> list[Solution]:
    """A minimiser for each α, which should fall from one to the next."""
    with serial_blas, np.errstate(all="ignore"):
        measure(problem)
        if problem.fit_intercept and lacks_a_class(problem):
            return without_absent_classes(
                problem, lambda rest: solve_path(rest, alphas), len(alphas)
            )
        return _method(problem, alphas)(problem, alphas, start)


def uses_moments(problem: Problem) -> bool:
    """Whether the moments are all that the method needs of the rows."""
    return isinstance(problem.loss, Squared)


def measure(problem: Problem) -> None:
    """Take the moments now if the method will need them, so that other steps can reuse them."""
    if uses_moments(problem):
        _ = problem.design.moments


def _method(problem: Problem, alphas: Floats) -> PathMethod:
    if not isinstance(problem.loss, Squared):
        return classification_path
    if problem.shape.positive or (problem.shape.l1_ratio and alphas.any()):
        return lasso_path
    return _exact_least_squares if len(alphas) == 1 else ridge_path


def _exact_least_squares(problem: Problem, alphas: Floats, _: Solution | None) -> list[Solution]:
    l2 = alphas[0] * problem.penalty.l2
    return [least_squares(problem.design, l2, problem.fit_intercept).solution()]
