"""A data frame's columns seen as one matrix, so that only a tile at a time is ever copied."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from fitline.design.arrays import Array


class ColumnStack:
    ndim = 2

    def __init__(self, columns: Sequence[Array], rows: range | None = None) -> None:
        self._columns = columns
        self._rows = range(len(columns[0])) if rows is None else rows
        self.shape = (len(self._rows), len(columns))

    def __getitem__(self, rows: Any) -> Array:
        if isinstance(rows, slice):
            return ColumnStack(self._columns, self._rows[rows])
        return self._gather(self._rows.start + self._rows.step * rows, np.float64)

    def astype(self, dtype: Any, copy: bool = True) -> Array:
        return self._gather(slice(self._rows.start, self._rows.stop, self._rows.step), dtype)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return self.astype(dtype or np.float64)

    def _gather(self, rows: Any, dtype: Any) -> Array:
        cells = np.concatenate([column[rows] for column in self._columns], dtype=dtype)
        return cells.reshape(len(self._columns), -1).T
