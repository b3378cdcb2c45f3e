"""The covariance of the estimates, classical or robust, and intervals for predictions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import stdtrit

from fitline.design.arrays import Array, Floats, beside, namespace, to_numpy, with_ones
from fitline.design.block import Block
from fitline.design.matrix import Design
from fitline.errors import InputError
from fitline.inference.evidence import Evidence
from fitline.objective.losses import Logistic, Loss, Squared
from fitline.solvers.problem import Solution, linear_scores

CovType = Literal["nonrobust", "HC0", "HC1", "HC2", "HC3"]
_LEVERAGE_POWER = {"HC2": 1, "HC3": 2}


@dataclass(frozen=True)
class Fitted:
    """An unpenalised fit of one target, or of a set of classes."""

    loss: Loss
    solution: Solution
    evidence: Evidence
    target: int = 0

    @property
    def is_linear(self) -> bool:
        return isinstance(self.loss, Squared)

    @property
    def rank(self) -> int:
        return int(self.evidence.root.shape[2])

    @property
    def df_residual(self) -> float:
        return self.evidence.n - self.rank

    @property
    def dispersion(self) -> float:
        """The residual variance; NaN where no degrees of freedom are left to estimate it."""
        if not self.is_linear:
            return 1.0
        total = float(self.evidence.loss[self.target]) * self.evidence.n
        return total / self.df_residual if self.df_residual > 0 else np.nan

    def whitened_covariance(self, cov_type: CovType, design: Design | None) -> Floats:
        """C such that Cov(θ) = root·C·rootᵀ. Robust forms follow MacKinnon and White (1985)."""
        n = self.evidence.n
        if cov_type not in get_args(CovType):
            raise InputError(f"cov_type must be one of {get_args(CovType)}; got {cov_type!r}.")
        if cov_type == "nonrobust":
            return np.eye(self.rank) * (self.dispersion / n)
        if design is None:
            raise InputError(
                f"{cov_type} standard errors need the training rows: "
                f"call summary(X, y, cov_type={cov_type!r})."
            )
        power = _LEVERAGE_POWER.get(cov_type, 0)
        if power and not isinstance(self.loss, Squared | Logistic):
            raise InputError(f"{cov_type} is not defined for many classes. Use HC0 or HC1.")
        meat = design.reduce(lambda tile: self._score_products(tile, power)) / n**2
        return meat * (n / self.df_residual if cov_type == "HC1" else 1.0)

    def orthonormal_effects(self) -> Floats:
        """A linear fit's coefficients on orthonormal combinations of its columns."""
        coef, relations = self.solution.coef[[self.target]], self.evidence.relations
        root = self.evidence.root[
            0, : coef.shape[1], : self.rank - (self.evidence.centre is not None)
        ]
        kept = np.flatnonzero(root.any(axis=1))
        coef = coef if relations is None else relations.basic(coef, kept)
        return np.asarray(solve_triangular(root[kept], coef[0, kept]))

    def _whitened(self, X: Array) -> list[Array]:
        centre = self.evidence.centre
        rows = X if centre is None else with_ones(X, centre)
        return [rows @ beside(root, X) for root in self.evidence.root]

    def _score_products(self, tile: Block, power: int) -> Floats:
        solution, xp = self.solution, namespace(tile.X)
        z = linear_scores(tile.X, solution.coef, solution.intercept)
        residual = self.loss.evaluate(z, tile.y)[1]
        whitened = self._whitened(tile.X)
        residual = residual[self.target, None] if self.is_linear else residual[-len(whitened) :]
        scores = sum(rows * r[:, None] for rows, r in zip(whitened, residual, strict=True))
        factor = xp.ones_like(residual[0]) if tile.weight is None else tile.weight
        if power:
            curvature = 1.0 if self.is_linear else abs(residual[0]) * (1 - abs(residual[0]))
            leverage = curvature * (whitened[0] ** 2).sum(1) / self.evidence.n
            # A row that is fitted exactly whatever its target has no residual to inflate.
            factor = xp.where(leverage < 1 - 1e-10, factor / (1 - leverage) ** power, 0.0)
        return np.asarray(to_numpy((scores * factor[:, None]).T @ scores))

    def interval(self, design: Design, level: float, for_new_rows: bool) -> Floats:
        """Rows × (lower, upper), for the mean response or for a new row's target."""
        coef, intercept = self.solution.coef[[self.target]], self.solution.intercept[[self.target]]
        reach = stdtrit(self.df_residual, (1 + level) / 2) * np.sqrt(self.dispersion)

        def bounds(tile: Block) -> Floats:
            middle = to_numpy(linear_scores(tile.X, coef, intercept)[0])
            leverage = to_numpy((self._whitened(tile.X)[0] ** 2).sum(1)) / self.evidence.n
            half = reach * np.sqrt(leverage + for_new_rows)
            return np.column_stack([middle - half, middle + half])

        return np.concatenate(list(design.map(bounds)))
