"""Newton's method with an explicit Hessian, proximal under an L1 penalty (Lee, Sun, Saunders, 2014).

Where a Hessian costs many passes, BFGS updates keep the last one current, and a new one is computed
once the passes spent beyond Newton's would have paid for it, or as soon as the old one misleads.
"""

from __future__ import annotations

import numpy as np

from fitline.design.arrays import Floats
from fitline.objective.penalty import Penalty
from fitline.solvers.factor import Factor, damped_cholesky
from fitline.solvers.surface import Point, Surface
from fitline.solvers.ties import share_ties

_FREE_HESSIAN_FLOPS = 1e7
_PASSES_PER_SOLVE = 2
_MAX_ROUNDS = 200
_ONE = np.ones(1)


def hessian_cost(n_rows: int, n_parameters: int) -> float:
    """About how many gradient passes take as long as one Hessian; 0 if it is as good as free."""
    return 0.0 if n_rows * n_parameters**2 < _FREE_HESSIAN_FLOPS else 2 + n_parameters / 40


class Newton:
    def __init__(self, surface: Surface, hessian: Floats, patience: float) -> None:
        self._surface, self._hessian = surface, hessian
        self._cost = hessian_cost(surface.design.n_rows, len(hessian))
        self._patience = patience  # passes left before the Hessian is computed again
        self._last: Point | None = None
        self._penalty: Penalty | None = None
        self._factor: Factor | None = None
        self.name = "newton"

    def evaluate(self, theta: Floats, step: Floats | None) -> Point:
        self._patience -= 1
        return self._surface.at(theta, step, hessian=self._patience < 0 or not self._cost)

    def distrust(self) -> None:
        self._patience = 0

    def is_exact(self, point: Point) -> bool:
        return point.hessian is not None

    def is_flat(self) -> bool:
        return self._factor is not None and self._factor.rcond < 1e-14

    def propose(self, point: Point, penalty: Penalty) -> tuple[Floats, float]:
        if penalty is not self._penalty:
            self._set_penalty(penalty, len(point.theta))
        if point is not self._last:
            self._learn(point)
        theta, gradient = point.theta.ravel(), point.gradient.ravel()
        curvature = self._hessian if len(point.theta) == 1 else self._with_gauge(penalty)
        if self._is_smooth:
            self._factor = damped_cholesky(curvature + self._ridge)
            slope = gradient + self._flat.l2 * theta
            step = self._factor.solve(-slope)
            return step.reshape(point.theta.shape), -0.5 * float(slope @ step)
        from fitline.solvers.active_set import minimise_quadratic

        flat, b = self._flat, curvature @ theta - gradient
        target = minimise_quadratic(
            curvature, b, flat.l1, flat.l2, self._bounded, _ONE, theta, _MAX_ROUNDS
        )[0][0]
        step = target - theta
        slope = gradient + flat.l2 * (theta + step / 2) + curvature @ step / 2
        gain = -slope @ step - flat.l1 @ (np.abs(target) - np.abs(theta))
        return step.reshape(point.theta.shape), float(gain)

    def shortest(self, point: Point, step: Floats) -> Floats:
        """Among the minimisers of the L1 model that gave `step`, the one with the shortest coef."""
        theta, hessian = (point.theta + step).ravel(), self._hessian
        gradient, w = point.gradient.ravel() + hessian @ step.ravel(), self._is_coef
        follow = -np.linalg.pinv(hessian[np.ix_(~w, ~w)], 1e-12) @ hessian[np.ix_(~w, w)]
        reduced = hessian[np.ix_(w, w)] + hessian[np.ix_(w, ~w)] @ follow
        penalty = self._flat.select(np.flatnonzero(w))
        coef = share_ties(reduced, gradient[w], penalty, theta[w])
        theta[~w] += follow @ (coef - theta[w])
        theta[w] = coef
        return theta.reshape(step.shape)

    def _set_penalty(self, penalty: Penalty, n_outputs: int) -> None:
        if self._penalty is not None:
            self._patience += _PASSES_PER_SOLVE
        self._penalty, self._is_smooth = penalty, penalty.is_smooth
        columns = np.arange(n_outputs * len(penalty.l1)) % len(penalty.l1)
        self._flat = penalty.select(columns)
        self._ridge = np.diag(self._flat.l2)
        self._is_coef = columns < self._surface.design.n_columns
        self._bounded = self._is_coef & penalty.positive
        self.name = "newton" if self._is_smooth else "proximal newton"

    def _learn(self, point: Point) -> None:
        last, self._last = self._last, point
        if point.hessian is not None:
            self._hessian = point.hessian
            self._patience = max(self._patience, self._cost)
        elif last is not None:
            step, change = (
                (point.theta - last.theta).ravel(),
                (point.gradient - last.gradient).ravel(),
            )
            expected = self._hessian @ step
            seen, modelled = change @ step, expected @ step
            if min(seen, modelled) > 1e-24 * point.loss:
                update = np.stack([change / np.sqrt(seen), expected / np.sqrt(modelled)])
                self._hessian = self._hessian + (update.T * [1.0, -1.0]) @ update

    def _with_gauge(self, penalty: Penalty) -> Floats:
        """Softmax ignores a shift common to all classes. Give that shift curvature, so it stays 0."""
        width = len(penalty.l1)
        free = (penalty.l1 == 0) & ~self._bounded[:width]
        n_classes = len(self._hessian) // width
        typical = self._hessian.diagonal().reshape(n_classes, width).min(axis=0) / n_classes
        return self._hessian + np.tile(np.diag(typical * free), (n_classes, n_classes))
