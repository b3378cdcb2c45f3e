"""Which columns depend on the others, and a trustworthy factor of the rest.

Pivoting only raises suspects. A suspect is dependent if its regression on the kept columns, refined
in double-double, leaves no more than the rounding of the stored values.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.linalg import qr

from fitline.design.arrays import Array, Floats, Indices, namespace, shifted, to_numpy
from fitline.design.block import Block
from fitline.design.matrix import Design
from fitline.design.moments import ROUNDING
from fitline.solvers.factor import Factor, damped_cholesky, gram_resolution, pivoted
from fitline.solvers.problem import Solution
from fitline.solvers.refinement import NormalEquations, Regression, with_targets_and_ones

# Residuals that the Gram matrix cannot resolve, beside a column's spread, and QR beside its size.
_GRAM_RESOLUTION = 1e-6
_QR_RESOLUTION = 1e-13


@dataclass(frozen=True)
class Relations:
    """Changes of the coefficients (columns × relations) that move every score by a constant."""

    null: Floats
    constants: Floats

    @classmethod
    def of(cls, equations: NormalEquations, null: Floats) -> Relations | None:
        """The relations in `null`, and one for each constant column that has no penalty."""
        p = len(null)
        if len(equations.kept) == p:
            return None
        constant = (equations.l2 == 0) & ~null.any(axis=1)
        constant[equations.kept] = False
        null = np.hstack([null, np.arange(p)[:, None] == np.flatnonzero(constant)])
        return cls(null, equations.centre[:p] @ null) if null.size else None

    def groups(self) -> tuple[tuple[int, ...], ...]:
        """The columns that are tied together; a constant column stands alone."""
        label = np.full(len(self.null), -1)
        for number, tied in enumerate(self.null.T != 0):
            label[tied | np.isin(label, label[tied & (label >= 0)])] = number
        members = (np.flatnonzero(label == number) for number in np.unique(label[label >= 0]))
        return tuple(sorted(tuple(member.tolist()) for member in members))

    def basic(self, coef: Floats, kept: Indices) -> Floats:
        """The equivalent coefficients that use the `kept` columns alone."""
        others = np.setdiff1d(np.arange(len(self.null)), kept)
        return np.asarray(coef - (self.null @ np.linalg.solve(self.null[others], coef.T[others])).T)

    def in_units(self, units: Floats) -> Relations:
        """The relations for other parameters, `units` @ [coef, intercept]."""
        changes = np.vstack([self.null, -self.constants])
        mapped = units @ changes
        mapped[np.abs(mapped) <= _QR_RESOLUTION * (np.abs(units) @ np.abs(changes))] = 0.0
        return Relations(mapped[:-1], -mapped[-1])

    def shortest(self, solution: Solution, units: Floats | None = None) -> Solution:
        """The equivalent solution whose coef is the shortest, in the given `units` if any."""
        seen = self if units is None else self.in_units(units)
        coef = solution.coef.T if units is None else units[:-1, :-1] @ solution.coef.T
        length = np.linalg.norm(seen.null, axis=0)
        amounts = np.linalg.lstsq(seen.null / length, coef, rcond=1e-15)[0].T / length
        return replace(
            solution,
            coef=solution.coef - amounts @ self.null.T,
            intercept=solution.intercept + amounts @ self.constants,
            dependent=seen.groups(),
        )


def analyse(
    design: Design, l2: Floats, fit_intercept: bool, exact: bool = False
) -> tuple[NormalEquations, Regression, Relations | None]:
    """The factor of the independent columns, y's refined regression on them, and the relations."""
    moments, p = design.moments, design.n_columns
    products = moments.products(centred=fit_intercept)
    size = np.sqrt(moments.variance + moments.mean**2)[:p]
    live = np.flatnonzero(products.diagonal()[:p])
    normal = products[:p, :p] + np.diag(l2)
    y, has_rows = np.arange(p, len(products)), design.source.n_rows > 0

    def candidates() -> Iterator[tuple[Indices, Factor]]:
        # With no rows to confirm a suspect on, only what rounding could explain is left out.
        resolution = _GRAM_RESOLUTION if has_rows else gram_resolution(p)
        floor = np.maximum(resolution * np.sqrt(normal.diagonal()), _QR_RESOLUTION * size)
        kept = live[pivoted(normal[np.ix_(live, live)], floor[live])]
        factor = Factor.cholesky(normal[np.ix_(kept, kept)])
        left_out = np.setdiff1d(live, kept)
        penalised = (l2[left_out] > (_QR_RESOLUTION * size[left_out]) ** 2).any()
        if not has_rows:
            yield kept, factor or damped_cholesky(normal[np.ix_(kept, kept)])
        if factor and factor.rcond > _GRAM_RESOLUTION**2 and not penalised:
            yield kept, factor
        root = np.vstack([block_qr(design, fit_intercept), np.diag(np.sqrt(l2))])
        triangle, order = qr(root[:, live] / size[live], mode="r", pivoting=True)
        kept = np.sort(live[order[np.abs(triangle.diagonal()) > _QR_RESOLUTION]])
        while True:
            yield kept, Factor.qr(root[:, kept])
            kept = np.union1d(kept, suspects[[np.argmax(left_over)]])

    for kept, factor in candidates():
        equations = NormalEquations(design, l2, fit_intercept, kept, factor)
        suspects = np.setdiff1d(live, kept)
        fit = equations.refine(equations.regress(products, np.append(y, suspects)), exact)
        relations = fit.form[0][:p, len(y) :]
        bulk = size @ np.abs(relations)
        if fit.mean_square is None:
            break
        left_over = np.sqrt(fit.mean_square[len(y) :]) / bulk
        if (left_over <= ROUNDING).all():
            break
    # A column whose share in a relation is mere rounding is no part of it.
    share = np.sqrt(normal.diagonal())[:, None] * np.abs(relations)
    null = np.where(
        share > np.minimum(_QR_RESOLUTION * bulk, 1e-3 * share.max(axis=0)), relations, 0
    )
    form = fit.form[0][:, : len(y)], fit.form[1][:, : len(y)]
    mean_square = None if fit.mean_square is None else fit.mean_square[: len(y)]
    of_y = Regression(form, mean_square, fit.passes, fit.converged)
    return equations, of_y, Relations.of(equations, null)


