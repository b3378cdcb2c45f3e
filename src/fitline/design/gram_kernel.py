"""A compiled Gram matrix for tall, narrow rows, where BLAS spends as long packing as multiplying.

Rows are shifted, weighted and packed into a panel that stays in cache. A block of the result then
lives in vector registers while the panel's rows stream past it (Goto and van de Geijn, 2008).
"""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fitline.design.arrays import Floats
from fitline.design.compiled import compiled

# Doubles in a vector, and so rows in a block: LANES × 3 sums must fit in the registers.
LANES = 8 if binding.get_host_cpu_features().get("avx512f") else 4
_PANEL_ROWS = 96


def compiled_gram(X: Floats, origin: Floats, extra: Floats, root: Floats) -> Floats:
    """DᵀD for D = root·[X − origin, extraᵀ]."""
    size = X.shape[1] + len(extra)
    # An odd number of vectors keeps the panel's rows from falling in the same cache sets.
    width = LANES * (-(-size // LANES) | 1)
    panel, total = _aligned_zeros(_PANEL_ROWS, width), _aligned_zeros(width, width)
    accumulate = _by_rows if X.flags.c_contiguous and X.shape[1] >= 16 else _by_columns
    origin, extra, root = (_read_only(np.ascontiguousarray(v)) for v in (origin, extra, root))
    accumulate(_read_only(X), origin, extra, root, panel, total)
    upper = total[:size, :size]
    return np.where(np.tri(size, dtype=np.bool_), upper.T, upper)


def _read_only(array: Floats) -> Floats:
    """Numba would compile once more for each mix of writable and read-only arguments."""
    view = array.view()
    view.flags.writeable = False
    return view


def _aligned_zeros(rows: int, width: int) -> Floats:
    cells = np.zeros(rows * width + LANES)
    first = -cells.ctypes.data // 8 % LANES
    return cells[first : first + rows * width].reshape(rows, width)


@compiled
def _by_rows(
    X: Floats, origin: Floats, extra: Floats, root: Floats, panel: Floats, total: Floats
) -> None:
    for start in range(0, len(X), _PANEL_ROWS):
        count = min(_PANEL_ROWS, len(X) - start)
        for i in range(count):
            row, packed, factor = X[start + i], panel[i], root[start + i]
            for j in range(len(row)):
                packed[j] = (row[j] - origin[j]) * factor
        _add_panel(extra, root, start, count, X.shape[1], panel, total)


@compiled
def _by_columns(
    X: Floats, origin: Floats, extra: Floats, root: Floats, panel: Floats, total: Floats
) -> None:
    for start in range(0, len(X), _PANEL_ROWS):
        count = min(_PANEL_ROWS, len(X) - start)
        rows, factors = X[start:], root[start:]
        for j in range(X.shape[1]):
            shift = origin[j]
            for i in range(count):
                panel[i, j] = (rows[i, j] - shift) * factors[i]
        _add_panel(extra, root, start, count, X.shape[1], panel, total)


@compiled
def _add_panel(
    extra: Floats, root: Floats, start: int, count: int, p: int, panel: Floats, total: Floats
) -> None:
    for k in range(len(extra)):
        values, factors = extra[k, start:], root[start:]
        for i in range(count):
            panel[i, p + k] = values[i] * factors[i]
    size = p + len(extra)
    for i in range(0, size, LANES):
        for j in range(i, size, 3 * LANES):
            if size - j > 2 * LANES:
                _add_block(panel, count, total, i, j, 3)
            elif size - j > LANES:
                _add_block(panel, count, total, i, j, 2)
            else:
                _add_block(panel, count, total, i, j, 1)


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def _add_block(_: Any, panel: Any, count: Any, total: Any, i: Any, j: Any, vectors: Any) -> Any:
    """total[i : i + LANES, j : j + vectors·LANES] += those columns' products over `count` rows."""
    vector = ir.VectorType(ir.DoubleType(), LANES)
    first_lane = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
    cells = [(a, b) for a in range(LANES) for b in range(vectors.literal_value)]

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        source = context.make_array(panel)(context, builder, values[0])
        target = context.make_array(total)(context, builder, values[2])
        width, (top, left) = builder.extract_value(source.shape, 1), values[3:5]

        def cell(array: Any, row: Any, column: Any, offset: int) -> Any:
            start = builder.add(builder.mul(row, width), column)
            return builder.gep(array.data, [builder.add(start, start.type(offset))])

        def lanes(array: Any, row: Any, b: int) -> Any:
            return builder.bitcast(cell(array, row, left, b * LANES), vector.as_pointer())

        sums = {key: cgutils.alloca_once_value(builder, vector(None)) for key in cells}
        with cgutils.for_range(builder, values[1]) as loop:
            for (a, b), held in sums.items():
                one = builder.load(cell(source, loop.index, top, a))
                one = builder.insert_element(vector(None), one, ir.IntType(32)(0))
                others = builder.load(lanes(source, loop.index, b), align=8)
                product = builder.fmul(builder.shuffle_vector(one, one, first_lane), others)
                builder.store(builder.fadd(builder.load(held), product), held)
        for (a, b), held in sums.items():
            place = lanes(target, builder.add(top, top.type(a)), b)
            builder.store(builder.fadd(builder.load(place, align=8), builder.load(held)), place, 8)

    return types.void(panel, types.intp, total, types.intp, types.intp, vectors), generate
