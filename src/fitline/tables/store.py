"""Parsed rows, kept in memory up to a budget and in a scratch file beyond it."""

from __future__ import annotations

import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import reduce
from typing import IO, NamedTuple, TypeVar

import numpy as np

from fitline.design.arrays import Floats
from fitline.design.block import Block, Source
from fitline.design.lazy import cached_property
from fitline.design.memory import CPU_TILE_VALUES, MemorySource
from fitline.design.progress import progress_line
from fitline.design.threads import ordered_map
from fitline.errors import InputError
from fitline.tables.inputs import Input
from fitline.tables.levels import LevelTally, level_positions, recoded
from fitline.tables.packing import pack, unpack
from fitline.tables.schema import Field
from fitline.tables.survey import Plan, Survey, survey_batches

T = TypeVar("T")

MEMORY_BYTES = 1 << 28
_WIDE_MEMORY_BYTES = 1 << 30


class _Place(NamedTuple):
    start: int
    size: int
    shape: tuple[int, ...]


class Store:
    """Blocks of columns × rows. The scratch file has no name, so not even a kill leaves it."""

    def __init__(self, source: Input) -> None:
        self._input = source
        self._scratch: IO[bytes] | None = None
        self._lock = threading.Lock()
        self._tallies: dict[int, LevelTally] = {}
        self.rows: list[range] = []
        self._blocks: list[Floats | _Place] = []

    @property
    def n_rows(self) -> int:
        return self.rows[-1].stop if self.rows else 0

    def fill(self, plan: Plan) -> Survey | None:
        self.close()
        self.rows, self._row_bytes = [], 8 * len(plan.names)
        survey = survey_batches(self._input.map, plan, self._append)
        self._tallies = survey.tallies if survey else {}
        return survey

    def head(self, n_rows: int) -> Floats:
        columns = range(self._row_bytes // 8)
        first = [i for i, rows in enumerate(self.rows) if rows.start < n_rows]
        return np.concatenate([self.block(i, columns)[:, :n_rows] for i in first], 1)[:, :n_rows]

    def source(self, columns: Sequence[int], fields: Sequence[Field]) -> Source:
        positions = {
            at: level_positions(self._tallies[j].spellings(), field.levels)
            for at, (j, field) in enumerate(zip(columns, fields, strict=True))
            if j in self._tallies
        }
        source = StoreSource(self, columns, positions)
        is_small = self.n_rows * self._row_bytes <= MEMORY_BYTES // 2
        return MemorySource(source.loaded) if is_small else source

    def _append(self, values: Floats) -> None:
        self.rows.append(range(self.n_rows, self.n_rows + values.shape[1]))
        if self.n_rows * self._row_bytes <= MEMORY_BYTES:
            self._blocks.append(values)
            return
        data = pack(values)
        try:
            self._scratch = self._scratch or tempfile.TemporaryFile(prefix="fitline-")  # noqa: SIM115
            self._blocks.append(_Place(self._scratch.tell(), len(data), values.shape))
            self._scratch.write(data)
            self._scratch.flush()
        except OSError as error:
            raise InputError(
                f"Cannot keep a scratch copy of this large table in {tempfile.tempdir}: "
                f"{error.strerror}. It needs up to 8 bytes a cell. Make room, or set TMPDIR to a "
                "folder on a larger disk."
            ) from None

    def block(self, number: int, columns: Sequence[int]) -> Floats:
        """A copy of some columns."""
        if not self._blocks:
            raise ValueError("the table is closed")
        block = self._blocks[number]
        if not isinstance(block, _Place):
            return block[np.asarray(columns, np.intp)]
        assert self._scratch
        with self._lock:  # one long read is far kinder to a disk than the faults of a mapping
            self._scratch.seek(block.start)
            data = self._scratch.read(block.size)
        return unpack(data, block.shape, columns)

    def close(self) -> None:
        self._blocks, scratch, self._scratch = [], self._scratch, None
        if scratch:
            with suppress(OSError):  # closing repeats a write that failed
                scratch.close()


class StoreSource:
    """Some of a store's columns. Those of levels have `level_positions` in `recodes`."""

    tile_values = CPU_TILE_VALUES

    def __init__(self, store: Store, columns: Sequence[int], recodes: dict[int, Floats]) -> None:
        self._store, self._columns, self._recodes = store, columns, recodes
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
        values = self._store.block(number, self._columns)
        for at, positions in self._recodes.items():
            values[at] = recoded(values[at], positions)
        return Block(values.T, index=self._store.rows[number])
