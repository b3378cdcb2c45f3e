"""Fitting at one strength of penalty, by the solver that the caller picks."""

from __future__ import annotations

from typing import Any, Self

from fitline.estimators.base import LinearModel, estimator
from fitline.solvers.descent import descend, descent_named
from fitline.solvers.problem import Problem, Solution

_DESCENDED = (
    "No standard errors or p-values: gradient descent stops near the optimum, not at it. "
    "Fit with solver='auto' and no penalty to get them."
)


@estimator
class SingleFit(LinearModel):
    solver: Any = "auto"
    warm_start: bool = False

    def _l1_ratio(self) -> float:
        return 0.0

    def _alpha(self, total_weight: float) -> float:
        """The α of mean loss + αP that this model's own parameters stand for."""
        return 0.0

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to the rows of X. A weight of 3 counts as three rows."""
        problem = self._problem(X, y, sample_weight, self._l1_ratio())
        self._fit(problem, self._alpha(problem.design.total_weight), self._warm_start(problem))
        return self

    def _fit(self, problem: Problem, alpha: float, start: Solution | None = None) -> None:
        if (settings := descent_named(self.solver)) is None:
            return super()._fit(problem, alpha, start)
        return self._adopt(descend(problem, alpha, settings, start), _DESCENDED)

    def _warm_start(self, problem: Problem) -> Solution | None:
        if not (self.warm_start and "coef_" in vars(self)):
            return None
        coef, intercept = self._parameters()
        fits = coef.shape == (problem.loss.n_outputs, problem.design.n_columns)
        return Solution(coef, intercept, "given") if fits else None
