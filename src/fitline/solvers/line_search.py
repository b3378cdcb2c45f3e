"""The loop that every Newton-like method shares: step, backtrack, stop, and notice separation."""

from __future__ import annotations

import math
from collections.abc import Callable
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


Status = Literal["converged", "separated", "stalled", "out of iterations"]


@dataclass(frozen=True)
class Outcome:
    point: Point  # the last one evaluated
    step: Floats  # from there to the answer: it costs no pass, and gains the most digits
    status: Status
    suboptimality: float
    costs: list[float]  # the objective at each point
    excesses: list[float]  # its estimated relative excess there


@dataclass(frozen=True)
class Stopping:
    tol: float
    max_iter: int
    null_loss: float  # of a model without columns
    may_separate: bool  # some column has no penalty
    certify: bool  # go on until the duality gap, not just the estimate, is within tol
    careful: bool = True  # False skips the check that the margins have stopped moving
    longest: Callable[[Floats, Floats], float] | None = (
        None  # the share of a step that is safe from θ
    )


def minimise(method: Method, point: Point, penalty: Penalty, stop: Stopping) -> Outcome:
    """`penalty` covers every column of θ, the intercept's with zeros."""
    costs, excesses = [point.loss + penalty.value(point.theta)], []
    status: Status | None
    while True:
        step, gain = method.propose(point, penalty)
        gain = abs(gain)  # a model that expects to lose has failed, which is no sign of an optimum
        excess = gain / (costs[-1] or 1.0)
        excesses.append(excess)
        status = _verdict(method, point, penalty, stop, costs, excess)
        if status == "converged" and stop.certify:
            gap = penalty.duality_gap(point.theta, point.loss, point.gradient) / costs[-1]
            can_improve = excess > _ROUNDING**2 and costs[-1] < costs[-2]
            status, excess = None if gap > stop.tol and can_improve else status, gap
        if status is None and len(costs) > stop.max_iter:
            status = "out of iterations"
        if status is None:
            measure = stop.careful and _may_end_next(excesses, stop.tol, method.is_exact(point))
            share = (
                stop.longest(point.theta, step) if stop.longest and excess > _NEARLY_THERE else 1
            )
            step, gain = step * share, gain * share
            if reached := _backtrack(method, point, penalty, step, gain, costs[-1], measure):
                point = reached[0]
                costs.append(reached[1])
                continue
            status = "stalled"
        step = step if status == "converged" else np.zeros_like(step)
        excess = math.inf if status == "separated" else excess
        return Outcome(point, step, status, excess, costs, excesses)


def _verdict(
    method: Method,
    point: Point,
    penalty: Penalty,
    stop: Stopping,
    costs: list[float],
    excess: float,
) -> Status | None:
    if stop.may_separate and costs[-1] <= _VANISHED * stop.null_loss:
        return "separated"
    if excess > max(stop.tol, _ROUNDING):
        return None
    if not stop.careful:
        return "converged"
    moved = point.movement
    if moved is None or len(costs) == 1:
        return None
    if moved.largest <= (_STILL_IF_EXACT if method.is_exact(point) else _STILL_OTHERWISE):
        is_flat = stop.may_separate and penalty.is_smooth and method.is_flat()
        return "separated" if is_flat else "converged"
    if stop.may_separate and moved.lost <= 1e-13 * moved.gained:
        return "separated"
    if moved.largest > _STILL_IF_EXACT:
        method.distrust()
    return None


def _may_end_next(excesses: list[float], tol: float, is_exact: bool) -> bool:
    """Measuring the margins adds half a pass, so it waits until the end is in sight."""
    excess = excesses[-1]
    if is_exact or len(excesses) == 1 or excess >= excesses[-2]:
        return excess <= max(_NEARLY_THERE, tol)
    return excess * excess / excesses[-2] <= 5 * max(tol, _ROUNDING)


def _backtrack(
    method: Method,
    point: Point,
    penalty: Penalty,
    step: Floats,
    gain: float,
    objective: float,
    measure: bool,
) -> tuple[Point, float] | None:
    """A point along the step that lowers the objective enough, and the objective there."""
    for tries in range(_MAX_BACKTRACKS):
        trial = method.evaluate(point.theta + step, step if measure else None)
        reached = trial.loss + penalty.value(trial.theta)
        if reached <= objective * (1 + _ROUNDING) - _SUFFICIENT_DECREASE * gain:
            return trial, reached
        method.distrust()
        shrink = _shrink(point, trial, penalty, reached - objective)
        shrink = shrink if tries < _MAX_BACKTRACKS // 2 else min(shrink, 0.1)
        step, gain = step * shrink, gain * shrink
    return None


def _shrink(start: Point, end: Point, penalty: Penalty, rise: float) -> float:
    """The share of a failed step at which the objective should be least."""
    step = end.theta - start.theta
    kinked = float(((np.abs(end.theta) - np.abs(start.theta)) @ penalty.l1).sum())
    first, last = (
        float(np.vdot(at.gradient + penalty.l2 * at.theta, step)) + kinked for at in (start, end)
    )
    if not (math.isfinite(rise) and first < 0 < last and last > rise > first):
        return 0.1
    # An extreme row is a wall, whose curvature shows only close up. The tangents cross there.
    crossing = (last - rise) / (last - first)
    if not 0.4 < crossing < 0.6:
        return crossing
    return min(0.5, max(0.1, first / (2 * (first - rise))))
