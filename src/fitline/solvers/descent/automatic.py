"""Descent that needs no tuning: scaled or whitened steps, with Nesterov's momentum.

An epoch that raises the cost is undone, and the momentum restarts (O'Donoghue and Candès, 2015).
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fitline.design.arrays import EPS, Floats
from fitline.design.matrix import Design
from fitline.solvers.dependence import analyse
from fitline.solvers.descent.metric import Metric, measure, quick_measure, sharpness
from fitline.solvers.descent.objective import Objective
from fitline.solvers.descent.record import Record
from fitline.solvers.descent.settings import GradientDescent
from fitline.solvers.problem import Solution

_QUICK_EPOCHS = 2  # stochastic epochs that go by a sample's metric
_ROWS_PER_CONDITION = 50  # with this many for each column, steps outlast correlations
_WHITENED_REACH = 8.0  # the sum of an epoch's rates that is enough on whitened columns
_SHORTEST = 1e-12
_MOST_CREEPING_EPOCHS = 60

_WARNINGS = {
    "separated": (
        "The classes are separated, wholly or for some rows, so no finite estimate exists and "
        "some coefficients are arbitrarily large. Add a penalty, or drop the separating column."
    ),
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
        self.length, self.streak, self.creeping, self.next_measure = 1.0, 0, 0, 0

    def advance(self, epoch: int) -> None:
        if epoch >= self.next_measure or self.creeping:
            self._measure(epoch)
        point, previous = self.point, self.previous
        momentum = self.streak / (self.streak + 3)
        ahead = point.theta + momentum * (point.theta - previous.theta)
        trial = self.objective.at(self._step(ahead, momentum))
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
        if metric.matrix is not None:
            rate = min(rate, 3 * _WHITENED_REACH * size / self.objective.design.n_rows)
        rate *= self.length
        return self.epochs.scaled(ahead, metric, lambda done: rate * (1 - done) ** 2, point)

    def _measure(self, epoch: int) -> None:
        """A classifier's curvature changes as it learns: quickly at first, then less and less."""
        objective, theta, rows = self.objective, self.point.theta, self.objective.design
        is_quick = self.epochs is not None and epoch < _QUICK_EPOCHS
        if is_quick:
            self.metric, rows = quick_measure(objective, theta)
        else:
            self.metric = measure(objective, theta, rows)
        self.stepping = self._without_needless_whitening(rows)
        self.sharpness = sharpness(objective, self.stepping, theta, rows)
        self.length = min(1.0, 2 * self.length)
        self.next_measure = epoch + 1 + epoch // 3
        self.measured = None if rows is not objective.design else self.point

    def _without_needless_whitening(self, rows: Design) -> Metric:
        metric, design = self.metric, self.objective.design
        if rows is design or metric.matrix is None:
            return metric
        outlasts = design.n_rows * metric.factor.rcond > _ROWS_PER_CONDITION * design.n_columns
        return metric.without_correlations() if outlasts else metric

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
        if self.excess() > tol:
            self.creeping = 0
            return "running"
        if self.measured is None or not (objective.is_squared or self.measured is point):
            self.metric = measure(objective, point.theta, objective.design)
            self.measured = point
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
