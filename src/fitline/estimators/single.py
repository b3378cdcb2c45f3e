"""Fitting at one strength of penalty, by the solver that the caller picks."""

from __future__ import annotations

from typing import Any, Self

from fitline.estimators.base import LinearModel, estimator, takes_rows
from fitline.inference.summary import DESCENDED, PENALISED
from fitline.solvers.choose import solve
from fitline.solvers.descent import GradientDescent, descend, descent_named
from fitline.solvers.problem import Problem, Solution


@estimator
class SingleFit(LinearModel):
    solver: Any = "auto"
    warm_start: bool = False

    def _l1_ratio(self) -> float:
        return 0.0

    def _alpha(self, total_weight: float) -> float:
        """The α of mean loss + αP that this model's own parameters stand for."""
        return 0.0

    @takes_rows
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to the rows of X. A weight of 3 counts as three rows."""
        problem = self._problem(X, y, sample_weight, self._l1_ratio())
        self._fit(problem, self._alpha(problem.design.total_weight), self._warm_start(problem))
        return self

    def _fit(self, problem: Problem, alpha: float, start: Solution | None = None) -> None:
        if self._descent(problem) is None:
            return super()._fit(problem, alpha, start)
        return self._adopt_descent(self._solve(problem, alpha, start), alpha)

    def _adopt_descent(self, solution: Solution, alpha: float) -> None:
        self._adopt(solution, PENALISED if alpha or self.positive else DESCENDED)

    def _solve(self, problem: Problem, alpha: float, start: Solution | None = None) -> Solution:
        if settings := self._descent(problem):
            return descend(problem, alpha, settings, start)
        return solve(problem, alpha, start)

    def _descent(self, problem: Problem) -> GradientDescent | None:
        """Moments whose rows are gone, as in `partial_fit`, are always solved exactly."""
        return descent_named(self.solver) if problem.design.source.n_rows else None

    def _warm_start(self, problem: Problem) -> Solution | None:
        if not (self.warm_start and "coef_" in vars(self)):
            return None
        coef, intercept = self._parameters()
        fits = coef.shape == (problem.loss.n_outputs, problem.design.n_columns)
        return Solution(coef, intercept, "given") if fits else None
