"""Column statistics that skip NaN and merge, and the affine map that every scaler applies."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from operator import add
from typing import Any

import numpy as np

from fitline.design.arrays import Array, Floats, as_float64, is_sparse
from fitline.design.block import Block
from fitline.design.faults import first_fault
from fitline.design.matrix import Design
from fitline.design.moments import ROUNDING, WORST_CANCELLATION
from fitline.errors import InputError

LEAST_COMPILED_VALUES = 1 << 18  # smaller jobs end sooner than the compiler loads


@dataclass(frozen=True)
class Statistics:
    """Of each column's values that are not NaN. The mean is `origin + offset`."""

    weight: Floats
    origin: Floats
    offset: Floats
    scatter: Floats  # Σ s·(x − mean)²
    low: Floats  # of dense rows, whatever their weight
    high: Floats

    def __add__(self, other: Statistics) -> Statistics:
        weight = self.weight + other.weight
        share = other.weight / np.where(weight > 0, weight, 1.0)
        origin = np.where(self.weight >= other.weight, self.origin, other.origin)
        mine, theirs = ((part.origin - origin) + part.offset for part in (self, other))
        gap = theirs - mine
        scatter = self.scatter + other.scatter + self.weight * share * gap * gap
        offset = np.where(share <= 0.5, mine + share * gap, theirs - (1 - share) * gap)
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return Statistics(weight, origin, offset, scatter, low, high)

    @property
    def mean(self) -> Floats:
        return np.where(self.weight > 0, self.origin + self.offset, np.nan)

    @property
    def variance(self) -> Floats:
        """Exactly zero for a column that is constant but for rounding."""
        variance = self.scatter / self.weight
        return np.where(np.sqrt(variance) <= ROUNDING * np.abs(self.mean), 0.0, variance)

    @property
    def extremes(self) -> tuple[Floats, Floats]:
        seen = self.low <= self.high
        return np.where(seen, self.low, np.nan), np.where(seen, self.high, np.nan)

    @property
    def varies(self) -> Array:
        """Whether each column's range is more than rounding."""
        return self.high - self.low > ROUNDING * np.maximum(self.high, -self.low)


def measure(design: Design) -> Statistics:
    """One pass. Infinity is refused."""
    is_large = design.n_rows * design.n_columns >= LEAST_COMPILED_VALUES

    def of_block(block: Block) -> Statistics:
        if is_sparse(block.X):
            sums = partial(_sparse_sums, block)
        else:
            sums = (
                partial(_compiled_sums, design, block) if is_large else partial(_dense_sums, block)
            )
        with np.errstate(all="ignore"):
            found = _about(_typical_values(block), sums)
            if (found.weight * found.offset**2 > WORST_CANCELLATION * found.scatter).any():
                return _about(found.origin + found.offset, sums)
        return found

    with np.errstate(all="ignore"):
        found: Statistics = design.source.reduce(of_block, add)
    if not np.isfinite(found.scatter).all():
        refuse_infinity(design)
    return found


