"""Tall logistic and multinomial regression: where to start, and which curvature to start from."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from fitline.design.arrays import Floats, shifted, to_numpy
from fitline.design.block import Block
from fitline.design.lazy import cached_property
from fitline.design.matrix import Design
from fitline.design.memory import MemorySource
from fitline.objective.losses import ClassLoss
from fitline.objective.penalty import ElasticNetShape, Penalty
from fitline.solvers.dependence import may_hide_dependence
from fitline.solvers.factor import Factor
from fitline.solvers.lbfgs import LimitedMemory
from fitline.solvers.line_search import Method, Outcome, Stopping, minimise
from fitline.solvers.newton import Newton, hessian_cost
from fitline.solvers.problem import History, Problem, Solution, linear_scores, out_of_iterations
from fitline.solvers.strides import can_stride, follow_guide, stride
from fitline.solvers.surface import Point, Surface
from fitline.solvers.whitening import Whitening

_SAMPLE_ROWS_PER_PARAMETER = (30, 200)  # the least that is of use, and enough
_LEAST_SAMPLE_ROWS = 8000
_PASSES_FROM_SAMPLE = 10
_MOST_GRAM_COLUMNS = 400
_MOST_GUIDED_ALPHAS = 25  # on a finer grid, strides take fewer passes
_SAFE_CHANGE = 20.0  # of a score, in one step
_CHEAP_VALUES, _FEW_ROWS_PER_PARAMETER = 500_000, 20
_STEADYING = 1e-9  # a ridge of this share of each column's curvature keeps the Hessian sound

SEPARATED = (
    "The classes are separated, wholly or for some rows, so no finite estimate exists and "
    "some coefficients are arbitrarily large. Add a penalty, or drop the separating column."
)
_STALLED = "The fit stalled short of the optimum. Strengthen the penalty or remove extreme values."
_WARNINGS = {"separated": SEPARATED, "stalled": _STALLED}


@dataclass
class Classification:
    """A problem with what every method needs to know of its classes."""

    problem: Problem

    def __post_init__(self) -> None:
        self.loss = cast(ClassLoss, self.problem.loss)
        self.class_weights = self.problem.design.class_weights(self.loss.n_classes)
        self.weight = float(self.class_weights.sum())
        # Without an intercept, the rows may lack a class.
        self.shares = np.maximum(self.class_weights / self.weight, 1e-12)

    def surface(self, centre: Floats | None = None) -> Surface:
        problem = self.problem
        return Surface(problem.design, self.loss, problem.fit_intercept, self.weight, centre)

    def null_theta(self) -> Floats:
        problem = self.problem
        theta = np.zeros((self.loss.n_outputs, problem.design.n_columns + problem.fit_intercept))
        if problem.fit_intercept:
            logs = np.log(self.shares)
            theta[:, -1] = logs[1] - logs[0] if len(theta) == 1 else logs - logs.mean()
        return theta

    @cached_property
    def null_loss(self) -> float:
        if self.problem.fit_intercept:
            return -float(self.shares @ np.log(self.shares))
        return float(np.log(len(self.shares)))

    @property
    def is_balanced(self) -> bool:
        return self.loss.n_outputs == 1 and 0.2 < self.shares[0] < 0.8

    @cached_property
    def unit(self) -> Penalty:
        """The penalty at an α of 1, over the columns of θ."""
        penalty, free = self.problem.penalty, np.zeros(int(self.problem.fit_intercept))
        l1, l2 = np.concatenate([penalty.l1, free]), np.concatenate([penalty.l2, free])
        return Penalty(l1, l2, penalty.positive)

    def penalty(self, alpha: float) -> Penalty:
        return self.unit * alpha

    def follow_path(
        self, surface: Surface, method: Method, point: Point, alphas: Floats
    ) -> list[Solution]:
        """Solve for each α in turn, from the point and curvature that the last one left."""
        path = []
        for alpha in alphas:
            penalty = self.penalty(alpha)
            stop = self.stopping(surface, penalty, certify=len(alphas) == 1 and penalty.has_l1)
            outcome = minimise(method, point, penalty, stop)
            point = outcome.point
            if stop.certify and isinstance(method, Newton) and outcome.status == "converged":
                outcome = replace(outcome, step=method.shortest(point, outcome.step, penalty))
            path.append(self.solution(surface, method, outcome))
        return path

    def stopping(self, surface: Surface, penalty: Penalty, certify: bool = False) -> Stopping:
        problem = self.problem
        may_separate = int(np.count_nonzero(penalty.l1 + penalty.l2)) < problem.design.n_columns
        longest = partial(self._safe_share, surface) if self.loss.n_outputs > 1 else None
        return Stopping(
            problem.tol, problem.max_iter, self.null_loss, may_separate, certify, longest=longest
        )

    def _safe_share(self, surface: Surface, theta: Floats, step: Floats) -> float:
        """Gains on heavy classes can hide a wild step for a light one, which Newton cannot undo."""
        rows = self.problem.design.typical_rows
        now, change = (
            abs(linear_scores(rows, *surface.from_theta(v))).max() for v in (theta, step)
        )
        return min(1.0, float(max(_SAFE_CHANGE, now) / (change or 1.0)))

    def solution(self, surface: Surface, method: Method, outcome: Outcome) -> Solution:
        coef, intercept = surface.from_theta(outcome.point.theta + outcome.step)
        if len(coef) > 1:
            intercept = intercept - intercept.mean()
        solution = Solution(
            np.ascontiguousarray(coef),
            intercept,
            method.name,
            converged=outcome.status == "converged",
            suboptimality=outcome.suboptimality,
            n_iter=len(outcome.costs) - 1,
            history=History.of(outcome.costs),
            warning=_WARNINGS.get(outcome.status),
        )
        ran_out = outcome.status == "out of iterations"
        return out_of_iterations(solution, self.problem) if ran_out else solution


def classification_path(problem: Problem, alphas: Floats, start: Solution | None) -> list[Solution]:
    task = Classification(_tightened(problem) if len(alphas) == 1 else problem)
    penalty, guide = task.penalty(alphas[0]), problem.guide
    shape = problem.loss.n_outputs, problem.design.n_columns  # a subproblem's is not its guide's
    guide = guide if len(guide) == len(alphas) and guide[0].coef.shape == shape else ()
    start = guide[0] if guide and start is None else start
    surface, method, point, curvature = _begin(task, penalty, start, single=len(alphas) == 1)
    problem.design.require_finite(point.gradient)
    sound = len(alphas)
    while sound and penalty.is_smooth and curvature is not None:
        if not is_ill_conditioned(curvature, alphas[sound - 1] * task.unit.l2, surface):
            break
        sound -= 1
    rest = [_solve_whitened(task.problem, alpha) for alpha in alphas[sound:]]
    if sound > 1 and isinstance(method, Newton):
        stop = task.stopping(surface, task.penalty(alphas[sound - 1]))
        if not stop.may_separate and can_stride(surface, cast(Floats, curvature)):
            along: Callable[..., Iterator[Outcome]] = stride
            if 0 < len(guide) <= _MOST_GUIDED_ALPHAS:
                thetas = [surface.to_theta(s.coef, s.intercept) for s in guide[:sound]]
                along = partial(follow_guide, guide=thetas)
            outcomes = along(method, point, alphas[:sound], task.unit, stop)
            return [task.solution(surface, method, outcome) for outcome in outcomes] + rest
    return task.follow_path(surface, method, point, alphas[:sound]) + rest


def _tightened(problem: Problem) -> Problem:
    """Newton's last step gains many digits, and a quasi-Newton method's only one.

    Where passes are cheap, or few rows leave the objective flat, it goes on for the others.
    """
    n, p = problem.design.n_rows, problem.design.n_columns
    size = problem.loss.n_outputs * (p + 1)
    if hessian_cost(n, size) and (n * p < _CHEAP_VALUES or n < _FEW_ROWS_PER_PARAMETER * size):
        return replace(problem, tol=problem.tol * 1e-4)
    return problem


def _begin(
    task: Classification, penalty: Penalty, start: Solution | None, single: bool
) -> tuple[Surface, Method, Point, Floats | None]:
    """The surface, a method, its first point and, if known, one output's curvature."""
    design, theta = task.problem.design, task.null_theta()
    width, cost = theta.shape[1], hessian_cost(design.n_rows, theta.size)
    least, enough = (rows * theta.size for rows in _SAMPLE_ROWS_PER_PARAMETER)
    sample_rows = min(max(enough, _LEAST_SAMPLE_ROWS), design.n_rows // 5)
    can_sample = start is None and single and sample_rows >= max(least, _LEAST_SAMPLE_ROWS)
    many_classes = len(theta) > 1 and cost > 2
    if penalty.is_smooth and (many_classes or (width > _MOST_GRAM_COLUMNS and not can_sample)):
        surface = task.surface()
        use_gram = (
            width <= _MOST_GRAM_COLUMNS * len(theta) or not penalty.l2[: design.n_columns].all()
        )
        moments = design.moments if use_gram else design.column_moments
        theta = theta if start is None else surface.to_theta(start.coef, start.intercept)
        p, centred = design.n_columns, task.problem.fit_intercept
        products = moments.products(centred)[:p, :p] if use_gram else None
        return surface, LimitedMemory(surface, moments, task.shares), surface.at(theta), products
    sample = None
    if can_sample:
        rates = sample_rows / len(task.shares) / (task.shares * task.weight)
        sample = design.sample(rates, task.problem.seed)
    surface = task.surface()
    point, hessian = None, None
    if sample is not None:
        design.require_finite(sample.X.sum())
        point, hessian = _start_from_sample(task, surface, sample, penalty)
    elif start is not None:
        coef = np.maximum(start.coef, 0.0) if penalty.positive else start.coef
        point = surface.at(surface.to_theta(coef, start.intercept), hessian=True)
    is_null = point is None or not point.loss + penalty.value(point.theta) <= task.null_loss
    if point is None or is_null:
        point = surface.at(theta, hessian=True)
    patience = _PASSES_FROM_SAMPLE if point.hessian is None else 0
    hessian = hessian if point.hessian is None else point.hessian
    assert hessian is not None
    design.require_finite(hessian)
    newton = Newton(surface, hessian, patience, is_null and task.is_balanced)
    return surface, newton, point, hessian[:width, :width]


def _start_from_sample(
    task: Classification, surface: Surface, sample: Block, penalty: Penalty
) -> tuple[Point, Floats]:
    """The sample's solution as a point of the whole problem, and the sample's Hessian there."""
    problem, p = task.problem, task.problem.design.n_columns
    design = Design(MemorySource(sample, problem.design.n_jobs))
    design.compiles, design.typical_rows = problem.design.compiles, problem.design.typical_rows
    part = Classification(replace(problem, design=design))
    part_surface = part.surface(surface.centre)
    first = part_surface.at(part.null_theta(), hessian=True)
    assert first.hessian is not None
    design.require_finite(first.hessian)
    # One row's worth of ridge keeps levels that are rare in the sample from separating it.
    prior = first.hessian.diagonal()[: len(penalty.l2)] * (np.arange(len(penalty.l2)) < p)
    steadied = replace(penalty, l2=penalty.l2 + prior / len(sample))
    stop = Stopping(1e-3, 30, part.null_loss, may_separate=False, certify=False, careful=False)
    outcome = minimise(
        Newton(part_surface, first.hessian, 0, part.is_balanced), first, steadied, stop
    )
    theta = outcome.point.theta + outcome.step
    hessian = part_surface.at(theta, hessian=True).hessian
    assert hessian is not None
    return surface.at(theta, hessian=_may_mislead(sample, surface.centre)), hessian


def _may_mislead(sample: Block, centre: Floats | None) -> bool:
    """Whether a few rows carry some column's whole spread, as with a rare level or an outlier."""
    rows = sample.X[:: max(1, len(sample) // 3000)]
    squares = to_numpy(rows if centre is None else shifted(rows, centre)) ** 2
    return bool((squares.sum(axis=0) <= 5 * squares.max(axis=0)).any())


def is_ill_conditioned(curvature: Floats, l2: Floats, surface: Surface) -> bool:
    size, p = len(curvature), surface.design.n_columns
    if (l2[:p] > _STEADYING * curvature.diagonal()[:p]).all():
        return False
    factor = Factor.cholesky(curvature + np.diag(l2[:size]))
    centre = np.zeros(size) if surface.centre is None else np.append(surface.centre, 0.0)[:size]
    return factor is None or may_hide_dependence(factor, centre)


def _solve_whitened(problem: Problem, alpha: float) -> Solution:
    """Solve on orthonormal combinations of the independent columns, then take the shortest coef."""
    rotation = Whitening(problem.design, alpha * problem.penalty.l2, problem.fit_intercept)
    shape = ElasticNetShape(factor=rotation.l2)
    task = Classification(
        replace(problem, design=problem.design.transformed(rotation), shape=shape)
    )
    if task.null_theta().size:
        surface, method, point, _ = _begin(task, task.penalty(1.0), None, single=True)
        (found,) = task.follow_path(surface, method, point, np.ones(1))
    else:
        found = Solution(task.null_theta(), np.zeros(problem.loss.n_outputs), "newton")
    coef = found.coef @ rotation.basis.T
    found = replace(found, coef=coef, intercept=found.intercept - coef @ rotation.centre)
    return found if rotation.relations is None else rotation.relations.shortest(found)
