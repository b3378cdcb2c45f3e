"""Writing out every power and product of the columns, dense or sparse, in scikit-learn's order."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from fitline.design.arrays import Array, Floats, Indices, as_float64
from fitline.design.block import Block
from fitline.design.matrix import Design
from fitline.design.memory import CPU_TILE_VALUES
from fitline.design.threads import ordered_map
from fitline.errors import InputError
from fitline.features.polynomial import Term, all_terms, count_terms
from fitline.features.scaling import LEAST_COMPILED_VALUES, float_type

_BYTES_TO_PLAN_A_TERM = 48
_BYTES_PER_STORED_TERM = 16
_TILES_PER_PIECE = 16


@dataclass(frozen=True)
class Expansion:
    n_inputs: int
    lowest: int
    highest: int
    interaction_only: bool
    has_bias: bool

    @property
    def n_columns(self) -> int:
        skipped = self._count(self.n_inputs, max(self.lowest - 1, 0))
        return self._count(self.n_inputs, self.highest) - skipped + self.has_bias

    def _count(self, n_inputs: int, degree: int) -> int:
        return count_terms(n_inputs, degree, self.interaction_only)

    def terms(self) -> list[Term]:
        self._require_memory(self._count(self.n_inputs, self.highest) * (100 + 8 * self.highest))
        terms = all_terms(self.n_inputs, self._top_degree, self.interaction_only)
        return [()] * self.has_bias + [term for term in terms if len(term) >= self.lowest]

    @property
    def _top_degree(self) -> int:
        return min(self.highest, self.n_inputs) if self.interaction_only else self.highest

    def _levels(self) -> Iterator[tuple[Indices, Indices]]:
        """From degree 2 up: how many terms each column leads, and by how much the number of each
        within its degree exceeds that of the term which the column multiplies to make it."""
        starts = np.arange(self.n_inputs + 1)
        for _ in range(1, self._top_degree):
            begins = starts[1:] if self.interaction_only else starts[:-1]
            counts = starts[-1] - begins
            starts = np.append(0, np.cumsum(counts))
            yield counts, starts[:-1] - begins

    def _plan(self) -> list[tuple[Indices, Indices]]:
        """For each degree, each term's column and earlier term. The constant is term 0."""
        inputs = np.arange(self.n_inputs)
        plan, first = [(inputs, 0 * inputs)], 1
        for counts, shifts in self._levels():
            columns = np.repeat(inputs, counts)
            plan.append((columns, np.arange(first, first + len(columns)) - shifts[columns]))
            first += len(plan[-2][0])
        return plan[: self.highest]

    def dense(self, design: Design, order: Literal["C", "F"]) -> Array:
        rows, n_terms = _finite_rows(design), self._count(self.n_inputs, self.highest)
        dtype = np.dtype(float_type(rows.X))
        size = len(rows) * self.n_columns * dtype.itemsize + n_terms * _BYTES_TO_PLAN_A_TERM
        self._require_memory(size)
        result, plan = np.empty((len(rows), self.n_columns), dtype, order), self._plan()
        multiply, step = partial(_multiply, plan), max(1, CPU_TILE_VALUES // (n_terms + 1))
        if result.size >= LEAST_COMPILED_VALUES and plan:
            columns, parents = (np.concatenate(v).view(np.uintp) for v in zip(*plan, strict=True))
            multiply, step = partial(_multiply_compiled, columns, parents), _TILES_PER_PIECE * step

        def write(start: int) -> None:
            X, out = as_float64(rows.X[start : start + step]), result[start : start + step]
            with np.errstate(all="ignore"):
                multiply(X, out)
                if self.has_bias and self.lowest > 1:
                    out[:, 0] = 1.0
                self._refuse_overflow(X, out)

        list(ordered_map(write, range(0, len(rows), step)))
        return result

    def sparse(self, design: Design) -> Any:
        """Only products of stored values are made."""
        from scipy import sparse

        from fitline.features.kernels import multiply_sparse

        X = _finite_rows(design).X
        ends = self._row_ends(np.diff(X.indptr))
        index = np.int32 if max(ends[-1], len(ends), self.n_columns) < 2**31 else np.int64
        products, places = np.empty(ends[-1], float_type(X)), np.empty(ends[-1], index)
        if self.has_bias:
            products[ends[:-1]], places[ends[:-1]] = 1.0, 0
        shifts = np.array([shift for _, shift in self._levels()], np.intp).reshape(-1, X.shape[1])
        firsts = [
            replace(self, highest=d - 1).n_columns if d >= self.lowest else -1
            for d in range(1, self._top_degree + 1)
        ]
        layout = shifts, np.array(firsts, np.intp), int(self.interaction_only)

        def write(block: Block) -> None:
            part, own = block.X, ends[block.index.start : block.index.stop + 1]
            csr = part.data.astype(float), part.indices.astype(np.intp), part.indptr.astype(np.intp)
            multiply_sparse(csr, *layout, (products, places, own + self.has_bias))
            with np.errstate(all="ignore"):
                self._refuse_overflow(csr[0], products[own[0] : own[-1]])

        list(design.source.map(write))
        return sparse.csr_array(
            (products, places, ends.astype(index)), (X.shape[0], self.n_columns)
        )

    def _row_ends(self, n_stored: Indices) -> Indices:
        lengths, kinds, repeats = np.unique(n_stored, return_inverse=True, return_counts=True)
        sizes = [replace(self, n_inputs=n).n_columns for n in lengths.tolist()]
        total = sum(size * times for size, times in zip(sizes, repeats.tolist(), strict=True))
        longest = self._count(int(lengths[-1]), self.highest)
        self._require_memory(total * _BYTES_PER_STORED_TERM + longest * _BYTES_TO_PLAN_A_TERM)
        return np.append(0, np.cumsum(np.array(sizes)[kinds]))

    def _require_memory(self, size: int) -> None:
        if size > (memory := _memory_bytes()):
            raise InputError(
                f"Degree {self.highest} on {self.n_inputs:,} columns makes {self.n_columns:,} "
                f"columns. They need {size / 1e9:,.1f} GB of memory, and this machine has "
                f"{memory / 1e9:,.1f} GB. Lower the degree, transform fewer rows or columns at a "
                "time, or use PolynomialRegression, which never stores its columns."
            )

    def _refuse_overflow(self, inputs: Floats, values: Array) -> None:
        may_overflow = np.abs(inputs).max(initial=1.0) ** self.highest > np.finfo(values.dtype).max
        if may_overflow and not np.isfinite(values).all():
            raise InputError(
                f"Products of degree {self.highest} overflow {values.dtype}. "
                "Scale the columns first, or lower the degree."
            )


def _multiply(plan: list[tuple[Indices, Indices]], X: Floats, out: Array) -> None:
    inputs = np.ascontiguousarray(X.T)
    terms, made = np.ones((1 + sum(len(columns) for columns, _ in plan), len(X))), 1
    for columns, parents in plan:
        np.multiply(terms[parents], inputs[columns], out=terms[made : made + len(columns)])
        made += len(columns)
    out[:] = terms[made - out.shape[1] :].T


def _multiply_compiled(columns: Array, parents: Array, X: Floats, out: Array) -> None:
    from fitline.features.kernels import multiply_out, multiply_out_by_column

    multiply = multiply_out if out.flags.c_contiguous else multiply_out_by_column
    multiply(np.ascontiguousarray(X), columns, parents, out)


def _memory_bytes() -> int:
    if sys.platform == "win32":  # which refuses at once what it cannot supply
        return sys.maxsize
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def _finite_rows(design: Design) -> Block:
    require_finite_cells(design)
    rows = design.source.whole()
    assert rows is not None
    return rows


def require_finite_cells(design: Design) -> None:
    design.require_finite(design.reduce(lambda tile: tile.X.sum(), tile_scale=4))
