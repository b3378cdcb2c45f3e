"""The design matrix: all that a solver knows about the data."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, reduce
from itertools import starmap
from operator import add
from typing import Any, TypeVar

import numpy as np

from fitline.design.arrays import (
    Array,
    Floats,
    Indices,
    beside,
    class_totals,
    is_sparse,
    namespace,
)
from fitline.design.block import Block, Source, Transform
from fitline.design.faults import first_fault, refuse, refuse_extreme_sizes
from fitline.design.lazy import cached_property
from fitline.design.memory import MemorySource
from fitline.design.moments import Moments, tile_moments
from fitline.design.random import uniform
from fitline.design.relabelled import fold_by_runs, mapped, relabel
from fitline.design.tiles import Selection, Tiling, join

T = TypeVar("T")

_TYPICAL_ROWS = 300
_LARGE_VALUES = 300_000
_MOST_COMPILED_COLUMNS = 700


def add_parts(left: Any, right: Any) -> Any:
    """Merge two sums, or two tuples of sums."""
    return tuple(map(add, left, right)) if isinstance(left, tuple) else left + right


class Design:
    """A source's rows, perhaps those of some folds only, seen through column transforms.

    Moments are kept by fold, and designs derived by `in_folds` and `select` reuse them, so that one
    pass over the data serves every fold and subset of columns.
    """

    def __init__(
        self,
        source: Source,
        transforms: Sequence[Transform] = (),
        names: Sequence[str] | None = None,
        folds: Iterable[int] | None = None,
    ) -> None:
        self.source = source
        self.names = names
        self.n_columns = transforms[-1].n_columns if transforms else source.n_columns
        width = max(source.n_columns, self.n_columns, 4)
        chosen = None if folds is None else tuple(sorted(folds))
        self.tiling = Tiling(tuple(transforms), chosen, max(source.tile_values // width, 512))
        # Whether the compiled product repays building it. BLAS is as fast on wider rows.
        is_large = source.n_rows * max(self.n_columns, 8) >= _LARGE_VALUES
        self.compiles = is_large and self.n_columns <= _MOST_COMPILED_COLUMNS
        self._class_weights: Floats | None = None
        self._parent: Design | None = None
        self._inherit_moments: Callable[[], dict[int, Moments]] | None = None

    @classmethod
    def of(cls, X: Array, y: Array = None, weight: Array = None) -> Design:
        return cls(MemorySource(Block(X, y, weight)))

    @classmethod
    def of_moments(cls, moments: Moments) -> Design:
        """A design whose rows are gone, so that only methods that work on moments apply."""
        design = cls.of(np.empty((0, moments.n_columns)))
        design.fold_moments = {0: moments}
        return design

    def transformed(self, transform: Transform, names: Sequence[str] | None = None) -> Design:
        return Design(self.source, (*self.tiling.transforms, transform), names, self.tiling.folds)

    def select(self, columns: Indices) -> Design:
        names = None if self.names is None else [self.names[j] for j in columns]
        derived = self.transformed(Selection(columns), names)
        if self._knows_moments():
            derived._parent = self
            derived._inherit_moments = lambda: {
                fold: moments.select(columns) for fold, moments in self.fold_moments.items()
            }
        return derived

    def in_folds(self, folds: Iterable[int]) -> Design:
        kept = set(folds).intersection(self.fold_sizes)
        derived = Design(self.source, self.tiling.transforms, self.names, kept)
        derived.fold_sizes = {fold: self.fold_sizes[fold] for fold in sorted(kept)}
        derived._parent = self
        derived._inherit_moments = lambda: {fold: self.fold_moments[fold] for fold in sorted(kept)}
        return derived

    def in_even_folds(self, n_folds: int) -> Design:
        """The same rows, in runs whose lengths differ by at most one, the longer ones first."""
        length, longer = divmod(self.source.n_rows, n_folds)
        ends = np.cumsum(length + (np.arange(n_folds) < longer))
        design = self.with_rows(partial(fold_by_runs, ends))
        design.fold_sizes = dict(enumerate(np.diff(ends, prepend=0).tolist()))
        return design

    def relabelled(self, fold: Array, repeats: Floats | None = None) -> Design:
        """The same rows with a fold for each, and their weights multiplied by `repeats`."""
        return self.with_rows(partial(relabel, fold, repeats))

    def with_rows(self, change: Callable[[Block], Block]) -> Design:
        """The same columns, after a `change` to each block's targets, weights or folds."""
        tiling = self.tiling
        return Design(mapped(self.source, change), tiling.transforms, self.names, tiling.folds)

    @property
    def n_rows(self) -> int:
        return self.source.n_rows if self.tiling.folds is None else sum(self.fold_sizes.values())

    @property
    def product_tile_scale(self) -> float:
        """Longer tiles suit the compiled product, which copies nothing, and a wide result."""
        if self.compiles and not self.tiling.transforms:
            return 8.0
        return max(1.0, min(4 * self.n_columns, 4096) / self.tiling.rows)

    @property
    def n_jobs(self) -> int | None:
        return getattr(self.source, "n_jobs", None)

    @cached_property
    def in_memory(self) -> bool:
        return self.source.whole() is not None

    @cached_property
    def is_sparse(self) -> bool:
        whole = self.source.whole()
        return whole is not None and is_sparse(whole.X)

    def reduce(
        self,
        function: Callable[[Block], T],
        merge: Callable[[T, T], T] = add_parts,
        tile_scale: float = 1.0,
        by_weight: bool = False,
    ) -> T:
        """One pass: `function` of every float64 tile (perhaps an empty one), merged in order.

        A function that makes no copy of its tile runs faster on larger ones: raise `tile_scale`.
        One to which rows of weight 0 make no difference may say so with `by_weight`.
        """
        tiling = self.tiling.scaled(tile_scale)
        tiles = tiling.weighted_tiles if by_weight else tiling.tiles

        def summarise(block: Block) -> T:
            with np.errstate(all="ignore"):
                return reduce(merge, map(function, tiles(block)))

        return self.source.reduce(summarise, merge)

    def reduce_exactly(
        self, function: Callable[[Block, Array], T], merge: Callable[[T, T], T]
    ) -> T:
        """As `reduce`, on dense tiles, each with what its transform lost to rounding (or None)."""
        tiling = self.tiling
        return self.source.reduce(
            lambda block: reduce(merge, starmap(function, tiling.exact_tiles(block))), merge
        )

    def map(self, function: Callable[[Block], T]) -> Iterator[T]:
        """One pass: `function` of every float64 tile, in row order."""
        tiling = self.tiling
        for results in self.source.map(lambda block: list(map(function, tiling.tiles(block)))):
            yield from results

    def collect(self) -> Block:
        """Every row as one float64 block in this process: for small, wide or sparse data."""
        whole = self.source.whole()
        return join(self.map(lambda tile: tile)) if whole is None else self.tiling.apply(whole)

    def targets(self) -> Array:
        """Every row's y, in host memory."""
        return self._without_columns().y

    def weights(self) -> Array:
        return self._without_columns().weight

    def _without_columns(self) -> Block:
        tiling = self.tiling
        return join(self.source.map(lambda block: tiling.without_columns(block)))

    def sample(self, rate: float | Floats, seed: int = 0) -> Block:
        """Keep each row with chance weight × `rate` (one, or one a class), reweighted to match."""
        tiling = self.tiling

        def draw(block: Block) -> Block:
            xp = namespace(block.X)
            weight = 1.0 if block.weight is None else block.weight
            chance = weight * (
                beside(rate, block.X)[block.y] if isinstance(rate, np.ndarray) else rate
            )
            drawn = uniform(block.row_numbers_beside(block.X), seed) < chance
            return tiling.apply(block[xp.nonzero(drawn)[0]])

        rows = join(self.source.map(draw))
        rates = rate[rows.y] if isinstance(rate, np.ndarray) else np.full(len(rows), rate)
        rows.weight = np.maximum(1.0 if rows.weight is None else rows.weight, 1 / rates)
        if len(rows) >= _TYPICAL_ROWS:
            vars(self).setdefault("typical_rows", rows.X[:: len(rows) // _TYPICAL_ROWS].copy())
        return rows

    @cached_property
    def typical_rows(self) -> Array:
        """A few hundred rows of X. A sample that was drawn earlier saves the pass for them."""
        return self.sample(_TYPICAL_ROWS / self.total_weight).X

    def class_weights(self, n_classes: int) -> Floats:
        """The total weight of each class. Reads no columns."""
        if self._class_weights is None:
            self._class_weights = self._weigh_classes(n_classes)
        return self._class_weights

    def _weigh_classes(self, n_classes: int) -> Floats:
        tiling = self.tiling

        def count(block: Block) -> Floats:
            block = tiling.without_columns(block)
            return class_totals(block.y, block.weight, n_classes)

        return self.source.reduce(count, add)

    @cached_property
    def total_weight(self) -> float:
        if self._knows_moments():
            return self.moments.weight
        if self._class_weights is not None:
            return float(self._class_weights.sum())
        tiling, whole = self.tiling, self.source.whole()
        if whole is not None and whole.weight is None:
            return float(self.n_rows)

        def total(block: Block) -> float:
            block = tiling.without_columns(block)
            return float(len(block) if block.weight is None else block.weight.sum())

        return float(self.source.reduce(total, add))

    @cached_property
    def fold_sizes(self) -> dict[int, int]:
        """Rows in each fold that has any. Rows without folds are all in fold 0."""
        tiling = self.tiling
        return self.source.reduce(
            lambda block: {fold: len(rows) for fold, rows in tiling.fold_rows(block)}, _add_by_key
        )

    @cached_property
    def fold_moments(self) -> dict[int, Moments]:
        return self._inherit_moments() if self._inherit_moments else self._measure(diagonal=False)

    @cached_property
    def moments(self) -> Moments:
        return reduce(add, self.fold_moments.values())

    @cached_property
    def column_moments(self) -> Moments:
        """Means and variances, without the cost of the products unless they are known already."""
        if self._knows_moments():
            return self.moments
        return reduce(add, self._measure(diagonal=True).values())

    def _knows_moments(self) -> bool:
        return "fold_moments" in vars(self) or bool(self._parent and self._parent._knows_moments())

    def _measure(self, diagonal: bool) -> dict[int, Moments]:
        compiles = self.compiles and not diagonal
        tiling = self.tiling.scaled(1 if diagonal else self.product_tile_scale)

        def measure(block: Block) -> dict[int, Moments]:
            return {
                fold: tile_moments(partial(tiling.tiles_at, block, rows), diagonal, compiles)
                for fold, rows in tiling.fold_rows(block)
            }

        with np.errstate(all="ignore"):
            by_fold = self.source.reduce(measure, _add_by_key)
        for moments in by_fold.values():
            self.require_finite(moments.scatter)
            refuse_extreme_sizes(moments, self.names)
        return by_fold

    def require_finite(self, sums: Array) -> None:
        """If sums over the rows are not finite, find the cell to blame and refuse it."""
        if np.isfinite(sums).all():
            return
        names = self.names
        refuse(self.reduce(lambda tile: first_fault(tile, names), lambda a, b: a or b))


def _add_by_key(left: dict[int, Any], right: dict[int, Any]) -> dict[int, Any]:
    both = {key: left[key] + right[key] for key in left.keys() & right.keys()}
    return dict(sorted((left | right | both).items()))
