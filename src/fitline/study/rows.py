"""The usable rows of a table, and bounded samples of them.

A block of these rows has the features in `X`, then the group or time if there is one. Its `y` is
the target in its own units, or a position among the classes.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from zlib import crc32

import numpy as np

from fitline.design.arrays import Floats, Indices
from fitline.design.block import Block
from fitline.design.random import uniform
from fitline.study.target import Target

_RARE_CLASS_SHARE = 0.2  # of a sample's size: what it may grow by to hold enough of each class


@dataclass(frozen=True)
class Labeller:
    """Splits the target and the weight off the end of a table's block, and drops unusable rows."""

    target: Target
    weighted: bool

    def __call__(self, block: Block) -> Block:
        width = block.X.shape[1] - 1 - self.weighted
        weight = block.X[:, -1] if self.weighted else None
        y = self.target.actual(block.X[:, width])
        rows = Block(block.X[:, :width], y, weight, index=block.index)
        usable = ~np.isnan(y) if weight is None else ~np.isnan(y) & (weight > 0)
        return rows if usable.all() else rows[np.flatnonzero(usable)]


def seed_for(purpose: str, seed: int = 0) -> int:
    """Draws by row number with one seed would pick the same rows, such as those of one fold."""
    return seed << 32 | crc32(purpose.encode())


def sampling_rates(counts: Floats, size: int) -> Floats:
    """Given the rows of each class (or of the whole), the chances that keep about `size`."""
    enough = _RARE_CLASS_SHARE * size / len(counts) / np.maximum(counts, 1)
    return np.asarray(np.minimum(1.0, np.maximum(size / counts.sum(), enough)))


def draw(rates: Floats, seed: int, rows: Block) -> Block:
    """Rows kept by chance, and weighted to stand for all of them."""
    chance = rates[_strata(rows, len(rates))]
    kept = np.flatnonzero(uniform(rows.row_numbers(), seed) < chance)
    drawn = rows[kept]
    return replace(drawn, weight=(1.0 if drawn.weight is None else drawn.weight) / chance[kept])


def _strata(rows: Block, count: int) -> Indices:
    return rows.y.astype(np.intp) if count > 1 else np.zeros(len(rows), np.intp)


@dataclass(frozen=True)
class Sample:
    """Rows in memory, each with a weight and a fold."""

    rows: Block
    n_strata: int
    share: float  # of the table's information: the sampling rate of the rarest class
    count: float  # how many separate rows of the table a unit of weight stands for

    def thinned(self, size: int, seed: int) -> Sample:
        if len(self.rows) <= size:
            return self
        counts = np.bincount(_strata(self.rows, self.n_strata), minlength=self.n_strata)
        rates = sampling_rates(counts.astype(np.float64), size)
        share = self.share * float(rates[counts > 0].max())
        return replace(self, rows=draw(rates, seed, self.rows), share=share)

    def in_folds(self, folds: frozenset[int]) -> Block:
        return self.rows[np.flatnonzero(np.isin(self.rows.fold, list(folds)))]

    def evidence(self, weight: float) -> float:
        """About how many separate rows are behind this much of the sample's weight."""
        return weight * self.share * self.count


def distinct_rows(rows: Block) -> Indices:
    """A number for each row that its exact copies share, counted in order of first appearance."""
    return _in_order_of_appearance(fingerprints(rows))


def _in_order_of_appearance(keys: Indices) -> Indices:
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return np.asarray(np.argsort(np.argsort(first))[inverse])


def fingerprints(rows: Block) -> Indices:
    """A hash of each row's values and target."""
    state = np.zeros(len(rows), np.uint64)
    for column in (*rows.X.T, rows.y):
        state ^= np.where(np.isnan(column), np.inf, column + 0.0).view(np.uint64)
        state ^= state >> 32
        state *= 0x9E3779B97F4A7C15
    return state.view(np.int64)


def are_copies(rows: Block, distinct: Indices) -> bool:
    """Whether equal rows exist, and the columns vary too much for that to be chance."""
    _, first = np.unique(distinct, return_index=True)
    return len(first) < len(rows) and not _could_coincide(rows, first)


def is_frequency_table(rows: Block, distinct: Indices) -> bool:
    """Whether each combination of a few values comes once, with a count as its weight."""
    counts = rows.weight.max() > 1 and not (rows.weight % 1).any()
    return bool(counts and distinct.max() + 1 == len(rows) and _could_coincide(rows, distinct))


def in_pieces(rows: Block, size: int) -> tuple[Block, int]:
    """Counts as repeated rows (about `size` at most), and the stride of the new row numbers."""
    pieces = np.ceil(rows.weight * min(1.0, size / rows.weight.sum())).astype(np.intp)
    stride, source = int(pieces.max()), np.repeat(np.arange(len(rows)), pieces)
    place = np.arange(len(source)) - source.searchsorted(source)
    weight, index = (rows.weight / pieces)[source], rows.row_numbers()[source] * stride + place
    return Block(rows.X[source], rows.y[source], weight, index=index), stride


def _could_coincide(rows: Block, chosen: Indices) -> bool:
    matches = float(len(chosen))  # the rows expected to equal any one, were the columns independent
    for column in (*rows.X.T, rows.y):
        counts = np.unique(column[chosen], return_counts=True)[1]
        matches *= float(counts @ counts) / len(chosen) ** 2
        if matches < 0.2:
            return False
    return True
