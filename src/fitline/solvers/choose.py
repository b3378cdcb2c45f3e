"""The one place that matches a method to a problem.

Tall dense data go to the methods on moments or a Hessian. Wide and sparse data are narrowed to a
working set of columns or to the span of the rows, or else solved by truncated Newton. That is tried
first wherever it may be quicker, for as long as the direct method would have taken.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from fitline.design.arrays import Floats
from fitline.design.matrix import Design
from fitline.design.threads import serial_blas
from fitline.errors import InputError
from fitline.objective.losses import Squared
from fitline.solvers.absent_classes import lacks_a_class, without_absent_classes
from fitline.solvers.columns.iterative import iterative_path
from fitline.solvers.columns.matrix import PathMethod
from fitline.solvers.columns.row_space import row_space_path
from fitline.solvers.columns.working_set import working_set_path
from fitline.solvers.gram import lasso_path, ridge_path
from fitline.solvers.least_squares import least_squares
from fitline.solvers.logistic import classification_path
from fitline.solvers.problem import Problem, Solution
from fitline.solvers.targets import by_targets, has_many_targets, side_by_side

MOST_MATRIX_SIDE = 10_000  # of a Gram matrix, kernel or Hessian
_FEW_COLUMNS, _FEW_PARAMETERS = 40, 1000  # the tall methods suit so few whatever the rows
_MOST_LASSO_PARAMETERS = 1000  # past this a working set pays, unless the rows are many more
_SMALL_VALUES = 1 << 18
_MOST_REFINED_VALUES = 1 << 20
_STEPS_PER_ITERATION = 10


def solve(problem: Problem, alpha: float = 0.0, start: Solution | None = None) -> Solution:
    """The minimiser of mean loss + α·P, as accurately as the data allow."""
    return solve_path(problem, np.array([alpha], dtype=np.float64), start)[0]


def solve_path(problem: Problem, alphas: Floats, start: Solution | None = None) -> list[Solution]:
    """A minimiser for each α, which should fall from one to the next."""
    with serial_blas, np.errstate(all="ignore"):
        if has_many_targets(problem):
            paths = [solve_path(part, alphas) for part in by_targets(problem)]
            return [side_by_side(parts) for parts in zip(*paths, strict=True)]
        measure(problem)
        if problem.fit_intercept and lacks_a_class(problem):
            return without_absent_classes(
                problem, lambda rest: solve_path(rest, alphas), len(alphas)
            )
        return _method(problem, alphas)(problem, alphas, start)


def uses_moments(problem: Problem) -> bool:
    """Whether the moments are all that the method needs of the rows."""
    fits = problem.design.n_columns <= MOST_MATRIX_SIDE and not has_many_targets(problem)
    return isinstance(problem.loss, Squared) and fits and _is_tall(problem)


def measure(problem: Problem) -> None:
    """Take the moments now if the method will need them, so that other steps can reuse them."""
    if uses_moments(problem):
        _ = problem.design.moments


def _is_tall(problem: Problem) -> bool:
    design, p = problem.design, problem.design.n_columns
    is_small = p <= _FEW_COLUMNS and (
        p * problem.loss.n_outputs <= _FEW_PARAMETERS or not problem.shape.l1_ratio
    )
    if is_small or not design.in_memory or not design.source.n_rows:
        return True
    # All the source's rows count, so that every fold of a search goes the same way.
    n = design.source.n_rows
    if p >= n or p > MOST_MATRIX_SIDE:
        return False
    if design.is_sparse:
        return n * p <= _SMALL_VALUES
    return not problem.shape.l1_ratio or p * problem.loss.n_outputs <= max(
        _MOST_LASSO_PARAMETERS, n // 10
    )


def _method(problem: Problem, alphas: Floats) -> PathMethod:
    design, smooth = problem.design, _is_smooth(problem, alphas)
    if _is_tall(problem):
        _refuse_if_too_wide(problem, alphas)
        return _tall_path
    if alphas.any() and not alphas.all():
        return _path_then_limit
    if not smooth:
        return partial(working_set_path, _narrow_path)
    if design.n_columns >= design.n_rows:
        return partial(_quicker_path, partial(row_space_path, _narrow_path), design.n_rows)
    return _narrow_path


def _is_smooth(problem: Problem, alphas: Floats) -> bool:
    return not (problem.shape.positive or (alphas.any() and problem.penalty.l1.any()))


def _refuse_if_too_wide(problem: Problem, alphas: Floats) -> None:
    size = problem.design.n_columns
    if not isinstance(problem.loss, Squared):
        size *= problem.loss.n_outputs
        if size <= MOST_MATRIX_SIDE or problem.design.in_memory:
            return
        if _is_smooth(problem, alphas) and alphas.all() and problem.penalty.l2.all():
            return  # L-BFGS needs no matrix
    if size > MOST_MATRIX_SIDE:
        raise InputError(
            f"The model has {size:,} coefficients, past the limit of {MOST_MATRIX_SIDE:,} for data "
            "that are not in memory. Use fewer columns, or pass a NumPy or SciPy sparse array."
        )


def _path_then_limit(problem: Problem, alphas: Floats, start: Solution | None) -> list[Solution]:
    path = solve_path(problem, alphas[alphas > 0], start)
    return path + [solve(problem)] * (len(alphas) - len(path))


def _tall_path(problem: Problem, alphas: Floats, start: Solution | None) -> list[Solution]:
    design = problem.design
    if not isinstance(problem.loss, Squared):
        return classification_path(problem, alphas, start)
    if problem.shape.positive or (problem.shape.l1_ratio and alphas.any()):
        return lasso_path(problem, alphas, start)
    if len(alphas) > 1:
        return ridge_path(problem, alphas, start)
    l2 = alphas[0] * problem.penalty.l2
    if design.is_sparse and design.n_rows * design.n_columns > _MOST_REFINED_VALUES:
        # Refinement reads every cell, stored or not, so it is kept for when the moments fall short.
        fit = least_squares(Design.of_moments(design.moments), l2, problem.fit_intercept)
        if fit.equations.factor.solve_error < problem.tol:
            return [fit.solution()]
    return [least_squares(design, l2, problem.fit_intercept).solution()]


def _narrow_path(problem: Problem, alphas: Floats, start: Solution | None) -> list[Solution]:
    return _quicker_path(_tall_path, problem.design.n_columns, problem, alphas, start)


def _quicker_path(
    direct: PathMethod, side: int, problem: Problem, alphas: Floats, start: Solution | None
) -> list[Solution]:
    """`direct` works on a square matrix with this `side`."""
    if side > MOST_MATRIX_SIDE:
        allowed = _STEPS_PER_ITERATION * problem.max_iter * len(alphas)
        return iterative_path(problem, alphas, start, allowed)
    patience = int(_cost_in_steps(problem, side, len(alphas)))
    if patience >= _likely_steps(problem, side, alphas):
        path = iterative_path(problem, alphas, start, patience)
        if all(found.converged or found.n_iter < problem.max_iter for found in path):
            return path
    return direct(problem, alphas, start)


def _likely_steps(problem: Problem, side: int, alphas: Floats) -> float:
    """Sparse columns are seldom much correlated, and signs settle slowly as they near the rows."""
    design = problem.design
    steps: float = (30 if design.is_sparse else 120) * (1 if alphas.any() else 3)
    if not _is_smooth(problem, alphas):
        steps += 600 * min(1, side / design.n_rows)
    return steps * len(alphas)


def _cost_in_steps(problem: Problem, side: int, n_alphas: int) -> float:
    """About how many conjugate-gradient steps take as long as the direct method.

    The terms are rough nanoseconds. They decide the speed alone, never the answer.
    """
    design, n_outputs = problem.design, problem.loss.n_outputs
    n, p, whole = design.n_rows, design.n_columns, design.source.whole()
    assert whole is not None
    values = whole.X.size * n / len(whole) if design.is_sparse else n * p
    step = 6e4 + n_outputs * (
        5 * (n + min(p, values / 2)) + values * (0.8 if design.is_sparse else 0.2)
    )
    products = values * (20 + values * side / (n * p) if design.is_sparse else side / 150)
    if isinstance(problem.loss, Squared):
        return float(products + side**3 / 200 + (30 if side == p else 12) * side**2) / step
    if side != p:  # a basis is found once, and the method on it chosen afresh
        return float(products + side**3 / 50) / step
    size, hessians = side * n_outputs, 4 + 2 * n_alphas
    return hessians * float(products * n_outputs**2 + size**3 / 200 + 12 * size**2) / step
