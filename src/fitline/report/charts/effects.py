"""What each term or column does to the prediction."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from fitline.design.arrays import Floats
from fitline.report.charts.marks import (
    GRID,
    INK,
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
from fitline.study.wording import number, percent

_MOST_TERMS = 20
_ROW_WIDTH = WIDTH + 40  # these charts have no axis on the left
_PITCH = 36
_EXTREME_LEVELS = 6
_MILLISECONDS_A_DAY = 86_400_000


def coefficients(
    terms: Sequence[str],
    coef: Floats,
    bounds: tuple[Floats, Floats] | None = None,
    classes: Sequence[str] = ("",),
    axis: str = "Coefficient",
) -> Spec:
    """The largest terms. `coef` and each of `bounds` have a row for each of `classes`."""
    shown = np.argsort(-np.nan_to_num(np.abs(coef)).max(axis=0), kind="stable")[:_MOST_TERMS]
    offsets = np.linspace(-0.1, 0.1, len(classes)) * (len(classes) > 1 and bounds is not None)
    rows = np.arange(len(shown))
    marks = [mark("rule", x=0, y=rows - 0.2, y2=rows + 0.2).styled(color=INK)]
    for k, (name, offset) in enumerate(zip(classes, offsets, strict=True)):
        y = rows + offset
        if bounds is not None:
            lower, upper = (bound[k, shown] for bound in bounds)
            marks.append(mark("rule", x=lower, x2=upper, y=y, color=name).styled(strokeWidth=2))
        marks.append(mark("circle", x=coef[k, shown], y=y, color=name).styled(size=55, opacity=1))
    return _rows(
        "Coefficients",
        [terms[j] for j in shown],
        map(number, coef[0, shown]) if len(coef) == 1 else [""] * len(shown),
        marks,
        f"The {_MOST_TERMS} largest of {len(terms):,} terms" if len(terms) > _MOST_TERMS else "",
        x=numbers(
            axis, domain=span(np.append([c[:, shown] for c in (coef, *(bounds or ()))], 0), 0.04)
        ),
        color=colours(classes),
    )


def influence(columns: Sequence[str], shares: Sequence[float]) -> Spec:
    bars = mark("rule", x=0, x2=shares, y=np.arange(len(columns))).styled(strokeWidth=8)
    axis = numbers("Share", domain=(0, max(shares))) | {"axis": None}
    return _rows("Influence", columns, map(percent, shares), [bars], x=axis)


def by_number(
    column: str, values: Floats, is_date: bool, curves: Mapping[str, Floats], y: Spec, color: Spec
) -> Spec:
    """Predictions along one column. Dates are days since 1970."""
    x = numbers(column, domain=span(values))
    if is_date:
        form = "%Y-%m-%d" if np.ptp(values) > 5 else "%d %b %H:%M"
        values = values * _MILLISECONDS_A_DAY
        x |= {"type": "temporal", "scale": {"type": "utc"}}
        x["axis"] |= {"labelExpr": f"utcFormat(datum.value, '{form}')", "labelSeparation": 24}
    elif not (values % 1).any():
        x["axis"]["tickMinStep"] = 1
    marks = [line(values, at, color=name).styled(strokeWidth=2.5) for name, at in curves.items()]
    return chart(column, marks, x=x, y=y, color=color)


def by_level(
    levels: Sequence[str],
    curves: Mapping[str, Floats],
    x: Spec,
    color: Spec,
    show: Callable[[float], str],
) -> Spec:
    """The prediction for each level, from the highest down."""
    main, note = max(curves.values(), key=np.ptp), ""
    shown = np.argsort(-main, kind="stable")
    if len(shown) > 2 * _EXTREME_LEVELS:
        shown = np.delete(shown, np.s_[_EXTREME_LEVELS:-_EXTREME_LEVELS])
        note = "Of the common levels, only the highest and lowest are shown"
    y = np.arange(len(shown))
    marks = [
        mark("circle", x=at[shown], y=y, color=name).styled(size=110, opacity=1)
        for name, at in curves.items()
    ]
    values = map(show, main[shown]) if len(curves) == 1 else [""] * len(shown)
    return _rows("Levels", [levels[i] for i in shown], values, marks, note, x=x, color=color)


def _rows(
    title: str,
    names: Sequence[str],
    values: Iterable[str],
    marks: list[Mark],
    note: str = "",
    **channels: Spec,
) -> Spec:
    """A row for each name. Names lie above their marks, where even long ones fit a phone."""
    y, (left, right) = np.arange(len(names)), channels["x"]["scale"]["domain"]
    if axis := channels["x"]["axis"]:
        axis["grid"] = False
    return chart(
        title,
        [
            mark("rule", y=y).styled(color=GRID, strokeWidth=8),
            *marks,
            label(left, y, names).styled(align="left", dy=-14, limit=_ROW_WIDTH - 80),
            label(right, y, list(values)).styled(align="right", dy=-14, color=MUTED),
        ],
        note,
        (_ROW_WIDTH, _PITCH * (len(names) + 0.1)),
        y=numbers("", domain=(len(names) - 0.55, -0.65)) | {"axis": None},
        **channels,
    )
