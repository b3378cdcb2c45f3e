"""Smooth problems with more columns than rows, solved in the space that the rows span.

With Z the centred columns, each divided by the root of its ridge strength, the optimum is a
combination of Z's rows, and so the kernel ZZᵀ is all that is needed of them. Columns without a
penalty are kept out of the kernel, and so are those large enough to drown the others in it.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from operator import iadd

import numpy as np
from scipy.linalg import lapack, qr, solve_triangular

from fitline.design.arrays import Floats, column_squares, gram, is_sparse, scale_rows, to_numpy
from fitline.design.threads import ordered_map
from fitline.objective.losses import Squared
from fitline.objective.penalty import ElasticNetShape
from fitline.solvers.columns.matrix import Columns, PathMethod, take_columns
from fitline.solvers.factor import Factor
from fitline.solvers.problem import History, Problem, Solution

_HEAVY = 1e4
_LEAST_RCOND = 1e-9
_KERNEL_NOISE, _SVD_NOISE = 1e-12, 1e-15
_LEAST_PART_FLOPS = 1e8
_TOO_CLOSE = (
    "Some rows are so nearly dependent that the coefficients cannot be found accurately. "
    "Drop one of each near-duplicate pair, strengthen the penalty, or pass a dense array."
)


class RowSpace:
    def __init__(self, columns: Columns, l2: Floats) -> None:
        self.columns, self.l2, (n, p) = columns, l2, columns.X.shape
        squares = column_squares(columns.X)
        columns.problem.design.require_finite(squares)
        sizes = np.where(l2 > 0, squares / l2, 0.0)
        ranked = np.sort(sizes[sizes > 0])[::-1]
        # About the kernel's least eigenvalue: the first n columns can do little to raise it.
        tail = ranked[min(n, len(ranked)) - 1 :]
        apart = (l2 == 0) | (sizes > _HEAVY * (tail[:1].sum() + tail.sum() / n))
        self.apart, self.scale = np.flatnonzero(apart), np.where(apart, 0.0, l2**-0.5)
        self.kernel = self._products()
        self.size = float(self.kernel.diagonal().max())
        self.mean = np.zeros(p)
        if columns.problem.fit_intercept:
            self.mean = columns.share @ columns.X
            self.kernel -= columns.share @ self.kernel
            self.kernel -= (self.kernel @ columns.share)[:, None]

    def _products(self) -> Floats:
        by_column, (n, p) = self.columns.X.T, self.columns.X.shape
        if is_sparse(by_column):
            return np.asarray(gram(scale_rows(by_column.tocsr(), self.scale, in_place=True)))

        def part(at: slice) -> Floats:
            Z, scale = by_column[at], self.scale[at]
            return np.asarray(gram(Z if (scale == 1).all() else Z * scale[:, None]))

        count = 1 if n * n * p < _LEAST_PART_FLOPS else 2 * min(1 + p // (16 * n), 4)
        parts = [slice(k * p // count, (k + 1) * p // count) for k in range(count)]
        return reduce(iadd, ordered_map(part, parts, self.columns.problem.design.n_jobs))

    def weighted_kernel(self) -> Floats:
        """Centring empties the constant direction. The intercept covers it, so it is refilled."""
        root = np.sqrt(self.columns.share)
        fill = self.columns.problem.fit_intercept * (self.size / len(root) or 1.0)
        weighted = self.kernel + fill
        weighted *= root
        weighted *= root[:, None]
        return weighted

    def combine(self, amounts: Floats) -> Floats:
        """The combinations of Z's rows, given outputs × rows."""
        centring = amounts.sum(axis=1, keepdims=True) * self.mean
        return np.asarray((amounts @ self.columns.X - centring) * self.scale)

    def basis(self) -> tuple[Floats, Callable[[Floats], Floats], bool]:
        """L and the map c → c·Q, where Z = L·Q and QQᵀ = I, and whether they are accurate."""
        packed, order, rank, _ = lapack.dpstrf(self.kernel, _KERNEL_NOISE * self.size, lower=True)
        rank = min(rank, len(order) - self.columns.problem.fit_intercept)
        rank *= bool(self.kernel.diagonal().max() > _KERNEL_NOISE * self.size)
        lower = np.tril(packed[:, :rank])

        def expand(coordinates: Floats) -> Floats:
            amounts = np.zeros((len(coordinates), len(order)))
            solved = solve_triangular(lower[:rank], coordinates.T, "T", lower=True)
            amounts[:, order[:rank] - 1] = solved.T
            return self.combine(amounts)

        L, probe = lower[np.argsort(order)], np.cos(np.arange(len(order)) ** 2)[None]
        lost = np.linalg.norm(self.combine(probe) - expand(probe @ L))
        least = lower.diagonal().min(initial=np.inf) ** 2
        accurate = bool(lost**2 <= 1e-21 * self.size * len(L) and least > _LEAST_RCOND * self.size)
        if accurate or is_sparse(self.columns.X):
            return L, expand, accurate
        # The kernel squares the condition number; singular vectors do not.
        Z = (self.columns.X - self.mean) * self.scale
        Q, values, _ = np.linalg.svd(Z.T, full_matrices=False)
        Q = Q[:, values > _SVD_NOISE * np.sqrt(self.size * len(order))]
        # L is made from the rows themselves, so that equal rows stay equal in small directions.
        return Z @ Q, lambda coordinates: coordinates @ Q.T, True


