"""Between Arrow and NumPy through buffers.

`pa.array`, `pa.scalar` and `to_numpy` import pandas where it is installed, which takes longer
than predicting from a small file. So does passing a Python value to a compute function.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fitline.design.arrays import Floats

Column: TypeAlias = Any  # an Arrow array
Rows: TypeAlias = Any  # an Arrow record batch
Mask: TypeAlias = NDArray[np.bool_]


def from_texts(texts: Sequence[str]) -> Column:
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(
        len(encoded), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))
    )


def text_scalar(text: str) -> Any:
    return from_texts([text])[0]


def from_numpy(values: NDArray[Any]) -> Column:
    """NaN becomes null."""
    if values.dtype.kind in "OU":
        return from_texts([str(value) for value in values.tolist()])
    if values.dtype.kind == "b":
        return pa.Array.from_buffers(pa.bool_(), len(values), [None, _bits(values)])
    valid = _bits(~np.isnan(values)) if values.dtype.kind == "f" else None
    data = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [valid, data])


def _bits(mask: Mask) -> Any:
    return pa.py_buffer(np.packbits(mask, bitorder="little"))


def view(column: Column, dtype: type) -> NDArray[Any]:
    """The values of a fixed-width array; those under nulls are arbitrary."""
    return np.frombuffer(column.buffers()[1] or b"", dtype, column.offset + len(column))[
        column.offset :
    ]


def to_mask(column: Column) -> Mask:
    return view(column.cast(pa.uint8()), np.bool_)


def to_floats(column: Column) -> Floats:
    """Null becomes NaN."""
    if column.type != pa.float64():
        column = column.cast(pa.float64(), safe=False)
    values = view(column, np.float64)
    return np.where(to_mask(column.is_null()), np.nan, values) if column.null_count else values


def to_text(column: Column) -> Column:
    """Any column as strings, with "" for null."""
    if pa.types.is_floating(column.type):
        with suppress(pa.ArrowException):  # so that a long id is not written with an exponent
            column = column.cast(pa.int64())
    if column.type != pa.string():
        try:
            column = column.cast(pa.string())
        except pa.ArrowException:  # lists, structs and bytes
            return from_texts(["" if cell is None else str(cell) for cell in column.to_pylist()])
    return pc.coalesce(column, text_scalar("")) if column.null_count else column


def text_bytes(column: Column) -> bytes:
    """The cells of a string array, end to end."""
    _, offsets, data = column.buffers()
    ends = np.frombuffer(offsets, np.int32, column.offset + len(column) + 1)
    return bytes(memoryview(data or b"")[ends[column.offset] : ends[-1]])


def matches(column: Column, pattern: str) -> Mask:
    """Which cells match the whole of an RE2 pattern."""
    return to_mask(pc.match_substring_regex(column, f"^(?:{pattern})$"))


def nullify(column: Column, texts: Column) -> Column:
    """A string array with null in place of each of `texts`."""
    found = pc.is_in(column, texts)
    return pc.if_else(found, pa.nulls(1, pa.string())[0], column) if found.true_count else column
