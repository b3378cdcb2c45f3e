"""The confusion matrix as a grid of shaded counts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from fitline.design.arrays import Floats
from fitline.report.charts.marks import (
    BLUE,
    INK,
    MUTED,
    ORANGE,
    WIDTH,
    Mark,
    Spec,
    categories,
    chart,
    label,
    mark,
)
from fitline.study.wording import number

_MOST_CLASSES, _FEW_CLASSES = 20, 6


def confusion_matrix(counts: Floats, classes: Sequence[str]) -> Spec:
    """Rows are true classes. Shades show shares of a row, so that rare classes stay visible."""
    note = ""
    if pooled := len(classes) > _MOST_CLASSES:
        note = f"The {_MOST_CLASSES - 1} most common of {len(classes):,} classes"
        counts, classes = _rare_pooled(counts, classes)
    n = len(classes)
    cell = min(90, max((WIDTH - 60) / n, 21))
    upright = 7 * max(map(len, classes)) < cell
    lattice = {"grid": True, "tickBand": "extent", "labelLimit": 130, "titlePadding": 16}
    shades = {"domain": [0, 1], "range": [0.12, 1]}
    return chart(
        "Confusion matrix",
        _cells(counts, np.array(classes), cell, pooled),
        note,
        (n * cell, n * min(cell, 60)),
        x=categories("Predicted", classes, labelAngle=0 if upright else -45, **lattice),
        y=categories("Actual", classes, **lattice),
        opacity={"type": "quantitative", "scale": shades, "legend": None},
    )


def _cells(counts: Floats, names: np.ndarray, cell: float, pooled: bool) -> Iterator[Mark]:
    actual, predicted = np.nonzero((counts > 0) | (len(names) <= _FEW_CLASSES))
    x, y, count = names[predicted], names[actual], counts[actual, predicted]
    share = count / np.where(count > 0, counts.sum(axis=1)[actual], 1)
    wrong = actual != predicted
    unknown = ~wrong & (actual == len(names) - 1) & pooled  # a mix of right and wrong
    for colour, at in ((BLUE, ~wrong & ~unknown), (ORANGE, wrong), (MUTED, unknown)):
        yield mark("rect", x=x[at], y=y[at], opacity=share[at]).styled(color=colour, stroke="white")
    texts = np.array([number(value) for value in count])
    font = min(14, 1.55 * cell / max(map(len, texts)), 0.5 * cell)
    for ink, at in (("white", share > 0.7), (INK, share <= 0.7)):
        yield label(x[at], y[at], texts[at]).styled(color=ink, fontSize=font)


def _rare_pooled(counts: Floats, classes: Sequence[str]) -> tuple[Floats, list[str]]:
    common = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[: _MOST_CLASSES - 1])
    group = np.full(len(classes), len(common))
    group[common] = np.arange(len(common))
    pooled = np.zeros((_MOST_CLASSES, _MOST_CLASSES))
    np.add.at(pooled, np.ix_(group, group), counts)
    return pooled, [*(classes[k] for k in common), f"({len(classes) - len(common):,} others)"]
