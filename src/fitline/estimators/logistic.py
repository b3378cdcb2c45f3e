"""Logistic regression, binary and multinomial."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from fitline.estimators.base import estimator, positional
from fitline.estimators.incremental import IncrementalClassifier
from fitline.estimators.parameters import RULES, Rule, optional
from fitline.solvers.problem import Solution


@estimator
class LogisticRegression(IncrementalClassifier):
    """Minimises Σs·logloss + (ρ‖w‖₁ + (1 − ρ)‖w‖²/2)/C, where ρ is `l1_ratio`.

    `C=inf` means no penalty. More than two classes share one softmax.
    """

    penalty: str | None = positional("auto")
    C: float = 1.0
    l1_ratio: float | None = 0.0

    _rules: ClassVar[dict[str, Rule]] = RULES | {"l1_ratio": optional(RULES["l1_ratio"])}

    def _l1_ratio(self) -> float:
        return self._l1_ratios(self.l1_ratio)  # type: ignore[no-any-return]

    def _alpha(self, total_weight: float) -> float:
        return 0.0 if self.penalty is None else 1 / (self.C * total_weight)

    def _publish(self, solution: Solution) -> None:
        super()._publish(solution)
        self.n_iter_ = np.array([self.n_iter_])
