"""Iterative refinement of least squares, with residuals and gradients in double-double.

These are the corrected seminormal equations (Björck, 1987). Each pass gains the digits that the
factor is good for, until the answer is that of exact arithmetic on the data as stored.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from fitline.design import double_double as dd
from fitline.design.arrays import Array, Floats, Indices, as_float64, beside, namespace, to_numpy
from fitline.design.block import Block
from fitline.design.matrix import Design
from fitline.solvers.factor import Factor

_MAX_PASSES = 40
_TINY_VALUES, _SMALL_VALUES = 2000, 100_000
# The error allowed in each coefficient, beside itself or, on large data, beside the largest.
_GOOD_WHEN_TINY, _GOOD_WHEN_SMALL, _GOOD_WHEN_LARGE = 1e-13, 1e-10, 4e-9
_WORKING_PRECISION = 1e-28


@dataclass(frozen=True)
class Regression:
    """Some columns of [X y] regressed on the `kept` columns of X.

    Column t of `form` holds the coefficients for target t, −1 at that target, and the intercept
    last, so that [X y 1]·form is the residual.
    """

    form: dd.Pair
    mean_square: Floats | None = None  # of the residual plus the penalty, once refined
    passes: int = 0
    converged: bool = True


@dataclass(frozen=True)
class NormalEquations:
    """The factored matrix of the `kept` columns: their mean products plus the ridge penalty."""

    design: Design
    l2: Floats
    fit_intercept: bool
    kept: Indices
    factor: Factor

    @property
    def centre(self) -> Floats:
        mean = self.design.moments.mean
        return mean if self.fit_intercept else np.zeros_like(mean)

    def regress(self, products: Floats, targets: Indices) -> Regression:
        form = np.zeros((len(products) + 1, len(targets)))
        form[self.kept] = self.factor.solve(products[self.kept[:, None], targets])
        form[targets, np.arange(len(targets))] = -1.0
        form[-1] = -self.centre @ form[:-1]
        return Regression((form, np.zeros_like(form)))

    def is_accurate(self, form: Floats, solved: Floats, exact: bool = False) -> bool:
        """Whether the error of the last solve, which gave `solved`, leaves `form` good enough.

        The less a pass costs, the more digits are asked for.
        """
        scale = self.factor.scale[:, None]
        scaled = np.abs(form[self.kept] * scale)
        size = scaled.max(axis=0, initial=0.0)
        error = self.factor.solve_error * np.abs(solved * scale).max(axis=0, initial=0.0)
        values = self.design.moments.n_rows * self.design.n_columns
        if values > _SMALL_VALUES:
            return bool((error <= _GOOD_WHEN_LARGE * size).all())
        least = scaled.min(axis=0, initial=np.inf)
        if self.fit_intercept:
            reach = 1 + np.abs(self.centre[self.kept] / self.factor.scale).sum()
            least = np.minimum(least, np.abs(form[-1]) / reach)
        good = _GOOD_WHEN_TINY if values <= _TINY_VALUES else _GOOD_WHEN_SMALL
        allowed = 0.0 if exact else good * least
        return bool((error <= allowed + _WORKING_PRECISION * size).all())

    def refine(self, start: Regression, exact: bool = False) -> Regression:
        if not self.design.source.n_rows:
            return start
        kept, centre, l2 = self.kept, self.centre[self.kept, None], self.l2[:, None]
        form, weight, previous = start.form, self.design.moments.weight, np.inf
        for passes in range(1, _MAX_PASSES + 1):  # noqa: B007
            (high, low), squares = self.design.reduce_exactly(partial(_sums, form), _merge)
            # Centring and the penalty cancel most of the gradient, so they too are done in pairs.
            gradient = dd.add(
                (high[kept], low[kept]), dd.multiply((high[-1], low[-1]), (-centre, 0))
            )
            if l2.any():
                pull = dd.multiply((form[0][kept], form[1][kept]), (weight * l2[kept], 0))
                gradient = dd.add(gradient, pull)
            bias = high[-1] / weight if self.fit_intercept else np.zeros_like(squares)
            solved = self.factor.solve(gradient[0] / weight)
            gain = (solved * gradient[0]).sum(axis=0) / weight + bias**2
            mean_square = squares / weight + (l2 * form[0][: len(l2)] ** 2).sum(axis=0) - gain
            step = np.zeros_like(form[0])
            step[kept], step[-1] = -solved, (centre * solved).sum(axis=0) - bias
            form = dd.add(form, (step, 0.0))
            change = np.abs(solved * self.factor.scale[:, None]).max(initial=0.0)
            if self.is_accurate(form[0], solved, exact) or change > 0.9 * previous:
                break
            previous = change
        size = np.abs(form[0][kept] * self.factor.scale[:, None]).max(initial=0.0)
        settled = self.factor.solve_error * change <= 1e-6 * size or change == 0
        return Regression(form, np.maximum(mean_square, 0.0), passes, bool(settled))


def with_targets_and_ones(tile: Block) -> Array:
    xp = namespace(tile.X)
    y = as_float64(tile.y[:, None] if tile.y.ndim == 1 else tile.y)
    return xp.concat([tile.X, y, xp.ones_like(y[:, :1])], axis=1)


def _sums(form: dd.Pair, tile: Block, lost: Array) -> tuple[dd.Pair, Floats]:
    """[X y 1]ᵀ·s·r and Σs·r², for the residual r = [X y 1]·form."""
    xp, columns, weight = namespace(tile.X), with_targets_and_ones(tile), tile.weight
    if lost is not None:
        lost = xp.concat([lost, xp.zeros_like(columns[:, lost.shape[1] :])], axis=1)
    if weight is not None and not weight.all():
        # A huge value in an absent row would otherwise use up the slices' precision.
        present = weight > 0
        columns, weight = columns[present], weight[present]
        lost = None if lost is None else lost[present]
    if not len(columns):
        return (np.zeros_like(form[0]), np.zeros_like(form[0])), np.zeros(form[0].shape[1])
    matrix = dd.SlicedMatrix(columns, lost)
    residual = matrix.times((beside(form[0], columns), beside(form[1], columns)))
    weighted = residual if weight is None else dd.multiply(residual, (weight[:, None], 0))
    high, low = matrix.transposed_times(weighted)
    return (to_numpy(high), to_numpy(low)), to_numpy((weighted[0] * residual[0]).sum(0))


def _merge(a: tuple[dd.Pair, Floats], b: tuple[dd.Pair, Floats]) -> tuple[dd.Pair, Floats]:
    return dd.add(a[0], b[0]), a[1] + b[1]
