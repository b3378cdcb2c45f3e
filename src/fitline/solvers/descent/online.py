"""A classifier learnt from chunks of rows that are not kept, by stochastic Newton steps."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fitline.design.arrays import Floats
from fitline.design.moments import Moments
from fitline.design.threads import serial_blas
from fitline.solvers.descent.metric import Metric, can_whiten, curved_moments, sharpness
from fitline.solvers.descent.objective import Objective, Point
from fitline.solvers.descent.settings import GradientDescent
from fitline.solvers.descent.textbook import refuse_rate
from fitline.solvers.problem import History, Problem, Solution

_GAIN = 3.0  # above the ideal 1, because early rows overstate the curvature
_HOPELESS = 100.0  # times the cost of guessing


@dataclass(frozen=True)
class Experience:
    """What is remembered of the rows so far."""

    weight: float = 0.0
    curved: Moments | None = None  # of the chunks' rows, each weighted by its curvature
    curved_weight: float = 0.0  # their plain weight
    chunks: int = 0

    def with_chunk(self, objective: Objective, theta: Floats) -> Experience:
        design, before = objective.design, self.curved
        diagonal = not can_whiten(design) if before is None else before.scatter.ndim == 1
        curved = curved_moments(design, objective.loss, theta, diagonal)
        return Experience(
            self.weight + design.total_weight,
            curved if before is None else before + curved,
            self.curved_weight + design.total_weight,
            self.chunks + 1,
        )


def learn(
    problem: Problem,
    alpha: float,
    settings: GradientDescent,
    start: Solution | None,
    past: Experience,
) -> tuple[Solution, Experience]:
    """One epoch over the problem's rows. The history holds their cost before and after it."""
    from fitline.solvers.descent.epochs import Epochs

    settings.check()
    objective, n_rows = Objective(problem, alpha), problem.design.n_rows
    random = np.random.default_rng([problem.seed, past.chunks])
    epochs = Epochs(objective, min(settings.batch_size or n_rows, n_rows), random)
    with serial_blas, np.errstate(all="ignore"):
        before = objective.zero if start is None else objective.at(objective.feasible(start))
        now = past.with_chunk(objective, before.theta)
        if settings.learning_rate == "auto":
            assert now.curved is not None
            # A few rows show little of how the columns vary together, so trust that slowly.
            damping = 1e-12 + now.curved.n_rows**-2.0
            # α falls as rows arrive, and the steps remember the larger values of earlier chunks.
            remembered = (past.weight / now.weight) / _GAIN
            eased = Objective(problem, alpha * (1 - remembered))
            metric = Metric.of(eased, now.curved, now.curved_weight, damping)
            rates = _Rates(objective, metric, before.theta, epochs.batch_size, past.weight)
            reach = rates(0.5) * n_rows / epochs.batch_size
            theta = epochs.scaled(before.theta, metric, rates, Point(before.theta, 0.0), reach)
            after = objective.at(theta)
        else:
            rate = float(settings.learning_rate)
            after = objective.at(epochs.plain(before.theta, rate))
            if not after.cost <= max(before.cost, _HOPELESS * objective.zero.cost):
                refuse_rate(objective, epochs.batch_size, rate, now.chunks, after.cost)
    coef, intercept = after.theta[:, :-1].copy(), after.theta[:, -1].copy()
    history = History.of([before.cost, after.cost])
    return Solution(coef, intercept, settings.name, False, np.nan, 1, history), now


class _Rates:
    """They fall as 1/rows seen on whitened columns, and more slowly where correlations remain."""

    def __init__(
        self, objective: Objective, metric: Metric, theta: Floats, batch_size: int, seen: float
    ) -> None:
        design = objective.design
        self._seen, self._added = seen, design.total_weight
        self._batch_weight = batch_size * self._added / design.n_rows
        sharpest = max(1.0, sharpness(objective, metric, theta, design))
        self._most = 1 / (sharpest + (design.n_columns + 1) / batch_size)
        self._power = 0.5 if metric.matrix is None else 1.0

    def __call__(self, done: float) -> float:
        ideal = _GAIN * self._batch_weight / (self._seen + done * self._added)
        return float(self._most * min(1.0, ideal / self._most) ** self._power)
