"""The curvature M = covariance + ridge, by which steps are measured so that units do not matter.

A step minimises  gradient·Δ + ΔᵀMΔ/(2·length) + l1·|w + Δ|  about the columns' mean, where the
intercept is independent of w. M is a full matrix where that is affordable, else its diagonal.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from operator import add

import numpy as np

from fitline.design.arrays import Array, Floats, beside, to_numpy
from fitline.design.block import Block
from fitline.design.lazy import cached_property
from fitline.design.matrix import Design
from fitline.design.moments import Moments, tile_moments
from fitline.objective.losses import Loss, Squared
from fitline.objective.penalty import Penalty
from fitline.solvers.descent.objective import Objective, Point
from fitline.solvers.factor import Factor, damped_cholesky
from fitline.solvers.problem import DEFAULT_MAX_ITER, linear_scores

MOST_WHITENED_COLUMNS = 1000
_MOST_WHITENED_SPARSE_COLUMNS = 100
_CHEAP_FLOPS = 1e9
_LEAST_CURVATURE = 1e-30


@dataclass(frozen=True)
class Metric:
    penalty: Penalty
    centre: Floats
    curvature: float  # of the mean loss along the intercept; infinite if there is none
    diagonal: Floats  # infinite for a column that cannot change the cost
    matrix: Floats | None

    @classmethod
    def of(
        cls, objective: Objective, moments: Moments, weight: float, damping: float = 1e-12
    ) -> Metric:
        """From the moments of rows of this total `weight`, each reweighted by its curvature."""
        p, penalty, centred = moments.n_columns, objective.penalty, objective.problem.fit_intercept
        curvature, mean, variance = moments.weight / weight, moments.mean[:p], moments.variance[:p]
        is_full = moments.scatter.ndim == 2 and can_whiten(objective.design)
        centre = mean if centred else np.zeros(p)
        if objective.design.is_sparse and not is_full:
            # Such a column is mostly filled, so centring it at most doubles its non-zeros.
            centre = np.where(mean**2 > variance, centre, 0.0)
        diagonal = curvature * (variance + (mean - centre) ** 2) + penalty.l2
        matrix = None
        if is_full:
            matrix = curvature * moments.products(centred)[:p, :p]
            np.fill_diagonal(matrix, np.where(diagonal > 0, diagonal * (1 + damping), 1.0))
        diagonal[diagonal == 0] = np.inf
        return cls(penalty, centre, curvature if centred else np.inf, diagonal, matrix)

    def without_correlations(self) -> Metric:
        return replace(self, matrix=None)

    @cached_property
    def factor(self) -> Factor:
        assert self.matrix is not None
        return damped_cholesky(self.matrix)

    def worst_inflation(self) -> float:
        """By how much correlation with the others shrinks any column's curvature."""
        return float((self.factor.scale**2 * (self.factor.whitener() ** 2).sum(axis=1)).max())

    @cached_property
    def whitening(self) -> tuple[Floats, Floats]:
        """T with TᵀMT = I, and the ridge penalty, still diagonal, on the columns (X − centre)·T."""
        basis, l2 = self.factor.diagonaliser(self.penalty.l2)
        return basis * np.isfinite(self.diagonal)[:, None], l2

    def times(self, coef: Floats) -> Floats:
        if self.matrix is None:
            return coef * np.where(self.diagonal < np.inf, self.diagonal, 0.0)
        return coef @ self.matrix

    def slope(self, theta: Floats, gradient: Floats) -> Floats:
        """The gradient in w of the loss and the ridge, with the score at the centre held still."""
        slope = gradient[:, :-1] - gradient[:, -1:] * self.centre + self.penalty.l2 * theta[:, :-1]
        return np.where(self.diagonal < np.inf, slope, 0.0)

    def minimise(self, coef: Floats, slope: Floats, length: float) -> Floats:
        """The proximal step in w alone."""
        penalty = self.penalty
        if self.matrix is None:
            pace = length / self.diagonal
            return shrink(coef - pace * slope, pace * penalty.l1, penalty.positive)
        if penalty.is_smooth:
            return coef - length * self.factor.solve(slope.T).T
        from fitline.solvers.active_set import minimise_quadratic

        rest = penalty.l1, 0 * penalty.l2, np.full(len(penalty.l1), penalty.positive)
        solve = partial(minimise_quadratic, self.matrix)
        pairs = zip(self.times(coef) - length * slope, coef, strict=True)
        lengths = np.array([length])
        return np.concatenate([solve(b, *rest, lengths, w, DEFAULT_MAX_ITER)[0] for b, w in pairs])

    def moved(self, theta: Floats, coef: Floats, lift: Floats | float = 0.0) -> Floats:
        """θ with these coefficients, and with its scores at the centre raised by `lift`."""
        return np.column_stack([coef, theta[:, -1] + lift - (coef - theta[:, :-1]) @ self.centre])

    def step(self, theta: Floats, gradient: Floats, length: float = 1.0) -> Floats:
        coef = self.minimise(theta[:, :-1], self.slope(theta, gradient), length)
        return self.moved(theta, coef, -length * gradient[:, -1] / self.curvature)

    def excess(self, point: Point) -> float:
        """How far the cost would fall if M were its curvature."""
        assert point.gradient is not None
        coef, slope = point.theta[:, :-1], self.slope(point.theta, point.gradient)
        best = self.minimise(coef, slope, 1.0)
        change = (best - coef) * (slope + 0.5 * self.times(best - coef))
        change += (np.abs(best) - np.abs(coef)) * self.penalty.l1
        intercept = 0.5 * (point.gradient[:, -1] ** 2).sum() / self.curvature
        return max(0.0, float(intercept - change.sum()))


