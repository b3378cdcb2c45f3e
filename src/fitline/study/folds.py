"""Which rows are held out together, and which rows may be used to predict them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.design.arrays import Floats, Indices
from fitline.design.block import Block
from fitline.design.random import uniform
from fitline.study.roles import Roles
from fitline.study.rows import are_copies, fingerprints
from fitline.study.wording import counted

N_FOLDS = 5
LEAST_ROWS = 10
_PERIODS = N_FOLDS + 2  # the first two only train, so that every choice has a past to validate on

Rule = Callable[[Block], Indices]


class Split(NamedTuple):
    training: frozenset[int]
    held_out: int


@dataclass(frozen=True)
class Folds:
    """`rule` gives any block's folds. Fold `count` holds rows that only the saved model uses."""

    rule: Rule
    count: int
    method: str  # a sentence; with no folds, the reason why
    time: str | None = None  # the column that folds go forward in
    copies: bool = False  # whether equal rows are taken for copies of one another

    @property
    def everything(self) -> frozenset[int]:
        return frozenset(range(self.count + 1))

    def within(self, folds: frozenset[int]) -> list[Split]:
        """The splits that use these folds alone."""
        usable = folds - {self.count}
        splits = [
            Split(frozenset(j for j in usable if j < k or (j > k and self.time is None)), k)
            for k in sorted(usable)
        ]
        return [split for split in splits if split.training][-N_FOLDS:]

    def applied(self, rows: Block) -> Block:
        return replace(rows, fold=self.rule(rows))


def make_folds(
    rows: Block,
    distinct: Indices,
    whole: bool,
    roles: Roles,
    n_classes: int,
    n_groups: int,
    seed: int,
) -> Folds:
    """`rows` is a sample of the table, or the `whole` of it."""
    copies = are_copies(rows, distinct)
    units = distinct if copies else np.arange(len(rows))
    strata = rows.y if n_classes else np.zeros(len(rows))
    if units.max() + 1 < LEAST_ROWS:
        folds = _no_folds(
            f"there are too few rows: it takes {LEAST_ROWS}{' different ones' * copies}"
        )
    elif n_classes and np.sort(np.bincount(_per_unit(units, strata)))[-2] < 2:
        folds = _no_folds("only one class has more than a single row")
    elif roles.time is not None:
        folds = _forward(rows.X[:, -1], roles.time)
    elif roles.group is not None:
        folds = _by_group(rows, strata, n_groups, roles.group, seed)
    else:
        rule = _by_row(rows, units, strata, seed) if whole else partial(_at_random, copies, seed)
        stratified, together = (
            "stratified " * bool(n_classes),
            ", copies of a row together" * copies,
        )
        folds = Folds(rule, N_FOLDS, f"{N_FOLDS}-fold {stratified}cross-validation{together}.")
    return replace(folds, copies=copies)


def _by_row(rows: Block, units: Indices, strata: Floats, seed: int) -> Rule:
    numbers, folds = rows.row_numbers(), _dealt([_per_unit(units, strata)], N_FOLDS, seed)[units]
    return lambda block: folds[numbers.searchsorted(block.row_numbers())]


def _no_folds(why: str) -> Folds:
    return Folds(lambda block: np.zeros(len(block), np.intp), 0, why)


def _per_unit(units: Indices, values: Floats, count: int = 0) -> Indices:
    """The mean of whole values in each unit, rounded."""
    sizes = np.maximum(np.bincount(units, minlength=count), 1)
    return np.asarray(np.rint(np.bincount(units, values, count) / sizes), np.intp)


def _dealt(keys: list[Indices], count: int, seed: int) -> Indices:
    """Units are sorted by `keys`, the last first, shuffled where they tie, and dealt like cards."""
    numbers = np.arange(len(keys[0]))
    folds = np.empty_like(numbers)
    folds[np.lexsort([uniform(numbers, seed), *keys])] = numbers % count
    return folds


def _at_random(copies: bool, seed: int, rows: Block) -> Indices:
    numbers = fingerprints(rows) if copies else rows.row_numbers()
    return np.asarray(uniform(numbers, seed) * N_FOLDS, np.intp)


def group_codes(rows: Block) -> Indices:
    """Rows without a group are kept together, as group 0."""
    return np.asarray(np.fmax(rows.X[:, -1] + 1, 0), np.intp)


def _by_group(rows: Block, strata: Floats, n_groups: int, name: str, seed: int) -> Folds:
    groups = group_codes(rows)
    sizes = np.bincount(groups, minlength=n_groups + 1)
    count = min(N_FOLDS, int(np.count_nonzero(sizes)))
    if count < 2:
        return _no_folds(f"every row is in the same {name}")
    magnitude = np.frexp(sizes)[1]
    by_group = _dealt([magnitude, _per_unit(groups, strata, len(sizes)), sizes == 0], count, seed)
    method = f"{count}-fold cross-validation, with all rows of one {name} in the same fold."
    return Folds(lambda block: by_group[group_codes(block)], count, method)


def _forward(times: Floats, name: str) -> Folds:
    """Rows of one moment share a period, so a period may hold more than its share."""
    known = np.sort(times[~np.isnan(times)])
    moments = np.unique(known)
    if len(moments) < 2:
        return _no_folds(f"every row has the same {name}")
    even = known[len(known) * np.arange(_PERIODS) // _PERIODS]
    starts = moments if len(moments) <= _PERIODS else np.union1d(even, moments[:1])
    if len(starts) < 2:
        starts = moments[:2]

    def period(block: Block) -> Indices:
        when = block.X[:, -1]
        return np.where(np.isnan(when), len(starts), starts[1:].searchsorted(when, "right"))

    tested = counted(min(N_FOLDS, len(starts) - 1), "period")
    method = f"Forward in {name}: the last {tested} of {len(starts)}, each from those before it."
    return Folds(period, len(starts), method, name)