def may_hide_dependence(factor: Factor, centre: Floats) -> bool:
    """Whether a Cholesky factor is too close to singular, or to the data's rounding, to trust."""
    farthest = np.abs(centre / factor.scale).max(initial=0.0)
    return bool(factor.rcond < max(_GRAM_RESOLUTION, _QR_RESOLUTION * farthest) ** 2)


def block_qr(design: Design, fit_intercept: bool, with_targets: bool = False) -> Floats:
    """R of the weighted, centred columns, and perhaps y, on the scale of mean products."""
    mean = design.moments.mean[: None if with_targets else design.n_columns]
    triangle = design.reduce_exactly(
        partial(_tile_qr, mean if fit_intercept else None, with_targets),
        lambda a, b: np.linalg.qr(np.vstack([a, b]), mode="r"),
    )
    skip = int(fit_intercept)
    return np.asarray(triangle[skip:, skip:] / np.sqrt(design.moments.weight))


def _tile_qr(centre: Floats | None, with_targets: bool, tile: Block, _: Array) -> Floats:
    xp, X = namespace(tile.X), with_targets_and_ones(tile)[:, :-1] if with_targets else tile.X
    if centre is not None:
        X = xp.concat([xp.ones_like(X[:, :1]), shifted(X, centre)], axis=1)
    if tile.weight is not None:
        X = X * xp.sqrt(tile.weight)[:, None]
    if not len(tile):
        return np.zeros((0, X.shape[1]))
    return np.asarray(np.linalg.qr(X, mode="r") if xp is np else to_numpy(xp.linalg.qr(X)[1]))
