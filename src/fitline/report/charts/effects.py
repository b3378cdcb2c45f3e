"""What each term or column does to the prediction."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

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
    line,
    mark,
    numbers,
    span,
)
from fitline.study.result import Effect
from fitline.study.wording import number, percent

MOST_TERMS = 20
_ROW_WIDTH = WIDTH + 40  # these charts have no axis on the left
_PITCH = 36
_MOST_LEVELS = 10
_MILLISECONDS_A_DAY = 86_400_000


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


def influence(columns: Sequence[str], shares: Sequence[float]) -> Spec:
    bars = mark("rule", x=0, x2=shares, y=np.arange(len(columns))).styled(strokeWidth=8)
    return _rows("Influence", columns, map(percent, shares), [bars], (0.0, 1.0), None)


def effect(
    found: Effect, curves: Mapping[str, Floats], title: str, ends: tuple[float, float], shares: bool
) -> Spec:
    """The prediction at each value of a column: a curve for numbers, a row for each level."""
    axis = numbers(title, "~%" if shares else "", ends)
    if found.kind == "level":
        return _level_effect(found, curves, axis, percent if shares else number)
    values, x = np.array(found.values), numbers(found.column, domain=span(found.values))
    if found.kind == "date":
        values = values * _MILLISECONDS_A_DAY
        x |= {"type": "temporal", "scale": {"type": "utc"}}
        x["axis"]["labelExpr"] = "utcFormat(datum.value, '%Y-%m-%d')"
    marks = [line(values, y, color=name).styled(strokeWidth=2.5) for name, y in curves.items()]
    return chart(found.column, marks, size=(WIDTH, 180), x=x, y=axis, color=colours(curves))


def _level_effect(
    found: Effect, curves: Mapping[str, Floats], axis: Spec, show: Callable[[float], str]
) -> Spec:
    """The commonest levels, with those of the least and the greatest prediction."""
    main = max(curves.values(), key=np.ptp)
    shown = np.union1d(np.arange(len(main))[: _MOST_LEVELS - 2], [main.argmin(), main.argmax()])
    shown = shown[np.argsort(-main[shown], kind="stable")]
    marks = [
        mark("circle", x=x[shown], y=np.arange(len(shown)), color=name).styled(size=110, opacity=1)
        for name, x in curves.items()
    ]
    return _rows(
        found.column,
        [str(found.values[i]) for i in shown],
        map(show, main[shown]) if len(curves) == 1 else [""] * len(shown),
        marks,
        axis["scale"]["domain"],
        axis,
        "Only some levels are shown." * (len(shown) < len(main)),
        list(curves),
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
