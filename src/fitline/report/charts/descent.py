"""How gradient descent went."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from fitline.design.arrays import Floats, Indices
from fitline.report.charts.contours import Surface
from fitline.report.charts.marks import (
    FAINT,
    HEIGHT,
    WIDTH,
    Spec,
    chart,
    colours,
    line,
    mark,
    numbers,
)

_MOST_STEPS = 400
_LONG_RUN = 2000
_LEVELS = np.linspace(0, 1, 12)[1:-1] ** 3  # closer together near the bottom


def cost_history(runs: Mapping[str, tuple[Indices, Floats]]) -> Spec:
    """Each run's epochs and costs. An axis that spans orders of magnitude is logarithmic."""
    epochs, costs = (np.concatenate(parts) for parts in zip(*runs.values(), strict=True))
    steep = 0 < 30 * costs.min() < costs.max()
    x = numbers("Epoch")
    if epochs.max() > _LONG_RUN:
        x = numbers("Epoch", type="symlog")
        x["axis"]["values"] = [0, *(10**k for k in range(1, len(str(epochs.max()))))]
    return chart(
        "Cost history",
        [
            line(at[_early(len(at))], cost[_early(len(at))], color=name)
            for name, (at, cost) in runs.items()
        ],
        x=x,
        y=numbers("Cost J", type="log" if steep else "linear"),
        color=colours(runs),
    )


def cost_contours(cost: Surface, paths: Mapping[str, Floats], titles: tuple[str, str]) -> Spec:
    """Each path has a row for each step, and a column for each of the two parameters."""
    lowest = cost.height.min()
    levels = lowest + _LEVELS * (cost.height.max() - lowest)
    marks = [cost.lines_at(levels).styled(color=FAINT, strokeWidth=0.8)]
    for name, path in paths.items():
        x, y = path[_early(len(path))].T
        marks += [
            line(x, y, color=name).styled(strokeWidth=1.3),
            mark("circle", x=x, y=y, color=name).styled(size=14, opacity=1),
            mark("point", x=x[-1], y=y[-1], color=name).styled(size=110, opacity=1),
        ]
    return chart(
        "Cost contours and the path taken",
        marks,
        "A ring marks where the descent stopped",
        (WIDTH, HEIGHT + 70),
        x=numbers(titles[0], domain=cost.x[[0, -1]].tolist()),
        y=numbers(titles[1], domain=cost.y[[0, -1]].tolist()),
        color=colours(paths),
    )


def _early(n_steps: int) -> Indices:
    """Every step of a short run; of a long one, every early step and ever fewer later ones."""
    if n_steps <= _MOST_STEPS:
        return np.arange(n_steps)
    return np.unique(np.geomspace(1, n_steps, _MOST_STEPS).round().astype(np.intp)) - 1
