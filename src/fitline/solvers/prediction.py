"""Applying fitted coefficients to a design's rows."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from fitline.design.arrays import Array, Floats
from fitline.design.block import Block
from fitline.design.matrix import Design
from fitline.solvers.problem import linear_scores

Finish = Callable[[Array], Array]  # scores, outputs × rows → results, rows first

_SMALL_VALUES = 1 << 17


def predict(design: Design, coef: Floats, intercept: Floats, finish: Finish) -> Array:
    """`finish` of every row's scores. A row with NaN or infinity is refused."""
    rows, tiling = design.source.whole(), design.tiling
    assert rows is not None

    def results(tile: Block) -> Array:
        with np.errstate(all="ignore"):
            scores = linear_scores(tile.X, coef, intercept)
            design.require_finite(float(scores.sum()))
        return finish(scores)

    if len(rows) * design.n_columns <= _SMALL_VALUES:
        return results(tiling.apply(rows))
    first = results(tiling.apply(rows[:1]))
    output = np.empty((len(rows), *first.shape[1:]), first.dtype)

    def fill(block: Block) -> None:
        for tile in tiling.scaled(2).tiles(block):
            output[tile.index.start : tile.index.stop] = results(tile)

    for _ in design.source.map(fill):
        pass
    return output
