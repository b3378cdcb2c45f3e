"""How predictions of a number compare with the truth."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from fitline.design.arrays import Floats, Indices
from fitline.report.charts.marks import (
    MOST_POINTS,
    MUTED,
    Spec,
    chart,
    colours,
    dots,
    guide,
    line,
    mark,
    numbers,
    sample_note,
    some_rows,
    span,
)

_WORST = 10


def fitted_curves(
    x: Floats,
    y: Floats,
    grid: Floats,
    curves: Mapping[str, Floats],
    titles: tuple[str, str],
    note: str = "",
) -> Spec:
    """The rows, and each model's predictions over `grid`. A wild curve leaves the picture."""
    reach = np.clip(np.concatenate(list(curves.values())), *span(y, 0.5))
    return chart(
        "Data and fit",
        [
            dots(x, y).styled(color=MUTED),
            *(line(grid, curve, color=name).styled(clip=True) for name, curve in curves.items()),
        ],
        note,
        x=numbers(titles[0]),
        y=numbers(titles[1], domain=span(np.append(y, reach), 0.04)),
        color=colours(curves),
    )


def predicted_vs_actual(actual: Floats, predicted: Floats, target: str) -> Spec:
    rows = _with_worst(actual, predicted)
    ends = span([actual[rows], predicted[rows]], 0.04)
    return chart(
        "Predicted against actual",
        [guide(line(ends, ends)), dots(actual[rows], predicted[rows])],
        _note(rows, actual),
        x=numbers(f"Actual {target}", domain=ends),
        y=numbers(f"Predicted {target}", domain=ends),
    )


def residuals(actual: Floats, predicted: Floats, target: str) -> Spec:
    rows = _with_worst(actual, predicted)
    return chart(
        "Residuals",
        [guide(mark("rule", y=0)), dots(predicted[rows], actual[rows] - predicted[rows])],
        _note(rows, actual),
        x=numbers(f"Predicted {target}"),
        y=numbers("Actual − predicted"),
    )


def _with_worst(actual: Floats, predicted: Floats) -> Indices:
    """A sample alone would hide the very rows that these charts are meant to reveal."""
    if len(actual) <= MOST_POINTS:
        return np.arange(len(actual))
    worst = np.argpartition(np.abs(actual - predicted), -_WORST)[-_WORST:]
    return np.union1d(some_rows(len(actual), MOST_POINTS - _WORST), worst)


def _note(rows: Indices, actual: Floats) -> str:
    note = sample_note(len(rows), len(actual))
    return note and f"{note}, with the {_WORST} largest errors"
