"""Choosing among the lasso's minimisers, which differ where columns are dependent."""

from __future__ import annotations

import numpy as np

from fitline.design.arrays import EPS, Floats
from fitline.objective.penalty import Penalty
from fitline.solvers.factor import damped_cholesky

_TIE = 1e-9


def share_ties(curvature: Floats, gradient: Floats, penalty: Penalty, w: Floats) -> Floats:
    """The shortest minimiser, given one of them and the loss's derivatives there."""
    tied = (penalty.l2 == 0) & (curvature.diagonal() > 0)
    tied &= (w != 0) | ((penalty.pull(gradient) >= (1 - _TIE) * penalty.l1) & (penalty.l1 > 0))
    tied_at = np.flatnonzero(tied)
    block = curvature[np.ix_(tied_at, tied_at)]
    if not len(tied_at) or damped_cholesky(block).rcond > 1e-13:
        return w
    from scipy.optimize import nnls

    scale = np.sqrt(block.diagonal())
    spectrum, vectors = np.linalg.eigh(block / scale / scale[:, None])
    vectors = vectors[:, spectrum < 4 * EPS * spectrum[-1] * np.sqrt(len(scale))]
    null = np.linalg.qr(np.where(np.abs(vectors) > _TIE, vectors, 0.0) / scale[:, None])[0]
    old = w[tied_at]
    signed = penalty.positive | (penalty.l1[tied_at] > 0)
    sign = np.where(old != 0, np.sign(old), -np.sign(gradient[tied_at])) * signed
    new = old - null @ (null.T @ old)
    if (sign * new < 0).any():
        # The least move along the relations that restores the signs (Lawson and Hanson, 1974).
        size = np.abs(old).max()
        system = np.vstack([null.T * sign, -sign * new / size])
        goal = np.append(np.zeros(null.shape[1]), 1.0)
        residual = system @ nnls(system, goal)[0] - goal
        new -= null @ residual[:-1] * size / residual[-1]
        new[sign * new < _TIE * size * signed] = 0.0
    shortest = w.copy()
    shortest[tied_at] = new
    change = shortest - w
    rise = change @ (gradient + curvature @ change / 2) + penalty.value(shortest) - penalty.value(w)
    return shortest if rise <= 1e-12 * float(w @ curvature @ w) else w
