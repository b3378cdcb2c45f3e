"""Least squares, ridge, lasso and elastic net, for sample weights s and residuals r."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.base import MultiOutputMixin

from fitline.errors import InputError
from fitline.estimators.base import estimator, positional
from fitline.estimators.incremental import IncrementalRegressor
from fitline.estimators.parameters import RULES, STRENGTHS, Rule
from fitline.inference.summary import PENALISED
from fitline.solvers.choose import solve
from fitline.solvers.problem import Problem, Solution


@estimator
class SingleRegressor(MultiOutputMixin, IncrementalRegressor):
    pass


@estimator
class LinearRegression(SingleRegressor):
    """Minimises Σs·r². Where that has many solutions, `coef_` is the shortest."""

    @property
    def rank_(self) -> int:
        """The rank of the centred columns, known wherever standard errors are."""
        if isinstance(fitted := vars(self).get("_inference", ""), str):
            raise AttributeError("rank_ is known only after an unconstrained fit of tall data.")
        return int(fitted.rank - self.fit_intercept)


@estimator
class Penalised(SingleRegressor):
    alpha: Any = positional(1.0)

    def _publish(self, solution: Solution) -> None:
        self._flat_target = len(solution.coef) == 1
        super()._publish(solution)


@estimator
class Ridge(Penalised):
    """Minimises Σs·r² + α‖w‖². `alpha` may be one for each target."""

    _rules: ClassVar[dict[str, Rule]] = RULES | {"alpha": STRENGTHS}

    def _alpha(self, total_weight: float) -> float:
        return float(np.ravel(self.alpha)[0]) / total_weight

    def _fit(self, problem: Problem, alpha: float, start: Solution | None = None) -> None:
        if np.size(self.alpha) == 1:
            return super()._fit(problem, alpha, start)
        alphas = np.asarray(self.alpha, np.float64)
        self._adopt(solve_each_target(problem, alphas, self._solve), PENALISED)
        return self._keep(problem.design)


def solve_each_target(
    problem: Problem, alphas: np.ndarray, solve: Callable[[Problem, float], Solution] = solve
) -> Solution:
    """Ridge with each target's own α, which weighs the penalty against the summed loss."""
    if len(alphas) != problem.loss.n_outputs:
        raise InputError(
            f"alpha has {len(alphas)} values but y has {problem.loss.n_outputs} targets. "
            "Pass one alpha, or one for each target."
        )
    found = {alpha: solve(problem, alpha / problem.design.total_weight) for alpha in set(alphas)}
    return replace(
        min(found.values(), key=lambda solution: solution.converged),
        coef=np.array([found[alpha].coef[k] for k, alpha in enumerate(alphas)]),
        intercept=np.array([found[alpha].intercept[k] for k, alpha in enumerate(alphas)]),
    )


@estimator
class Lasso(Penalised):
    """Minimises Σs·r²/2Σs + α‖w‖₁. Its zeros are exact."""

    # Taken so that scikit-learn scripts run; the answer does not depend on them.
    precompute: Any = False
    selection: str = "cyclic"

    def _l1_ratio(self) -> float:
        return 1.0

    def _alpha(self, total_weight: float) -> float:
        return float(self.alpha)


@estimator
class ElasticNet(Lasso):
    """Minimises Σs·r²/2Σs + α·(ρ‖w‖₁ + (1 − ρ)‖w‖²/2), where ρ is `l1_ratio`."""

    l1_ratio: float = 0.5

    def _l1_ratio(self) -> float:
        return self.l1_ratio