def shrink(coef: Floats, threshold: Floats, positive: bool) -> Floats:
    """The proximal step of an L1 penalty, and of the sign constraint."""
    return coef - np.clip(coef, -np.inf if positive else -threshold, threshold)


def can_whiten(design: Design) -> bool:
    return design.n_columns <= (
        _MOST_WHITENED_SPARSE_COLUMNS if design.is_sparse else MOST_WHITENED_COLUMNS
    )


def is_cheap_to_whiten(design: Design) -> bool:
    return can_whiten(design) and design.n_rows * design.n_columns**2 <= _CHEAP_FLOPS


def measure(objective: Objective, theta: Floats, rows: Design, is_full: bool) -> Metric:
    """The metric at θ, from the objective's rows or a sample of them."""
    moments = curved_moments(rows, objective.loss, theta, diagonal=not is_full)
    metric = Metric.of(objective, moments, rows.total_weight)
    return metric if is_full else metric.without_correlations()


def rough_rows(objective: Objective) -> Design:
    """A sample of the rows, unless that misses a rare column. Faults are reported on all rows."""
    sample = objective.sample
    if sample is None or not len(sample) or not np.isfinite(sample.X.sum() + sample.y.sum()):
        return objective.design
    shows_all = np.ptp(sample.X, axis=0).all()
    return Design.of(sample.X, sample.y, sample.weight) if shows_all else objective.design


def curved_moments(rows: Design, loss: Loss, theta: Floats, diagonal: bool) -> Moments:
    """Moments of the columns, each row weighted by the curvature of its loss at θ."""
    if isinstance(loss, Squared):
        return rows.column_moments if diagonal else rows.moments

    def of_tile(tile: Block) -> Moments:
        reweighted = Block(tile.X, None, _curvatures(loss, theta, tile))
        return tile_moments(lambda: [reweighted], diagonal)

    moments: Moments = rows.reduce(of_tile, add)
    rows.require_finite(moments.scatter)
    return moments


def _curvatures(loss: Loss, theta: Floats, tile: Block) -> Array:
    weight = 1.0 if tile.weight is None else tile.weight
    if isinstance(loss, Squared):
        return weight
    scores = linear_scores(tile.X, theta[:, :-1], theta[:, -1])
    f = loss.mean(-abs(scores) if len(theta) == 1 else scores)
    return ((f * (1.0 - f)).sum(0) / max(len(theta) - 1, 1) + _LEAST_CURVATURE) * weight


def sharpness(
    objective: Objective, metric: Metric, theta: Floats, rows: Design, iterations: int = 5
) -> float:
    """The cost's greatest curvature in the metric's units, by power iteration."""
    if metric.matrix is not None:
        return 1.0
    loss, centre, l2 = objective.loss, metric.centre, metric.penalty.l2
    root = np.append(metric.diagonal, metric.curvature) ** -0.5

    def product(direction: Floats, tile: Block) -> Floats:
        change = tile.X @ beside(direction[:-1], tile.X) + (direction[-1] - direction[:-1] @ centre)
        change = change * _curvatures(loss, theta, tile)
        total = float(change.sum())
        return np.append(to_numpy(change @ tile.X) - total * centre, total)

    vector, size = np.random.default_rng(0).normal(0.5, size=len(root)), 1.0
    for _ in range(iterations):
        direction = root * vector / (np.linalg.norm(vector) or 1.0)
        curved = rows.reduce(partial(product, direction)) / rows.total_weight
        vector = root * (curved + np.append(l2, 0.0) * direction)
        size = float(np.linalg.norm(vector))
    return size or 1.0
