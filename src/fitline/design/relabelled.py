"""Sources whose rows keep their columns but get other targets, weights or folds."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

from fitline.design.arrays import Array, Indices, beside, namespace
from fitline.design.block import Block, Source
from fitline.design.memory import MemorySource

T = TypeVar("T")


class MappedSource:
    """Another source's blocks, each passed through `change`, which keeps its rows and columns."""

    def __init__(self, source: Source, change: Callable[[Block], Block]) -> None:
        self._source, self._change = source, change
        self.n_rows, self.n_columns = source.n_rows, source.n_columns
        self.tile_values = source.tile_values

    def map(self, function: Callable[[Block], T]) -> Iterator[T]:
        change = self._change
        return self._source.map(lambda block: function(change(block)))

    def reduce(self, function: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        change = self._change
        return self._source.reduce(lambda block: function(change(block)), merge)

    def whole(self) -> Block | None:
        whole = self._source.whole()
        return None if whole is None else self._change(whole)


def mapped(source: Source, change: Callable[[Block], Block]) -> Source:
    if isinstance(source, MemorySource):
        return MemorySource(change(source.whole()), source.n_jobs)
    return MappedSource(source, change)


def relabel(fold: Array, repeats: Array, block: Block) -> Block:
    """Look each row's fold up by its number, and a factor for its weight."""
    index, weight = block.index, block.weight
    rows = slice(index.start, index.stop, index.step) if isinstance(index, range) else index
    if repeats is not None:
        weight = beside(repeats[rows], block.y) * (1.0 if weight is None else weight)
    return replace(block, weight=weight, fold=beside(fold[rows], block.y))


def fold_by_runs(ends: Indices, block: Block) -> Block:
    """Fold k is the rows numbered below `ends[k]` that no earlier fold has."""
    fold = namespace(block.y).searchsorted(
        beside(ends, block.y), block.row_numbers_beside(block.y), side="right"
    )
    return replace(block, fold=fold)
