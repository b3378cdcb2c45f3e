"""Lines and regions of a function that is known on a grid, as marks."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from fitline.design.arrays import Floats
from fitline.report.charts.marks import Mark, line


class Surface(NamedTuple):
    x: Floats
    y: Floats
    height: Floats  # y × x

    def lines_at(self, levels: Iterable[float]) -> Mark:
        return _paths([path for level in levels for path in self._tracer().lines(level)])

    def region_above_zero(self) -> Mark:
        shapes = zip(*self._tracer().filled(0.0, np.inf), strict=True)
        return _paths([_with_holes(*shape) for shape in shapes]).styled(strokeWidth=0)

    def _tracer(self) -> Any:
        import contourpy

        return contourpy.contour_generator(*self, line_type="Separate", fill_type="OuterOffset")


def _with_holes(points: Floats, offsets: np.ndarray) -> Floats:
    """Going back to the outline's start after each hole makes one path that fills correctly."""
    return np.insert(points, offsets[1:].astype(int), points[0], axis=0)


def _paths(paths: list[Floats]) -> Mark:
    x, y = np.concatenate([np.empty((0, 2)), *paths]).T
    return line(x, y, detail=np.repeat(np.arange(len(paths)), [len(path) for path in paths]))