def _typical_values(block: Block) -> Floats:
    """Medians of a few rows. Being values from the data, they shift constants to exact zeros."""
    if is_sparse(block.X):
        return np.zeros(block.X.shape[1])
    few = np.sort(as_float64(block.X[:: -(-len(block) // 15)]), axis=0)
    middle = few[(~np.isnan(few)).sum(axis=0) // 2, np.arange(few.shape[1])]
    return np.where(np.isfinite(middle), middle, 0.0)


def _about(origin: Floats, sums: Any) -> Statistics:
    weight, total, squares, low, high = sums(origin)
    offset = total / np.where(weight > 0, weight, 1.0)
    return Statistics(weight, origin, offset, np.maximum(squares - total * offset, 0.0), low, high)


def _dense_sums(block: Block, origin: Floats) -> Floats:
    """Σs, Σs·d and Σs·d² for d = x − origin, then the least and greatest x."""
    X, weight = np.asfortranarray(as_float64(block.X)), _weights(block)
    gaps, seen = X - origin, np.full(len(origin), weight.sum())
    if np.isnan(total := weight @ gaps).any():
        missing = np.isnan(X)
        gaps[missing] = 0.0
        seen, total = weight @ ~missing, weight @ gaps
    low, high = np.fmin.reduce(X, initial=np.inf), np.fmax.reduce(X, initial=-np.inf)
    return np.array([seen, total, weight @ np.square(gaps, out=gaps), low, high])


def _compiled_sums(design: Design, block: Block, origin: Floats) -> Floats:
    from fitline.features import kernels

    parts = np.array(
        [
            (kernels.column_sums if part.X.flags.c_contiguous else kernels.column_sums_by_column)(
                part.X, _weights(part), origin
            )
            for part in _readable_parts(design, block)
        ]
    )
    return np.vstack([parts[:, :3].sum(axis=0), parts[:, 3].min(axis=0), parts[:, 4].max(axis=0)])


def _readable_parts(design: Design, block: Block) -> Iterator[Block]:
    """The block itself if the compiled loops can read it, else copies of its tiles."""
    X = block.X
    is_float = isinstance(X, np.ndarray) and X.dtype in ("f4", "f8")
    if is_float and (X.flags.c_contiguous or X.strides[0] == X.itemsize):
        return iter([block])
    return design.tiling.tiles(block)


def _weights(block: Block) -> Floats:
    return np.ones(len(block)) if block.weight is None else np.ascontiguousarray(block.weight)


def _sparse_sums(block: Block, origin: Floats) -> Floats:
    X, p, weight = block.X, len(origin), _weights(block)
    columns = X.indices.astype(np.intp)
    counts = np.bincount(columns, minlength=p)
    stored = None if block.weight is None else np.repeat(weight, np.diff(X.indptr))
    seen = counts if stored is None else np.bincount(columns, stored, p)
    zeros = np.where(counts == len(block), 0.0, weight.sum() - seen)
    gaps = X.data - origin[columns] if origin.any() else as_float64(X.data)
    if (missing := np.isnan(gaps)).any():
        stored = ~missing * (1.0 if stored is None else stored)
        gaps, seen = np.where(missing, 0.0, gaps), np.bincount(columns, stored, p)
    weighted = gaps if stored is None else gaps * stored
    total = np.bincount(columns, weighted, p) - zeros * origin
    squares = np.bincount(columns, weighted * gaps, p) + zeros * origin**2
    return np.array([seen + zeros, total, squares, np.zeros(p), np.zeros(p)])


def rescaled(design: Design, source: Sequence[Array], target: Sequence[Array]) -> Array:
    """The rows, mapped from one (origin, unit) to another. NaN stays, and infinity is refused."""
    rows = design.source.whole()
    assert rows is not None
    X, dtype = rows.X, float_type(rows.X)
    frames = np.empty((4, design.n_columns))
    frames[0], frames[1], frames[2], frames[3] = *source, *target
    if is_sparse(X):
        if np.isinf(X.data).any():
            refuse_infinity(design)
        result = X.astype(dtype)
        result.data *= (frames[3] / frames[1]).take(X.indices)
        return result
    by_row = isinstance(X, np.ndarray) and abs(X.strides[0]) >= abs(X.strides[1])
    result = np.empty(X.shape, dtype, "C" if by_row else "F")

    def write(block: Block) -> bool:
        if result.size >= LEAST_COMPILED_VALUES:
            return any(
                _write_compiled(part, frames, result) for part in _readable_parts(design, block)
            )
        values = as_float64(block.X) - frames[0]
        values /= frames[1]
        values *= frames[3]
        np.add(values, frames[2], out=result[block.index.start : block.index.stop])
        return bool(np.isinf(as_float64(block.X)).any())

    if any(list(design.source.map(write))):
        refuse_infinity(design)
    return result


def _write_compiled(part: Block, frames: Floats, result: Array) -> bool:
    from fitline.features.kernels import rescale, rescale_by_column

    if result.flags.c_contiguous:
        return rescale(part.X, frames, result[part.index.start : part.index.stop])
    return rescale_by_column(part.X, frames, result, part.index.start)


def float_type(X: Array) -> type:
    """Single precision is kept. Everything else becomes double, so that integers cannot wrap."""
    return np.float32 if getattr(X, "dtype", None) == np.float32 else np.float64


def refuse_infinity(design: Design) -> None:
    def fault(tile: Block) -> str | None:
        X = tile.X.copy()
        values = X.data if is_sparse(X) else X
        values[np.isnan(values)] = 0.0
        return first_fault(tile.with_columns(X), design.names)

    if message := design.reduce(fault, lambda first, second: first or second):
        raise InputError(message)
