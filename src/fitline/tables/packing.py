"""A block of floats in fewer bytes, without loss: most cells were typed with a few decimals."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitline.design.arrays import Floats

_SCALES = 10.0 ** np.arange(10)
_HEAD_ROWS = 32
# Each column starts with one of these. A scale of 0 means plain floats.
_HEADING = np.dtype([("start", "i8"), ("scale", "f8"), ("size", "i1"), ("has_missing", "?")])


@np.errstate(all="ignore")
def pack(values: Floats) -> bytes:
    """`values` is columns × rows. Whole multiples of a power of ten become short integers."""
    headings, columns = np.zeros(len(values), _HEADING), []
    start = headings.nbytes
    for j, scale in enumerate(_likely_scales(values[:, :_HEAD_ROWS])):
        whole, has_missing = _as_integers(values[j], scale) if scale else (None, False)
        columns.append(np.ascontiguousarray(values[j]) if whole is None else whole)
        headings[j] = start, 0 if whole is None else scale, columns[j].itemsize, has_missing
        start += columns[j].nbytes
    return b"".join([headings.tobytes(), *(column.data for column in columns)])


def unpack(data: bytes, shape: tuple[int, ...], columns: Iterable[int]) -> Floats:
    """Some columns of the block of this shape that `data` was packed from."""
    headings = np.frombuffer(data, _HEADING, shape[0])[list(columns)].tolist()
    values = np.empty((len(headings), shape[1]))
    for column, (start, scale, size, has_missing) in zip(values, headings, strict=True):
        stored = np.frombuffer(data, f"i{size}" if scale else "f8", shape[1], start)
        np.divide(stored, scale or 1.0, out=column)
        if has_missing:
            column[stored == np.iinfo(stored.dtype).min] = np.nan
    return values


def _likely_scales(head: Floats) -> list[float]:
    scales = np.zeros(len(head))
    for scale in _SCALES[::-1]:
        scales[((np.rint(head * scale) / scale == head) | np.isnan(head)).all(axis=1)] = scale
    return list(scales)


def _as_integers(column: Floats, scale: float) -> tuple[NDArray[Any] | None, bool]:
    """None unless dividing by `scale` gives each value back. The least integer is for NaN."""
    whole = np.rint(column * scale)
    differs = whole / scale != column
    has_missing = bool(differs.any())
    if has_missing and not np.isnan(column[differs]).all():
        return None, False
    largest = np.fmax.reduce(np.abs(whole), initial=0)
    for kind in (np.int8, np.int16, np.int32):
        if largest <= np.iinfo(kind).max:
            whole[differs] = np.iinfo(kind).min
            return whole.astype(kind), has_missing
    return None, False
