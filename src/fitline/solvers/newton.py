"""Newton's method with an explicit Hessian, proximal under L1 (Lee, Sun and Saunders, 2014).

Where a Hessian costs many passes, BFGS updates keep the last one current, and a new one is computed
once the passes spent beyond Newton's would have paid for it, or as soon as the old one misleads.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from fitline.design.arrays import Floats
from fitline.objective.penalty import Penalty
from fitline.solvers.factor import Factor, damped_cholesky
from fitline.solvers.surface import Point, Surface
from fitline.solvers.ties import share_ties

Inverse = Callable[[Floats], Floats]

_FREE_HESSIAN_FLOPS = 1e7
_MAX_ROUNDS = 200
_TINY = 1e-300
_DAMPINGS = (0.0, 1e-12, 1e-9, 1e-6, 1e-3)
_ONE = np.ones(1)


def hessian_cost(n_rows: int, n_parameters: int) -> float:
    """About how many gradient passes take as long as one Hessian; 0 if it is as good as free."""
    return 0.0 if n_rows * n_parameters**2 < _FREE_HESSIAN_FLOPS else 1.5 + n_parameters / 80


class Newton:
    def __init__(
        self, surface: Surface, hessian: Floats, patience: float, is_null: bool = False
    ) -> None:
        """`is_null`: the first point is the model without columns, for two classes of like size."""
        self._is_null = is_null
        self._surface, self._hessian = surface, hessian
        self._cost = hessian_cost(surface.design.n_rows, len(hessian))
        self._patience = patience  # passes left before the Hessian is computed again
        self._last: Point | None = None
        self._penalty: Penalty | None = None
        self._factor: Factor | None = None
        self.name = "newton"
        self.passes_per_solve = 2.0  # that even an exact Hessian would need along a path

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
        flat, theta = self._flat, point.theta.ravel()
        slope = point.gradient.ravel() + flat.l2 * theta
        curvature = self._curvature(penalty)
        if self._is_smooth:
            self._factor = damped_cholesky(curvature + self._ridge)
            step = self._factor.solve(-slope)
            gain = -0.5 * float(slope @ step)
            if self._is_null:
                # This step is least squares, with R² = 2·gain. Over 1 − R² it is Fisher's
                # discriminant, which lies about one iteration nearer the optimum.
                step, self._is_null = step / max(1 - 2 * gain, 0.3), False
            return self._shaped(step, point.theta.shape), gain
        objective = point.loss + penalty.value(point.theta)
        for damping in _DAMPINGS:  # rounding in a nearly singular model shows as an absurd gain
            damped = curvature + np.diag(damping * curvature.diagonal()) if damping else curvature
            step = self._proximal_steps(point, damped, flat, _ONE)[0]
            halfway = slope + (flat.l2 * step + damped @ step) / 2
            gain = -halfway @ step - flat.l1 @ (np.abs(theta + step) - np.abs(theta))
            if -1e-13 <= gain / objective <= 100:
                break
        return self._shaped(step, point.theta.shape), float(gain)

    def inverse(self, penalty: Penalty) -> Inverse:
        """The inverse of the present Hessian plus the ridge."""
        self._set_penalty(penalty, len(self._hessian) // len(penalty.l2))
        factor = damped_cholesky(self._curvature(penalty) + self._ridge)
        return lambda slope: self._shaped(factor.solve(slope.ravel()), slope.shape)

    def steps_between(self, earlier: Point, point: Point, unit: Penalty, alphas: Floats) -> Floats:
        """For each α·unit, the step from `point` to the minimum of a model through both points."""
        flat = _flattened(unit, len(point.theta))
        curvature = _through(self._curvature(unit), earlier, point)
        if not self._is_smooth:
            steps = self._proximal_steps(point, curvature, flat, alphas[::-1])[::-1]
            return self._shaped(steps, point.theta.shape)
        slopes = point.gradient.ravel() + np.outer(alphas, flat.l2 * point.theta.ravel())
        factors = (damped_cholesky(curvature + np.diag(alpha * flat.l2)) for alpha in alphas)
        steps = np.array([f.solve(-slope) for f, slope in zip(factors, slopes, strict=True)])
        return self._shaped(steps, point.theta.shape)

    def _proximal_steps(
        self, point: Point, curvature: Floats, flat: Penalty, alphas: Floats
    ) -> Floats:
        from fitline.solvers.active_set import minimise_quadratic

        theta = point.theta.ravel()
        b = curvature @ theta - point.gradient.ravel()
        found, _ = minimise_quadratic(
            curvature, b, flat.l1, flat.l2, self._bounded, alphas, theta, _MAX_ROUNDS
        )
        return found - theta

    def shortest(self, point: Point, step: Floats, penalty: Penalty) -> Floats:
        """The step to that minimiser of the L1 model which has the shortest coef."""
        theta, hessian = (point.theta + step).ravel(), self._hessian
        gradient, w = point.gradient.ravel() + hessian @ step.ravel(), self._is_coef
        follow = -np.linalg.pinv(hessian[np.ix_(~w, ~w)], 1e-12) @ hessian[np.ix_(~w, w)]
        reduced = hessian[np.ix_(w, w)] + hessian[np.ix_(w, ~w)] @ follow
        coef = share_ties(reduced, gradient[w], self._flat.select(np.flatnonzero(w)), theta[w])
        if np.array_equal(coef, theta[w]):
            return step
        theta[~w] += follow @ (coef - theta[w])
        theta[w] = coef
        # A direction can be flat here without being a tie, as when classes are nearly separated.
        moved = self._surface.at(theta.reshape(step.shape))
        before, after = (at.loss + penalty.value(at.theta) for at in (point, moved))
        return moved.theta - point.theta if after <= before * (1 + 1e-11) else step

    def _set_penalty(self, penalty: Penalty, n_outputs: int) -> None:
        if self._penalty is not None:
            self._patience += self.passes_per_solve
        self._penalty, self._is_smooth = penalty, penalty.is_smooth
        self._flat = _flattened(penalty, n_outputs)
        self._ridge = np.diag(self._flat.l2)
        columns = np.arange(len(self._ridge)) % len(penalty.l1)
        self._is_coef = columns < self._surface.design.n_columns
        self._bounded = self._is_coef & penalty.positive
        self.name = "newton" if self._is_smooth else "proximal newton"

    def _learn(self, point: Point) -> None:
        last, self._last = self._last, point
        if point.hessian is not None:
            self._hessian = point.hessian
            self._patience = max(self._patience, 1.5 * self._cost)
        elif last is not None:
            self._hessian = _through(self._hessian, last, point)

    def _curvature(self, penalty: Penalty) -> Floats:
        """Softmax ignores a shift common to all classes: curvature along it keeps it at 0."""
        width = len(penalty.l1)
        n_classes = len(self._hessian) // width
        if n_classes == 1:
            return self._hessian
        free = (penalty.l1 == 0) & ~self._bounded[:width]
        own = self._hessian.diagonal().reshape(n_classes, width)
        # In proportion to each class's own curvature, so that a light class is not swamped. A ridge
        # is least at a plain sum of zero, so there all classes count alike.
        weights = np.where(penalty.l2 == 0, own, own.min(axis=0)) * free
        weights /= np.sqrt(weights.sum(axis=0)) + _TINY
        gauge = np.outer(weights, weights) * np.tile(np.eye(width), (n_classes, n_classes))
        return np.asarray(self._hessian + gauge)

    def _shaped(self, steps: Floats, shape: tuple[int, ...]) -> Floats:
        """Steps in θ's shape, with no shift common to all classes where that is free."""
        steps = steps.reshape(*steps.shape[:-1], *shape)
        if shape[0] > 1:
            free = ((self._flat.l1 == 0) & ~self._bounded)[: shape[1]]
            steps = steps - steps.mean(axis=-2, keepdims=True) * free
        return steps


def _through(hessian: Floats, a: Point, b: Point) -> Floats:
    """The BFGS update, after which the model's gradient is right at both points."""
    step, change = (b.theta - a.theta).ravel(), (b.gradient - a.gradient).ravel()
    expected = hessian @ step
    seen, modelled = change @ step, expected @ step
    if not min(seen, modelled) > 1e-24 * b.loss:
        return hessian
    update: Floats = np.stack([change / np.sqrt(seen), expected / np.sqrt(modelled)])
    return np.asarray(hessian + (update.T * [1.0, -1.0]) @ update)


def _flattened(penalty: Penalty, n_outputs: int) -> Penalty:
    if n_outputs == 1:
        return penalty
    return penalty.select(np.arange(n_outputs * len(penalty.l1)) % len(penalty.l1))
