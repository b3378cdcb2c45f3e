"""Weighted means and centred sums of products, which merge by addition alone."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from fitline.design.arrays import (
    EPS,
    Array,
    Floats,
    Indices,
    as_float64,
    beside,
    column_squares,
    namespace,
    ones_for,
    rough_median,
    scale_rows,
    shifted,
    to_numpy,
)
from fitline.design.block import Block
from fitline.design.lazy import cached_property
from fitline.design.products import augmented_gram

# Variation below this share of a column's size is rounding, as between 0.3 and 0.1 + 0.2.
ROUNDING = 1e-15
WORST_CANCELLATION = 64.0


@dataclass(frozen=True)
class Moments:
    """Moments of the columns of X, followed by those of y.

    The mean is held as `origin + offset`, so that columns far from zero merge without loss.
    """

    n_columns: int
    n_rows: int
    weight: float
    origin: Floats
    offset: Floats
    scatter: Floats  # Σ s·(v − mean)(v − mean)ᵀ, or its diagonal alone

    def __add__(self, other: Moments) -> Moments:
        """The moments of both sets of rows (Chan, Golub and LeVeque, 1983)."""
        heavy, light = (self, other) if self.weight >= other.weight else (other, self)
        weight = heavy.weight + light.weight
        share = light.weight / weight if weight else 0.0
        gap = (light.origin - heavy.origin) + (light.offset - heavy.offset)
        scatter = _products(gap * np.sqrt(heavy.weight * share), heavy.scatter.ndim)
        scatter += heavy.scatter
        scatter += light.scatter
        n_rows = heavy.n_rows + light.n_rows
        offset = heavy.offset + share * gap
        return Moments(heavy.n_columns, n_rows, weight, heavy.origin, offset, scatter)

    @cached_property
    def mean(self) -> Floats:
        return self.origin + self.offset

    @cached_property
    def variance(self) -> Floats:
        """Exactly zero for a column that is constant but for rounding."""
        squares = self.scatter.diagonal() if self.scatter.ndim == 2 else self.scatter
        variance = squares / self.weight
        return np.where(variance <= (ROUNDING * self.mean) ** 2, 0.0, variance)

    def products(self, centred: bool) -> Floats:
        """A new matrix of mean products, about the mean or about zero."""
        products = self.scatter / self.weight
        if not centred:
            return products + np.outer(self.mean, self.mean)
        if not self.variance.all():
            constant = self.variance == 0
            products[constant] = products[:, constant] = 0.0
        return products

    def select(self, columns: Indices) -> Moments:
        kept = np.concatenate([columns, np.arange(self.n_columns, len(self.origin))])
        scatter = self.scatter[np.ix_(*[kept] * self.scatter.ndim)]
        origin, offset = self.origin[kept], self.offset[kept]
        return Moments(len(columns), self.n_rows, self.weight, origin, offset, scatter)

    def squared_error(self, coefs: Floats, intercepts: Floats) -> tuple[Floats, Floats]:
        """Mean squared error of models × targets × columns, and that figure's rounding error."""
        n_models, n_targets, _ = coefs.shape
        minus_y = np.broadcast_to(-np.eye(n_targets), (n_models, n_targets, n_targets))
        forms = np.concatenate([coefs, minus_y], axis=2).reshape(n_models * n_targets, -1)
        bias = forms @ self.mean + intercepts.ravel()
        error = np.einsum("ij,ij->i", forms @ self.scatter, forms) / self.weight + bias**2
        rounding = 8 * EPS * (np.abs(forms) @ np.sqrt(self.variance)) ** 2
        error, rounding = (v.reshape(n_models, n_targets).mean(axis=1) for v in (error, rounding))
        return np.maximum(error, 0.0), rounding


def tile_moments(
    tiles: Callable[[], Iterable[Block]], diagonal: bool = False, compiled: bool = False
) -> Moments:
    """Moments of the rows in `tiles()`, summed about a median of a few of them."""
    with np.errstate(all="ignore"):
        moments = _sum_about(None, tiles(), diagonal, compiled)
        squares = moments.scatter if diagonal else moments.scatter.diagonal()
        if (moments.weight * moments.offset**2 > WORST_CANCELLATION * squares).any():
            return _sum_about(moments.mean, tiles(), diagonal, compiled)
    return moments


def _sum_about(
    origin: Floats | None, tiles: Iterable[Block], diagonal: bool, compiled: bool
) -> Moments:
    n_rows, sums = 0, None
    for tile in tiles:
        X, xp, p = tile.X, namespace(tile.X), tile.X.shape[1]
        targets = [] if tile.y is None else [tile.y[None] if tile.y.ndim == 1 else tile.y.T]
        # y, then a row of ones, whose products are the plain sums.
        extra = xp.concat([*map(as_float64, targets), ones_for(X)[None]])
        if origin is None:
            origin = np.concatenate([rough_median(X), rough_median(extra[:-1].T)])
        extra[:-1] -= beside(origin[p:, None], X)
        root = None if tile.weight is None else xp.sqrt(tile.weight)
        if diagonal:
            part = _squares_and_sums(shifted(X, origin[:p]), extra, root)
        else:
            part = augmented_gram(X, origin[:p], extra, root, compiled)
        n_rows, sums = n_rows + len(tile), part if sums is None else np.add(sums, part, out=sums)
    assert origin is not None
    assert sums is not None
    weight = float(sums[-1, -1])
    offset = sums[-1, :-1] / (weight or 1.0)
    scatter = sums[0, :-1] if diagonal else sums[:-1, :-1]
    scatter = scatter - _products(offset * np.sqrt(weight), scatter.ndim)
    return Moments(p, n_rows, weight, origin, offset, scatter)


def _squares_and_sums(X: Array, extra: Array, root: Array) -> Floats:
    """The diagonal and the last row of the Gram matrix."""
    if root is not None:
        X, extra = scale_rows(X, root), extra * root
    parts = [[column_squares(X), column_squares(extra.T)], [extra[-1] @ X, extra @ extra[-1]]]
    return np.block([[to_numpy(part) for part in row] for row in parts])


def _products(values: Floats, ndim: int) -> Floats:
    return values[:, None] * values if ndim == 2 else values * values
