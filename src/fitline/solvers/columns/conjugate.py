"""Preconditioned conjugate gradients, for a quadratic plus an elastic-net penalty.

Under an L1 penalty or bounds, the residual is the shortest subgradient and coefficients stop at
zero instead of crossing it (Andrew and Gao, 2007). Polak and Ribière's rule keeps what it can of
the last direction, and is the usual recurrence once the signs have settled.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fitline.design.arrays import EPS, Array, Floats

Operator = Callable[[Floats], Floats]

_ROUNDING = (
    1e-24  # steps past this fall in energy follow noise, and diverge if the Hessian is singular
)


@dataclass(frozen=True)
class Quadratic:
    times: Operator  # the Hessian's product, ridge penalty included
    precondition: Operator
    l1: Floats | None = None  # None where nothing has a kink or a bound
    bounded: Array = False

    def minimise(
        self, w: Floats, slope: Floats, patience: int, enough: float | Callable[[float], float]
    ) -> tuple[Floats, float, int]:
        """From `w`, where the smooth part has `slope`: a better point, its gain, and the steps.

        It stops once the gain still to be had falls to `enough`, a number or a function of the gain
        so far, but takes one step if it can.
        """
        kinked = None if self.l1 is None else (self.l1 > 0) | self.bounded
        direction = last = np.zeros_like(w)
        gain, first_energy, last_energy, longest = 0.0, 0.0, np.inf, 1.0
        for steps in range(patience):
            residual = self._residual(w, slope)
            steepest = self.precondition(residual)
            energy = float(np.vdot(residual, steepest))
            goal = enough(gain) if callable(enough) else enough
            first_energy = first_energy or energy
            if energy <= _ROUNDING * first_energy:
                return w, gain, steps
            # No step is longer than the reciprocal of the least curvature, so they estimate it.
            if steps and not energy * longest / 2 > goal:
                return w, gain, steps
            memory = max(energy - float(np.vdot(last, steepest)), 0.0) / last_energy
            direction, last, last_energy = steepest + memory * direction, residual, energy
            if kinked is not None:
                direction *= (w != 0) | (direction * residual > 0) | ~kinked
            if np.vdot(residual, direction) < 0.1 * energy:
                direction = steepest
            bent, descent = self.times(direction), float(np.vdot(residual, direction))
            length = descent / max(float(np.vdot(direction, bent)), EPS * descent)
            longest = max(longest, length)
            move, bent = length * direction, length * bent
            if kinked is not None:
                move, bent = self._stop_at_zero(w, residual, move, bent, kinked)
            gain += float(np.vdot(residual, move) - np.vdot(move, bent) / 2)
            w, slope = w + move, slope + bent
        return w, gain, patience

    def _residual(self, w: Floats, slope: Floats) -> Floats:
        if self.l1 is None:
            return -slope
        at_zero = np.clip(slope, -self.l1, np.where(self.bounded, np.inf, self.l1))
        return np.asarray(np.where(w == 0, at_zero, -np.copysign(self.l1, w)) - slope)

    def _stop_at_zero(
        self, w: Floats, residual: Floats, move: Floats, bent: Floats, kinked: Array
    ) -> tuple[Floats, Floats]:
        """A move that changes no sign, and the Hessian's product with it."""
        crossing = kinked & (w * (w + move) < 0)
        if not crossing.any():
            return move, bent
        reach = np.where(crossing, -w / move, np.inf)
        first, share = float(reach.min()), 1.0
        while share > first:
            trial = np.where(reach <= share, -w, share * move)
            curved = self.times(trial)
            if np.vdot(residual, trial) > 0.6 * np.vdot(trial, curved):
                return trial, curved
            share /= 3
        return np.where(reach <= first, -w, first * move), first * bent
