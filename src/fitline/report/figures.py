"""Which charts a result gets, and how to read each."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from fitline.design.arrays import Floats
from fitline.report.charts import confusion, fit, thresholds, tuning
from fitline.report.charts.marks import MOST_POINTS
from fitline.report.drivers import driver_figures
from fitline.report.figure import Figure, note_of
from fitline.study.result import Result, Sweep, Validation
from fitline.study.wording import number


def by_section(result: Result) -> dict[str, list[Figure]]:
    found = result.validation
    return {
        "quality": list(_quality(result, found)) if found else [],
        "threshold": list(_threshold(result, found)) if found else [],
        "drivers": list(driver_figures(result)),
        "choice": list(_choice(result)),
    }


def _quality(result: Result, found: Validation) -> Iterator[Figure]:
    if found.confusion is None:
        outcomes = found.sample.actual, found.sample.predicted, result.target
        dot = "Each dot is a row" + " of a sample" * (found.n_rows > MOST_POINTS)
        yield Figure(
            "Predicted against actual",
            f"{dot}. The closer it lies to the dashed line, the better its prediction.",
            fit.predicted_vs_actual(*outcomes),
        )
        yield Figure(
            "Where the errors fall",
            "An even band is healthy. A bend or a funnel is a pattern that the model misses.",
            fit.residuals(*outcomes),
        )
    elif found.thresholds is None:
        spec = confusion.confusion_matrix(found.confusion, result.classes)
        yield Figure(
            "Which classes get confused",
            f"Blue cells count the rows it got right, orange ones its mistakes. {note_of(spec)}",
            spec,
            wide=len(result.classes) > 8,
        )
    elif found.thresholds.positives and found.thresholds.negatives:
        table, positive = {"": found.thresholds}, f"“{result.positive}”"
        yield Figure(
            "Cases found against false alarms (ROC)",
            f"The nearer the top left corner, the better it tells {positive} from the rest. "
            "The dashed line is guessing.",
            thresholds.roc_curve(table),
        )
        yield Figure(
            "Precision against recall",
            f"The more of the {positive} rows it must find, the fewer of its calls are right. "
            "The dashed line is guessing.",
            thresholds.precision_recall_curve(table),
        )
        yield Figure(
            "Are its probabilities honest?",
            f"Of the rows given a 30% chance, 30% should turn out {positive}. "
            "Then the dots follow the dashed line.",
            thresholds.calibration_curve(table, int(np.clip(found.n_rows // 30, 3, 10))),
        )


def _threshold(result: Result, found: Validation) -> Iterator[Figure]:
    if found.thresholds is not None and result.model.threshold is not None:
        costs = result.cost_fp, result.cost_fn
        yield Figure(
            "What the mistakes cost",
            f"A false alarm costs {number(costs[0])} and a miss costs {number(costs[1])}. "
            "Set your own prices with --cost-fp and --cost-fn.",
            thresholds.threshold_cost(found.thresholds, *costs, result.model.threshold),
        )


def _choice(result: Result) -> Iterator[Figure]:
    choice = result.choice
    measure = choice.error_name.capitalize().replace("Mean squared", "RMS")
    power = 0.5 if measure.startswith("RMS") else 1  # the root is in the target's own units

    def errors(sweep: Sweep) -> dict[str, Floats]:
        return {"Unseen rows": sweep.validation**power, "Training rows": sweep.training**power}

    if (sweep := choice.degrees) and np.ptp(sweep.validation):
        yield Figure(
            "Straight or curved?",
            "Degree 1 is straight, and higher degrees may bend. The dashed line is the choice.",
            tuning.error_by_degree(sweep.values, errors(sweep), measure, sweep.chosen),
        )
    if (sweep := choice.alphas) and np.count_nonzero(sweep.values) > 1:
        chosen = "The dashed line is the choice." if sweep.chosen else "No penalty was needed."
        yield Figure(
            "How much restraint?",
            f"A penalty keeps the model from chasing noise, but too much blunts it. {chosen}",
            tuning.error_by_alpha(sweep.values, errors(sweep), measure, sweep.chosen),
        )
    if (path := choice.path) and path.terms:
        terms = f"the terms for “{result.classes[0]}”" if len(result.classes) > 2 else "the terms"
        yield Figure(
            "What the penalty does",
            f"A stronger penalty pulls {terms} towards zero. Those that last are the sturdiest.",
            tuning.coefficient_path(path.alphas, path.coefs, path.terms),
        )
