"""Curves over every threshold. Each is read from a `ThresholdTable`, one for each name."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from fitline.metrics import ThresholdTable
from fitline.report.charts.marks import (
    ORANGE,
    Spec,
    chart,
    colours,
    guide,
    line,
    mark,
    numbers,
    shares,
)
from fitline.study.wording import number

Tables = Mapping[str, ThresholdTable]

_MOST_CORNERS = 2000  # in a whole chart


def roc_curve(tables: Tables) -> Spec:
    tables, note = _scored(tables, "area", ThresholdTable.roc_auc)
    curves = [line(*table.roc_curve()[:2], color=name) for name, table in tables.items()]
    return chart(
        "ROC curve",
        [guide(line([0, 1], [0, 1])), *curves],
        note,
        x=shares("False positive rate"),
        y=shares("True positive rate (recall)"),
        color=colours(tables),
    )


def precision_recall_curve(tables: Tables) -> Spec:
    tables, note = _scored(tables, "average precision", ThresholdTable.average_precision)
    chance = {table.positives / (table.positives + table.negatives) for table in tables.values()}
    marks = [guide(mark("rule", y=chance.pop()))] if len(chance) == 1 else []
    for name, table in tables.items():
        precision, recall, _ = table.precision_recall_curve()
        marks.append(line(recall, precision, color=name).styled(interpolate="step-after"))
    return chart(
        "Precision and recall",
        marks,
        note,
        x=shares("Recall"),
        y=shares("Precision"),
        color=colours(tables),
    )


def calibration_curve(tables: Tables, n_bins: int = 10) -> Spec:
    curves = {name: table.calibration_curve(n_bins, "quantile") for name, table in tables.items()}
    # A rare class would otherwise huddle in one corner.
    ends = 0.0, min(1.0, 1.25 * max(float(np.max(curve)) for curve in curves.values()))
    marks = [guide(line(ends, ends))]
    for name, (observed, predicted) in curves.items():
        marks.append(line(predicted, observed, color=name))
        marks.append(mark("circle", x=predicted, y=observed, color=name).styled(size=45, opacity=1))
    return chart(
        "Calibration",
        marks,
        x=numbers("Predicted probability", "~%", ends),
        y=numbers("Share that were positive", "~%", ends),
        color=colours(tables),
    )


def threshold_cost(table: ThresholdTable, cost_fp: float, cost_fn: float, threshold: float) -> Spec:
    """The total cost of the errors, with a rule at `threshold`."""
    threshold = min(threshold, 1.0)
    steps = np.append([1.0, threshold, 0.0], table.thinned(_MOST_CORNERS // 2).thresholds[1:])
    steps = np.unique(steps)
    costs = [table.at(step).cost(cost_fp, cost_fn) for step in steps]
    rule = mark("rule", x=threshold).styled(color=ORANGE, strokeWidth=2)
    return chart(
        "Cost against threshold",
        [line(steps, costs).styled(interpolate="step-before"), rule],
        f"Cost {number(costs[steps.searchsorted(threshold)])} at threshold {number(threshold)}",
        x=numbers("Threshold", domain=[0, 1]),
        y=numbers("Total cost", zero=True, padding=0, nice=True),
    )


def _scored(
    tables: Tables, what: str, score: Callable[[ThresholdTable], float]
) -> tuple[Tables, str]:
    """Thinned tables, named with their scores before thinning, and a note on those."""
    most = max(100, _MOST_CORNERS // len(tables))
    named = {f"{name} ({score(table):.3f})": table.thinned(most) for name, table in tables.items()}
    if len(tables) > 1:
        return named, f"In brackets: the {what}"
    return named, f"{what.capitalize()} {score(*tables.values()):.3f}"
