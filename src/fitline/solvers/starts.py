"""Where a tall classifier's fit starts, and from which model of the curvature."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from fitline.design.arrays import Floats, shifted, to_numpy
from fitline.design.block import Block
from fitline.design.matrix import Design
from fitline.design.memory import MemorySource
from fitline.objective.penalty import Penalty
from fitline.solvers.classification import Classification
from fitline.solvers.lbfgs import LimitedMemory, null_inverse
from fitline.solvers.line_search import Method, Stopping, minimise
from fitline.solvers.newton import Newton, hessian_cost
from fitline.solvers.problem import Solution
from fitline.solvers.surface import Point, Surface

# Sample rows for each parameter: the least that is of use, and enough.
_ROWS_FOR_TWO_CLASSES, _ROWS_FOR_MANY = (30, 200), (15, 20)
_LEAST_SAMPLE_ROWS = 8000
_PASSES_FROM_SAMPLE = 10
_MOST_GRAM_COLUMNS = 400


class Start(NamedTuple):
    surface: Surface
    method: Method
    point: Point
    curvature: Floats | None  # of one output, where it is known


def begin(task: Classification, penalty: Penalty, given: Solution | None, single: bool) -> Start:
    design, null = task.problem.design, task.null_theta()
    many_classes = (
        penalty.is_smooth and len(null) > 1 and hessian_cost(design.n_rows, null.size) > 2
    )
    sample = _draw(task, many_classes) if given is None and single else None
    surface, theta = task.surface(), None
    if given is not None:
        coef = np.maximum(given.coef, 0.0) if penalty.positive else given.coef
        theta = surface.to_theta(coef, given.intercept)
    is_wide = penalty.is_smooth and null.shape[1] > _MOST_GRAM_COLUMNS and sample is None
    if many_classes and sample is not None and not _may_mislead(sample, surface.centre):
        theta, hessian = _fit_sample(task, surface, sample, penalty, many_classes)
        if _beats_null(task, point := surface.at(theta), penalty):
            method = LimitedMemory(surface, Newton(surface, hessian, 0).inverse)
            return Start(surface, method, point, hessian[: null.shape[1], : null.shape[1]])
        theta = None
    if many_classes or is_wide:
        return _without_hessian(task, surface, penalty, null if theta is None else theta)
    return _with_hessian(task, surface, penalty, theta, sample)


def _without_hessian(
    task: Classification, surface: Surface, penalty: Penalty, theta: Floats
) -> Start:
    design, p = task.problem.design, task.problem.design.n_columns
    use_gram = p < _MOST_GRAM_COLUMNS * len(theta) or not penalty.l2[:p].all()
    moments = design.moments if use_gram else design.column_moments
    products = moments.products(task.problem.fit_intercept)[:p, :p] if use_gram else None
    method = LimitedMemory(surface, partial(null_inverse, surface, moments, task.shares))
    return Start(surface, method, surface.at(theta), products)


def _with_hessian(
    task: Classification,
    surface: Surface,
    penalty: Penalty,
    theta: Floats | None,
    sample: Block | None,
) -> Start:
    point, hessian = None, None
    if sample is not None:
        theta, hessian = _fit_sample(task, surface, sample, penalty, many_classes=False)
    if theta is not None:
        point = surface.at(theta, hessian=sample is None or _may_mislead(sample, surface.centre))
    is_null = point is None or not _beats_null(task, point, penalty)
    if point is None or is_null:
        point = surface.at(task.null_theta(), hessian=True)
    patience = _PASSES_FROM_SAMPLE if point.hessian is None else 0
    hessian, width = hessian if point.hessian is None else point.hessian, point.theta.shape[1]
    assert hessian is not None
    task.problem.design.require_finite(hessian)
    newton = Newton(surface, hessian, patience, is_null and task.is_balanced)
    return Start(surface, newton, point, hessian[:width, :width])


def _beats_null(task: Classification, point: Point, penalty: Penalty) -> bool:
    return point.loss + penalty.value(point.theta) <= task.null_loss


def _draw(task: Classification, many_classes: bool) -> Block | None:
    """As many rows of each class, where the rows are far more than a Hessian needs."""
    design, size = task.problem.design, task.null_theta().size
    least, enough = _ROWS_FOR_MANY if many_classes else _ROWS_FOR_TWO_CLASSES
    rows = min(max(enough * size, _LEAST_SAMPLE_ROWS), design.n_rows // 5)
    is_too_dear = many_classes and size**2 > 6 * design.n_rows  # beside the passes that it saves
    if rows < max(least * size, _LEAST_SAMPLE_ROWS) or is_too_dear:
        return None
    sample = design.sample(rows / len(task.shares) / (task.shares * task.weight), task.problem.seed)
    design.require_finite(sample.X.sum())
    return sample


def _fit_sample(
    task: Classification, whole: Surface, sample: Block, penalty: Penalty, many_classes: bool
) -> tuple[Floats, Floats]:
    """The sample's rough solution, and its Hessian there."""
    problem, p = task.problem, task.problem.design.n_columns
    design = Design(MemorySource(sample, problem.design.n_jobs, effort=task.loss.n_outputs))
    design.typical_rows = problem.design.typical_rows
    design.compiles &= many_classes  # two small Hessians are not worth the kernel's memory
    part = Classification(replace(problem, design=design))
    surface = part.surface(whole.centre)
    if many_classes:
        _, method, first, _ = _without_hessian(part, surface, penalty, part.null_theta())
        curvature = design.moments.variance[:p] / len(part.shares)
    else:
        _, method, first, hessian = _with_hessian(part, surface, penalty, None, None)
        curvature = np.diagonal(cast(Floats, hessian))[:p]
    # One row's worth of ridge keeps levels that are rare in the sample from separating it.
    prior = np.append(curvature / len(sample), np.zeros(len(penalty.l2) - p))
    stop = Stopping(
        1e-2 if many_classes else 1e-3, 30, part.null_loss, False, certify=False, careful=False
    )
    outcome = minimise(method, first, replace(penalty, l2=penalty.l2 + prior), stop)
    theta = outcome.point.theta + outcome.step
    return theta, cast(Floats, surface.at(theta, hessian=True).hessian)


def _may_mislead(sample: Block, centre: Floats | None) -> bool:
    """Whether a few rows carry some column's whole spread, as with a rare level or an outlier."""
    rows = sample.X[:: max(1, len(sample) // 3000)]
    squares = to_numpy(rows if centre is None else shifted(rows, centre)) ** 2
    return bool((squares.sum(axis=0) <= 5 * squares.max(axis=0)).any())
