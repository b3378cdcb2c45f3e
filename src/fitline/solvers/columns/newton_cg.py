"""Truncated Newton (Dembo and Steihaug, 1983): the Hessian is only ever multiplied by a vector.

It serves every loss and penalty. Each step is found in columns centred under the loss's curvature,
a change of variables that touches the intercept alone and so leaves sparse data as they are.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from fitline.design.arrays import EPS, Floats, Indices
from fitline.design.moments import ROUNDING
from fitline.objective.losses import Squared
from fitline.objective.penalty import Penalty
from fitline.solvers.columns.conjugate import Quadratic
from fitline.solvers.columns.matrix import Band, Columns
from fitline.solvers.surface import Movement, Point, Surface, movement

_NEARLY_VIOLATING = 0.7
_HEAVY = 1e6  # a column of more variance than this beside the others is scaled down to it
_MANY_VALUES = 1 << 22  # past this, steps are too dear to go beyond what tol asks
_VANISHED = 1e-9
_STILL = 0.1  # margins that move less leave the preconditioner good enough


@dataclass(slots=True)
class ScoredPoint(Point):
    scores: Floats = field(kw_only=True)
    curvature: Floats = field(kw_only=True)  # of each row's loss, outputs × rows, weighted


class NewtonCG(Surface):
    """A `Method` that is its own surface, since products with the Hessian need the rows' scores.

    `y` stands in for the problem's targets, so that several can be solved one at a time.
    """

    name = "newton-cg"

    def __init__(self, columns: Columns, patience: int, y: Floats | None = None) -> None:
        problem = columns.problem
        self.columns, self.design, self._loss = columns, problem.design, problem.loss
        self.centre = columns.origin if problem.fit_intercept else None
        self.patience = patience  # conjugate-gradient steps left
        self.penalties_begun = 0  # while some patience was left
        self.certifies = True  # the duality gap must come within tol
        self.may_be_long = True  # the steps may have left the span of the rows
        self._y = columns.rows.y if y is None else y
        # An exact fit is judged against the target's size, since its own objective is rounding.
        self._floor = 0.0 if y is None else 1e-10 * (float(columns.share @ y**2) or 1.0)
        self._penalty: Penalty | None = None
        self._p = problem.design.n_columns
        self._last: ScoredPoint | None = None
        self._taken: Indices = np.arange(self._p)
        self._bands = columns.bands
        self._first_squares: Floats | None = None
        self._measured: tuple[Floats, Floats] | None = None
        self._flat = False

    def evaluate(self, theta: Floats, step: Floats | None) -> ScoredPoint:
        loss: Any = self._loss
        is_squared, y, share = isinstance(loss, Squared), self._y, self.columns.share

        live = theta.take(self._live(theta), axis=1)

        @np.errstate(all="ignore")
        def part(rows: slice, band: Band, focused: Band) -> tuple[Any, ...]:
            z, moved = _scores(focused, live, len(self._taken)), Movement(0.0, 0.0, 0.0)
            losses, residual = loss.evaluate(z, y[rows])
            pulls, size = residual * share[rows], np.abs(residual)
            if step is not None and self._last is not None and not is_squared:
                change = loss.margins(z - self._last.scores[:, rows], y[rows])
                moved = movement(loss.margins(z, y[rows]), change, None)
            curvature = share[None, rows] if is_squared else share[rows] * size * (1.0 - size)
            return losses @ share[rows], _sums(band, pulls, theta), moved, z, curvature

        parts = self.columns.map(part, self.columns.bands, self._bands)
        losses, gradients, moves, scores, curvatures = zip(*parts, strict=True)
        moved = None if step is None else Movement(*map(max, zip(*moves, strict=True)))
        return ScoredPoint(
            theta,
            float(sum(losses)) + self._floor,
            reduce(add, gradients),
            movement=moved,
            scores=np.hstack(scores),
            curvature=np.hstack(curvatures),
        )

    def propose(self, point: Point, penalty: Penalty) -> tuple[Floats, float]:
        assert isinstance(point, ScoredPoint)
        self._last, step = point, np.zeros_like(point.theta)
        if not self.patience:
            return step, 0.0
        self.penalties_begun += penalty is not self._penalty
        self._penalty = penalty
        if not penalty.is_smooth:
            self._focus(point, penalty)
        live = self._live(step)
        penalty = penalty.select(live)
        model, mean = self.last_model = self._model(point, penalty)
        theta = point.theta.take(live, axis=1)
        slope = _centred(point.gradient.take(live, axis=1), mean) + penalty.l2 * theta
        enough = self._enough(point.loss + penalty.value(theta), penalty)
        target, gain, steps = model.minimise(theta, slope, self.patience, enough)
        self.patience -= steps
        step[:, live] = _uncentred(target - theta, mean)
        return step, gain

    def _model(self, point: ScoredPoint, penalty: Penalty) -> tuple[Quadratic, Floats]:
        """The objective near the point in centred columns, and the means that centre them."""
        width, n_outputs = len(self._taken), len(point.theta)
        is_still = point.movement is not None and point.movement.largest < _STILL
        if self._measured is None or not (is_still or isinstance(self._loss, Squared)):
            self._measured = self._measure(point, penalty.l2)
        mean, variance = self._measured
        if penalty.is_smooth:
            variance = self._levelled(variance, penalty.l2[:width])
        variance = np.append(variance, np.ones(len(penalty.l2) - width))
        diagonal = point.curvature.sum(1, keepdims=True) * variance + penalty.l2
        inverse = self._inverse = np.where(diagonal > 0, 1 / diagonal, 0.0)
        bounded = penalty.positive & (np.arange(len(penalty.l1)) < width)
        share = self.columns.share
        probability = self._loss.mean(point.scores) if n_outputs > 1 else None

        def times(direction: Floats) -> Floats:
            theta = _uncentred(direction, mean)

            def part(rows: slice, band: Band) -> Floats:
                if probability is None:
                    coef, level = theta[0, :width], theta[0, width:].sum()
                    sums = band.there_and_back(coef, level, point.curvature[0, rows])
                    return np.append(*sums)[None, : theta.shape[1]]
                z, f = _scores(band, theta, width), probability[:, rows]
                return _sums(band, (z - (f * z).sum(0)) * f * share[rows], theta)

            product = reduce(add, self.columns.map(part, self._bands))
            return _centred(product, mean) + penalty.l2 * direction

        # Softmax ignores a shift common to all classes; without a kink, the best such shift is 0.
        gauge = inverse * ((penalty.l1 == 0) & ~bounded) / (inverse.sum(0) + (inverse[0] == 0))

        def precondition(residual: Floats) -> Floats:
            scaled = residual * inverse
            return scaled if n_outputs == 1 else scaled - gauge * scaled.sum(0)

        l1 = None if penalty.is_smooth else penalty.l1
        return Quadratic(times, precondition, l1, bounded), mean

    def _measure(self, point: ScoredPoint, l2: Floats) -> tuple[Floats, Floats]:
        """The columns' means and variances, with each row weighed by its curvature."""
        weight, width = point.curvature.sum(0), len(self._taken)
        parts = self.columns.map(lambda at, band: band.sums_and_squares(weight[at]), self._bands)
        sums, squares = reduce(add, parts)
        self.design.require_finite(squares)
        if width == self._p:
            self._first_squares = squares if self._first_squares is None else self._first_squares
            self._flat = bool((squares < _VANISHED * self._first_squares)[l2[:width] == 0].any())
        mean, squares = sums / weight.sum() * (self.centre is not None), squares / weight.sum()
        noise = 64 * EPS * squares + (ROUNDING * self.columns.origin[self._taken]) ** 2
        return mean, np.maximum(squares - mean**2, noise) * (squares > noise)

    def _levelled(self, variance: Floats, l2: Floats) -> Floats:
        """On wide data most directions feel the penalty alone, and scaling would spread them out.

        So only the largest columns are scaled. Without a penalty hardly any are, since unscaled
        steps stay in the span of the rows, which is where the shortest solution lies.
        """
        n, live = len(self.columns.share), variance > 0
        if live.sum() <= n:
            return variance
        if l2.any():
            sizes = np.where(live, variance / l2, 0.0)
            level = np.partition(sizes, -1 - n // 4)[-1 - n // 4]
            return np.maximum(variance, level * l2 * live) if level < np.inf else variance
        level = np.partition(variance, -n)[-n]
        self.may_be_long = bool(variance.max() > _HEAVY * level)
        return np.where(live, np.maximum(variance / _HEAVY, level), 0.0)

    def _live(self, theta: Floats) -> Indices:
        return np.append(self._taken, np.arange(self._p, theta.shape[1]))

    def _focus(self, point: Point, penalty: Penalty) -> None:
        """Leave out of the products the columns that will stay at zero."""
        p = self._p
        pull, l1 = penalty.pull(point.gradient[:, :p]).max(axis=0), penalty.l1[:p]
        needed = point.theta[:, :p].any(axis=0) | (pull > l1)
        wanted = np.flatnonzero(needed | (pull >= _NEARLY_VIOLATING * l1))
        if needed[self._taken].sum() < needed.sum() or 2 * len(wanted) < len(self._taken):
            self._taken, self._measured = wanted, None
            self._bands = self.columns.map(lambda _, band: band.take(wanted), self.columns.bands)

    def _enough(self, start: float, penalty: Penalty) -> Callable[[float], float]:
        """Solve no better than the model is good for, nor than the last step needs."""
        tol, is_squared = self.columns.problem.tol, isinstance(self._loss, Squared)
        final = self._final_accuracy(start, penalty)
        least = self._floor * tol / 100 if penalty.is_smooth else 0.0

        def enough(gain: float) -> float:
            objective = max(start - gain, self._floor)
            if gain <= tol * objective or (is_squared and penalty.is_smooth):
                forcing = 0.0
            elif is_squared:
                forcing = 1e-4
            else:
                forcing = gain / start if gain < 1e-4 * start else 0.02
            return max(objective * final, gain * forcing, least)

        return enough

    def _final_accuracy(self, objective: float, penalty: Penalty) -> float:
        """The share of the objective that the last step may seem to leave ungained."""
        tol, inverse = self.columns.problem.tol, self._inverse
        if (sharp := penalty.l1 * (penalty.l2 == 0)).any():
            # A duality gap is linear in the residual, so it asks for twice the digits.
            slack = sharp**2 * inverse * self.certifies / objective
            return max(tol**2 * float(slack[slack > 0].min(initial=1.0)) / 3, 1e-28)
        # Two timestamps can hide a large gain behind a tiny slope, as far as the ridge allows.
        shares = np.where(inverse > 0, penalty.l2 * inverse, 1.0)[:, : len(self._taken)]
        flattest = float(shares.min(initial=1.0))
        cap = 1e-3 if self.columns.X.size > _MANY_VALUES else 10 * tol
        return max(tol * min(max(flattest, 1e-4 * tol), cap), 1e-28)

    def distrust(self) -> None:
        """The Hessian is always the true one, so there is none safer."""

    def is_exact(self, point: Point) -> bool:
        return True

    def is_flat(self) -> bool:
        return self._flat


def _scores(band: Band, theta: Floats, width: int) -> Floats:
    scores = band.times(theta[:, :width])
    return scores + theta[:, width:] if theta.shape[1] > width else scores


def _sums(band: Band, weights: Floats, theta: Floats) -> Floats:
    sums = band.weighted_sums(weights)
    return sums if sums.shape == theta.shape else np.hstack([sums, weights.sum(1, keepdims=True)])


def _centred(gradient: Floats, mean: Floats) -> Floats:
    if gradient.shape[1] > len(mean):
        gradient[:, :-1] -= gradient[:, -1:] * mean
    return gradient


def _uncentred(step: Floats, mean: Floats) -> Floats:
    if step.shape[1] > len(mean):
        step = step.copy()
        step[:, -1] -= step[:, :-1] @ mean
    return step
