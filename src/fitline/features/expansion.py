"""Writing out every power and product of the columns, dense or sparse, in scikit-learn's order."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from fitline.design.arrays import Array, Indices, as_float64
from fitline.design.block import Block
from fitline.design.matrix import Design
from fitline.design.memory import CPU_TILE_VALUES
from fitline.design.threads import ordered_map
from fitline.errors import InputError
from fitline.features.polynomial import Term, all_terms, count_terms
from fitline.features.scaling import LEAST_COMPILED_VALUES, float_type

_BYTES_TO_PLAN_A_TERM = 48
_BYTES_PER_STORED_TERM = 64
_PIECE_VALUES = 1 << 21


class Level(NamedTuple):
    """The terms of one degree. Each stored value leads a run of them, in which it multiplies
    `counts` neighbouring terms of the degree below, from `begins` on."""

    starts: Indices
    begins: Indices
    counts: Indices

    def factors(self) -> tuple[Indices, Indices]:
        """For each term, its stored value and its term of the degree below."""
        leaders = np.repeat(np.arange(len(self.counts)), self.counts)
        return leaders, np.arange(len(leaders)) + (self.begins - self.starts[:-1])[leaders]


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

    def _levels(self, row_starts: Indices) -> Iterator[Level]:
        """For degree 2 and up, given where each row's stored values start."""
        row_ends = np.repeat(row_starts[1:], np.diff(row_starts))
        starts = np.arange(len(row_ends) + 1)
        for _ in range(1, self._top_degree):
            begins = starts[1:] if self.interaction_only else starts[:-1]
            counts = starts[row_ends] - begins
            starts = np.append(0, np.cumsum(counts))
            yield Level(starts, begins, counts)

    def dense(self, design: Design, order: Literal["C", "F"]) -> Array:
        rows, n_terms = _finite_rows(design), self._count(self.n_inputs, self.highest)
        dtype = np.dtype(float_type(rows.X))
        size = len(rows) * self.n_columns * dtype.itemsize + n_terms * _BYTES_TO_PLAN_A_TERM
        self._require_memory(size)
        result, plan = np.empty((len(rows), self.n_columns), dtype, order), self._plan()
        is_compiled = order == "C" and result.size >= LEAST_COMPILED_VALUES and n_terms > 0
        if is_compiled:
            from fitline.features.kernels import multiply_out

            flat = [
                np.concatenate(part, dtype=np.uintp, casting="unsafe")
                for part in zip(*plan, strict=True)
            ]

        def write(start: int) -> None:
            X, out = as_float64(rows.X[start : start + step]), result[start : start + step]
            with np.errstate(all="ignore"):
                if is_compiled:
                    multiply_out(np.ascontiguousarray(X), flat[0], flat[1], self.has_bias, out)
                else:
                    self._multiply(X, plan, out)
                if np.abs(X).max() ** self.highest > np.finfo(dtype).max:
                    self._refuse_overflow(out)

        step = max(1, (_PIECE_VALUES if is_compiled else CPU_TILE_VALUES) // (n_terms + 1))
        list(ordered_map(write, range(0, len(rows), step), design.n_jobs))
        return result

    def _plan(self) -> list[tuple[Indices, Indices]]:
        """For each degree, each term's column and earlier term. The constant is term 0."""
        plan, first = [(np.arange(self.n_inputs), np.zeros(self.n_inputs, np.intp))], 1
        for level in self._levels(np.array([0, self.n_inputs])):
            columns, parents = level.factors()
            plan.append((columns, parents + first))
            first += len(plan[-2][0])
        return plan[: self.highest]

    def _multiply(self, X: Array, plan: list[tuple[Indices, Indices]], out: Array) -> None:
        inputs = np.ascontiguousarray(X.T)
        terms, made = np.ones((1 + sum(len(columns) for columns, _ in plan), len(X))), 1
        for columns, parents in plan:
            np.multiply(terms[parents], inputs[columns], out=terms[made : made + len(columns)])
            made += len(columns)
        out[:] = terms[made - out.shape[1] :].T
        out[:, : self.has_bias] = 1.0

    def sparse(self, design: Design) -> Any:
        """Only products of stored values are made."""
        from scipy import sparse

        X = _finite_rows(design).X
        lengths, repeats = np.unique(np.diff(X.indptr), return_counts=True)
        stored = (self._count(int(n), self.highest) for n in lengths)
        total = sum(count * int(times) for count, times in zip(stored, repeats, strict=True))
        self._require_memory(total * _BYTES_PER_STORED_TERM)
        parts = [sparse.csr_array(np.ones((X.shape[0], int(self.has_bias))))]
        parts += [X] * (self.lowest <= 1 <= self.highest)
        values, columns = as_float64(X.data), X.indices.astype(np.int64)
        levels = zip(self._levels(X.indptr), self._levels(np.array([0, X.shape[1]])), strict=True)
        with np.errstate(all="ignore"):
            for degree, (level, full) in enumerate(levels, 2):
                leaders, parents = level.factors()
                values = X.data[leaders] * values[parents]
                columns = (full.starts[:-1] - full.begins)[X.indices[leaders]] + columns[parents]
                if degree >= self.lowest:
                    cells = values, columns, level.starts[X.indptr]
                    parts.append(sparse.csr_array(cells, (X.shape[0], full.starts[-1])))
            result = sparse.hstack(parts, format="csr", dtype=float_type(X))
        self._refuse_overflow(result.data)
        if max(*result.shape, result.nnz) < 2**31:  # many libraries take 32-bit indices only
            result.indices, result.indptr = sparse.safely_cast_index_arrays(result, np.int32)
        return result

    def _require_memory(self, size: int) -> None:
        if size > (memory := _memory_bytes()):
            raise InputError(
                f"Degree {self.highest} on {self.n_inputs:,} columns makes {self.n_columns:,} "
                f"columns. They need {size / 1e9:,.1f} GB of memory, and this machine has "
                f"{memory / 1e9:,.1f} GB. Lower the degree, transform fewer rows or columns at a "
                "time, or use PolynomialRegression, which never stores its columns."
            )

    def _refuse_overflow(self, values: Array) -> None:
        if not np.isfinite(values).all():
            raise InputError(
                f"Products of degree {self.highest} overflow {values.dtype}. "
                "Scale the columns first, or lower the degree."
            )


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
