"""A model on new rows, batch by batch."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitline.design.arrays import Floats
from fitline.errors import InputError
from fitline.study.formula import Factor, Number
from fitline.study.model import Model, class_codes
from fitline.study.result import Scores
from fitline.study.scoring import baseline_estimates, row_losses, skill, tally
from fitline.study.verdict import LEAST_SKILL, PLAIN_SKILL, verdict
from fitline.study.wording import counted, percent, series
from fitline.tables import UNSEEN, Batch, ReadOptions, read_batches
from fitline.tables.spelling import listed, shown

_EXAMPLES = 3


class Novelties:
    """Counts the values that are unlike any that the model was fitted on."""

    def __init__(self, model: Model) -> None:
        formula = self._formula = model.formula
        self._ranges = np.array([[-np.inf, np.inf]] * len(formula.columns))
        for number in formula.numbers:
            self._ranges[number.column] = number.low, number.high
        self._has_levels = np.array([field.kind == "level" for field in formula.columns])
        self._counts = np.zeros((3, len(formula.columns)), np.int64)
        self._examples: dict[int, Counter[str]] = {}

    def add(self, batch: Batch) -> None:
        X = batch.X[:, : len(self._ranges)]
        unseen = (X == UNSEEN) & self._has_levels
        outside = (self._ranges[:, 0] > X) | (self._ranges[:, 1] < X)
        self._counts += [mask.sum(axis=0) for mask in (unseen, outside, np.isnan(X))]
        for j in np.flatnonzero(unseen.any(axis=0)).tolist():
            if j not in self._examples:
                self._examples[j] = Counter(
                    batch.texts(j, np.flatnonzero(unseen[:, j])[:100].tolist())
                )

    def notes(self) -> list[str]:
        formula, (unseen, outside, missing) = self._formula, self._counts.copy()
        parts: list[Number | Factor] = [*formula.numbers, *formula.factors]
        for part in parts:
            if part.missing is not None:
                missing[part.column] = 0
        held = any(outside[number.column] for number in formula.numbers if number.held)
        notes = (
            (unseen, "unseen level", "treated as a rare or average level"),
            (
                outside,
                "value",
                "outside the training range, so less certain"
                + " (curves and long tails level off)" * held,
            ),
            (missing, "value", "missing where training had none, and taken as average"),
        )
        return [
            f"{counted(counts.sum(), noun)} {what}: {self._where(counts, counts is unseen)}."
            for counts, noun, what in notes
            if counts.any()
        ]

    def _where(self, counts: NDArray[Any], with_examples: bool) -> str:
        places = []
        for j in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist():
            places.append(f"{counts[j]:,} in {self._formula.columns[j].name}")
            if with_examples:
                places[-1] += (
                    f" ({listed([text for text, _ in self._examples[j].most_common(_EXAMPLES)])})"
                )
        return series(places)


def predict_batches(
    model: Model, data: Any, options: ReadOptions, novelties: Novelties
) -> Iterator[tuple[Batch, dict[str, NDArray[Any]]]]:
    for batch in read_batches(data, model.formula.columns, options):
        novelties.add(batch)
        yield batch, model.outputs(_estimates(model, batch))


def _estimates(model: Model, batch: Batch) -> Floats:
    with np.errstate(all="ignore"):
        estimates = model.estimates(batch.X[:, : len(model.formula.columns)])
    if len(faults := np.argwhere(~np.isfinite(estimates))):
        raise InputError(
            f"Data row {batch.index[faults[0, 0]] + 1:,} has a value so large that its prediction "
            "overflows. Correct or empty that cell."
        )
    return estimates


@dataclass(frozen=True)
class Evaluation:
    """A saved model's scores on a table that has the target."""

    task: str
    rows_used: int
    verdict: str
    scores: Scores
    baseline: Scores  # of the training rows' mean or class shares
    notes: list[str]


def evaluate(model: Model, data: Any, options: ReadOptions) -> Evaluation:
    novelties, totals, counts = Novelties(model), list[Any](), Counter[str]()
    gain = gain_size = 0.0  # over the baseline: the rows' sum, and its standard error
    for batch in read_batches(data, [*model.formula.columns, model.target], options):
        novelties.add(batch)
        actual = _actual(model, batch)
        known = ~np.isnan(actual)
        actual, estimates = actual[known], _estimates(model, batch)[known]
        counts.update(read=len(known), used=len(actual))
        if not len(actual):
            continue
        if model.interval:
            bounds = model.outputs(estimates)
            counts["covered"] += int(
                ((bounds["lower"] <= actual) & (actual <= bounds["upper"])).sum()
            )
        idle = baseline_estimates(model, len(actual))
        gains = row_losses(actual, idle) - row_losses(actual, estimates)
        gain, gain_size = gain + gains.sum(), math.hypot(gain_size, np.linalg.norm(gains))
        parts = [tally(model, actual, estimates), tally(model, actual, idle)]
        totals = [a + b for a, b in zip(totals, parts, strict=True)] if totals else parts
    if not totals:
        raise InputError(
            f"No row has a value for the target {shown(model.target.name)}, so there is nothing "
            "to score. Fill it in, or use 'fitline predict'."
        )
    scores, baseline = (total.scores() for total in totals)
    notes = novelties.notes()
    if model.interval:
        notes.insert(
            0,
            f"The 90% intervals hold {percent(counts['covered'] / counts['used'])} of these rows.",
        )
    if skipped := counts["read"] - counts["used"]:
        notes.append(f"Left out {counted(skipped, 'row')} with no target.")
    rows = counted(counts["used"], "row")
    beats = skill(scores, baseline) > (LEAST_SKILL if gain > 2 * gain_size else PLAIN_SKILL)
    opening = verdict(model, scores, baseline, beats, rows)
    return Evaluation(model.task, counts["used"], opening, scores, baseline, notes)


def _actual(model: Model, batch: Batch) -> Floats:
    if not model.classes:
        return batch.X[:, -1]
    codes = class_codes(batch.X[:, -1], model.target, model.classes)
    if len(strangers := np.flatnonzero(codes == UNSEEN)):
        (label,) = batch.texts(batch.X.shape[1] - 1, [strangers[0]])
        raise InputError(
            f"The target {shown(model.target.name)} is {shown(label)} in data row "
            f"{batch.index[strangers[0]] + 1:,}, but the model knows only "
            f"{listed(list(model.classes))}. Correct or remove such rows, or refit with them."
        )
    return codes
