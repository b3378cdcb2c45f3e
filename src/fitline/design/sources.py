"""The source of blocks that suits an array."""

from __future__ import annotations

import numpy as np

from fitline.design.arrays import Array, beside, is_dask, is_tensor, to_numpy
from fitline.design.block import Block, Source
from fitline.design.device import DeviceSource
from fitline.design.memory import MemorySource


def source_for(rows: Block, n_jobs: int | None = None) -> Source:
    """y and the weights join X wherever it is."""
    rows = Block(rows.X, joined_to(rows.y, rows.X), joined_to(rows.weight, rows.X))
    if is_tensor(rows.X):
        return DeviceSource(rows)
    if is_dask(rows.X):
        from fitline.design.distributed import DaskSource

        return DaskSource.of_arrays(rows)
    return MemorySource(rows, n_jobs)


def joined_to(values: Array, X: Array) -> Array:
    """A value for each row of X, on its device or in its partitions."""
    if values is None or type(values) is type(X) is np.ndarray:
        return values
    if is_tensor(X):
        return values.to(X.device) if is_tensor(values) else beside(to_numpy(values), X)
    if is_dask(X):
        from fitline.design.distributed import partitioned

        return partitioned(values, X.chunks[0])
    return to_numpy(values)
