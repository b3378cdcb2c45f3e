"""A classification loss over all rows, as a function of θ, with its derivatives.

θ has a row for each output: the coefficients and, last, the score at `centre` if there is an
intercept. With D = [X − centre, 1], residuals r and row weights s that sum to 1,

    gradient = Σ s·r·dᵀ        Hessian = Σ s·(diag f − ffᵀ) ⊗ d·dᵀ
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.design.arrays import (
    Array,
    Floats,
    is_sparse,
    namespace,
    ones_for,
    rough_median,
    scale_rows,
    to_numpy,
    weighted_sums,
    with_ones,
)
from fitline.design.block import Block
from fitline.design.matrix import Design
from fitline.design.products import augmented_gram, plain_gram
from fitline.objective.losses import ClassLoss
from fitline.solvers.problem import linear_scores

_SMALL_VALUES = 1 << 18
_TILE_SCALE = 6.0
_MOST_SCORES = 48_000  # in a tile: larger temporaries go back to the system after each use
_FAR = 1e4  # a centre this many spreads from zero is subtracted from the rows, not from the sums


class Movement(NamedTuple):
    """What a step did to the rows' margins."""

    largest: float  # a margin far from zero may move further: the change over max(1, |margin|/30)
    gained: float
    lost: float


@dataclass(slots=True)
class Point:
    theta: Floats
    loss: float
    gradient: Floats
    hessian: Floats | None = None  # over θ flattened
    movement: Movement | None = None  # of the step that led here


class Surface:
    def __init__(
        self,
        design: Design,
        loss: ClassLoss,
        fit_intercept: bool,
        weight: float,
        centre: Floats | None = None,
    ) -> None:
        self.design, self.loss, self.weight = design, loss, weight
        self.centre: Floats | None = None
        self._is_far = False
        self._rows = self._small_copy()
        if not fit_intercept:
            return
        few = design.typical_rows if self._rows is None else self._rows.X
        self.centre = rough_median(few) if centre is None else centre
        if self._rows is not None:
            self._rows = self._rows.with_columns(with_ones(few, self.centre))
            return
        away = np.flatnonzero(self.centre)
        spread = np.ptp(to_numpy(few[:, away]), axis=0)
        self._is_far = bool((np.abs(self.centre[away]) > _FAR * spread).any())

    def _small_copy(self) -> Block | None:
        design = self.design
        if not design.in_memory or design.n_rows * design.n_columns > _SMALL_VALUES:
            return None
        rows = design.collect()
        if rows.weight is not None and not rows.weight.all():
            design.require_finite(rows.X.sum())
            rows = rows[np.flatnonzero(rows.weight)]
        return rows.with_columns(to_numpy(rows.X))

    def to_theta(self, coef: Floats, intercept: Floats) -> Floats:
        if self.centre is None:
            return coef
        return np.concatenate([coef, (intercept + coef @ self.centre)[:, None]], axis=1)

    def from_theta(self, theta: Floats) -> tuple[Floats, Floats]:
        return _split(theta, self.centre)

    def at(self, theta: Floats, step: Floats | None = None, hessian: bool = False) -> Point:
        """One pass. Given the `step` that led to θ, it also measures how the margins moved."""
        design = self.design
        if self._rows is not None:
            sums = _sums(self.loss, theta, step, hessian, None, False, False, self._rows)
        else:
            task = self.loss, theta, step, hessian, self.centre, self._is_far, design.compiles
            scale = 1.0 if self._is_far or design.tiling.transforms else _TILE_SCALE
            if hessian and len(theta) == 1:
                scale = design.product_tile_scale
            elif hessian:
                scale = max(1 / len(theta), min(2 * theta.size, 2048) / design.tiling.rows)
            elif len(theta) > 1:
                scale = min(scale, _MOST_SCORES / (len(theta) * design.tiling.rows))
            sums = design.reduce(partial(_sums, *task), _merge, scale, by_weight=True)
        sums.loss /= self.weight
        sums.gradient /= self.weight
        if sums.hessian is not None:
            sums.hessian /= self.weight
        return sums


