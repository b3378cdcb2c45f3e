"""Which charts a result gets, and how to read each."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fitline.report.charts import classes, effects, fit, thresholds, tuning
from fitline.report.charts.marks import MOST_POINTS, Spec, span
from fitline.study.result import Choice, Effect, Result, Sweep, Validation
from fitline.study.wording import day, number, percent

_MOST_EFFECTS, _MOST_SERIES = 6, 5


@dataclass(frozen=True, eq=False)
class Figure:
    title: str
    caption: str
    spec: Spec
    wide: bool = False


def by_section(result: Result) -> dict[str, list[Figure]]:
    found = result.validation
    drivers = [effect for effect in result.effects if effect.importance > 0]
    return {
        "quality": list(_quality(result, found)) if found else [],
        "threshold": list(_threshold(result, found)) if found else [],
        "influence": list(_influence(drivers)),
        "effects": list(_effects(result, drivers[:_MOST_EFFECTS])),
        "choice": list(_choice(result.choice)),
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
        spec = classes.confusion_matrix(found.confusion, result.classes)
        yield Figure(
            "Which classes get confused",
            f"Blue cells count rows that it got right, and orange ones its mistakes. {_note(spec)}",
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


def _influence(drivers: list[Effect]) -> Iterator[Figure]:
    if len(drivers) > 1:
        yield Figure(
            "Share of the influence",
            "How much of the movement in the predictions comes from each column.",
            effects.influence([e.column for e in drivers], [e.importance for e in drivers]),
        )


def _effects(result: Result, drivers: list[Effect]) -> Iterator[Figure]:
    """They share one scale, so that a small effect looks small."""
    shown = [_series(result, effect) for effect in drivers]
    ends = span(np.concatenate([[], *(curve for one in shown for curve in one.values())]), 0.06)
    axis = f"Predicted {result.target}"
    if result.classes:
        axis = "Probability" if result.positive is None else f"Probability of “{result.positive}”"
        ends = 0.0, min(ends[1], 1.0)
    for effect, curves in zip(drivers, shown, strict=True):
        spec = effects.effect(effect, curves, axis, ends, bool(result.classes))
        yield Figure(effect.column, f"{_effect_caption(result, effect)} {_note(spec)}", spec)


def _series(result: Result, effect: Effect) -> dict[str, np.ndarray]:
    """With many classes, those that this column moves most."""
    names = result.classes if len(result.classes) > 2 else ("",)
    moved = np.argsort(-np.ptp(effect.predictions, axis=0), kind="stable")[:_MOST_SERIES]
    return {names[k]: effect.predictions[:, k] for k in sorted(moved)}


def _effect_caption(result: Result, effect: Effect) -> str:
    k = int(np.ptp(effect.predictions, axis=0).argmax())
    curve, show = effect.predictions[:, k], percent if result.classes else number
    subject = "The prediction"
    if result.classes:
        subject = (
            f"The chance of “{result.classes[k] if result.positive is None else result.positive}”"
        )
    places = [_place(effect, value) for value in effect.values]
    first, last = sorted((curve.argmin(), curve.argmax()))
    return (
        f"{subject} goes from {show(curve[first])} {places[first]} "
        f"to {show(curve[last])} {places[last]}."
    )


def _place(effect: Effect, value: float | str) -> str:
    if isinstance(value, str):
        return f"for “{value}”"
    if effect.kind == "date":
        return f"on {day(value)}"
    return f"at {value:.0f}" if 1000 <= value < 10_000 else f"at {number(value)}"


def _choice(choice: Choice) -> Iterator[Figure]:
    measure = choice.error_name.capitalize()
    if sweep := choice.degrees:
        yield Figure(
            "Straight or curved?",
            "Degree 1 is a straight line, and higher degrees may bend. The dashed line is the choice.",
            tuning.error_by_degree(sweep.values, _errors(sweep), measure, sweep.chosen),
        )
    if (sweep := choice.alphas) and np.count_nonzero(sweep.values) > 1:
        chosen = "The dashed line is the choice." if sweep.chosen else "No penalty was needed."
        yield Figure(
            "How much restraint?",
            f"A penalty keeps the model from chasing noise, but too much blunts it. {chosen}",
            tuning.error_by_alpha(sweep.values, _errors(sweep), measure, sweep.chosen),
        )
    if (path := choice.path) and path.terms:
        yield Figure(
            "What the penalty does",
            "A stronger penalty pulls every term towards zero. Those that last are the sturdiest.",
            tuning.coefficient_path(path.alphas, path.coefs, path.terms),
        )


def _note(spec: Spec) -> str:
    return str(spec["title"].get("subtitle", ""))


def _errors(sweep: Sweep) -> dict[str, np.ndarray]:
    return {"Unseen rows": sweep.validation, "Training rows": sweep.training}
