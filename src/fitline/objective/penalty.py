"""The elastic-net penalty, with one strength for each column."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fitline.design.arrays import Floats, Indices
from fitline.design.lazy import cached_property


@dataclass(frozen=True)
class Penalty:
    """Σⱼ l1ⱼ·|wⱼ| + l2ⱼ·wⱼ²/2 on the scale of the mean loss, with w ≥ 0 where `positive`."""

    l1: Floats
    l2: Floats
    positive: bool = False

    @cached_property
    def has_l1(self) -> bool:
        return bool(np.count_nonzero(self.l1))

    @property
    def is_smooth(self) -> bool:
        return not (self.positive or self.has_l1)

    @property
    def is_zero(self) -> bool:
        return not (self.has_l1 or self.l2.any())

    def __mul__(self, alpha: float) -> Penalty:
        return Penalty(self.l1 * alpha, self.l2 * alpha, self.positive)

    def select(self, columns: Indices) -> Penalty:
        return Penalty(self.l1[columns], self.l2[columns], self.positive)

    def value(self, coef: Floats) -> float:
        ridge = 0.5 * float(np.vdot(coef * self.l2, coef))
        return ridge + float((np.abs(coef) @ self.l1).sum()) if self.has_l1 else ridge

    def pull(self, gradient: Floats) -> Floats:
        """How hard the loss pulls each coefficient from zero; it moves once this exceeds l1."""
        return np.maximum(-gradient, 0.0) if self.positive else np.abs(gradient)

    def duality_gap(self, coef: Floats, loss: float, gradient: Floats) -> float:
        """An upper bound on the objective's excess, given the mean loss and its gradient in coef.

        The dual point is the residual shrunk by s until feasible. Any loss that is never negative
        has L*(s·r) ≤ s·L*(r), and L*(r) = coef·gradient − loss, so no pass over the rows is needed.
        The intercept and unpenalised columns are taken to be at their optimum.
        """
        pull, curved = self.pull(gradient), self.l2 > 0
        penalised = curved | (self.l1 > 0)
        slope = float((coef * gradient)[..., penalised].sum())

        def gap(bounded: Indices | np.ndarray) -> float:
            excess = (pull[..., bounded] / self.l1[bounded]).max(initial=1.0)
            over = np.maximum(pull[..., curved] / excess - self.l1[curved], 0.0)
            conjugate = 0.5 * (over * over / self.l2[curved]).sum()
            return float(loss + self.value(coef) - (loss - slope) / excess + conjugate)

        return max(0.0, min(gap((self.l1 > 0) & ~curved), gap(self.l1 > 0)))


@dataclass(frozen=True)
class ElasticNetShape:
    """P = Σⱼ factorⱼ·(ρ|wⱼ| + (1 − ρ)wⱼ²/2), the penalty at a strength α of 1."""

    l1_ratio: float = 0.0
    factor: Floats | None = None
    standardize: bool = False  # the penalty acts on the coefficients of z-scored columns
    positive: bool = False

    def on_columns(self, scale: Floats) -> Penalty:
        factor = scale if self.factor is None else self.factor * scale
        return Penalty(self.l1_ratio * factor, (1 - self.l1_ratio) * factor * scale, self.positive)
