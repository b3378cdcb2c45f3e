"""Losses as functions of the scores z, which are laid out outputs × rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fitline.design.arrays import Array, as_float64, beside, namespace

_LARGEST_EXPONENT = np.array(700.0)


class Loss(Protocol):
    @property
    def n_outputs(self) -> int: ...

    def evaluate(self, z: Array, y: Array) -> tuple[Array, Array]:
        """Each row's loss, and its derivative in z (the residual f − y)."""

    def mean(self, z: Array) -> Array:
        """The prediction f: the score itself, or a probability."""


@dataclass(frozen=True)
class Squared:
    """(z − y)² / 2, summed over the targets."""

    n_outputs: int = 1

    def evaluate(self, z: Array, y: Array) -> tuple[Array, Array]:
        residual = z - (y if y.ndim == 1 else y.T)
        return 0.5 * (residual * residual).sum(0), residual

    def mean(self, z: Array) -> Array:
        return z


@dataclass(frozen=True)
class Logistic:
    """log(1 + eᶻ) − y·z for y of 0 or 1. Its curvature is |r|·(1 − |r|) at residual r."""

    n_outputs = 1
    n_classes = 2

    def evaluate(self, z: Array, y: Array) -> tuple[Array, Array]:
        xp = namespace(z)
        sign = 1.0 - 2.0 * as_float64(y)
        wrongness = z * sign
        # The odds of the wrong class keep their digits in both tails, once kept from overflowing.
        capped = xp.minimum(wrongness, beside(_LARGEST_EXPONENT, z))
        odds = xp.exp(capped)
        wrongness -= capped
        wrongness += xp.log1p(odds)
        odds /= odds + 1.0
        odds *= sign
        return wrongness[0], odds

    def mean(self, z: Array) -> Array:
        return sigmoid(z)

    def margins(self, z: Array, y: Array) -> Array:
        """By how much each row's own class leads the other."""
        return z * (2.0 * as_float64(y) - 1.0)


@dataclass(frozen=True)
class Multinomial:
    """log Σₖ exp(zₖ) − z_y. Its curvature is diag(f) − ffᵀ."""

    n_classes: int

    @property
    def n_outputs(self) -> int:
        return self.n_classes

    def evaluate(self, z: Array, y: Array) -> tuple[Array, Array]:
        xp = namespace(z)
        truth = y, _positions(z)
        lowered = z - xp.max(z, axis=0)
        residual = xp.exp(lowered)
        own = residual[truth]
        # The other classes are summed apart, so that a confident row's loss keeps its digits.
        residual[truth] = 0.0
        others = residual.sum(0)
        residual[truth] = -others
        residual /= others + own
        return xp.log1p(others + (own - 1.0)) - lowered[truth], residual

    def mean(self, z: Array) -> Array:
        xp = namespace(z)
        odds = xp.exp(z - xp.max(z, axis=0))
        odds /= odds.sum(0)
        return odds

    def margins(self, z: Array, y: Array) -> Array:
        """By how much each row's own class leads each class."""
        return z[y, _positions(z)] - z


ClassLoss = Logistic | Multinomial


def _positions(z: Array) -> Array:
    return namespace(z).arange(z.shape[1], device=z.device)


def class_loss(n_classes: int) -> ClassLoss:
    return Logistic() if n_classes == 2 else Multinomial(n_classes)


def sigmoid(z: Array) -> Array:
    """1 / (1 + e⁻ᶻ) for a number or an array."""
    xp = namespace(z)
    with np.errstate(over="ignore"):
        return 1.0 / (1.0 + xp.exp(-xp.asarray(z, dtype=xp.float64)))
