"""The lasso on columns too alike for their Gram matrix, such as start and end times.

With QR's triangle [R q] of the rows, the dual is the point nearest q with |Rᵀu| ≤ l1. Non-negative
least squares finds it without squaring R (Lawson and Hanson, 1974), and its multipliers are w.
"""

from __future__ import annotations

import numpy as np
from scipy.optimize import nnls

from fitline.design.arrays import Floats
from fitline.objective.penalty import Penalty
from fitline.solvers.dependence import block_qr
from fitline.solvers.problem import Problem


def improved(problem: Problem, penalty: Penalty, coef: Floats) -> tuple[Floats, float, float]:
    """Coefficients at least as good as `coef`, their objective, and its duality gap."""
    p = problem.design.n_columns
    triangle = block_qr(problem.design, problem.fit_intercept, with_targets=True)
    R, best, primal, dual = triangle[:, :p], coef.copy(), 0.0, 0.0
    for w, q in zip(best, triangle[:, p:].T, strict=True):
        found = _by_dual(R, q, penalty)
        new, old = (float(np.sum((R @ v - q) ** 2)) / 2 + penalty.value(v) for v in (found, w))
        if new < old * (1 - 1e-9):  # a tie keeps the shortest
            w[:] = found
        primal += min(new, old)
        dual += float(q @ q - np.sum((R @ found) ** 2) - penalty.l2 @ found**2) / 2
    return best, primal, abs(primal - dual)


def _by_dual(R: Floats, q: Floats, penalty: Penalty) -> Floats:
    size, signs = float(np.linalg.norm(q)) or 1.0, [1.0] if penalty.positive else [1.0, -1.0]
    columns = np.vstack([R, np.diag(np.sqrt(penalty.l2))])
    system = np.hstack([np.vstack([-s * columns, (s * q @ R - penalty.l1) / size]) for s in signs])
    lengths = np.linalg.norm(system, axis=0)
    system /= np.where(lengths > 0, lengths, 1.0)
    amounts = nnls(system, np.append(np.zeros(len(columns)), 1.0), maxiter=50 * len(lengths))[0]
    multipliers = amounts / np.where(lengths > 0, lengths, 1.0) / (1 - system[-1] @ amounts)
    return np.asarray(size * (signs @ multipliers.reshape(len(signs), -1)))
