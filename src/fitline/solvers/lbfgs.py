"""L-BFGS (Liu and Nocedal, 1989), for smooth problems whose Hessian would cost many passes.

It starts from a sample's Hessian, or from that of the model without columns. Should it prove slow,
it hands over to Newton's method.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

import numpy as np

from fitline.design.arrays import Floats
from fitline.design.moments import Moments
from fitline.objective.penalty import Penalty
from fitline.solvers.gram import ridge_basis
from fitline.solvers.newton import Inverse, Newton, hessian_cost
from fitline.solvers.surface import Point, Surface

MOST_HESSIAN_PARAMETERS = 5000
_MEMORY = 30
_UNDERESTIMATE = 10.0  # the model's gain can miss this much of the true excess
_SETBACKS_ALLOWED = 8


class LimitedMemory:
    def __init__(self, surface: Surface, first_inverse: Callable[[Penalty], Inverse]) -> None:
        self._surface, self._first_inverse = surface, first_inverse
        self._pairs: deque[tuple[Floats, Floats]] = deque(maxlen=_MEMORY)
        self._last: Point | None = None
        self._penalty: Penalty | None = None
        self._newton: Newton | None = None
        size = surface.loss.n_outputs * (surface.design.n_columns + 1)
        self._allowance = 10 + 6 * hessian_cost(surface.design.n_rows, size)
        self._patience = self._allowance if size <= MOST_HESSIAN_PARAMETERS else np.inf

    @property
    def name(self) -> str:
        return "l-bfgs, then newton" if self._newton else "l-bfgs"

    def evaluate(self, theta: Floats, step: Floats | None) -> Point:
        if self._newton:
            return self._newton.evaluate(theta, step)
        self._patience -= 1
        return self._surface.at(theta, step, hessian=self._patience < 0)

    def distrust(self) -> None:
        self._patience -= self._allowance / _SETBACKS_ALLOWED
        if self._newton:
            self._newton.distrust()

    def is_exact(self, point: Point) -> bool:
        return point.hessian is not None

    def is_flat(self) -> bool:
        return self._newton is not None and self._newton.is_flat()

    def propose(self, point: Point, penalty: Penalty) -> tuple[Floats, float]:
        if point.hessian is not None and not self._newton:
            self._newton = Newton(self._surface, point.hessian, 0)
        if self._newton:
            return self._newton.propose(point, penalty)
        if penalty is not self._penalty:
            self._patience += self._allowance / 4 if self._penalty else 0
            self._penalty, self._precondition = penalty, self._first_inverse(penalty)
        if self._last is not None and point is not self._last:
            pair = point.theta - self._last.theta, point.gradient - self._last.gradient
            if np.vdot(*pair) > 1e-24 * point.loss:
                self._pairs.append(pair)
        self._last = point
        slope = point.gradient + penalty.l2 * point.theta
        step = -self._inverse_times(slope, penalty.l2)
        return step, -0.5 * _UNDERESTIMATE * float(np.vdot(slope, step))

    def _inverse_times(self, slope: Floats, l2: Floats) -> Floats:
        pairs = [(step, change + l2 * step) for step, change in self._pairs]
        vector, amounts = slope.copy(), []
        for step, change in reversed(pairs):
            amounts.append(np.vdot(step, vector) / np.vdot(step, change))
            vector -= amounts[-1] * change
        vector = self._precondition(vector)
        if pairs:
            step, change = pairs[-1]
            vector *= np.vdot(step, change) / np.vdot(change, self._precondition(change))
        for (step, change), amount in zip(pairs, reversed(amounts), strict=True):
            vector += (amount - np.vdot(change, vector) / np.vdot(step, change)) * step
        return vector


def null_inverse(surface: Surface, moments: Moments, shares: Floats, penalty: Penalty) -> Inverse:
    """For the Hessian of the model without columns: the classes' covariance ⊗ the columns'."""
    centre = surface.centre
    p, l2 = moments.n_columns, penalty.l2[: moments.n_columns]
    if surface.loss.n_outputs == 1:
        by_class, classes = np.array([shares.prod()]), np.ones((1, 1))
    else:
        by_class, classes = np.linalg.eigh(np.diag(shares) - np.outer(shares, shares))
        by_class, classes = np.maximum(by_class[1:], 1e-12), classes[:, 1:]
    if moments.scatter.ndim == 2:
        products = moments.products(centred=centre is not None)[:p, :p]
        basis, curvatures = ridge_basis(products, l2, 1 / by_class)
    else:
        squares = (moments.variance + (moments.mean**2 if centre is None else 0))[:p]
        basis, curvatures = (
            None,
            np.where(squares > 0, squares + l2 / by_class[:, None], np.inf),
        )
    curvatures = curvatures * by_class[:, None]
    offset = np.zeros(p) if centre is None else moments.mean[:p] - centre

    def precondition(slope: Floats) -> Floats:
        slope = classes.T @ slope
        level = slope[:, p:]
        coef = slope[:, :p] - level.sum(axis=1, keepdims=True) * offset
        coef = coef / curvatures if basis is None else (coef @ basis / curvatures) @ basis.T
        level = level / by_class[:, None] - (coef @ offset)[:, None]
        return np.asarray(classes @ np.concatenate([coef, level], axis=1))

    return precondition
