"""Coefficients along a path of penalty strengths."""

from __future__ import annotations

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fitline.design.arrays import Floats
from fitline.errors import warn
from fitline.estimators.linear import ElasticNet
from fitline.estimators.logistic import LogisticRegression
from fitline.estimators.parameters import check_parameters
from fitline.selection.grid import alpha_grid
from fitline.solvers.choose import solve_path


class RegularizationPath(NamedTuple):
    """A row for each α. Many classes or targets add an axis after it."""

    alphas: Floats
    coefs: Floats
    intercepts: Floats


def regularization_path(
    X: Any,
    y: Any,
    loss: str = "squared",
    l1_ratio: float = 1.0,
    alphas: Any = 100,
    *,
    eps: float = 1e-3,
    sample_weight: Any = None,
    **options: Any,
) -> RegularizationPath:
    """Minimise mean loss + α·P for each α. The squared loss is halved.

    `alphas` is a list, kept in its order, or a count: the grid then falls from the least α that
    zeroes every coefficient to `eps` times that. `options` are the estimators' parameters, such as
    `fit_intercept`, `standardize`, `penalty_factor`, `positive` and `tol`.
    """
    check_parameters(
        "regularization_path", {"loss": loss, "l1_ratio": l1_ratio, "alphas": alphas, "eps": eps}
    )
    model = (ElasticNet if loss == "squared" else LogisticRegression)(**options)
    problem = model._problem(X, y, sample_weight, l1_ratio)
    if isinstance(alphas, Integral):
        alphas = alpha_grid(problem, int(alphas), eps)
    alphas = np.array(alphas, dtype=np.float64, ndmin=1)
    order = np.argsort(-alphas, kind="stable")
    solutions = solve_path(problem, alphas[order])
    path = [solutions[i] for i in np.argsort(order)]
    for warning in {solution.warning for solution in path} - {None}:
        warn(f"At some α: {warning}", ConvergenceWarning)
    outputs = 0 if problem.loss.n_outputs == 1 else slice(None)
    coefs = np.array([solution.coef[outputs] for solution in path])
    return RegularizationPath(alphas, coefs, np.array([s.intercept[outputs] for s in path]))
