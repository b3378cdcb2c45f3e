"""The loop that every Newton-like method shares: step, backtrack, stop, and notice separation."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from fitline.design.arrays import Floats
from fitline.objective.penalty import Penalty
from fitline.solvers.surface import Point

_SUFFICIENT_DECREASE = 1e-4
_ROUNDING = 1e-14
_MAX_BACKTRACKS = 50
_NEARLY_THERE = 1e-3
# One huge cell hides the optimum behind tiny gains, so the last step must also leave margins still.
_STILL_IF_EXACT, _STILL_OTHERWISE = 0.1, 0.02
_VANISHED = 1e-9


class Method(Protocol):
    """A model of the curvature, which may learn from each step."""

    @property
    def name(self) -> str: ...

    def evaluate(self, theta: Floats, step: Floats | None) -> Point:
        """The loss at θ, and the movement of `step` if there is one."""

    def propose(self, point: Point, penalty: Penalty) -> tuple[Floats, float]:
        """A step, and an estimate of the objective's excess over its minimum."""

    def distrust(self) -> None:
        """The model has misled: use a safer one, if there is any."""

    def is_exact(self, point: Point) -> bool:
        """Whether the last step was proposed from the true Hessian at this point."""

    def is_flat(self) -> bool:
        """Whether the curvature has vanished in some direction."""


@dataclass(frozen=True)
class Outcome:
    point: Point  # the last one evaluated
    step: Floats  # from there to the answer: it costs no pass, and gains the most digits
    status: Literal["converged", "separated", "stalled", "out of iterations"]
    suboptimality: float
    costs: list[float]


@dataclass(frozen=True)
class Stopping:
    tol: float
    max_iter: int
    null_loss: float  # of a model without columns
    may_separate: bool  # some column has no penalty
    certify: bool  # go on until the duality gap, not just the estimate, is within tol
    careful: bool = True  # False for a rough start, which needs no check of the margins


def minimise(method: Method, point: Point, penalty: Penalty, stop: Stopping) -> Outcome:
    """`penalty` covers every column of θ, the intercept's with zeros."""
    objective = point.loss + penalty.value(point.theta)
    costs, stay = [objective], np.zeros_like(point.theta)
    while True:
        step, gain = method.propose(point, penalty)
        excess, moved = max(gain, 0.0) / (objective or 1.0), point.movement
        if stop.may_separate and objective <= _VANISHED * stop.null_loss:
            return Outcome(point, stay, "separated", math.inf, costs)
        if excess <= stop.tol and not stop.careful:
            return Outcome(point, step, "converged", excess, costs)
        if excess <= max(stop.tol, _ROUNDING) and moved and len(costs) > 1:
            if moved.largest <= (_STILL_IF_EXACT if method.is_exact(point) else _STILL_OTHERWISE):
                if stop.may_separate and penalty.is_smooth and method.is_flat():
                    return Outcome(point, stay, "separated", math.inf, costs)
                gap = excess
                if stop.certify:
                    gap = penalty.duality_gap(point.theta, point.loss, point.gradient) / objective
                if gap <= stop.tol or excess <= _ROUNDING**2 or objective >= costs[-2]:
                    return Outcome(point, step, "converged", gap, costs)
            elif stop.may_separate and moved.lost <= 1e-13 * moved.gained:
                return Outcome(point, stay, "separated", math.inf, costs)
            else:
                method.distrust()
        if len(costs) > stop.max_iter:
            return Outcome(point, stay, "out of iterations", excess, costs)
        near = excess <= max(_NEARLY_THERE, stop.tol)
        for _ in range(_MAX_BACKTRACKS):
            trial = method.evaluate(point.theta + step, step if near else None)
            reached = trial.loss + penalty.value(trial.theta)
            if reached <= objective * (1 + _ROUNDING) - _SUFFICIENT_DECREASE * gain:
                break
            method.distrust()
            # The minimum of the parabola with the slope that the model expected, within limits.
            shrink = gain / (reached - objective + 2 * gain) if math.isfinite(reached) else 0.0
            shrink = min(0.5, max(0.1, shrink))
            step, gain = step * shrink, gain * shrink
        else:
            return Outcome(point, stay, "stalled", excess, costs)
        point, objective = trial, reached
        costs.append(objective)
