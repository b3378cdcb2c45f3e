"""A compiled Gram matrix for tall, narrow rows, where BLAS spends as long packing as multiplying.

Rows are shifted, weighted and packed into a panel that stays in cache. A block of the result then
lives in vector registers while the panel's rows stream past it (Goto and van de Geijn, 2008).

It is built with Numba's code generator alone: Numba itself has no vector types, and loading it
would take more time and memory than the pass does.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import binding, ir

from fitline.design.arrays import Floats

try:
    _FEATURES = binding.get_host_cpu_features()
except RuntimeError:  # LLVM cannot list them on every platform
    _FEATURES = binding.FeatureMap()
# Doubles in a vector, and so rows in a block: LANES × 3 sums must fit in the registers.
_LANES = 8 if _FEATURES.get("avx512f") else 4
_PANEL_ROWS = 96
_LONG, _DOUBLE = ir.IntType(64), ir.DoubleType()
_VECTOR = ir.VectorType(_DOUBLE, _LANES)
_N_ARRAYS, _N_SIZES = 6, 6


def compiled_gram(X: Floats, origin: Floats, extra: Floats, root: Floats) -> Floats:
    """DᵀD for D = root·[X − origin, extraᵀ]."""
    X = np.require(X, np.float64, "A")
    origin, extra, root = (np.require(v, np.float64, ["C", "A"]) for v in (origin, extra, root))
    (n, p), k = X.shape, len(extra)
    if (origin.shape, extra.shape, root.shape) != ((p,), (k, n), (n,)):
        raise ValueError("the shapes do not match")
    # An odd number of vectors keeps the panel's rows from falling in the same cache sets.
    width = _LANES * (-(-(p + k) // _LANES) | 1)
    panel, total = _aligned_zeros(_PANEL_ROWS, width), _aligned_zeros(width, width)
    arrays = (array.ctypes.data for array in (X, origin, extra, root, panel, total))
    _accumulate(*arrays, n, p, k, width, *(stride // 8 for stride in X.strides))
    upper = total[: p + k, : p + k]
    return np.where(np.tri(p + k, dtype=np.bool_), upper.T, upper)


def _aligned_zeros(rows: int, width: int) -> Floats:
    cells = np.zeros(rows * width + _LANES)
    first = -cells.ctypes.data // 8 % _LANES
    return cells[first : first + rows * width].reshape(rows, width)


class _Writer:
    """Writes the kernel's instructions. Indices count doubles."""

    def __init__(self, module: Any) -> None:
        kinds = [_DOUBLE.as_pointer()] * _N_ARRAYS + [_LONG] * _N_SIZES
        function = ir.Function(module, ir.FunctionType(ir.VoidType(), kinds), "accumulate")
        self.X, self.origin, self.extra, self.root, self.panel, self.total = function.args[
            :_N_ARRAYS
        ]
        self.n, self.p, self.k, self.width, self.down, self.across = function.args[_N_ARRAYS:]
        fused = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        self.fused = ir.Function(module, fused, f"llvm.fmuladd.v{_LANES}f64")
        self.code = code = ir.IRBuilder(function.append_basic_block())
        with self.loop(_LONG(0), self.n, _PANEL_ROWS) as (start, _):
            left = code.sub(self.n, start)
            count = code.select(self.below(left, _LONG(_PANEL_ROWS)), left, _LONG(_PANEL_ROWS))
            self.pack(start, count)
            self.multiply(count)
        code.ret_void()

    def pack(self, start: Any, count: Any) -> None:
        code, zero, one = self.code, _LONG(0), _LONG(1)

        def copy(source: Any, shift: Any, i: Any, j: Any, kind: Any) -> None:
            factor = self.load(self.root, code.add(start, i))
            value = code.fmul(
                code.fsub(source, shift), self.spread(factor) if kind is _VECTOR else factor
            )
            code.store(value, self.place(self.panel, self.at(i, self.width, j), kind), 8)

        def cell(i: Any, j: Any, kind: Any) -> None:
            index = self.at(code.add(start, i), self.down, code.mul(j, self.across))
            copy(self.load(self.X, index, kind), self.load(self.origin, j, kind), i, j, kind)

        # Whole vectors where a row's values lie together; the rest goes a column at a time.
        is_row_major = code.icmp_signed("==", self.across, one)
        in_vectors = code.select(is_row_major, code.and_(self.p, _LONG(-_LANES)), zero)
        with self.loop(zero, count) as (i, _), self.loop(zero, in_vectors, _LANES) as (j, _):
            cell(i, j, _VECTOR)
        with self.loop(in_vectors, self.p) as (j, _), self.loop(zero, count) as (i, _):
            cell(i, j, _DOUBLE)
        with self.loop(zero, self.k) as (j, _), self.loop(zero, count) as (i, _):
            value = self.load(self.extra, self.at(j, self.n, code.add(start, i)))
            copy(value, _DOUBLE(0.0), i, code.add(self.p, j), _DOUBLE)

    def multiply(self, count: Any) -> None:
        code, size = self.code, self.code.add(self.p, self.k)
        with self.loop(_LONG(0), size, _LANES) as (i, _), self.loop(i, size, 3 * _LANES) as (j, _):
            vectors = code.sdiv(code.add(code.sub(size, j), _LONG(_LANES - 1)), _LONG(_LANES))
            for number, test in ((1, "=="), (2, "=="), (3, ">=")):
                with code.if_then(code.icmp_signed(test, vectors, _LONG(number))):
                    self.add_block(count, i, j, number)

    def add_block(self, count: Any, top: Any, left: Any, vectors: int) -> None:
        """Add the products of `_LANES` columns from `top` with so many vectors from `left`."""
        code, cells = self.code, [(a, b * _LANES) for a in range(_LANES) for b in range(vectors)]
        with self.loop(_LONG(0), count, carried=[_VECTOR(None)] * len(cells)) as (row, sums):
            ones, others = (
                code.gep(self.panel, [self.at(row, self.width, j)]) for j in (top, left)
            )
            for number, (a, b) in enumerate(cells):
                factors = (
                    self.spread(self.load(ones, _LONG(a))),
                    self.load(others, _LONG(b), _VECTOR),
                )
                sums[number] = code.call(self.fused, [*factors, sums[number]])
        for (a, b), held in zip(cells, sums, strict=True):
            index = self.at(code.add(top, _LONG(a)), self.width, code.add(left, _LONG(b)))
            updated = code.fadd(self.load(self.total, index, _VECTOR), held)
            code.store(updated, self.place(self.total, index, _VECTOR), 8)

    @contextmanager
    def loop(
        self, start: Any, stop: Any, step: int = 1, carried: Sequence[Any] = ()
    ) -> Iterator[tuple[Any, list[Any]]]:
        """The counter, and a list of values that the body may replace for the next round."""
        code, before = self.code, self.code.block
        head, body, after = (code.append_basic_block() for _ in range(3))
        code.branch(head)
        code.position_at_end(head)
        counter, *held = joins = [code.phi(value.type) for value in (start, *carried)]
        code.cbranch(self.below(counter, stop), body, after)
        code.position_at_end(body)
        values = list(held)
        yield counter, values
        latest = code.add(counter, _LONG(step)), *values
        for join, first, last in zip(joins, (start, *carried), latest, strict=True):
            join.add_incoming(first, before)
            join.add_incoming(last, code.block)
        code.branch(head)
        code.position_at_end(after)
        values[:] = held

    def below(self, a: Any, b: Any) -> Any:
        return self.code.icmp_signed("<", a, b)

    def at(self, row: Any, width: Any, column: Any) -> Any:
        return self.code.add(self.code.mul(row, width), column)

    def place(self, array: Any, index: Any, kind: Any) -> Any:
        return self.code.bitcast(self.code.gep(array, [index]), kind.as_pointer())

    def load(self, array: Any, index: Any, kind: Any = _DOUBLE) -> Any:
        return self.code.load(self.place(array, index, kind), align=8)

    def spread(self, value: Any) -> Any:
        first = self.code.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
        return self.code.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), _LANES)(None))


def _compile() -> tuple[Any, Callable[..., None]]:
    """The engine that holds the machine code, and a call to it that releases the GIL."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    module, target = ir.Module(), binding.Target.from_triple(binding.get_process_triple())
    _Writer(module)
    machine = target.create_target_machine(
        binding.get_host_cpu_name(), _FEATURES.flatten(), jit=True
    )
    engine = binding.create_mcjit_compiler(binding.parse_assembly(str(module)), machine)
    engine.finalize_object()
    signature = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * _N_ARRAYS, *[ctypes.c_int64] * _N_SIZES)
    return engine, signature(engine.get_function_address("accumulate"))


_engine, _accumulate = _compile()