def _split(theta: Floats, centre: Floats | None) -> tuple[Floats, Floats]:
    if centre is None:
        return theta, np.zeros(len(theta))
    return theta[:, :-1], theta[:, -1] - theta[:, :-1] @ centre


def _sums(
    loss: ClassLoss,
    theta: Floats,
    step: Floats | None,
    hessian: bool,
    centre: Floats | None,
    is_far: bool,
    compiles: bool,
    tile: Block,
) -> Point:
    """Without a `centre`, X has a column for each of θ's: no intercept, or its ones included."""
    X, y, weight = tile.X, tile.y, tile.weight
    if not len(tile):
        zeros = np.zeros((theta.size, theta.size)) if hessian else None
        return Point(theta, 0.0, np.zeros_like(theta), zeros)
    if centre is not None and (is_far or (hessian and len(theta) > 1)):
        X, centre = with_ones(X, centre), None

    def scores(theta: Floats) -> Array:
        if centre is None:
            return linear_scores(X, theta)
        return linear_scores(X, *_split(theta, centre))

    z = scores(theta)
    losses, residual = loss.evaluate(z, y)
    pulls = residual if weight is None else residual * weight
    gradient = to_numpy(weighted_sums(pulls, X))
    if centre is not None:
        total = to_numpy(pulls.sum(1))[:, None]
        gradient = np.concatenate([gradient - total * centre, total], axis=1)
    point = Point(theta, float(losses.sum() if weight is None else losses @ weight), gradient)
    if step is not None:
        point.movement = movement(loss.margins(z, y), loss.margins(scores(step), y), weight)
    if hessian and len(theta) == 1:
        root = namespace(X).sqrt(abs(pulls[0]) * (1.0 - abs(residual[0])))
        point.hessian = _binary_hessian(X, centre, root, compiles)
    elif hessian:
        point.hessian = _multinomial_hessian(X, loss.mean(z), weight, compiles)
    return point


def _binary_hessian(X: Array, centre: Floats | None, root: Array, compiles: bool) -> Floats:
    if centre is None:
        return plain_gram(scale_rows(X, root, in_place=False), compiles)
    return augmented_gram(X, centre, ones_for(X)[None], root, compiles)


def movement(margins: Array, change: Array, weight: Array) -> Movement:
    if weight is not None:
        change = change * (weight > 0)
    gained, lost = float(change.max()), -float(change.min())
    largest = max(gained, lost)
    if largest > 0.01:
        largest = float((abs(change) / abs(margins).clip(30.0)).max()) * 30.0
    return Movement(largest, gained, lost)


def _multinomial_hessian(X: Array, probability: Array, weight: Array, compiles: bool) -> Floats:
    xp, (n_classes, n_rows), width = namespace(X), probability.shape, X.shape[1]
    if weight is not None:
        probability = probability * xp.sqrt(weight)
    if is_sparse(X):
        from scipy import sparse

        spread = sparse.hstack([scale_rows(X, f, in_place=False) for f in probability], "csr")
    else:
        columns = X.T if xp is not np else np.ascontiguousarray(X.T)
        spread = (probability[:, None, :] * columns).reshape(-1, n_rows).T
    products = plain_gram(spread, compiles)
    blocks = -products.reshape(n_classes, width, n_classes, width)
    # Each class's own block is minus the sum of its others; f − f² would cancel as f nears 1.
    own = np.arange(n_classes)
    blocks[own, :, own] = 0.0
    blocks[own, :, own] = -blocks.sum(axis=2)
    return np.asarray(blocks.reshape(n_classes * width, -1))


def _merge(total: Point, part: Point) -> Point:
    hessian = (
        None if total.hessian is None or part.hessian is None else total.hessian + part.hessian
    )
    moved = total.movement or part.movement
    if total.movement and part.movement:
        moved = Movement(*map(max, total.movement, part.movement))
    return Point(
        total.theta, total.loss + part.loss, total.gradient + part.gradient, hessian, moved
    )
