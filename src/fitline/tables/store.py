"""Parsed rows, kept in memory up to a budget and in a scratch file beyond it."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import reduce
from typing import IO, TypeVar

import numpy as np

from fitline.design.arrays import Floats
from fitline.design.block import Block
from fitline.design.lazy import cached_property
from fitline.design.memory import CPU_TILE_VALUES
from fitline.design.progress import progress_line
from fitline.design.threads import ordered_map
from fitline.errors import InputError

T = TypeVar("T")

MEMORY_BYTES = 1 << 28
_WIDE_MEMORY_BYTES = 1 << 30


class Store:
    """Blocks of columns × rows. The scratch file has no name, so not even a kill leaves it."""

    def __init__(self) -> None:
        self.rows: list[range] = []
        self.n_rows = 0
        self._bytes = 0
        self._blocks: list[Floats | tuple[int, tuple[int, ...]]] = []
        self._scratch: IO[bytes] | None = None

    @property
    def is_small(self) -> bool:
        return self._bytes <= MEMORY_BYTES // 2

    def append(self, values: Floats) -> None:
        self.rows.append(range(self.n_rows, self.n_rows + values.shape[1]))
        self.n_rows += values.shape[1]
        self._bytes += values.nbytes
        if self._bytes <= MEMORY_BYTES:
            self._blocks.append(values)
            return
        try:
            self._scratch = self._scratch or tempfile.TemporaryFile(prefix="fitline-")  # noqa: SIM115
            self._blocks.append((self._scratch.tell(), values.shape))
            self._scratch.write(values.data)
            self._scratch.flush()
        except OSError as error:
            raise InputError(
                f"Cannot keep a scratch copy of this large table in {tempfile.tempdir}: "
                f"{error.strerror}. It needs 8 bytes a cell. Make room, or set TMPDIR to a "
                "folder on a larger disk."
            ) from None

    def block(self, number: int) -> Floats:
        """A block from the scratch file is mapped only for as long as its array lives."""
        if not self._blocks:
            raise ValueError("the table is closed")
        block = self._blocks[number]
        if isinstance(block, tuple):
            assert self._scratch
            return np.asarray(np.memmap(self._scratch, np.float64, "r", *block))
        return block

    def close(self) -> None:
        self._blocks = []
        if self._scratch:
            with suppress(OSError):  # closing repeats a write that failed
                self._scratch.close()


class StoreSource:
    """Some of a store's columns. `recodes` maps the stored level codes of a column to its own."""

    tile_values = CPU_TILE_VALUES

    def __init__(self, store: Store, columns: Sequence[int], recodes: dict[int, Floats]) -> None:
        self._store, self._columns, self._recodes = store, np.array(columns, np.intp), recodes
        self.n_rows, self.n_columns = store.n_rows, len(columns)

    def map(self, function: Callable[[Block], T]) -> Iterator[T]:
        numbers = range(len(self._store.rows))
        with progress_line("Going through the rows") as show:
            for number, result in enumerate(
                ordered_map(lambda i: function(self._block(i)), numbers)
            ):
                show(number / len(numbers))
                yield result

    def reduce(self, function: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        return reduce(merge, self.map(function))

    def whole(self) -> Block | None:
        """Only a wide table, whose solvers need whole columns, is worth loading."""
        wide = self.n_rows <= 2 * self.n_columns
        fits = 8 * self.n_rows * self.n_columns <= _WIDE_MEMORY_BYTES
        return self.loaded if wide and fits else None

    @cached_property
    def loaded(self) -> Block:
        X = np.empty((self.n_rows, self.n_columns), order="F")
        for number, rows in enumerate(self._store.rows):
            X[rows.start : rows.stop] = self._block(number).X
        return Block(X)

    def _block(self, number: int) -> Block:
        values = self._store.block(number)[self._columns]
        for position, recode in self._recodes.items():
            values[position] = recode.take(
                np.fmax(values[position], -1).astype(np.intp), mode="wrap"
            )
        return Block(values.T, index=self._store.rows[number])
