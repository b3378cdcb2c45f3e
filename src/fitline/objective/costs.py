"""The cost J of any w and b on m rows, and its gradient, for working through an example.

J = mean loss + (ridge·Σw² / 2 + lasso·Σ|w|) / m, so `ridge` is a course's λ.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from fitline.design.arrays import Floats
from fitline.errors import InputError
from fitline.objective.losses import Logistic, Loss, Squared
from fitline.objective.penalty import Penalty


def squared_cost(
    X: ArrayLike, y: ArrayLike, w: ArrayLike, b: float = 0.0, ridge: float = 0.0, lasso: float = 0.0
) -> float:
    """Σ(f − y)² / 2m for f = w·x + b, plus the penalty."""
    return _evaluate(Squared(), X, y, w, b, ridge, lasso)[0]


def logistic_cost(
    X: ArrayLike, y: ArrayLike, w: ArrayLike, b: float = 0.0, ridge: float = 0.0, lasso: float = 0.0
) -> float:
    """The mean log loss of f = sigmoid(w·x + b) for y of 0 or 1, plus the penalty."""
    return _evaluate(Logistic(), X, y, w, b, ridge, lasso)[0]


def squared_gradient(
    X: ArrayLike, y: ArrayLike, w: ArrayLike, b: float = 0.0, ridge: float = 0.0
) -> tuple[Floats, float]:
    """∂J/∂w and ∂J/∂b of `squared_cost`."""
    return _evaluate(Squared(), X, y, w, b, ridge)[1:]


def logistic_gradient(
    X: ArrayLike, y: ArrayLike, w: ArrayLike, b: float = 0.0, ridge: float = 0.0
) -> tuple[Floats, float]:
    """∂J/∂w and ∂J/∂b of `logistic_cost`."""
    return _evaluate(Logistic(), X, y, w, b, ridge)[1:]


def _evaluate(
    loss: Loss, X: ArrayLike, y: ArrayLike, w: ArrayLike, b: float, ridge: float, lasso: float = 0.0
) -> tuple[float, Floats, float]:
    rows, targets, coef = _numbers(X, "X"), _numbers(y, "y").ravel(), _numbers(w, "w").ravel()
    rows, intercept, m = rows[:, None] if rows.ndim == 1 else rows, _numbers(b, "b"), len(targets)
    if rows.shape != (m, len(coef)) or intercept.size != 1 or not m:
        raise InputError(
            f"X has the shape {rows.shape}, y has {m} value(s), w has {len(coef)} and b has "
            f"{intercept.size}. Pass one y for each row, one w for each column, and one b."
        )
    if isinstance(loss, Logistic) and not np.isin(targets, (0, 1)).all():
        raise InputError("y must hold only 0 and 1. Pass y == label for the positive label.")
    if not (ridge >= 0 and lasso >= 0):
        raise InputError(f"ridge and lasso must be at least 0; got {ridge!r} and {lasso!r}.")
    losses, (residual,) = loss.evaluate((rows @ coef + intercept.item())[None], targets)
    penalty = Penalty(np.full(len(coef), lasso / m), np.full(len(coef), ridge / m))
    slope = residual @ rows / m + penalty.l2 * coef
    return float(losses.mean()) + penalty.value(coef), slope, float(residual.mean())


def _numbers(values: ArrayLike, name: str) -> Floats:
    try:
        return np.asarray_chkfinite(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a dense array of finite numbers: {error}") from None
