"""A table's columns as a model's terms, made tile by tile, and the way back to a formula.

The terms are the numbers (a missing one is the mean), an indicator for each number that is ever
missing, an indicator for each level but the baseline, and last the curves.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fitline.design.arrays import Array, Floats, Indices
from fitline.design.block import Block, Transform
from fitline.design.lazy import cached_property
from fitline.design.matrix import Design
from fitline.design.memory import MemorySource
from fitline.features.polynomial import Polynomial, Term, term_name
from fitline.study.census import Census
from fitline.study.formula import (
    MISSING_LEVEL,
    Curve,
    Factor,
    Formula,
    Number,
    Part,
    factor_name,
    level_codes,
    level_names,
    polynomial_of,
    uncentred,
)
from fitline.tables import Field

MAX_LEVEL_TERMS = 1000  # over all columns; the rarest levels beyond it are pooled
# A cycle must come round twice, or it cannot be told from the trend.
_LEAST_DAYS = {"month": 600, "weekday": 13, "hour": 1.5}
_NO_ROWS = -1
_LEAST_SPARSE_TERMS, _MOST_STORED_VALUES, _TILE_ROWS = 150, 1 << 22, 1_000


@dataclass(frozen=True)
class Levels:
    """Slot 0 is the baseline's and has no term. Pooled levels share a slot."""

    column: int
    part: Part
    slots: Indices  # for each level, then for missing
    weights: Floats  # likewise
    pool: int | None

    @cached_property
    def n_terms(self) -> int:
        return int(self.slots.max())

    @property
    def n_pooled(self) -> int:
        return int(np.count_nonzero(self.slots == self.pool))

    def term_names(self, field: Field) -> list[str]:
        levels = (*level_names(field, self.part), MISSING_LEVEL)
        names = dict(zip(self.slots.tolist(), levels, strict=True)) | {self.pool: "(rare levels)"}
        return [f"{factor_name(field, self.part)}={names[s + 1]}" for s in range(self.n_terms)]

    def factor(self, column: int, coefs: Floats) -> Factor:
        """A level that had no rows counts as a rare one or, with no pool, as the average row."""
        by_slot = np.vstack([np.zeros(coefs.shape[1]), coefs])
        effects = by_slot[self.slots]
        unseen = np.average(effects, 0, self.weights) if self.pool is None else by_slot[self.pool]
        effects[self.slots == _NO_ROWS] = unseen
        *known, missing = map(tuple, effects.tolist())
        baseline = int(np.argmax(self.slots == 0))
        if_missing = missing if self.weights[-1] else None
        return Factor(column, self.part, baseline, tuple(known), if_missing, tuple(unseen.tolist()))


