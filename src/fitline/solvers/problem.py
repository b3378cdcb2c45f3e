"""What every solver takes and what it returns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fitline.design.arrays import Array, Floats, beside
from fitline.design.lazy import cached_property
from fitline.design.matrix import Design
from fitline.objective.losses import Loss, Squared
from fitline.objective.penalty import ElasticNetShape, Penalty

DEFAULT_TOL = 1e-8
DEFAULT_MAX_ITER = 1000


@dataclass(frozen=True)
class Problem:
    """Minimise Σs·loss / Σs + α·P over the coefficients and, if asked, a free intercept."""

    design: Design
    loss: Loss = field(default_factory=Squared)
    shape: ElasticNetShape = field(default_factory=ElasticNetShape)
    fit_intercept: bool = True
    tol: float = DEFAULT_TOL  # on the objective's excess over its minimum, relative to itself
    max_iter: int = DEFAULT_MAX_ITER
    seed: int = 0
    guide: Sequence[Solution] = ()  # a like problem's path at the same α, such as another fold's

    @cached_property
    def penalty(self) -> Penalty:
        """P in the columns' own units; multiply it by α."""
        p = self.design.n_columns
        if not self.shape.standardize:
            return self.shape.on_columns(np.ones(p))
        variance = self.design.column_moments.variance[:p]
        return self.shape.on_columns(np.sqrt(np.where(variance > 0, variance, 1.0)))


@dataclass(frozen=True)
class History:
    """The objective after some epochs or iterations, and the parameters after some of those."""

    epochs: np.ndarray
    costs: Floats
    trajectory_epochs: np.ndarray | None = None
    coefs: Floats | None = None  # points × outputs × columns
    intercepts: Floats | None = None  # points × outputs

    @classmethod
    def of(cls, costs: list[float]) -> History:
        return cls(np.arange(len(costs)), np.array(costs))


@dataclass(frozen=True)
class Solution:
    """A fitted model in the columns' own units, and how far it can be trusted."""

    coef: Floats  # outputs × columns
    intercept: Floats  # one for each output
    solver: str
    converged: bool = True
    suboptimality: float = 0.0  # relative; a duality gap under an L1 penalty, else an estimate
    n_iter: int = 1
    history: History | None = None
    warning: str | None = None  # why it did not converge, and the remedy
    dependent: tuple[tuple[int, ...], ...] = ()  # sets of columns that a linear relation ties


def linear_scores(X: Array, coef: Floats, intercept: Floats | None = None) -> Array:
    """Scores, outputs × rows, on the device that holds X."""
    weights = beside(coef, X)
    if len(coef) > 1:
        scores = weights @ X.T
        scores = np.ascontiguousarray(scores) if isinstance(scores, np.ndarray) else scores
    elif X.shape[1] == 1 and isinstance(X, np.ndarray):
        scores = X.T * weights  # ten times as fast as the product
    else:
        scores = (X @ weights[0])[None]
    if intercept is not None:
        scores += beside(intercept, X)[:, None]
    return scores


def out_of_iterations(solution: Solution, problem: Problem) -> Solution:
    warning = (
        f"The fit did not converge within max_iter={problem.max_iter}. "
        "Raise max_iter, or strengthen the penalty."
    )
    return replace(solution, converged=False, n_iter=problem.max_iter, warning=warning)
