"""Cutting a source's large blocks into transformed tiles that fit a cache."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_
from typing import Any

import numpy as np

from fitline.design.arrays import (
    Array,
    Indices,
    as_float64,
    beside,
    is_sparse,
    namespace,
    to_numpy,
)
from fitline.design.block import Block, Transform


@dataclass(slots=True)
class Tiling:
    """What a design does to each block. It holds no data, so it can travel to other processes."""

    transforms: tuple[Transform, ...]
    folds: tuple[int, ...] | None
    rows: int

    def scaled(self, factor: float) -> Tiling:
        return Tiling(self.transforms, self.folds, max(int(self.rows * factor), 256))

    def apply(self, block: Block) -> Block:
        """The block's rows in the chosen folds, as float64 model columns."""
        return self._transform(self.keep_folds(block))

    def keep_folds(self, block: Block) -> Block:
        return block if self.folds is None else self._take(block, self._chosen_rows(block))

    def without_columns(self, block: Block) -> Block:
        """The chosen folds' targets and weights. y stands in for X, so that no column is copied."""
        return self.keep_folds(block.with_columns(block.y))

    def tiles(self, block: Block) -> Iterator[Block]:
        return self.tiles_at(block, self._chosen_rows(block))

    def weighted_tiles(self, block: Block) -> Iterator[Block]:
        """As `tiles`, but other folds' rows stay, weighing 0, where that saves a copy."""
        if self.folds is None or block.fold is None or self.transforms or is_sparse(block.X):
            yield from self.tiles(block)
            return
        chosen = self._is_chosen(block)
        if chosen.all():
            yield from self.tiles_at(block, range(len(block)))
            return
        weight = as_float64(chosen) if block.weight is None else chosen * block.weight
        masked, (positions,) = replace(block, weight=weight), namespace(chosen).nonzero(chosen)
        span = range(int(positions[0]), int(positions[-1]) + 1) if len(positions) else range(0)
        yield from self.tiles_at(masked, span if len(span) < 2 * len(positions) else positions)

    def tiles_at(self, block: Block, rows: Any) -> Iterator[Block]:
        """Tiles of a range or an array of positions; one empty tile where there are none."""
        size = max(len(rows), 1) if is_sparse(block.X) else self.rows
        return map(self._transform, self._cut(block, rows, size))

    def fold_rows(self, block: Block) -> Iterator[tuple[int, Any]]:
        """Each chosen fold that the block has rows of, with their positions."""
        if not len(block):
            return
        if block.fold is None:
            yield 0, range(len(block))
            return
        xp = namespace(block.fold)
        for fold in np.flatnonzero(to_numpy(xp.bincount(block.fold))).tolist():
            if self.folds is None or fold in self.folds:
                yield fold, xp.nonzero(block.fold == fold)[0]

    def exact_tiles(self, block: Block) -> Iterator[tuple[Block, Array]]:
        for tile in self._cut(block, self._chosen_rows(block), self.rows):
            X = as_float64(tile.X)
            lost = self.transforms[0].rounding_error(X) if len(self.transforms) == 1 else None
            X = self._transform(tile.with_columns(X)).X
            yield tile.with_columns(X.toarray() if is_sparse(X) else X), lost

    def _cut(self, block: Block, rows: Any, size: int) -> Iterator[Block]:
        for start in range(0, max(len(rows), 1), size):
            yield self._take(block, rows[start : start + size])

    def _chosen_rows(self, block: Block) -> Any:
        if self.folds is None or block.fold is None:
            return range(len(block))
        if not self.folds:
            return range(0)
        return namespace(block.fold).nonzero(self._is_chosen(block))[0]

    def _is_chosen(self, block: Block) -> Array:
        assert self.folds is not None
        return reduce(or_, (block.fold == fold for fold in self.folds))

    @staticmethod
    def _take(block: Block, rows: Any) -> Block:
        if not len(rows):
            return block[:0]
        first, last = int(rows[0]), int(rows[-1])
        return block[first : last + 1] if last - first + 1 == len(rows) else block[rows]

    def _transform(self, block: Block) -> Block:
        X = as_float64(block.X)
        for transform in self.transforms:
            X = transform(X)
        return block if X is block.X else block.with_columns(X)


@dataclass(frozen=True)
class Selection(Transform):
    columns: Indices

    @property
    def n_columns(self) -> int:
        return len(self.columns)

    def __call__(self, X: Array) -> Array:
        return X[:, beside(self.columns, X)]


def join(blocks: Iterable[Block]) -> Block:
    """The blocks' rows as one new block in host memory. Sparse columns stay sparse."""
    parts = list(blocks)

    def stack(arrays: list[Array]) -> Array:
        if arrays[0] is None:
            return None
        if is_sparse(arrays[0]):
            from scipy import sparse

            return sparse.vstack(arrays, format="csr")
        return np.concatenate([to_numpy(array) for array in arrays])

    fields = zip(*((b.X, b.y, b.weight, b.fold, b.row_numbers()) for b in parts), strict=True)
    return Block(*(stack(list(field)) for field in fields))