def row_space_path(
    solve: PathMethod, problem: Problem, alphas: Floats, _: Solution | None
) -> list[Solution]:
    """Either no α is 0 or all are. Then the shortest solution is the limit of plain ridge."""
    penalised = bool(alphas.any() and problem.penalty.l2.any())
    l2 = problem.penalty.l2 if penalised else np.ones(problem.design.n_columns)
    space, alphas = RowSpace(Columns(problem), l2), alphas * penalised
    path = []
    if isinstance(problem.loss, Squared) and not len(space.apart):
        path = _dual_ridge(space, alphas)
    return path + (_on_basis(solve, space, alphas[len(path) :]) if len(path) < len(alphas) else [])


def _dual_ridge(space: RowSpace, alphas: Floats) -> list[Solution]:
    """Solve (kernel + α·I)·a = y for as long as that is well conditioned."""
    columns, kernel = space.columns, space.weighted_kernel()
    y, root = columns.rows.y.reshape(len(kernel), -1), np.sqrt(columns.share)[:, None]
    level = columns.share @ y * columns.problem.fit_intercept
    target, diagonal, duals, errors = root * (y - level), kernel.diagonal().copy(), [], []
    for alpha in alphas:
        np.fill_diagonal(kernel, diagonal + alpha)
        factor = Factor.cholesky(kernel)
        if factor is None or factor.rcond < _LEAST_RCOND:
            break
        duals.append(factor.solve(target))
        errors.append(factor.solve_error**2)
    if not duals:
        return []
    coefs = space.combine((root * np.hstack(duals)).T) * space.scale
    return [
        Solution(
            coef,
            level - coef @ (space.mean + columns.origin),
            "dual cholesky",
            suboptimality=error,
            history=History.of([alpha * float(np.vdot(dual, target)) / 2]),
        )
        for coef, dual, error, alpha in zip(
            np.split(coefs, len(duals)), duals, errors, alphas, strict=False
        )
    ]


def _on_basis(solve: PathMethod, space: RowSpace, alphas: Floats) -> list[Solution]:
    """The same problem on the columns kept apart and on a basis of the others."""
    (L, expand, accurate), columns, k = space.basis(), space.columns, len(space.apart)
    apart = to_numpy(take_columns(columns.X, space.apart)) - space.mean[space.apart]
    X = np.hstack([apart, L if L.size else np.zeros((len(L), 1))])
    if k and not alphas.any():
        rotation = _spanning_rotation(X, k)
        path = solve(columns.problem_on(X @ rotation, ElasticNetShape()), alphas, None)
        path = [replace(found, coef=found.coef @ rotation.T) for found in path]
    else:
        factor = np.append(space.l2[space.apart], np.ones(X.shape[1] - k))
        path = solve(columns.problem_on(X, ElasticNetShape(factor=factor)), alphas, None)
    coordinates = np.vstack([found.coef[:, k : k + L.shape[1]] for found in path])
    coefs = np.split(expand(coordinates) * space.scale, len(path))

    def restored(found: Solution, coef: Floats, alpha: float) -> Solution:
        coef[:, space.apart] = found.coef[:, :k]
        intercept = found.intercept - coef @ (space.mean + columns.origin)
        found = replace(found, coef=coef, intercept=intercept, dependent=())
        if accurate or alpha * len(L) > 1e-6 * space.size:
            return found
        return replace(found, converged=False, suboptimality=math.nan, warning=_TOO_CLOSE)

    return list(map(restored, path, coefs, alphas))


def _spanning_rotation(X: Floats, n_apart: int) -> Floats:
    """An orthonormal basis of the rows' span, so that the rounding in L cannot pass for rank.

    Sorting and pivoting keep QR accurate whatever the columns' units (Cox and Higham, 1998).
    """
    lengths = np.linalg.norm(X, axis=0)
    # The rounding in each column of L is on the scale of its largest.
    lengths[n_apart:] = np.maximum(lengths[n_apart:], 0.1 * lengths[n_apart:].max())
    _, values, directions = np.linalg.svd(X / np.where(lengths, lengths, 1.0), full_matrices=False)
    spanning, order = (directions[values > _LEAST_RCOND] * lengths).T, np.argsort(-lengths)
    return np.asarray(qr(spanning[order], mode="economic", pivoting=True)[0][np.argsort(order)])
