"""Naming the cell or column that makes the data unusable."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from fitline.design.arrays import is_sparse, to_numpy
from fitline.design.block import Block
from fitline.design.moments import Moments
from fitline.errors import InputError

_SMALLEST_SIZE = 1e-145


def column_label(column: int, names: Sequence[str] | None) -> str:
    if names is None or column >= len(names):
        return f"column {column}"
    return f"column {str(names[column])!r}"


def first_fault(tile: Block, names: Sequence[str] | None) -> str | None:
    """A message about the tile's first NaN or infinity, if it has one."""
    for name, values in (("X", tile.X), ("y", tile.y)):
        if values is None:
            continue
        cells = values.data if is_sparse(values) else to_numpy(values)
        faults = np.argwhere(~np.isfinite(cells))
        if not len(faults):
            continue
        first = tuple(faults[0])
        row, column = first[0], first[-1]
        if is_sparse(values):
            row, column = np.searchsorted(values.indptr, row, "right") - 1, values.indices[row]
        what = "NaN (a missing value)" if np.isnan(cells[first]) else "infinity"
        where = f", {column_label(column, names)}" if name == "X" else ""
        return (
            f"Input {name} contains {what} at row {tile.index[row]}{where}. "
            "Drop that row or fill the value in; fitline.fit handles missing values in tables."
        )
    return None


def refuse(fault: str | None) -> NoReturn:
    """Explain sums that are not finite: by the fault, if a cell is to blame."""
    raise InputError(fault or "The values are so large that their sums overflow. Use larger units.")


def refuse_extreme_sizes(moments: Moments, names: Sequence[str] | None) -> None:
    """Squares of values this small underflow, and the column would pass for a constant."""
    p = moments.n_columns
    size = np.abs(moments.offset[:p])
    if size.min(initial=1.0) >= _SMALLEST_SIZE:
        return
    squares = (moments.scatter.diagonal() if moments.scatter.ndim == 2 else moments.scatter)[:p]
    tiny = (size > 0) & (np.abs(moments.mean[:p]) < _SMALLEST_SIZE) & (squares < _SMALLEST_SIZE**2)
    if tiny.any():
        label = column_label(int(np.argmax(tiny)), names)
        raise InputError(f"The values of {label} are too small to square. Use smaller units.")
