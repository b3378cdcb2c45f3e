"""The cost J = mean loss + α·P as a function of θ, which has a row [w, b] for each output."""

from __future__ import annotations

from operator import add
from typing import NamedTuple, cast

import numpy as np

from fitline.design.arrays import Floats
from fitline.design.block import Block
from fitline.design.lazy import cached_property
from fitline.design.moments import Moments, tile_moments
from fitline.objective.losses import ClassLoss, Squared
from fitline.solvers.classification import Classification
from fitline.solvers.problem import Problem, Solution
from fitline.solvers.surface import Surface

_SAMPLE_ROWS = 4000


class Point(NamedTuple):
    theta: Floats
    cost: float
    gradient: Floats | None = None  # of the loss alone; None where it was not worth a pass


class Objective:
    def __init__(self, problem: Problem, alpha: float) -> None:
        self.problem, self.design, self.loss = problem, problem.design, problem.loss
        self.penalty = problem.penalty * alpha
        self.is_squared = isinstance(self.loss, Squared)
        # The most that a row's loss can curve along its scores.
        self.steepest = 1.0 if self.is_squared else 0.25 if self.loss.n_outputs == 1 else 0.5

    def at(self, theta: Floats) -> Point:
        """One pass over the rows."""
        surface, coef = self._surface, theta[:, :-1]
        found = surface.at(surface.to_theta(coef, theta[:, -1]))
        gradient = np.zeros_like(theta)
        gradient[:, : found.gradient.shape[1]] = found.gradient
        if surface.centre is not None:
            gradient[:, :-1] += gradient[:, -1:] * surface.centre
        return Point(theta, found.loss + self.penalty.value(coef), gradient)

    def movement(self, theta: Floats, step: Floats) -> float:
        """How far a step would move the margin of any row of a classifier."""
        here, change = (self._surface.to_theta(v[:, :-1], v[:, -1]) for v in (theta, step))
        moved = self._surface.at(here, change).movement
        return moved.largest if moved else 0.0

    def cheapest_equivalent(self, theta: Floats) -> Floats:
        """A softmax ignores a shift of one column's coefficients, so steps along it would crawl.

        The shift that least costs the penalty is a median (Li and Osher, 2009).
        """
        penalty, coef, n_classes = self.penalty, theta[:, :-1], len(theta)
        if self.is_squared or n_classes == 1 or penalty.is_smooth:
            return theta
        pulls = np.linspace(-1, 1, n_classes + 1)[:, None] * penalty.l1 / penalty.l2
        balanced = np.nan_to_num(coef.mean(axis=0) + pulls)
        shift = np.sort(np.vstack([coef, balanced]), axis=0)[n_classes]
        shift = np.minimum(shift, coef.min(axis=0)) if penalty.positive else shift
        return np.column_stack([coef - shift, theta[:, -1]])

    def feasible(self, start: Solution) -> Floats:
        coef = np.maximum(start.coef, 0.0) if self.penalty.positive else start.coef
        intercept = np.resize(start.intercept, len(coef)) * self.problem.fit_intercept
        return np.column_stack([coef, intercept])

    @cached_property
    def zero(self) -> Point:
        """The model of all zeros. Like `null`, it needs the targets alone."""
        theta = np.zeros((self.loss.n_outputs, self.design.n_columns + 1))
        if not self.is_squared:
            return Point(theta, float(np.log(max(len(theta), 2))))
        return Point(theta, float((self._targets.variance + self._targets.mean**2).sum()) / 2)

    @cached_property
    def null(self) -> Point:
        """The best model without columns."""
        if not self.problem.fit_intercept:
            return self.zero
        theta = self.zero.theta.copy()
        if self.is_squared:
            theta[:, -1] = self._targets.mean
            return Point(theta, float(self._targets.variance.sum()) / 2)
        task = Classification(self.problem)
        return Point(task.null_theta(), task.null_loss)

    @cached_property
    def sample(self) -> Block | None:
        """Enough rows to show the columns' scales and correlations, if that is far from all."""
        design = self.design
        if design.is_sparse or design.n_rows < 4 * _SAMPLE_ROWS:
            return None
        return design.sample(_SAMPLE_ROWS / design.total_weight, self.problem.seed)

    @cached_property
    def _surface(self) -> Surface:
        design, loss = self.design, cast(ClassLoss, self.loss)
        return Surface(design, loss, self.problem.fit_intercept, design.total_weight)

    @cached_property
    def _targets(self) -> Moments:
        tiling, width = self.design.tiling, self.loss.n_outputs

        def measure(block: Block) -> Moments:
            rows = tiling.keep_folds(block.with_columns(block.y))
            targets = Block(rows.y.reshape(len(rows), width), None, rows.weight)
            return tile_moments(lambda: [targets], diagonal=True)

        moments: Moments = self.design.source.reduce(measure, add)
        self.design.require_finite(moments.scatter)
        return moments
