"""Blocks of rows, and the protocols of what supplies and transforms them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np

from fitline.design.arrays import Array, beside, is_tensor, namespace, take_rows, to_numpy

T = TypeVar("T")


@dataclass(slots=True)
class Block:
    """Some rows of a problem. `X` is a NumPy array, a CSR matrix or a tensor."""

    X: Array
    y: Array = None  # numbers (rows or rows × targets), or class codes counted from 0
    weight: Array = None  # None means 1 for every row
    fold: Array = None  # each row's fold, counted from 0
    index: Any = None  # each row's number in its source: a range, or a NumPy array

    def __post_init__(self) -> None:
        if self.index is None:
            self.index = range(self.X.shape[0])

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, rows: Any) -> Block:
        """The rows of a slice, or at an array of positions."""
        if isinstance(rows, slice):
            if rows.indices(len(self)) == (0, len(self), 1):
                return self
            index = self.index[rows]
        elif isinstance(self.index, range):
            index = self.index.start + self.index.step * to_numpy(rows)
        else:
            index = self.index[to_numpy(rows)]
        y, weight, fold = (None if v is None else v[rows] for v in (self.y, self.weight, self.fold))
        return Block(take_rows(self.X, rows), y, weight, fold, index)

    def with_columns(self, X: Array) -> Block:
        return Block(X, self.y, self.weight, self.fold, self.index)

    def row_numbers(self) -> Array:
        index = self.index
        return np.arange(index.start, index.stop, index.step) if isinstance(index, range) else index

    def row_numbers_beside(self, X: Array) -> Array:
        """The row numbers, made on the device that holds `X`."""
        if is_tensor(X) and isinstance(index := self.index, range):
            return namespace(X).arange(index.start, index.stop, index.step, device=X.device)
        return beside(self.row_numbers(), X)


class Source(Protocol):
    """Hands out the rows as large blocks, each to one thread, worker or device.

    Blocks come in row order, may be empty, and are never written to. The functions passed in may
    be sent to other processes, so they must not capture the source.
    """

    @property
    def n_rows(self) -> int: ...

    @property
    def n_columns(self) -> int: ...

    @property
    def tile_values(self) -> int:
        """How many values to work on at once: a cache's worth on a CPU, far more on a GPU."""

    def map(self, function: Callable[[Block], T]) -> Iterator[T]:
        """The result for each block, in order."""

    def reduce(self, function: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        """The results merged in an order that does not depend on the number of threads."""

    def whole(self) -> Block | None:
        """Every row as one block, or None where they are not all in this process's memory."""


class Transform(Protocol):
    """Makes model columns from a tile of input columns, so that they are never stored."""

    @property
    def n_columns(self) -> int: ...

    def __call__(self, X: Array) -> Array: ...

    def rounding_error(self, X: Array) -> Array:
        """What `__call__` loses to rounding, or None if its result defines the data."""
        return None
