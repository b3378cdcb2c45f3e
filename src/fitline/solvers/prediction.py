"""Applying fitted coefficients to a design's rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from contextlib import nullcontext

import numpy as np

from fitline.design.arrays import Array, Floats, is_sparse, namespace
from fitline.design.block import Block
from fitline.design.faults import first_fault, refuse
from fitline.design.matrix import Design
from fitline.design.threads import serial_blas
from fitline.solvers.problem import linear_scores

Finish = Callable[[Array], Array]  # scores, outputs × rows → results, rows first

_SMALL_VALUES, _QUICK_VALUES = 1 << 17, 1 << 20


@np.errstate(all="ignore")
def quick_scores(X: Array, coef: Floats, intercept: Floats) -> Floats | None:
    """The scores, unless there are rows enough for threads or something for `predict` to refuse."""
    if not (X.shape[0] and X.size <= _QUICK_VALUES):
        return None
    # Waking BLAS's own threads can take far longer than these sums.
    with serial_blas if X.size > _SMALL_VALUES and not is_sparse(X) else nullcontext():
        scores: Floats = linear_scores(X, coef, intercept)
    return scores if math.isfinite(scores.sum()) else None


def predict(design: Design, coef: Floats, intercept: Floats, finish: Finish) -> Array:
    """`finish` of every row's scores, in the caller's kind of array. NaN is refused."""
    source, tiling, names = design.source, design.tiling, design.names

    def results(tile: Block) -> Array:
        with np.errstate(all="ignore"):
            scores = linear_scores(tile.X, coef, intercept)
            if not math.isfinite(scores.sum()):
                refuse(first_fault(tile, names))
        return finish(scores)

    rows = source.whole()
    if rows is not None and len(rows) * design.n_columns <= _SMALL_VALUES:
        return results(tiling.apply(rows))
    tiling, like = tiling.scaled(1 if tiling.transforms else 4), finish(np.zeros((len(coef), 1)))
    if rows is None:
        if stack := getattr(source, "stack", None):
            return stack(lambda block: _joined(map(results, tiling.tiles(block))), like)
        return _joined(design.map(results))
    output = np.empty((len(rows), *like.shape[1:]), like.dtype)

    def fill(block: Block) -> None:
        for tile in tiling.tiles(block):
            output[tile.index.start : tile.index.stop] = results(tile)

    with serial_blas:
        source.reduce(fill, lambda *_: None)
    return output


def _joined(results: Iterable[Array]) -> Array:
    parts = list(results)
    return namespace(parts[0]).concat(parts)
