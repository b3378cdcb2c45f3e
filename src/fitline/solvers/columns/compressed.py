"""Compiled products with the rows of a CSR matrix."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.design.arrays import Array, Floats, Indices
from fitline.design.compiled import compiled


@dataclass(eq=False)
class CompressedRows:
    """Indices are unsigned, which spares each look-up a test for wrapping round."""

    starts: Array
    columns: Array
    values: Floats
    width: int

    @classmethod
    def of(cls, X: Any, rows: slice) -> CompressedRows:
        starts = X.indptr[rows.start : rows.stop + 1].astype(np.uint64)
        return cls(starts, X.indices.view(f"u{X.indices.itemsize}"), X.data, X.shape[1])

    def times(self, coef: Floats) -> Floats:
        scores = np.zeros((len(self.starts) - 1, len(coef)))
        _times(self.starts, self.columns, self.values, np.ascontiguousarray(coef.T), scores)
        return np.ascontiguousarray(scores.T)

    def weighted_sums(self, weights: Floats) -> Floats:
        sums = np.zeros((self.width, len(weights)))
        _sums(self.starts, self.columns, self.values, np.ascontiguousarray(weights.T), sums)
        return sums.T

    def there_and_back(self, coef: Floats, level: float, weight: Floats) -> tuple[Floats, float]:
        sums = np.zeros(self.width)
        total = _there_and_back(self.starts, self.columns, self.values, coef, level, weight, sums)
        return sums, total

    def sums_and_squares(self, weight: Floats) -> Floats:
        both = np.zeros((self.width, 2))
        _sums_and_squares(self.starts, self.columns, self.values, weight, both)
        return both.T

    def take(self, chosen: Indices) -> CompressedRows:
        place = np.full(self.width, len(chosen), self.columns.dtype)
        place[chosen] = np.arange(len(chosen))
        taken = _take(self.starts, self.columns, self.values, place, len(chosen))
        return CompressedRows(*taken, len(chosen))


@compiled
def _times(starts: Array, columns: Array, values: Floats, coef: Floats, scores: Floats) -> None:
    flat = coef.ravel()
    for i in range(len(scores)):
        if coef.shape[1] == 1:
            total = 0.0
            for at in range(starts[i], starts[i + 1]):
                total += values[at] * flat[columns[at]]
            scores[i, 0] = total
            continue
        for at in range(starts[i], starts[i + 1]):
            j, value = columns[at], values[at]
            for k in range(coef.shape[1]):
                scores[i, k] += value * coef[j, k]


@compiled
def _sums(starts: Array, columns: Array, values: Floats, weights: Floats, sums: Floats) -> None:
    flat = sums.ravel()
    for i in range(len(weights)):
        if sums.shape[1] == 1:
            weight = weights[i, 0]
            for at in range(starts[i], starts[i + 1]):
                flat[columns[at]] += values[at] * weight
            continue
        for at in range(starts[i], starts[i + 1]):
            j, value = columns[at], values[at]
            for k in range(sums.shape[1]):
                sums[j, k] += value * weights[i, k]


@compiled
def _there_and_back(
    starts: Array,
    columns: Array,
    values: Floats,
    coef: Floats,
    level: float,
    weights: Floats,
    sums: Floats,
) -> float:
    total = 0.0
    for i, weight in enumerate(weights):
        score = level
        for at in range(starts[i], starts[i + 1]):
            score += values[at] * coef[columns[at]]
        score *= weight
        total += score
        for at in range(starts[i], starts[i + 1]):
            sums[columns[at]] += values[at] * score
    return total


@compiled
def _sums_and_squares(
    starts: Array, columns: Array, values: Floats, weights: Floats, both: Floats
) -> None:
    for i, weight in enumerate(weights):
        for at in range(starts[i], starts[i + 1]):
            j, value = columns[at], values[at]
            both[j, 0] += weight * value
            both[j, 1] += weight * value * value


@compiled
def _take(
    starts: Array, columns: Array, values: Floats, place: Array, width: int
) -> tuple[Array, Array, Floats]:
    room, count = np.int64(starts[-1] - starts[0]) + 1, np.uint64(0)
    ends, places, kept = np.zeros_like(starts), np.empty(room, columns.dtype), np.empty(room)
    for i in range(len(starts) - 1):
        for at in range(starts[i], starts[i + 1]):
            # Writing every value and stepping past only the chosen ones avoids a branch.
            j = place[columns[at]]
            places[count], kept[count] = j, values[at]
            count += np.uint64(j < width)
        ends[i + 1] = count
    return ends, places, kept
