"""How a classifier divides the rows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fitline.design.arrays import Floats, Indices
from fitline.objective import losses
from fitline.report.charts.contours import Surface
from fitline.report.charts.marks import (
    HEIGHT,
    INK,
    PALETTE,
    WIDTH,
    Spec,
    chart,
    colours,
    dots,
    guide,
    line,
    mark,
    numbers,
)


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
