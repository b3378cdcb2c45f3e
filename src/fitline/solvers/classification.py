"""A classification problem as the Newton-like methods see it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from fitline.design.arrays import Floats
from fitline.design.lazy import cached_property
from fitline.objective.losses import ClassLoss
from fitline.objective.penalty import Penalty
from fitline.solvers.line_search import Method, Outcome, Stopping, minimise
from fitline.solvers.newton import Newton
from fitline.solvers.problem import History, Problem, Solution, linear_scores, out_of_iterations
from fitline.solvers.surface import Point, Surface

_SAFE_CHANGE = 20.0  # of a score, in one step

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
        return self._null_theta.copy()

    @cached_property
    def _null_theta(self) -> Floats:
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
