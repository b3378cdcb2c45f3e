"""How a classifier divides the rows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fitline.design.arrays import Floats, Indices
from fitline.objective import losses
from fitline.report.charts.contours import Surface
from fitline.report.charts.marks import (
    BLUE,
    HEIGHT,
    INK,
    ORANGE,
    PALETTE,
    WIDTH,
    Spec,
    categories,
    chart,
    colours,
    dots,
    guide,
    label,
    line,
    mark,
    numbers,
)
from fitline.study.wording import number

MOST_CLASSES = 20


def sigmoid(reach: float) -> Spec:
    z = np.linspace(-reach, reach, 201)
    return chart(
        "The sigmoid, 1 / (1 + exp(−z))",
        [guide(mark("rule", y=0.5)), guide(mark("rule", x=0)), line(z, losses.sigmoid(z))],
        x=numbers("z = w·x + b"),
        y=numbers("Probability", domain=[0, 1]),
    )


def decision_boundary(
    scores: Sequence[Surface],
    classes: Sequence[str],
    points: Floats,
    codes: Indices,
    titles: tuple[str, str],
    note: str = "",
) -> Spec:
    """Each class's region is where its score is the highest. `codes` are the points' classes."""
    heights = np.array([surface.height for surface in scores])
    runner_up, best = np.sort(heights, axis=0)[-2:]
    regions, borders = [], []
    for k in np.unique(heights.argmax(axis=0)):
        lead = scores[k]._replace(height=heights[k] - np.where(heights[k] == best, runner_up, best))
        regions.append(
            lead.region_above_zero().styled(fill=PALETTE[k % len(PALETTE)], fillOpacity=0.13)
        )
        borders.append(lead.lines_at([0.0]).styled(color=INK, strokeWidth=1.2))
    rows = dots(*points.T, color=np.array(classes)[codes]).styled(opacity=0.8)
    return chart(
        "Decision boundary",
        [*regions, *(borders if len(classes) > 2 else borders[:1]), rows],
        note,
        (WIDTH, HEIGHT + 70),
        x=numbers(titles[0], domain=scores[0].x[[0, -1]].tolist()),
        y=numbers(titles[1], domain=scores[0].y[[0, -1]].tolist()),
        color=colours(classes),
    )


def confusion_matrix(counts: Floats, classes: Sequence[str]) -> Spec:
    """Rows are true classes. Shades show shares of a row, so that rare classes stay visible."""
    note = ""
    if len(classes) > MOST_CLASSES:
        note = f"The {MOST_CLASSES - 1} most common of {len(classes):,} classes"
        counts, classes = _rare_pooled(counts, classes)
    names, n = np.array(classes), len(classes)
    actual, predicted = np.nonzero(counts) if n > 6 else np.indices((n, n)).reshape(2, -1)
    count = counts[actual, predicted]
    share = count / np.where(count > 0, counts.sum(axis=1)[actual], 1)
    texts = np.array([number(value) for value in count])
    cell = min(90, max(WIDTH - 60, 21 * n) / n)
    font = min(14, 1.55 * cell / max(map(len, texts)), 0.5 * cell)
    marks = []
    for colour, cells in ((BLUE, actual == predicted), (ORANGE, actual != predicted)):
        x, y, shade = names[predicted[cells]], names[actual[cells]], share[cells]
        marks.append(mark("rect", x=x, y=y, opacity=shade).styled(color=colour, stroke="white"))
    for ink, cells in (("white", share > 0.7), (INK, share <= 0.7)):
        x, y = names[predicted[cells]], names[actual[cells]]
        marks.append(label(x, y, texts[cells]).styled(color=ink, fontSize=font))
    upright = 7 * max(map(len, classes)) < cell
    lattice = {"grid": True, "tickBand": "extent", "labelLimit": 130, "titlePadding": 16}
    return chart(
        "Confusion matrix",
        marks,
        note,
        (n * cell, n * min(cell, 60)),
        x=categories("Predicted", classes, labelAngle=0 if upright else -45, **lattice),
        y=categories("Actual", classes, **lattice),
        opacity={
            "type": "quantitative",
            "scale": {"domain": [0, 1], "range": [0.12, 1]},
            "legend": None,
        },
    )


def _rare_pooled(counts: Floats, classes: Sequence[str]) -> tuple[Floats, list[str]]:
    common = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[: MOST_CLASSES - 1])
    group = np.full(len(classes), len(common))
    group[common] = np.arange(len(common))
    pooled = np.zeros((MOST_CLASSES, MOST_CLASSES))
    np.add.at(pooled, np.ix_(group, group), counts)
    return pooled, [*(classes[k] for k in common), f"({len(classes) - len(common):,} others)"]
