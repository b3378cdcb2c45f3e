"""A model's scores, from tallies that merge."""

from __future__ import annotations

import math
from dataclasses import dataclass
from operator import add

import numpy as np

from fitline.design.arrays import Floats, Indices
from fitline.metrics import ClassCounts, ErrorSums, LogLossSum, ThresholdTable
from fitline.study.model import Model
from fitline.study.result import Scores

RANKING_SCORES = ("roc_auc", "average_precision")
_MOST_THRESHOLDS = 200_000  # over all classes; beyond it, areas are approximate


@dataclass(frozen=True)
class NumberTally:
    errors: ErrorSums

    def __add__(self, other: NumberTally) -> NumberTally:
        return NumberTally(self.errors + other.errors)

    def scores(self) -> Scores:
        errors = self.errors
        return {
            "r2": errors.r2() if errors.scatter else math.nan,
            "rmse": errors.rmse(),
            "mae": errors.mae(),
        }


@dataclass(frozen=True)
class ClassTally:
    loss: LogLossSum
    confusion: Floats  # actual × predicted
    rankings: list[ThresholdTable]  # of the positive class, or of each against the rest

    def __add__(self, other: ClassTally) -> ClassTally:
        most = _MOST_THRESHOLDS // len(self.rankings)
        rankings = [table.thinned(most) for table in map(add, self.rankings, other.rankings)]
        return ClassTally(self.loss + other.loss, self.confusion + other.confusion, rankings)

    def scores(self) -> Scores:
        right = self.confusion.diagonal()
        called, actual = self.confusion.sum(axis=0), self.confusion.sum(axis=1)
        seen = called + actual > 0
        counts = ClassCounts(right[seen], (called - right)[seen], (actual - right)[seen])
        ranked = [table for table in self.rankings if table.positives and table.negatives]
        return {
            "log_loss": self.loss.log_loss(),
            "accuracy": float(right.sum() / actual.sum()),
            "roc_auc": _mean([table.roc_auc() for table in ranked]),
            "average_precision": _mean([table.average_precision() for table in ranked]),
            "macro_f1": counts.f1("macro"),
            "micro_f1": counts.f1("micro"),
        }


Tally = NumberTally | ClassTally


def tally(model: Model, actual: Floats, estimates: Floats, weight: Floats | None = None) -> Tally:
    """`estimates` as from `Model.estimates`; the model gives only its classes and threshold."""
    if not model.classes:
        return NumberTally(ErrorSums.from_predictions(actual, estimates, sample_weight=weight))
    codes: Indices = actual.astype(np.intp)
    size = len(model.classes)
    ranked = range(size) if model.positive is None else [model.classes.index(model.positive)]
    confusion = np.bincount(codes * size + model.decide(estimates), weight, size * size)
    return ClassTally(
        LogLossSum.from_probabilities(codes, estimates, labels=range(size), sample_weight=weight),
        confusion.reshape(size, size).astype(np.float64),
        [
            ThresholdTable.from_scores(codes == k, estimates[:, k], sample_weight=weight)
            for k in ranked
        ],
    )


def baseline_of(actual: Floats, weight: Floats, n_classes: int) -> tuple[float, ...]:
    """What doing nothing predicts: the mean, or each class's share."""
    if not n_classes:
        return (float(np.average(actual, weights=weight)),)
    return tuple((np.bincount(actual.astype(np.intp), weight, n_classes) / weight.sum()).tolist())


def baseline_estimates(model: Model, n_rows: int) -> Floats:
    estimates = np.tile(model.baseline, (n_rows, 1))
    return estimates if model.classes else estimates[:, 0]


def row_losses(actual: Floats, estimates: Floats) -> Floats:
    """Squared error, or log loss."""
    if estimates.ndim == 1:
        return (actual - estimates) ** 2
    chances = estimates[np.arange(len(actual)), actual.astype(np.intp)]
    return np.asarray(-np.log(np.maximum(chances, 1e-15)))


def skill(scores: Scores, baseline: Scores) -> float:
    """The share of the baseline's squared error, or log loss, that the model removes."""
    key, power = ("rmse", 2) if "rmse" in scores else ("log_loss", 1)
    return 1 - (scores[key] / baseline[key]) ** power if baseline[key] else 0.0


def _mean(values: list[float]) -> float:
    return sum(values) / len(values) if values else math.nan
