"""A path on large data, with a pass for every few α instead of a few passes for every α.

This is a predictor-corrector with step control (Allgower and Georg, 1990). The quadratic model at
one α predicts the solution some way on, and a pass there measures the miss. If that is small, the
corrected model is better still for the α in between, and supplies their solutions.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fitline.design.arrays import Floats, to_numpy
from fitline.objective.penalty import Penalty
from fitline.solvers.line_search import Outcome, Stopping, minimise
from fitline.solvers.newton import Newton
from fitline.solvers.surface import Point, Surface

_LARGE_VALUES = 2_000_000
_MISS_PER_TOL = 1000.0  # the correction that follows a miss leaves a few per cent of it
_CURVING = 0.3
_MOST_SKEW = 50.0


def can_stride(surface: Surface, hessian: Floats) -> bool:
    """Whether passes are costly, and no column's curvature rests on a few extreme values.

    Such values hide the optimum behind small gains, which only the check on margins would notice.
    """
    design, centre = surface.design, surface.centre
    if centre is None or design.n_rows * design.n_columns < _LARGE_VALUES:
        return False
    p = design.n_columns
    mean, square = hessian[p, :p] / hessian[p, p], hessian.diagonal()[:p] / hessian[p, p]
    squares = (to_numpy(design.typical_rows) - centre) ** 2
    squares.sort(axis=0)
    typical = squares[-1 - np.count_nonzero(squares, axis=0) // 2, np.arange(p)]
    is_indicator = np.isclose(square, np.abs(mean), rtol=1e-9, atol=0)
    return bool((is_indicator | (square <= _MOST_SKEW * typical)).all())


def follow_guide(
    newton: Newton, point: Point, alphas: Floats, unit: Penalty, stop: Stopping, guide: list[Floats]
) -> Iterator[Outcome]:
    """As `stride`, where α are far apart and a like path's changes predict better than the model.

    `point` is the guide's first.
    """
    stop, lead = _loosened(newton, stop), np.zeros_like(point.theta)
    for alpha, theta in zip(alphas, guide, strict=True):
        penalty = unit * alpha
        if theta is not guide[0] and newton.propose(point, penalty)[1] > stop.tol * point.loss:
            point = newton.evaluate(theta + lead, None)
        outcome = minimise(newton, point, penalty, stop)
        point = outcome.point
        lead = point.theta + outcome.step - theta
        yield outcome


def _loosened(newton: Newton, stop: Stopping) -> Stopping:
    newton.passes_per_solve = 1.25
    return replace(stop, tol=stop.tol * _MISS_PER_TOL, careful=False)


def stride(
    newton: Newton, point: Point, alphas: Floats, unit: Penalty, stop: Stopping
) -> Iterator[Outcome]:
    """An outcome for each α, which scales the penalty `unit`."""
    stop, done, length = _loosened(newton, stop), 0, 1
    while done < len(alphas):
        *between, last = alphas[done : done + length]
        outcome = minimise(newton, point, unit * last, stop)
        # A long stride can land well by luck, so its own size sets the least miss to assume.
        miss = max(outcome.excesses[:2][-1], _CURVING * outcome.excesses[0] ** 2) / stop.tol
        if between and (miss > 3 or outcome.status != "converged"):
            length = (len(between) + 1) // 2
            continue
        if between:
            for step in newton.steps_between(point, outcome.point, unit, np.array(between)):
                yield replace(outcome, step=step)
        point = outcome.point
        yield outcome
        done += len(between) + 1
        # The miss grows with about the fourth power of the stride.
        length = max(1, round(length * min(2.0, (0.5 / max(miss, 1e-9)) ** 0.25) + 0.25))
