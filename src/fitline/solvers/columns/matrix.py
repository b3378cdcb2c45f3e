"""A problem's rows held in memory, dense or sparse, with the products that the methods share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from operator import add
from typing import Protocol, TypeVar

import numpy as np

from fitline.design.arrays import (
    Array,
    Floats,
    Indices,
    is_sparse,
    shifted,
    to_numpy,
    weighted_sums,
)
from fitline.design.block import Block
from fitline.design.lazy import cached_property
from fitline.design.matrix import Design
from fitline.design.memory import MemorySource
from fitline.design.threads import ordered_map
from fitline.objective.penalty import ElasticNetShape
from fitline.solvers.problem import Problem, Solution, linear_scores

T = TypeVar("T")
PathMethod = Callable[[Problem, Floats, Solution | None], list[Solution]]

_MOST_BANDS = 4
_LEAST_BAND_VALUES = 1 << 18
_FAR = 10.0  # a column this many times its range from zero would cancel in uncentred products


class Band(Protocol):
    """Consecutive rows. Scores and weights are outputs × rows; coefficients outputs × columns."""

    def times(self, coef: Floats) -> Floats: ...

    def weighted_sums(self, weights: Floats) -> Floats: ...

    def there_and_back(self, coef: Floats, level: float, weight: Floats) -> tuple[Floats, float]:
        """Xᵀz and Σz for z = weight·(X·coef + level), with sparse rows read only once."""

    def sums_and_squares(self, weight: Floats) -> Floats: ...

    def take(self, chosen: Indices) -> Band: ...


@dataclass(eq=False)
class DenseRows:
    X: Floats

    def times(self, coef: Floats) -> Floats:
        return np.asarray(linear_scores(self.X, coef))

    def weighted_sums(self, weights: Floats) -> Floats:
        return np.asarray(weighted_sums(weights, self.X))

    def there_and_back(self, coef: Floats, level: float, weight: Floats) -> tuple[Floats, float]:
        z = weight * (self.X @ coef + level)
        return z @ self.X, z.sum()

    def sums_and_squares(self, weight: Floats) -> Floats:
        return np.array([weight @ self.X, np.einsum("i,ij,ij->j", weight, self.X, self.X)])

    def take(self, chosen: Indices) -> DenseRows:
        return DenseRows(take_columns(self.X, chosen))


class Columns:
    """The rows that have weight. `X` is measured from `origin`, which is 0 for most columns."""

    def __init__(self, problem: Problem) -> None:
        self.problem, rows = problem, problem.design.collect()
        problem.design.require_finite(rows.y)
        if rows.weight is not None and not rows.weight.all():
            problem.design.require_finite(rows.X.sum())
            rows = rows[np.flatnonzero(rows.weight)]
        weight = np.ones(len(rows)) if rows.weight is None else rows.weight
        self.rows, self.share = rows, weight / weight.sum()
        self.origin = _far_origin(rows.X) if problem.fit_intercept else np.zeros(rows.X.shape[1])
        self.X = shifted(rows.X, self.origin) if self.origin.any() else rows.X
        # Each band has sums of its own to merge, so it should hold several values a column.
        work = self.X.size if is_sparse(self.X) else self.X.size // 4
        count = work // max(_LEAST_BAND_VALUES, 2 * self.X.shape[1])
        count = min(count - count % 2, _MOST_BANDS) or 1
        edges = np.linspace(0, len(rows), count + 1).astype(int).tolist()
        self.slices = [slice(*pair) for pair in pairwise(edges)]

    @cached_property
    def bands(self) -> list[Band]:
        if not is_sparse(self.X):
            return [DenseRows(self.X[rows]) for rows in self.slices]
        from fitline.solvers.columns.compressed import CompressedRows

        return [CompressedRows.of(self.X, rows) for rows in self.slices]

    def map(self, function: Callable[..., T], *bands: list[Band]) -> list[T]:
        """`function` of each slice of rows and its band from each list, on threads."""
        tasks = list(zip(self.slices, *bands, strict=True))
        return list(ordered_map(lambda task: function(*task), tasks, self.problem.design.n_jobs))

    def weighted_sums(self, weights: Floats) -> Floats:
        parts = self.map(lambda at, band: band.weighted_sums(weights[:, at]), self.bands)
        return np.asarray(reduce(add, parts))

    def problem_on(self, X: Array, shape: ElasticNetShape) -> Problem:
        """The same targets and weights with other columns."""
        rows = Block(X, self.rows.y, self.rows.weight)
        source = MemorySource(rows, self.problem.design.n_jobs)
        if is_sparse(X):
            source.blocks = [rows]  # each block would fill a Gram matrix of its own
        return replace(self.problem, design=Design(source), shape=shape)

    def narrowed(self, chosen: Indices) -> Problem:
        shape = self.problem.shape
        shape = shape if shape.factor is None else replace(shape, factor=shape.factor[chosen])
        return self.problem_on(take_columns(self.rows.X, chosen), shape)


def widened(found: Solution, chosen: Indices, width: int) -> Solution:
    """A solution on the `chosen` columns, with zeros for the others."""
    coef = np.zeros((len(found.coef), width))
    coef[:, chosen] = found.coef
    return replace(found, coef=coef)


def take_columns(X: Array, chosen: Indices) -> Array:
    if len(chosen) == X.shape[1]:
        return X
    by_row = not is_sparse(X) and X.flags.c_contiguous
    return X.take(chosen, axis=1) if by_row else X[:, chosen]


def _far_origin(X: Array) -> Floats:
    """A typical value for each column like a timestamp. Sparse or not, it is stored in full."""
    few, origin = X[:: -(-X.shape[0] // 15)], np.zeros(X.shape[1])
    stored = few[[0]].indices if is_sparse(X) else slice(None)
    values = to_numpy(few[:, stored])
    origin[stored] = np.where(np.abs(values[0]) > _FAR * np.ptp(values, axis=0), values[0], 0.0)
    return origin
