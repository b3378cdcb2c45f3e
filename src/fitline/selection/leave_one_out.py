"""Exact leave-one-out errors of ridge regression, for every α in one pass.

Leaving row i out turns its residual r into r / (1 − h), for its leverage h = s·dᵀ(DᵀSD + αP)⁻¹d.
On wide data h is within rounding of 1, so there 1 − h comes from the rows' kernel instead.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from fitline.design.arrays import (
    EPS,
    Array,
    Floats,
    beside,
    column_squares,
    is_sparse,
    namespace,
    shifted,
    to_numpy,
)
from fitline.design.block import Block
from fitline.design.threads import ordered_map, serial_blas
from fitline.errors import InputError
from fitline.solvers.choose import MOST_MATRIX_SIDE, solve
from fitline.solvers.columns.matrix import Columns, take_columns
from fitline.solvers.columns.row_space import RowSpace
from fitline.solvers.factor import damped_cholesky
from fitline.solvers.gram import ridge_basis
from fitline.solvers.problem import Problem, linear_scores
from fitline.solvers.targets import by_targets, has_many_targets

# A tile → its rows' residuals f − y when left out, rows × α × targets.
LeftOut = Callable[[Block], Array]

_FACTORS_PER_EIGENDECOMPOSITION = 6
_LEAST_THREADED_ROWS = 300
_LEAST_SLACK = 1e-9
_SPARSE_ROWS = 512  # at a time, since their coordinates are dense


def left_out_errors(problem: Problem, alphas: Floats) -> tuple[Floats, Floats]:
    """Each α and target's mean of s·r² over the rows, and its standard error.

    `alphas` weigh the penalty against the summed loss.
    """
    design = problem.design
    if has_many_targets(problem):
        means, spreads = zip(
            *(left_out_errors(p, alphas) for p in by_targets(problem)), strict=True
        )
        return np.hstack(means), np.hstack(spreads)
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
    with np.errstate(all="ignore"):
        variance = np.nan_to_num(np.maximum(fourth - mean**2, 0.0), posinf=0.0)
    return mean, np.sqrt(variance / (design.n_rows - 1))


def left_out_rows(problem: Problem, alphas: Floats) -> Floats:
    """Every row's residual f − y when left out: rows × α × targets."""
    if has_many_targets(problem):
        return np.concatenate([left_out_rows(part, alphas) for part in by_targets(problem)], axis=2)
    with serial_blas, np.errstate(all="ignore"):
        return np.concatenate([*map(to_numpy, problem.design.map(_left_out(problem, alphas)))])


def _left_out(problem: Problem, alphas: Floats) -> LeftOut:
    design, p = problem.design, problem.design.n_columns
    is_wide = design.in_memory and p >= design.n_rows - 1
    if (design.n_rows if is_wide else p) > MOST_MATRIX_SIDE:
        raise InputError(
            f"Exact leave-one-out needs at most {MOST_MATRIX_SIDE:,} rows or columns, but X has "
            f"{design.n_rows:,} and {p:,}. Pass cv=5."
        )
    if is_wide:
        with np.errstate(all="ignore"):
            numbers, residuals = _wide_residuals(problem, alphas / design.total_weight)
        return lambda tile: residuals[np.searchsorted(numbers, tile.row_numbers())]
    moments = design.moments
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
    X, p, (rank, n_alphas, n_targets) = tile.X, len(basis), rotated.shape
    if is_sparse(X) and len(tile) > _SPARSE_ROWS:
        parts = (tile[at : at + _SPARSE_ROWS] for at in range(0, len(tile), _SPARSE_ROWS))
        return np.concatenate([_residuals(basis, rotated, inverses, mean, base, t) for t in parts])
    if is_sparse(X):
        coordinates = X @ basis - mean[:p] @ basis
    else:
        coordinates = shifted(X, mean[:p]) @ beside(basis, X)
    residuals = coordinates @ beside(rotated.reshape(rank, n_alphas * n_targets), X)
    residuals = residuals.reshape(-1, n_alphas, n_targets)
    residuals -= tile.y.reshape(-1, 1, n_targets) - beside(mean[p:], X)
    coordinates *= coordinates
    leverage = coordinates @ beside(inverses, X) + base
    if tile.weight is not None:
        leverage *= tile.weight[:, None]
    slack = 1.0 - leverage
    residuals /= slack[:, :, None]
    if len(tile) and slack.min() < _LEAST_SLACK:
        # There 1 − h is rounding. The residual has levelled off, so the nearest sound α stands in.
        xp, is_sound = namespace(slack), slack >= _LEAST_SLACK
        nearest = xp.where(is_sound, slack, np.inf).argmin(1)
        limit = residuals[beside(np.arange(len(tile)), slack), nearest]
        limit = xp.where(is_sound.any(1)[:, None], limit, 0.0)
        residuals = xp.where(is_sound[:, :, None], residuals, limit[:, None])
    return residuals


