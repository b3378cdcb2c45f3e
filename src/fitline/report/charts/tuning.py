"""Fitting too little or too much."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from fitline.design.arrays import Floats
from fitline.report.charts.marks import (
    BLUE,
    FAINT,
    ORANGE,
    Spec,
    chart,
    colours,
    guide,
    line,
    mark,
    numbers,
    some_rows,
)

_MOST_NAMED, _MOST_LINES, _MOST_ALPHAS = 10, 50, 200


def coefficient_path(alphas: Floats, coefs: Floats, terms: Sequence[str]) -> Spec:
    """`coefs` has a row for each α. The largest terms are named, and the next drawn in grey."""
    steps = np.argsort(alphas)[np.sort(alphas) > 0]
    steps = steps[some_rows(len(steps), _MOST_ALPHAS)]
    ranked = np.argsort(-np.abs(coefs).max(axis=0), kind="stable")[:_MOST_LINES]
    named, others = np.sort(ranked[:_MOST_NAMED]), ranked[_MOST_NAMED:]
    x, y = alphas[steps], coefs[steps]
    grey = line(np.tile(x, len(others)), y[:, others].T.ravel(), detail=others.repeat(len(x)))
    return chart(
        "Coefficient path",
        [
            grey.styled(color=FAINT, strokeWidth=0.7),
            *(line(x, y[:, j], color=terms[j]) for j in named),
        ],
        f"The {len(ranked)} largest of {len(terms):,} terms" if len(terms) > len(ranked) else "",
        x=numbers("Penalty strength α", type="log"),
        y=numbers("Coefficient"),
        color=colours(terms[j] for j in named),
    )


def error_by_alpha(
    alphas: Floats, errors: Mapping[str, Floats], measure: str, chosen: float, name: str = "α"
) -> Spec:
    """A logarithmic axis has no place for α = 0."""
    alphas = np.where(alphas > 0, alphas, np.nan)
    axis = numbers("Penalty strength α" if name == "α" else name, type="log")
    return _errors(f"Error against {name}", alphas, axis, errors, measure, chosen or None)


def error_by_degree(
    degrees: Floats, errors: Mapping[str, Floats], measure: str, chosen: float
) -> Spec:
    axis = numbers("Degree")
    axis["axis"]["values"] = degrees.tolist()
    return _errors("Error against degree", degrees, axis, errors, measure, chosen)


def learning_curve(sizes: Floats, errors: Mapping[str, Floats], measure: str) -> Spec:
    return _errors("Learning curve", sizes, numbers("Training rows"), errors, measure, None)


def _errors(
    title: str,
    x: Floats,
    axis: Spec,
    errors: Mapping[str, Floats],
    measure: str,
    chosen: float | None,
) -> Spec:
    """Validation errors first, then perhaps training errors."""
    order, every = np.argsort(x), np.concatenate(list(errors.values()))
    marks = [] if chosen is None else [guide(mark("rule", x=chosen))]
    for name, error in errors.items():
        marks.append(line(x[order], error[order], color=name))
        if len(x) <= 30:
            marks.append(mark("circle", x=x, y=error, color=name).styled(size=35, opacity=1))
    steep = 0 < 30 * np.nanmin(every) < np.nanmax(every)
    y = numbers(measure, type="log" if steep else "linear")
    return chart(title, marks, x=axis, y=y, color=colours(errors, (BLUE, ORANGE)))
