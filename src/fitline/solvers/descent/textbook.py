"""Descent at a fixed rate on the columns as given, from zeros, with m rows in each batch:

w ← w − rate·(Xᵀ(f − y)/m + l2·w), then moved towards 0 by rate·l1        b ← b − rate·mean(f − y)
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NoReturn

import numpy as np

from fitline.design.arrays import EPS, Floats, is_sparse
from fitline.design.block import Block
from fitline.errors import InputError
from fitline.solvers.descent.metric import (
    MOST_WHITENED_COLUMNS,
    Metric,
    is_cheap_to_whiten,
    measure,
    rough_rows,
    sharpness,
    shrink,
)
from fitline.solvers.descent.objective import Objective, Point
from fitline.solvers.descent.record import Record
from fitline.solvers.descent.settings import GradientDescent
from fitline.solvers.problem import Solution

_EPOCHS_WORTH_COMPILING = 5000
_CALM_EPOCHS = 10  # a stochastic run's cost is noisy, so it must stay level for this long
_NEAR = 0.01


def textbook(
    objective: Objective, settings: GradientDescent, start: Floats | None, record: Record
) -> Solution:
    problem, rate = objective.problem, float(settings.learning_rate)
    batch_size = min(settings.batch_size or problem.design.n_rows, problem.design.n_rows)
    is_batch = batch_size == problem.design.n_rows
    point = objective.zero if start is None else objective.at(start)
    record.add(point.theta, [point.cost])
    watch = _Watch(objective, point.cost, is_batch)
    steps = _steps(objective, batch_size, rate, problem.max_iter)
    while record.epoch < problem.max_iter and not watch.has_settled:
        count = min(record.epochs_until_kept, problem.max_iter - record.epoch)
        reached, costs = steps(point, count)
        if (seen := watch.follow(costs)) < len(costs):
            reached, costs = steps(point, seen)
        point = reached
        record.add(point.theta, costs)
        if watch.has_diverged:
            break
    if watch.has_diverged or point.cost > watch.worst_at_end:
        refuse_rate(objective, batch_size, rate, record.epoch, point.cost)
    point = objective.at(point.theta) if point.gradient is None else point
    rows = rough_rows(objective)
    excess = measure(objective, point.theta, rows, is_cheap_to_whiten(rows)).excess(point)
    excess /= max(point.cost, 1e-8 * objective.zero.cost) or 1.0
    converged = excess <= _NEAR and (watch.has_settled or not problem.tol)
    warning = (
        f"Descent did not converge in {record.epoch:,} epochs at learning_rate={rate:g}. Scale the "
        "columns, try another rate or more epochs, or use learning_rate='auto'."
    )
    return record.solution(converged, excess, warning if problem.tol and not converged else None)


def _steps(
    objective: Objective, batch_size: int, rate: float, max_epochs: int
) -> Callable[[Point, int], tuple[Point, Floats]]:
    """A function that runs from one epoch up to a given number, and gives the cost after each."""
    design, penalty = objective.design, objective.penalty
    p, fit_intercept = design.n_columns, bool(objective.problem.fit_intercept)

    def batch(point: Point, _: int) -> tuple[Point, Floats]:
        gradient = objective.at(point.theta).gradient if point.gradient is None else point.gradient
        assert gradient is not None
        theta = point.theta - rate * gradient
        coef = theta[:, :-1] - rate * penalty.l2 * point.theta[:, :-1]
        theta[:, :-1] = shrink(coef, rate * penalty.l1, penalty.positive)
        point = objective.at(theta)
        return point, np.array([point.cost])

    def from_moments(point: Point, count: int) -> tuple[Point, Floats]:
        theta, costs = point.theta.copy(), np.empty(count)
        rule = penalty.l1, penalty.l2, bool(penalty.positive), fit_intercept
        gram_steps(theta, products, design.moments.mean, *rule, rate, costs)
        return Point(theta, costs[-1]), costs

    def stochastic(point: Point, _: int) -> tuple[Point, Floats]:
        point = objective.at(epochs.plain(point.theta, rate))
        return point, np.array([point.cost])

    if batch_size < design.n_rows:
        from fitline.solvers.descent.epochs import Epochs

        epochs = Epochs(objective, batch_size, np.random.default_rng(objective.problem.seed))
        return stochastic
    is_long = max_epochs * (1 + design.n_rows * p / 50_000) >= _EPOCHS_WORTH_COMPILING
    is_tall = p <= min(design.n_rows * 2, MOST_WHITENED_COLUMNS, 20 * max_epochs)
    if objective.is_squared and is_long and is_tall:
        from fitline.solvers.descent.kernels import gram_steps

        products = design.moments.products(centred=True)
        return from_moments
    return batch


class _Watch:
    """Follows the cost for the two reasons to stop."""

    def __init__(self, objective: Objective, cost: float, is_batch: bool) -> None:
        self._tol, self._best = objective.problem.tol, cost
        self._patience, self._calm = 1 if is_batch else _CALM_EPOCHS, 0
        self._worst = max(cost, objective.zero.cost)
        self._rounding = 1e-9 * self._worst
        # At a stable rate, batch steps never raise a quadratic. Other costs may rise and recover.
        self._must_fall = is_batch and objective.is_squared
        self.worst_at_end = self._worst * (1 + 64 * EPS if is_batch else 1.5)
        self.has_settled = self.has_diverged = False

    def follow(self, costs: Floats) -> int:
        """How many of these epochs come before the stop."""
        best = np.minimum.accumulate(np.append(self._best, costs))[:-1]
        diverged = ~(costs <= (best + self._rounding if self._must_fall else 10 * self._worst))
        gain = np.abs(best - costs) if self._patience == 1 else best - costs
        calm = (gain <= self._tol * costs) & (self._tol > 0)
        stops = diverged | calm
        last = int(stops.argmax()) if stops.any() else len(costs) - 1
        self._best = min(best[last], costs[last])
        self._calm = self._calm + 1 if calm[last] else 0
        self.has_diverged, self.has_settled = diverged[last], self._calm >= self._patience
        return last + 1


def refuse_rate(
    objective: Objective, batch_size: int, rate: float, epoch: int, cost: float
) -> NoReturn:
    curvature = _greatest_curvature(objective, batch_size)
    is_exact = objective.is_squared and batch_size == objective.design.n_rows
    limit = f" Any rate above about {2 / curvature:.3g} diverges here." if is_exact else ""
    raise InputError(
        f"Gradient descent diverged at learning_rate={rate:g}: the cost rose to {cost:.3g} in "
        f"epoch {epoch:,}.{limit} Try learning_rate={1 / curvature:.2g}, scale the columns, or use "
        "learning_rate='auto'."
    )


def _greatest_curvature(objective: Objective, batch_size: int) -> float:
    """Of any batch's cost. Measuring the rows also refuses NaN, which looks like divergence."""
    design, p = objective.design, objective.design.n_columns
    design.require_finite(design.column_moments.scatter)
    intercept = 1.0 if objective.problem.fit_intercept else np.inf
    plain = Metric(objective.penalty, np.zeros(p), intercept, np.ones(p), None)
    curvature = sharpness(objective, plain, objective.zero.theta, design, iterations=30)
    if batch_size == design.n_rows:
        return curvature

    def longest_row(tile: Block) -> float:
        X = tile.X
        squares = (X.multiply(X) if is_sparse(X) else X * X).sum(1) + 1 / intercept
        squares = squares if tile.weight is None else squares * tile.weight
        return float(squares.max()) if len(tile) else 0.0

    longest = design.reduce(longest_row, max) * design.n_rows / design.total_weight
    return curvature + objective.steepest * longest / batch_size