@dataclass(frozen=True)
class Encoding(Transform):
    fields: Sequence[Field]
    census: Census
    numbers: Indices  # positions in `fields`, dates included
    means: Floats
    gaps: Indices  # positions in `numbers` of those that are ever missing
    levels: Sequence[Levels]
    curves: tuple[Term, ...] = ()  # of positions in `numbers`

    def with_curves(self, curves: Sequence[Term]) -> Encoding:
        return replace(self, curves=tuple(curves))

    @cached_property
    def n_straight(self) -> int:
        return len(self.numbers) + len(self.gaps) + sum(levels.n_terms for levels in self.levels)

    @property
    def n_columns(self) -> int:
        return self.n_straight + len(self.curves)

    @cached_property
    def used(self) -> list[int]:
        """The positions in `fields` of the columns that make any term."""
        return sorted({*self.numbers.tolist(), *(levels.column for levels in self.levels)})

    @cached_property
    def _polynomial(self) -> tuple[Polynomial, list[int]]:
        return polynomial_of(list(self.curves), self.means)

    def __call__(self, X: Floats) -> Floats:
        n_numbers, rows = len(self.numbers), np.arange(len(X))
        if self.n_columns == n_numbers == X.shape[1]:
            return X
        terms = np.empty((self.n_columns + 1, len(X)))  # the spare row takes the baselines' ones
        terms[:n_numbers] = X.T[self.numbers]
        start = n_numbers + len(self.gaps)
        if len(self.gaps):
            values = terms[self.gaps]
            terms[n_numbers:start] = missing = np.isnan(values)
            terms[self.gaps] = np.where(missing, self.means[self.gaps, None], values)
        terms[start : self.n_straight] = 0.0
        for levels in self.levels:
            slots = levels.slots[
                level_codes(X[:, levels.column], levels.part, len(levels.slots) - 1)
            ]
            terms[np.where(slots > 0, slots + (start - 1), -1), rows] = 1.0
            start += levels.n_terms
        if self.curves:
            polynomial, curved = self._polynomial
            terms[start:-1] = polynomial(terms[curved].T).T[len(curved) :]
        return terms[:-1].T

    @property
    def is_mostly_zeros(self) -> bool:
        stored = len(self.numbers) + len(self.levels) + len(self.curves)
        return self.n_columns > max(_LEAST_SPARSE_TERMS, 8 * stored)

    def design(self, rows: Block, may_be_sparse: bool) -> Design:
        """Terms that are few, or mostly zeros, are stored. Others are made tile by tile."""
        if may_be_sparse and self.is_mostly_zeros:
            from scipy import sparse

            starts = range(0, len(rows), _TILE_ROWS)
            tiles = [sparse.csr_array(self(rows.X[i : i + _TILE_ROWS])) for i in starts]
            X = sparse.vstack(tiles, format="csr")
        elif len(rows) * self.n_columns <= _MOST_STORED_VALUES:
            X = self(rows.X)
        else:
            return Design(MemorySource(rows), [self], self.names())
        return Design(MemorySource(rows.with_columns(X)), names=self.names())

    def curve_values(self, terms: Floats, curves: Sequence[Term]) -> Floats:
        """Curves × rows, from the rows × terms that this encoding made."""
        polynomial, curved = polynomial_of(list(curves), self.means)
        return np.ascontiguousarray(polynomial(terms[:, curved]).T[len(curved) :])

    def rarities(self) -> Floats:
        """For each indicator, how many times less it varies than an even one. Other terms have 1.

        Standardising magnifies a rare indicator, and a penalty this many times larger undoes that.
        """
        census = self.census
        shares: list[Array] = [census.present[self.numbers[self.gaps]]]
        shares += [np.bincount(np.maximum(x.slots, 0), x.weights)[1:] for x in self.levels]
        share = np.concatenate(shares) / census.weight
        rarities = np.ones(self.n_columns)
        rarities[len(self.numbers) : self.n_straight] = 0.25 / np.maximum(
            share * (1 - share), 1e-12
        )
        return rarities

    def names(self) -> list[str]:
        numbers = [self.fields[j].name for j in self.numbers]
        return [
            *numbers,
            *(f"{numbers[j]}={MISSING_LEVEL}" for j in self.gaps),
            *(name for each in self.levels for name in each.term_names(self.fields[each.column])),
            *(term_name(term, numbers) for term in self.curves),
        ]

    def formula(self, coef: Floats, intercept: Floats) -> Formula:
        """The same scores as `coef` (outputs × terms) gives, from the `used` columns."""
        place = {column: i for i, column in enumerate(self.used)}
        sizes = [len(self.numbers), len(self.gaps), *(levels.n_terms for levels in self.levels)]
        slopes, if_missing, *effects, bends = np.split(coef.T + 0.0, np.cumsum(sizes))
        missing = dict(zip(self.gaps.tolist(), map(tuple, if_missing.tolist()), strict=True))
        low, high = self.census.low.tolist(), self.census.high.tolist()
        numbers = zip(self.numbers.tolist(), self.means.tolist(), slopes.tolist(), strict=True)
        return Formula(
            tuple(self.fields[column] for column in self.used),
            tuple((intercept + self.means @ slopes).tolist()),
            tuple(
                Number(place[j], mean, low[j], high[j], tuple(slope), missing.get(i))
                for i, (j, mean, slope) in enumerate(numbers)
            ),
            tuple(map(Curve, self.curves, map(tuple, bends.tolist()))),
            tuple(
                levels.factor(place[levels.column], coefs)
                for levels, coefs in zip(self.levels, effects, strict=True)
            ),
        )

    def to_raw_powers(self) -> Floats:
        """The matrix that takes [coef, intercept] to those of the numbers' own powers."""
        means = np.zeros(self.n_straight)
        means[: len(self.means)] = self.means
        about_means = np.eye(self.n_columns + 1)
        about_means[: self.n_straight, -1] = means
        return uncentred(about_means, list(self.curves), means).T


def plan_encoding(fields: Sequence[Field], census: Census, pool_rare: bool) -> Encoding:
    varies = (census.high > census.low) | ((census.n_missing > 0) & (census.present > 0))
    numbers = np.flatnonzero(varies & [field.kind != "level" for field in fields])
    least = _least_weight(census, pool_rare)
    levels = []
    for (column, part), weights in census.levels.items():
        if part == "level":
            levels.append(_pooled(column, weights, least))
        elif census.high[column] - census.low[column] >= _LEAST_DAYS[part]:
            # A missing date has its indicator already.
            slots = _pooled(column, np.append(weights[:-1], 0), 0).slots
            levels.append(Levels(column, part, np.append(slots[:-1], 0), weights, None))
    means = np.array([census.mean(column) for column in numbers.tolist()])
    gaps = np.flatnonzero(census.n_missing[numbers])
    return Encoding(fields, census, numbers, means, gaps, [x for x in levels if x.n_terms > 0])


def _least_weight(census: Census, pool_rare: bool) -> float:
    """Of a level that keeps its own term: 1% of the rows, but at least 2 and at most 5 of them."""
    row = census.row_weight
    least = float(np.clip(census.weight / 100, 2 * row, 5 * row)) if pool_rare else 0.0
    every = [weights[:-1] for (_, part), weights in census.levels.items() if part == "level"]
    falling = np.sort(np.concatenate([*every, []]))[::-1]
    if len(falling) > MAX_LEVEL_TERMS:
        least = max(least, float(np.nextafter(falling[MAX_LEVEL_TERMS], np.inf)))
    return least


def _pooled(column: int, weights: Floats, least: float) -> Levels:
    seen = np.flatnonzero(weights)
    rare = seen[(weights[seen] < least) & (seen < len(weights) - 1)]
    leader = np.arange(len(weights))
    leader[rare] = rare[:1]
    slots = np.full(len(weights), _NO_ROWS)
    slots[seen] = np.unique(leader[seen], return_inverse=True)[1]
    return Levels(column, "level", slots, weights, int(slots[rare[0]]) if len(rare) > 1 else None)
