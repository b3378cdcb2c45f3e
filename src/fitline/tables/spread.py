"""Statistics of many number columns at once, which merge from batch to batch."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np

from fitline.design.arrays import Floats
from fitline.tables.schema import FEW_VALUES


class Spread:
    """Each attribute has one entry per column. `values` is columns × rows, with NaN for missing."""

    @np.errstate(all="ignore")
    def __init__(self, values: Floats) -> None:
        n_columns, n_rows = values.shape
        self.count = np.full(n_columns, n_rows)
        self.minimum = np.fmin.reduce(values, axis=1)
        self.maximum = np.fmax.reduce(values, axis=1)
        self.mean = np.empty(n_columns)
        self.squares = np.empty(n_columns)
        step = max(1, (1 << 16) // n_rows)
        for start in range(0, n_columns, step):
            self._measure(slice(start, start + step), values)
        # Most columns fail these tests within a few rows, which spares a look at the rest.
        head = values[:, :64]
        self.whole, self.increasing = _whole(head), _increasing(head)
        self.whole[self.whole] = _whole(values[self.whole])
        self.increasing[self.increasing] = _increasing(values[self.increasing])
        few = np.flatnonzero(count_distinct(head) <= FEW_VALUES).tolist()
        self.few = {j: tally for j in few if (tally := _tally(values[j])) is not None}

    def _measure(self, columns: slice, values: Floats) -> None:
        least = np.nan_to_num(self.minimum[columns])
        shifted = values[columns] - least[:, None]
        total = shifted.sum(axis=1)
        missing = np.isnan(shifted) if np.isnan(total).any() else None
        if missing is not None:
            shifted[missing] = 0
            total = shifted.sum(axis=1)
            self.count[columns] -= np.count_nonzero(missing, axis=1)
        mean = total / np.maximum(self.count[columns], 1)
        shifted -= mean[:, None]
        if missing is not None:
            shifted[missing] = 0
        self.mean[columns] = least + mean
        self.squares[columns] = np.einsum("ij,ij->i", shifted, shifted)

    @np.errstate(all="ignore")
    def add(self, later: Spread) -> None:
        share = later.count / np.maximum(self.count + later.count, 1)
        gap = later.mean - self.mean
        self.squares += later.squares + gap * share * self.count * gap
        self.mean += gap * share
        self.count += later.count
        self.increasing &= later.increasing & (later.minimum > self.maximum)
        self.minimum = np.fmin(self.minimum, later.minimum)
        self.maximum = np.fmax(self.maximum, later.maximum)
        self.whole &= later.whole
        merged = {j: self.few[j] + later.few[j] for j in self.few.keys() & later.few.keys()}
        self.few = {j: tally for j, tally in merged.items() if len(tally) <= FEW_VALUES}

    def describe(self, j: int) -> dict[str, Any]:
        """The attributes of a `Profile`."""
        few = sorted(self.few.get(j, {}).items())
        return {
            "values": tuple(value for value, _ in few),
            "counts": tuple(count for _, count in few),
            "minimum": float(self.minimum[j]),
            "maximum": float(self.maximum[j]),
            "mean": float(self.mean[j]),
            "sd": float(np.sqrt(self.squares[j] / self.count[j])),
            "whole": bool(self.whole[j]),
            "increasing": bool(self.increasing[j]),
        }


def count_distinct(values: Floats) -> Any:
    ordered = np.sort(values, axis=1)
    return np.count_nonzero(ordered[:, 1:] > ordered[:, :-1], axis=1) + ~np.isnan(ordered[:, 0])


def _whole(values: Floats) -> Any:
    return ~(np.floor(values) < values).any(axis=1)


def _increasing(values: Floats) -> Any:
    return (values[:, 1:] > values[:, :-1]).all(axis=1) & ~np.isnan(values[:, 0])


def _tally(values: Floats) -> Counter[float] | None:
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) > FEW_VALUES:
        return None
    return Counter(dict(zip(distinct.tolist(), counts.tolist(), strict=True)))
