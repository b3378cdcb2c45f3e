"""Rows that are in this process's memory, or mapped into it, handed out to threads."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import reduce
from typing import TypeVar

from fitline.design.arrays import is_sparse
from fitline.design.block import Block
from fitline.design.lazy import cached_property
from fitline.design.threads import ordered_map

T = TypeVar("T")

CPU_TILE_VALUES = 1 << 17
_LEAST_SHARED_VALUES, _LEAST_SHARED_ROWS = 1 << 19, 512
_LEAST_BLOCK_VALUES, _LEAST_BLOCK_ROWS = 3 << 19, 4096
_MOST_BLOCKS = 32
_MOST_BLOCK_ROWS = 1 << 18


class MemorySource:
    """Blocks are views, and their size depends on the shape alone, so results repeat exactly."""

    tile_values = CPU_TILE_VALUES

    def __init__(self, rows: Block, n_jobs: int | None = None, effort: int = 1) -> None:
        """With more `effort` for each value than a plain pass, fewer values repay threads."""
        self._rows, self._effort = rows, effort
        self.n_jobs = n_jobs
        self.n_rows: int = rows.X.shape[0]
        self.n_columns: int = rows.X.shape[1]

    @cached_property
    def blocks(self) -> list[Block]:
        X = self._rows.X
        values = X.nnz if is_sparse(X) else self.n_rows * max(self.n_columns, 8)
        if values * self._effort < _LEAST_SHARED_VALUES or self.n_rows < _LEAST_SHARED_ROWS:
            return [self._rows]
        # Long blocks keep the cost of threads, and of merging Gram matrices, out of sight.
        count = min(_MOST_BLOCKS, values // _LEAST_BLOCK_VALUES, self.n_rows // _LEAST_BLOCK_ROWS)
        count = max(2, count - count % 2, self.n_rows // _MOST_BLOCK_ROWS)
        size = -(-self.n_rows // count)
        return [self._rows[start : start + size] for start in range(0, self.n_rows, size)]

    def map(self, function: Callable[[Block], T]) -> Iterator[T]:
        return ordered_map(function, self.blocks, self.n_jobs)

    def reduce(self, function: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        return function(self._rows) if len(self.blocks) == 1 else reduce(merge, self.map(function))

    def whole(self) -> Block:
        return self._rows
