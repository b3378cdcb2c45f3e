"""Scoring each fold with a model that never saw it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from fitline.design.arrays import Floats, Indices
from fitline.design.block import Block
from fitline.design.random import uniform
from fitline.metrics import ThresholdTable
from fitline.study.fitting import Fitter
from fitline.study.folds import group_codes
from fitline.study.model import Model
from fitline.study.prepared import Prepared
from fitline.study.result import HeldOut, Scores, Validation
from fitline.study.rows import seed_for
from fitline.study.scoring import (
    RANKING_SCORES,
    ClassTally,
    baseline_estimates,
    row_losses,
    skill,
    tally,
)
from fitline.study.verdict import LEAST_SKILL, PLAIN_SKILL

COVERAGE = 0.9
_SHOWN_ROWS = 2_000
_SHOWN_THRESHOLDS = 1_800


@dataclass(frozen=True)
class Predictions:
    """Every held-out row of the sample, without its columns."""

    rows: Block
    estimates: Floats
    baseline: Floats
    units: Indices  # rows that are not independent of one another share a number
    table_rows: Indices  # their numbers among the table's data rows, from 0


def hold_out(data: Prepared, fitter: Fitter) -> Predictions | None:
    rows = data.sample.rows
    present = set(np.unique(rows.fold).tolist())
    splits = data.folds.within(data.folds.everything & present)
    if not splits:
        return None
    fits = fitter.on_folds([split.training for split in splits])
    places = [np.flatnonzero(rows.fold == split.held_out) for split in splits]
    pairs = [(fit.model, at) for fit, at in zip(fits, places, strict=True)]
    estimates = np.concatenate([model.estimates(data.X.T[:, at].T) for model, at in pairs])
    baseline = np.concatenate([baseline_estimates(model, len(at)) for model, at in pairs])
    order = np.argsort(np.concatenate(places))
    kept = np.concatenate(places)[order]
    units = data.distinct if data.folds.copies else np.arange(len(rows))
    units = units if data.roles.group is None else group_codes(rows)
    scored = rows.with_columns(rows.y)[kept]
    table_rows = scored.row_numbers() // data.stride
    return Predictions(scored, estimates[order], baseline[order], units[kept], table_rows)


def validate(found: Predictions, model: Model, method: str) -> Validation:
    rows = found.rows
    scores, fold_scores, total = _scores(model, rows, found.estimates)
    baseline, fold_baselines, _ = _scores(model, rows, found.baseline)
    skills = list(map(skill, fold_scores, fold_baselines))
    gain, is_plain = skill(scores, baseline), len(skills) > 2 and min(skills) > PLAIN_SKILL
    # A few huge misses can hide a large gain in squared error, but not one in absolute error.
    is_plain = is_plain or (gain > PLAIN_SKILL and _gain_is_significant(found, power=0.5))
    beats = gain > LEAST_SKILL and (is_plain or _gain_is_significant(found))
    confusion = thresholds = None
    if isinstance(total, ClassTally):
        confusion = total.confusion
        thresholds = None if model.positive is None else _threshold_table(found, model)
    spread = {key: _spread([each[key] for each in fold_scores]) for key in scores}
    sample = _shown(found, model)
    return Validation(
        method,
        len(rows),
        scores,
        spread,
        fold_scores,
        baseline,
        beats,
        sample,
        confusion,
        thresholds,
    )


def interval(found: Predictions, is_log: bool) -> tuple[float, float]:
    """Quantiles of the held-out errors, moved outwards a little where the errors are few."""
    actual, estimates = found.rows.y, found.estimates
    errors = actual / np.maximum(estimates, 1e-300) if is_log else actual - estimates
    count = len(np.unique(found.units))
    tail = max(0.0, 1 - (1 + COVERAGE) / 2 * (1 + 0.5 / count))
    low, high = np.quantile(
        errors, [tail, 1 - tail], weights=found.rows.weight, method="inverted_cdf"
    )
    return min(float(low), float(is_log)), max(float(high), float(is_log))


def _scores(model: Model, rows: Block, estimates: Floats) -> tuple[Scores, list[Scores], Any]:
    """Over all rows, in each fold, and the tally of all rows."""
    folds = [rows.fold == fold for fold in np.unique(rows.fold)]
    tallies = [tally(model, rows.y[at], estimates[at], rows.weight[at]) for at in folds]
    total: Any = reduce(add, tallies)
    scores, each = total.scores(), [part.scores() for part in tallies]
    if not model.classes and total.errors.scatter:  # a small fold's own variance is unsteady
        for fold in each:
            fold["r2"] = 1 - fold["rmse"] ** 2 * total.errors.weight / float(total.errors.scatter)
    # Each fold has its own model, and ranking rows across models would measure their differences.
    for key in scores.keys() & RANKING_SCORES:
        defined = [fold[key] for fold in each if not math.isnan(fold[key])]
        scores[key] = float(np.mean(defined)) if defined else scores[key]
    return scores, each, total


def _spread(values: list[float]) -> float:
    defined = [value for value in values if not math.isnan(value)]
    return float(np.std(defined, ddof=1)) if len(defined) > 1 else math.nan


def _gain_is_significant(found: Predictions, power: float = 1.0) -> bool:
    """Whether the mean gain in this power of the loss exceeds two standard errors."""
    actual, weight = found.rows.y, found.rows.weight
    gains = (
        row_losses(actual, found.baseline) ** power - row_losses(actual, found.estimates) ** power
    )
    gains /= np.abs(gains).max()
    deviations = np.bincount(found.units, weight * (gains - np.average(gains, weights=weight)))
    return bool(weight @ gains > 2 * np.linalg.norm(deviations))


def _threshold_table(found: Predictions, model: Model) -> ThresholdTable:
    positive, rows = model.classes.index(model.positive), found.rows
    table = ThresholdTable.from_scores(
        rows.y == positive, found.estimates[:, positive], sample_weight=rows.weight
    )
    rounded = [*np.arange(101) / 100, model.threshold or 0.0]
    kept = np.union1d(table.thinned(_SHOWN_THRESHOLDS).thresholds, rounded)[::-1]
    at = len(table) - 1 - table.thresholds[::-1].searchsorted(kept)
    calls_any = (at > 0) | np.isinf(kept)
    return ThresholdTable(kept[calls_any], table.tp[at[calls_any]], table.fp[at[calls_any]])


def _shown(found: Predictions, model: Model) -> HeldOut:
    chosen = np.sort(np.argsort(uniform(found.rows.row_numbers(), seed_for("show")))[:_SHOWN_ROWS])
    rows, estimates, numbers = found.rows[chosen], found.estimates[chosen], found.table_rows[chosen]
    if not model.classes:
        return HeldOut(numbers, rows.y, estimates, rows.weight, None)
    predicted: Any = model.decide(estimates)
    return HeldOut(numbers, rows.y.astype(np.intp), predicted, rows.weight, estimates)
