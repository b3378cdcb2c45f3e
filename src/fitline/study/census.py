"""What the usable rows hold: the one look at the whole table before a model is chosen."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.design.arrays import Floats
from fitline.design.block import Block
from fitline.study.formula import DATE_PARTS, Part, level_codes, level_names
from fitline.tables import Field


@dataclass(frozen=True)
class Census:
    """Arrays have an entry for each column. Censuses of separate rows merge with `+`."""

    n_rows: int
    weight: float
    n_missing: Floats
    present: Floats  # the weight of the rows that have a value
    total: Floats  # the weighted sum of the values
    low: Floats
    high: Floats
    levels: dict[tuple[int, Part], Floats]  # the weight of each level, then of missing

    @classmethod
    def of(cls, fields: Sequence[Field], rows: Block) -> Census:
        columns = rows.X.T[: len(fields)]
        weight = np.ones(len(rows)) if rows.weight is None else rows.weight
        with np.errstate(all="ignore"):
            total = columns @ weight
        n_missing, present = np.zeros(len(fields)), np.full(len(fields), weight.sum())
        for j in np.flatnonzero(np.isnan(total)).tolist():
            has = ~np.isnan(columns[j])
            n_missing[j], present[j] = len(rows) - has.sum(), weight[has].sum()
            total[j] = columns[j, has] @ weight[has]
        levels: dict[tuple[int, Part], Any] = {}
        for j, field in enumerate(fields):
            for part in _parts(field):
                size = len(level_names(field, part))
                levels[j, part] = np.bincount(level_codes(columns[j], part, size), weight, size + 1)
        low = np.fmin.reduce(columns, axis=1, initial=np.inf)
        high = np.fmax.reduce(columns, axis=1, initial=-np.inf)
        return cls(len(rows), float(weight.sum()), n_missing, present, total, low, high, levels)

    def __add__(self, other: Census) -> Census:
        return Census(
            self.n_rows + other.n_rows,
            self.weight + other.weight,
            self.n_missing + other.n_missing,
            self.present + other.present,
            self.total + other.total,
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
            {key: weights + other.levels[key] for key, weights in self.levels.items()},
        )

    def mean(self, column: int) -> float:
        mean = self.total[column] / self.present[column]
        return float(np.clip(mean, self.low[column], self.high[column]))

    @property
    def row_weight(self) -> float:
        """What one row weighs: 1, unless the weights are fractions that add up to less."""
        return min(1.0, self.weight / self.n_rows)


def _parts(field: Field) -> Sequence[Part]:
    return ("level",) if field.kind == "level" else list(DATE_PARTS) if field.kind == "date" else ()
