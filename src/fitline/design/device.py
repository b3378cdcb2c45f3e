"""Rows in a PyTorch tensor, which stay on its device. Only sums and a sample come to the host."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeVar

from fitline.design.block import Block

T = TypeVar("T")

# An accelerator needs long tiles to outrun the cost of launching each step: 1 GB here.
_ACCELERATOR_TILE_VALUES = 1 << 27
_CPU_TILE_VALUES = 1 << 20


class DeviceSource:
    def __init__(self, rows: Block) -> None:
        self._rows, X = rows, rows.X
        self.n_rows, self.n_columns = X.shape
        self.tile_values = _CPU_TILE_VALUES if X.device.type == "cpu" else _ACCELERATOR_TILE_VALUES

    def map(self, function: Callable[[Block], T]) -> Iterator[T]:
        yield function(self._rows)

    def reduce(self, function: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        return function(self._rows)

    def whole(self) -> None:
        return None
