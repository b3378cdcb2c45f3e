"""The history of a descent, thinned as it grows, and the solution that ends it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from fitline.design.arrays import Floats
from fitline.solvers.problem import History, Solution

_EVERY_COST_UNTIL = 10_000
_EVERY_THETA_UNTIL = 100
_EARLY_VALUES = 1 << 17


class Record:
    """Keeps every early epoch, and later ones at even spacing on a logarithmic scale."""

    def __init__(self, solver: str, max_epochs: int, show: Callable[[float], None]) -> None:
        self._solver, self._max_epochs, self._show = solver, max_epochs, show
        self.epoch, self._next_kept = -1, 0
        self._costs: dict[int, float] = {}
        self._thetas: dict[int, Floats] = {}

    @property
    def epochs_until_kept(self) -> int:
        return self._next_kept - self.epoch

    def add(self, theta: Floats, costs: Sequence[float] | Floats) -> None:
        """The cost after each of the next epochs, and θ after the last of them."""
        if self.epoch < _EVERY_COST_UNTIL:
            self._costs.update(enumerate(costs, self.epoch + 1))
        self.epoch += len(costs)
        self._last = theta, costs[-1]
        if self.epoch >= self._next_kept:
            self._keep_last()
            density = max(1, min(_EVERY_THETA_UNTIL, _EARLY_VALUES // theta.size))
            self._next_kept = self.epoch + 1 + self.epoch // density
        self._show(self.epoch / self._max_epochs)

    def _keep_last(self) -> None:
        self._thetas[self.epoch], self._costs[self.epoch] = self._last

    def solution(self, converged: bool, suboptimality: float, warning: str | None) -> Solution:
        self._keep_last()
        epochs, costs = (np.array(list(part)) for part in (self._costs, self._costs.values()))
        path = np.array(list(self._thetas.values()))
        history = History(
            epochs, costs, np.array(list(self._thetas)), path[..., :-1], path[..., -1]
        )
        coef, intercept = path[-1, :, :-1].copy(), path[-1, :, -1].copy()
        return Solution(
            coef, intercept, self._solver, converged, suboptimality, self.epoch, history, warning
        )
