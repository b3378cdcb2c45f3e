"""Exact leave-one-out errors of ridge regression, for every α in one pass.

Leaving row i out turns its residual r into r / (1 − h), where h = s·dᵀ(DᵀSD + αP)⁻¹d is its leverage.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from fitline.design.arrays import Array, Floats, beside, is_sparse, namespace, shifted, to_numpy
from fitline.design.block import Block
from fitline.design.threads import serial_blas
from fitline.solvers.gram import ridge_basis
from fitline.solvers.problem import Problem

# A tile → its rows' residuals f − y when left out, rows × α × targets.
LeftOut = Callable[[Block], Array]


def left_out_errors(problem: Problem, alphas: Floats) -> tuple[Floats, Floats]:
    """Each α and target's mean of s·r² over the rows, and its standard error.

    `alphas` weigh the penalty against the summed loss.
    """
    design = problem.design
    with serial_blas:
        residuals = _left_out(problem, alphas)

        def sums(tile: Block) -> Floats:
            squares = residuals(tile)
            squares *= squares
            if tile.weight is not None:
                squares *= tile.weight[:, None, None]
            fourths = namespace(squares).einsum("iat,iat->at", squares, squares)
            return np.array([to_numpy(squares.sum(0)), to_numpy(fourths)])

        mean, fourth = design.reduce(sums) / design.n_rows
    return mean, np.sqrt(np.maximum(fourth - mean**2, 0.0) / (design.n_rows - 1))


def left_out_rows(problem: Problem, alphas: Floats) -> Floats:
    """Every row's residual f − y when left out: rows × α × targets."""
    with serial_blas:
        return np.concatenate([*map(to_numpy, problem.design.map(_left_out(problem, alphas)))])


def _left_out(problem: Problem, alphas: Floats) -> LeftOut:
    moments, p = problem.design.moments, problem.design.n_columns
    products = moments.products(centred=problem.fit_intercept)
    basis, curvatures = ridge_basis(products[:p, :p], problem.penalty.l2, alphas / moments.weight)
    rotated = (basis.T @ products[:p, p:])[:, None, :] / curvatures.T[:, :, None]
    mean = moments.mean if problem.fit_intercept else np.zeros_like(moments.mean)
    inverses = 1 / (curvatures.T * moments.weight)
    return partial(
        _residuals, basis, rotated, inverses, mean, problem.fit_intercept / moments.weight
    )


def _residuals(
    basis: Floats, rotated: Floats, inverses: Floats, mean: Floats, base: float, tile: Block
) -> Array:
    X, (p, n_alphas, n_targets) = tile.X, rotated.shape
    if is_sparse(X):
        coordinates = X @ basis - mean[:p] @ basis
    else:
        coordinates = shifted(X, mean[:p]) @ beside(basis, X)
    residuals = (coordinates @ beside(rotated.reshape(p, -1), X)).reshape(-1, n_alphas, n_targets)
    residuals -= tile.y.reshape(-1, 1, n_targets) - beside(mean[p:], X)
    coordinates *= coordinates
    leverage = coordinates @ beside(inverses, X) + base
    if tile.weight is not None:
        leverage *= tile.weight[:, None]
    residuals /= (1.0 - leverage)[:, :, None]
    return residuals