def _wide_residuals(problem: Problem, alphas: Floats) -> tuple[Array, Floats]:
    """The rows' numbers, and their left-out residuals."""
    columns, rows = Columns(problem), problem.design.collect()
    residuals = _kernel_residuals(RowSpace(columns, problem.penalty.l2), alphas)
    if len(columns.rows) == len(rows):
        return rows.row_numbers(), residuals
    # A row without weight is left out of the full fit already.
    y = rows.y.reshape(len(rows), -1)
    every = np.empty((len(rows), *residuals.shape[1:]))
    for i, found in enumerate(solve(problem, alpha) for alpha in alphas):
        every[:, i] = linear_scores(rows.X, found.coef, found.intercept).T - y
    every[rows.weight > 0] = residuals
    return rows.row_numbers(), every


def _kernel_residuals(space: RowSpace, alphas: Floats) -> Floats:
    """They are −(G·y)ᵢ/Gᵢᵢ for G = (kernel + α·I)⁻¹ (Rifkin and Lippert, 2007).

    The intercept and the columns kept apart from the kernel each take a term of rank one from G.
    """
    columns, root = space.columns, np.sqrt(space.columns.share)[:, None]
    whitener, n = _whiteners(space.weighted_kernel(), len(alphas)), len(root)
    y, l2 = columns.rows.y.reshape(n, -1), space.l2[space.apart]
    apart = to_numpy(take_columns(columns.X, space.apart)) - space.mean[space.apart]
    if columns.problem.fit_intercept:
        y, l2, apart = (
            y - columns.share @ y,
            np.append(l2, 0.0),
            np.hstack([apart, np.ones((n, 1))]),
        )

    def at(alpha: float) -> Floats:
        T = whitener(alpha)
        stacked = np.vstack([T.T @ (root * apart), np.diag(np.sqrt(l2))])
        lengths = np.linalg.norm(stacked, axis=0)
        Q, sizes, _ = np.linalg.svd(stacked / np.where(lengths, lengths, 1.0), full_matrices=False)
        Q, white = Q[:n, sizes > n * EPS], T.T @ (root * y)
        diagonal = column_squares(T.T) - column_squares((T @ Q).T)
        return np.asarray(T @ (Q @ (Q.T @ white) - white) / (diagonal[:, None] * root))

    threads = columns.problem.design.n_jobs if n > _LEAST_THREADED_ROWS else 1
    return np.stack(list(ordered_map(at, alphas, threads)), axis=1)


def _whiteners(kernel: Floats, n_alphas: int) -> Callable[[float], Floats]:
    """α → T such that T·Tᵀ = (kernel + α·I)⁻¹."""
    if n_alphas <= _FACTORS_PER_EIGENDECOMPOSITION:
        return lambda alpha: damped_cholesky(kernel + alpha * np.eye(len(kernel))).whitener()
    spectrum, vectors = np.linalg.eigh(kernel)
    return lambda alpha: vectors / np.sqrt(np.maximum(spectrum, 0.0) + alpha)
