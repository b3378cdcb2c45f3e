"""Rows in Dask partitions, which stay on the workers. Only sums and a sample travel."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from itertools import accumulate, pairwise
from typing import Any, TypeVar

import dask
import dask.array as da
import numpy as np

from fitline.design.arrays import Array, is_dask, to_numpy
from fitline.design.block import Block
from fitline.design.memory import CPU_TILE_VALUES
from fitline.design.threads import serial_blas

T = TypeVar("T")

_FAN_IN = 16


class DaskSource:
    """`assemble` makes a `Block` of each of the delayed `parts`, which have `sizes` rows.

    It runs inside each pass's own task: a block made earlier would be moved between workers.
    """

    tile_values = CPU_TILE_VALUES

    def __init__(
        self,
        parts: Sequence[Any],
        sizes: Sequence[int],
        n_columns: int,
        assemble: Callable[[Any], Block] = lambda block: block,
    ) -> None:
        self._parts, self._assemble, self.sizes = parts, assemble, tuple(sizes)
        self.n_rows, self.n_columns = sum(sizes), n_columns

    @classmethod
    def of_arrays(cls, rows: Block) -> DaskSource:
        sizes = rows.X.chunks[0]
        X, y, weight = (_by_rows(values, sizes) for values in (rows.X, rows.y, rows.weight))
        numbers = [range(*ends) for ends in pairwise(accumulate(sizes, initial=0))]
        parts = list(zip(X, y, weight, [None] * len(sizes), numbers, strict=True))
        return cls(parts, sizes, rows.X.shape[1], lambda fields: Block(*fields))

    def _each(self, function: Callable[[Block], T]) -> list[Any]:
        task = dask.delayed(partial(_on_one_thread, function, self._assemble), traverse=False)
        return [task(part) for part in self._parts]

    def map(self, function: Callable[[Block], T]) -> Iterator[T]:
        tasks = self._each(function)
        for start in range(0, len(tasks), _FAN_IN):  # a few at a time, as results may be large
            yield from dask.compute(*tasks[start : start + _FAN_IN], optimize_graph=False)

    def reduce(self, function: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        level, merged = self._each(function), dask.delayed(partial(reduce, merge), traverse=False)
        while len(level) > _FAN_IN:
            level = [merged(level[i : i + _FAN_IN]) for i in range(0, len(level), _FAN_IN)]
        results: Sequence[T] = dask.compute(*level, optimize_graph=False)
        return reduce(merge, results)

    def whole(self) -> None:
        return None

    def stack(self, function: Callable[[Block], Array], like: Array) -> Array:
        """A lazy array of every block's results, whose rows have the shape and type of `like`'s."""
        results = zip(self._each(function), self.sizes, strict=True)
        return da.concatenate(
            [da.from_delayed(part, (size, *like.shape[1:]), like.dtype) for part, size in results]
        )


def in_one_order(values: Sequence[Any]) -> Sequence[Any]:
    """A frame and series of the same rows, pinned together if they come from a shuffle.

    Dask would shuffle again for each of them, and for each pass, never in the same order.
    """
    lazy = {i: v for i, v in enumerate(values) if is_dask(v) and hasattr(v, "to_dask_array")}
    steps = {type(step).__name__ for v in lazy.values() for step in v.optimize().expr.walk()}
    if not any(word in step for step in steps for word in ("Shuffle", "Join", "Merge")):
        return values
    columns = {i: list(v.columns) if v.ndim == 2 else [""] for i, v in lazy.items()}
    names = {i: [f"{i} {name}" for name in columns[i]] for i in lazy}
    parts = [
        v.rename(columns=dict(zip(v.columns, names[i], strict=True)))
        if v.ndim == 2
        else v.to_frame(names[i][0])
        for i, v in lazy.items()
    ]
    joined = parts[0]
    for part in parts[1:]:
        joined = joined.assign(**{name: part[name] for name in part.columns})
    joined, pinned = joined.persist(), list(values)
    for i, v in lazy.items():
        back = dict(zip(names[i], columns[i], strict=True))
        pinned[i] = joined[names[i]].rename(columns=back) if v.ndim == 2 else joined[names[i][0]]
    return pinned


def as_dask_array(values: Any) -> Array:
    """A Dask array, data frame or series as an array whose partitions have known lengths."""
    if hasattr(values, "to_dask_array"):
        is_text = values.ndim == 1 and values.dtype.kind == "O"
        return (values.astype(object) if is_text else values).to_dask_array(lengths=True)
    return values.copy().compute_chunk_sizes() if np.isnan(values.shape).any() else values


def distinct(values: Array) -> Array:
    """Each partition's distinct values, end to end."""
    parts = [dask.delayed(_distinct)(part) for part in values.to_delayed().ravel()]
    return np.concatenate(dask.compute(*parts, optimize_graph=False))


def _distinct(values: Array) -> Array:
    if values.dtype == object:
        return np.array([*set(values.tolist())], dtype=object)
    return np.unique(values)


def partitioned(values: Array, sizes: tuple[int, ...]) -> Array:
    """Whole rows, in partitions of these sizes."""
    chunks = (sizes, *values.shape[1:])
    if is_dask(values):
        return values.rechunk(chunks)
    return da.from_array(to_numpy(values), chunks, name=False)


def _by_rows(values: Array, sizes: tuple[int, ...]) -> Sequence[Any]:
    if values is None:
        return [None] * len(sizes)
    return list(partitioned(values, sizes).to_delayed(optimize_graph=False).ravel())


def _on_one_thread(
    function: Callable[[Block], T], assemble: Callable[[Any], Block], part: Any
) -> T:
    with serial_blas:
        return function(assemble(part))
