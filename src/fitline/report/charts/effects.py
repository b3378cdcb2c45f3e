"""What each term or column does to the prediction."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from fitline.design.arrays import Floats
from fitline.report.charts.marks import (
    FAINT,
    GRID,
    MUTED,
    WIDTH,
    Mark,
    Spec,
    chart,
    colours,
    label,
    mark,
    numbers,
    span,
)
from fitline.report.wording import number

MOST_TERMS = 20
_ROW_WIDTH = WIDTH + 40  # these charts have no axis on the left
_PITCH = 36


def coefficients(
    terms: Sequence[str],
    coef: Floats,
    bounds: tuple[Floats, Floats] | None = None,
    classes: Sequence[str] = ("",),
    axis: str = "Coefficient",
) -> Spec:
    """The largest terms. `coef` and each of `bounds` have a row for each of `classes`."""
    shown = np.argsort(-np.nan_to_num(np.abs(coef)).max(axis=0), kind="stable")[:MOST_TERMS]
    offsets = np.linspace(-0.1, 0.1, len(classes)) * (len(classes) > 1 and bounds is not None)
    marks = [mark("rule", x=0).styled(color=FAINT)]
    for k, (name, offset) in enumerate(zip(classes, offsets, strict=True)):
        y = np.arange(len(shown)) + offset
        if bounds is not None:
            lower, upper = (bound[k, shown] for bound in bounds)
            marks.append(mark("rule", x=lower, x2=upper, y=y, color=name).styled(strokeWidth=2))
        marks.append(mark("circle", x=coef[k, shown], y=y, color=name).styled(size=55, opacity=1))
    return _rows(
        "Coefficients",
        [terms[j] for j in shown],
        map(number, coef[0, shown]) if len(coef) == 1 else [""] * len(shown),
        marks,
        span(np.append([c[:, shown] for c in (coef, *(bounds or ()))], 0), 0.04),
        numbers(axis),
        f"The {MOST_TERMS} largest of {len(terms):,} terms" if len(terms) > MOST_TERMS else "",
        classes,
    )


def _rows(
    title: str,
    names: Sequence[str],
    values: Iterable[str],
    marks: list[Mark],
    ends: tuple[float, float],
    axis: Spec | None,
    note: str = "",
    classes: Sequence[str] = ("",),
) -> Spec:
    """A row for each name. Names lie above their marks, where even long ones fit a phone."""
    y = np.arange(len(names))
    hidden = {"type": "quantitative", "axis": None}
    if axis:
        axis["axis"]["grid"] = False
    return chart(
        title,
        [
            mark("rule", y=y).styled(color=GRID, strokeWidth=8),
            *marks,
            label(ends[0], y, names).styled(align="left", dy=-12, limit=_ROW_WIDTH - 80),
            label(ends[1], y, list(values)).styled(align="right", dy=-12, color=MUTED),
        ],
        note,
        (_ROW_WIDTH, _PITCH * (len(names) + 0.1)),
        x=(axis or hidden) | {"scale": {"domain": list(ends), "zero": False}},
        y=hidden | {"scale": {"domain": [len(names) - 0.55, -0.65], "zero": False}},
        color=colours(classes),
    )
