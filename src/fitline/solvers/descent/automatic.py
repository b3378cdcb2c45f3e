"""Descent that needs no tuning: scaled or whitened steps, with Nesterov's momentum.

An epoch that raises the cost is undone, and the momentum restarts (O'Donoghue and Candès, 2015).
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fitline.design.arrays import EPS, Floats
from fitline.solvers.classification import SEPARATED
from fitline.solvers.dependence import analyse
from fitline.solvers.descent.metric import (
    Metric,
    can_whiten,
    is_cheap_to_whiten,
    measure,
    rough_rows,
    sharpness,
)
from fitline.solvers.descent.objective import Objective, Point
from fitline.solvers.descent.record import Record
from fitline.solvers.descent.settings import GradientDescent
from fitline.solvers.problem import Solution

_ROUGH_EPOCHS = 2  # stochastic epochs on a large table that go by a rough metric
_STEPS_PER_INFLATION = 50
_WHITENED_REACH = 8.0  # the sum of an epoch's rates that is enough on whitened columns
_BLOCKED, _SHORTEST = 1e-4, 1e-14  # lengths of step
_MOST_CREEPING_EPOCHS = 60

_WARNINGS = {
    "separated": SEPARATED,
    "stalled": "Descent stalled short of the optimum. Use solver='auto', or a stronger penalty.",
    "running": (
        "Descent did not converge within {} epochs. Raise max_iter (max_epochs of a "
        "GradientDescent), or use solver='auto'."
    ),
}


def automatic(
    objective: Objective, settings: GradientDescent, start: Floats | None, record: Record
) -> Solution:
    problem = objective.problem
    run = _Run(objective, settings.batch_size, start)
    record.add(run.point.theta, [run.point.cost])
    status = "running"
    while record.epoch < problem.max_iter and status == "running":
        run.advance(record.epoch)
        record.add(run.point.theta, [run.point.cost])
        status = run.status() if problem.tol else status
    excess = run.excess()
    converged = status == "converged" or (not problem.tol and excess <= 1e-4)
    warning = _WARNINGS.get(status, "").format(problem.max_iter) if problem.tol else None
    return _shortest(record.solution(converged, excess, warning or None), objective, run.metric)


class _Run:
    def __init__(self, objective: Objective, batch_size: int | None, start: Floats | None) -> None:
        self.objective, design = objective, objective.design
        self.epochs = None
        if batch_size is not None and batch_size < design.n_rows:
            from fitline.solvers.descent.epochs import Epochs

            random = np.random.default_rng(objective.problem.seed)
            self.epochs = Epochs(objective, batch_size, random)
        self.point = objective.null
        if start is not None and (given := objective.at(start)).cost < self.point.cost:
            self.point = given
        elif self.epochs is None:
            self.point = objective.at(self.point.theta)
        self.previous = self.point
        self.measured_at: Point | None = None
        self.length, self.streak, self.creeping, self.next_measure = 1.0, 0, 0, 0

    def advance(self, epoch: int) -> None:
        if self.length < _BLOCKED and self.streak:
            # Steps were cut short by a row that the metric overlooked. It is nearer now.
            self.length, self.streak, self.next_measure = np.sqrt(self.length), 0, epoch
        if epoch >= self.next_measure or self.creeping:
            self._measure(epoch)
        point, previous = self.point, self.previous
        momentum = self.streak / (self.streak + 3)
        ahead = point.theta + momentum * (point.theta - previous.theta)
        trial = self.objective.at(self.objective.cheapest_equivalent(self._step(ahead, momentum)))
        if trial.cost <= point.cost * (1 + 8 * EPS):
            self.point, self.previous = trial, point
            self.streak += point.gradient is not None
            return
        if point.gradient is None:
            self.point = self.objective.at(point.theta)
            self.objective.design.require_finite(self.point.gradient)
        self.length *= 0.25 if self.streak == 0 else 0.7
        self.streak = 0

    def _step(self, ahead: Floats, momentum: float) -> Floats:
        point, metric, p = self.point, self.stepping, self.objective.design.n_columns
        if self.epochs is None:
            assert point.gradient is not None
            assert self.previous.gradient is not None
            # Exact for squared loss, and close enough otherwise to save a pass.
            gradient = point.gradient + momentum * (point.gradient - self.previous.gradient)
            return metric.step(ahead, gradient, self.length / self.sharpness)
        size = self.epochs.batch_size
        rate = 1 / (self.sharpness + (p + 1) / size)
        reach = self.objective.design.n_rows / size / 3  # the epoch's rates sum to rate × this
        if metric.matrix is not None:
            rate = min(rate, _WHITENED_REACH / reach)
        rate *= self.length
        return self.epochs.scaled(
            ahead, metric, lambda done: rate * (1 - done) ** 2, point, rate * reach
        )

    def _measure(self, epoch: int) -> None:
        """A classifier's curvature changes as it learns: quickly at first, then less and less."""
        objective, theta, design = self.objective, self.point.theta, self.objective.design
        self.length = min(1.0, 2 * self.length)
        self.next_measure = epoch + 1 + epoch // 3
        if self._is_measured():
            return
        rows, is_full = design, can_whiten(design)
        if self.epochs and epoch == 0 and not self._is_small():
            rows, self.next_measure = rough_rows(objective), _ROUGH_EPOCHS
            is_full = is_cheap_to_whiten(rows)
        self.metric = measure(objective, theta, rows, is_full)
        is_final = rows is design and is_full == can_whiten(design)
        self.measured_at = self.point if is_final else None
        self.stepping = (
            self.metric if self._whitening_pays() else self.metric.without_correlations()
        )
        # A single row is curved more sharply than their mean, so then that need not be found.
        by_row = self.epochs is not None and self.epochs.batch_size == 1
        self.sharpness = 1.0 if by_row else sharpness(objective, self.stepping, theta, rows)

    def _is_small(self) -> bool:
        return self.objective.sample is None and is_cheap_to_whiten(self.objective.design)

    def _is_measured(self) -> bool:
        at = self.measured_at
        return at is not None and (self.objective.is_squared or at is self.point)

    def _whitening_pays(self) -> bool:
        """It costs p² a row, and enough stochastic steps outlast the correlations without it."""
        design = self.objective.design
        if self.epochs is None or self.metric.matrix is None or self._is_small():
            return True
        n_steps = design.n_rows / (design.n_columns + self.epochs.batch_size)
        return n_steps < _STEPS_PER_INFLATION * self.metric.worst_inflation()

    def excess(self) -> float:
        """An estimate of the cost's excess over its minimum, relative to the cost."""
        least = EPS * self.objective.null.cost + EPS**2 * self.objective.zero.cost / 1e-12
        return self.metric.excess(self.point) / (max(self.point.cost, least) or 1.0)

    def status(self) -> str:
        objective, point, tol = self.objective, self.point, self.objective.problem.tol
        if self.length < _SHORTEST:
            return "converged" if self.excess() <= max(np.sqrt(tol), 1e-4) else "stalled"
        penalty = objective.penalty
        may_separate = not (objective.is_squared or (penalty.l1 + penalty.l2).all())
        if may_separate and point.cost < 1e-8 * objective.null.cost:
            return "separated"
        # A diagonal, or one metric for all classes, may understate what is left to gain.
        is_rough = self.metric.matrix is None or not (objective.is_squared or len(point.theta) == 1)
        if self.excess() > tol or (is_rough and self.previous.cost - point.cost > tol * point.cost):
            self.creeping = 0
            return "running"
        if not self._is_measured():
            self._measure(self.next_measure)
            return self.status()
        if objective.is_squared:
            return "converged"
        # One extreme row can make the curvature so large that the gain only looks small.
        assert point.gradient is not None
        step = self.metric.step(point.theta, point.gradient) - point.theta
        if objective.movement(point.theta, step) < max(0.1, min(0.5, 10 * np.sqrt(tol))):
            return "converged"
        self.creeping += 1
        if self.creeping < _MOST_CREEPING_EPOCHS:
            return "running"
        return "separated" if may_separate else "converged"


def _shortest(found: Solution, objective: Objective, metric: Metric) -> Solution:
    """Of the equally good solutions that dependent columns or a softmax allow."""
    if not objective.is_squared and len(found.coef) > 1:
        found = replace(found, intercept=found.intercept - found.intercept.mean())
    if metric.matrix is None or not metric.penalty.is_smooth or metric.factor.rcond > 1e-10:
        return found
    relations = analyse(objective.design, metric.penalty.l2, objective.problem.fit_intercept)[2]
    return found if relations is None else relations.shortest(found)
