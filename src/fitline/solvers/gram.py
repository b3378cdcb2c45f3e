"""Squared loss along a path of penalties, from the moments alone: no further pass over the rows."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from fitline.design.arrays import EPS, Floats
from fitline.objective.penalty import Penalty
from fitline.solvers.factor import Factor, damped_cholesky, gram_resolution, pivoted
from fitline.solvers.problem import History, Problem, Solution, out_of_iterations
from fitline.solvers.ties import share_ties

_DOUBTFUL_GAP = 1e-6
_MOST_QR_COLUMNS = 1000


def ridge_path(problem: Problem, alphas: Floats, start: Solution | None) -> list[Solution]:
    products, p = _products(problem), problem.design.n_columns
    basis, curvatures = ridge_basis(products[:p, :p], problem.penalty.l2, alphas)
    coefs = ((products[p:, :p] @ basis) / curvatures[:, None, :]) @ basis.T
    return [
        Solution(coef, intercept, "eigendecomposition", suboptimality=math.nan)
        for coef, intercept in zip(coefs, _intercepts(problem, coefs), strict=True)
    ]


def ridge_basis(gram: Floats, l2: Floats, alphas: Floats) -> tuple[Floats, Floats]:
    """T, and for each α a diagonal d, such that (gram + α·diag(l2))⁻¹ = T·diag(1/d)·Tᵀ.

    A direction in which the data vary by no more than rounding has an infinite d.
    """
    positive = alphas[alphas > 0]
    pivot = float(np.exp(np.log(positive).mean())) if len(positive) else 1.0
    # Whitening at a middle α keeps small columns accurate, which plain eigenvectors would not.
    matrix, kept = gram + np.diag(pivot * l2), np.arange(len(l2))
    factor = Factor.cholesky(matrix)
    if factor is None or factor.rcond < gram_resolution(len(l2)) ** 2:
        kept = pivoted(matrix, gram_resolution(len(l2)) * np.sqrt(matrix.diagonal()))
        factor = damped_cholesky(matrix[np.ix_(kept, kept)])
    basis = np.zeros((len(l2), len(kept)))
    basis[kept], share = factor.diagonaliser(pivot * l2[kept])
    explained = np.einsum("ij,ij->j", gram @ basis, basis)
    noise = 16 * EPS * (np.sqrt(gram.diagonal()) @ np.abs(basis)) ** 2
    curvatures = explained + (alphas / pivot)[:, None] * share
    return basis, np.where(curvatures > noise, curvatures, np.inf)


def lasso_path(problem: Problem, alphas: Floats, start: Solution | None) -> list[Solution]:
    from fitline.solvers.active_set import minimise_quadratic

    products, p, penalty = _products(problem), problem.design.n_columns, problem.penalty
    gram, bounded = products[:p, :p], np.full(p, penalty.positive)
    starts = np.zeros((len(products) - p, p)) if start is None else start.coef
    by_target = [
        minimise_quadratic(gram, b, penalty.l1, penalty.l2, bounded, alphas, w, problem.max_iter)
        for b, w in zip(products[p:, :p], starts, strict=True)
    ]
    coefs = np.stack([coef for coef, _ in by_target], axis=1)
    rounds = np.max([count for _, count in by_target], axis=0).tolist()
    path = [
        Solution(coef, intercept, "active set", True, math.nan, count)
        for coef, intercept, count in zip(coefs, _intercepts(problem, coefs), rounds, strict=True)
    ]
    if len(path) == 1:
        path = [_certified(problem, products, penalty * alphas[0], path[0])]
    return [out_of_iterations(s, problem) if s.n_iter > problem.max_iter else s for s in path]


def _products(problem: Problem) -> Floats:
    return problem.design.moments.products(centred=problem.fit_intercept)


def _intercepts(problem: Problem, coefs: Floats) -> Floats:
    mean, p = problem.design.moments.mean, problem.design.n_columns
    return mean[p:] - coefs @ mean[:p] if problem.fit_intercept else np.zeros(coefs.shape[:-1])


def _certified(problem: Problem, products: Floats, penalty: Penalty, found: Solution) -> Solution:
    p = problem.design.n_columns
    gram, cross = products[:p, :p], products[p:, :p]
    coef = np.array(
        [share_ties(gram, w @ gram - b, penalty, w) for w, b in zip(found.coef, cross, strict=True)]
    )
    gradient = coef @ gram - cross
    spread = float(products.diagonal()[p:].sum())
    loss = max(0.0, 0.5 * (spread + float((coef * (gradient - cross)).sum())))
    objective, gap = loss + penalty.value(coef), penalty.duality_gap(coef, loss, gradient)
    if (not penalty.has_l1 or gap > _DOUBTFUL_GAP * objective) and _may_hide_columns(problem, gram):
        from fitline.solvers.close_columns import improved

        coef, objective, gap = improved(problem, penalty, coef)
    gap /= max(objective, EPS * spread) or 1.0
    intercept, history = _intercepts(problem, coef), History.of([objective])
    return replace(found, coef=coef, intercept=intercept, suboptimality=gap, history=history)


def _may_hide_columns(problem: Problem, gram: Floats) -> bool:
    """Whether the Gram matrix is singular, though the rows, which are at hand, may not be."""
    live, design = gram.diagonal() > 0, problem.design
    if not design.source.n_rows or live.sum() > min(_MOST_QR_COLUMNS, design.n_rows - 1):
        return False
    factor = Factor.cholesky(gram[np.ix_(live, live)]) if live.any() else None
    return bool(live.any()) and (factor is None or factor.rcond < 1e-12)
