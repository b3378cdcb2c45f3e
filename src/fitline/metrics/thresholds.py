"""The counts at every threshold, and the curves, areas and best thresholds that follow."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.design.arrays import EPS, Array, Floats
from fitline.errors import InputError
from fitline.metrics.areas import partial_roc_area, precision_area, roc_area, roc_part
from fitline.metrics.counts import ClassCounts
from fitline.metrics.inputs import as_scores, as_weights, check_not_empty, check_vector
from fitline.metrics.labels import positive_label, read_single_labels
from fitline.metrics.passes import mapped, over_rows
from fitline.metrics.probability import calibration_curve
from fitline.metrics.tally import Tally, over_tallies, tally_weights
from fitline.metrics.undefined import warn_undefined


@dataclass(frozen=True)
class OperatingPoint:
    """What happens when rows with score ≥ `threshold` are called positive."""

    threshold: float
    tp: float
    fp: float
    fn: float
    tn: float

    @property
    def counts(self) -> ClassCounts:
        """For `precision()`, `recall()`, `f1()` and `accuracy()` at this threshold."""
        return ClassCounts(self.tp, self.fp, self.fn, self.tn)

    def cost(self, cost_fp: float, cost_fn: float) -> float:
        return cost_fp * self.fp + cost_fn * self.fn


@dataclass(frozen=True, eq=False)
class ThresholdTable:
    """Weighted true and false positives when rows with score ≥ threshold are called positive.

    Thresholds fall from infinity, where nothing is positive, through every distinct score.
    Tables of separate rows merge with `+`. Among equally good thresholds the highest wins.
    """

    thresholds: Floats
    tp: Floats
    fp: Floats

    @classmethod
    def from_scores(
        cls, y_true: Any, y_score: Any, *, pos_label: Any = None, sample_weight: Any = None
    ) -> ThresholdTable:
        true = read_single_labels(y_true, "y_true")
        scores = as_scores(y_score, "y_score", true.n_rows)
        check_vector(scores, "y_score")
        label = positive_label(true.classes, pos_label)
        return tabulate(true.equal_to(label), scores, as_weights(sample_weight, true.n_rows))

    @property
    def positives(self) -> float:
        return float(self.tp[-1])

    @property
    def negatives(self) -> float:
        return float(self.fp[-1])

    @property
    def fn(self) -> Floats:
        return self.positives - self.tp

    @property
    def tn(self) -> Floats:
        return self.negatives - self.fp

    def __len__(self) -> int:
        return len(self.thresholds)

    def __add__(self, other: ThresholdTable) -> ThresholdTable:
        both = self._steps(), other._steps()
        scores, positives, negatives = map(np.concatenate, zip(*both, strict=True))
        if not len(scores):
            return self
        return _joined([tally_weights(scores, positives, negatives)], len(scores))

    def thinned(self, max_rows: int) -> ThresholdTable:
        """At most `max_rows` of the thresholds, spread evenly over each class's weight.

        The counts at those kept are unchanged. Rows between them take the next lower as score.
        """
        if max_rows < 4:
            raise InputError(f"max_rows={max_rows} is too few for a curve. Use 4 or more.")
        if len(self) <= max_rows:
            return self
        shares = np.linspace(0, 1, max_rows // 4 + 1)[1:]
        reached = np.concatenate([c.searchsorted(shares * c[-1]) for c in (self.tp, self.fp)])
        # Keeping the row before each too stops a large tie from swallowing its neighbours.
        rows = np.unique([0, *np.maximum(np.sort(reached)[:-1] - 1, 0), *reached])
        return ThresholdTable(self.thresholds[rows], self.tp[rows], self.fp[rows])

    def at(self, threshold: float) -> OperatingPoint:
        """The counts at any threshold."""
        if math.isnan(threshold):
            raise InputError("The threshold is NaN. Pass a number.")
        return self._point(len(self) - 1 - self.thresholds[::-1].searchsorted(threshold), threshold)

    def best_for_costs(self, cost_fp: float = 1.0, cost_fn: float = 1.0) -> OperatingPoint:
        """The threshold with the least cost_fp · FP + cost_fn · FN."""
        if not (0 <= cost_fp < math.inf and 0 <= cost_fn < math.inf and cost_fp + cost_fn):
            raise InputError("Costs must be finite, 0 or more, and not both 0.")
        return self._best(-(cost_fp * self.fp + cost_fn * self.fn))

    def best_for_f1(self) -> OperatingPoint:
        """The threshold with the greatest F1."""
        self._check_positives()
        return self._best(self.tp / (self.tp + self.fp + self.positives))

    def best_for_precision(self, at_least: float) -> OperatingPoint:
        """The greatest recall among thresholds with at least this precision."""
        precision = self._precision(at_least)
        allowed = (precision >= at_least * (1 - 4 * EPS)) & (self.tp > 0)
        if not allowed.any():
            raise InputError(
                f"No threshold reaches precision {at_least}. Ask for {precision.max()} or less."
            )
        return self._best(np.where(allowed, self.tp, -1))

    def best_for_recall(self, at_least: float) -> OperatingPoint:
        """The greatest precision among thresholds with at least this recall."""
        precision = self._precision(at_least)
        allowed = self.tp >= at_least * self.positives * (1 - 4 * EPS)
        return self._best(np.where(allowed, precision, -1))

    def roc_auc(self, max_fpr: float | None = None) -> float:
        """The area under the ROC curve; with `max_fpr`, McClish's standardised partial area."""
        if max_fpr is None:
            return roc_area([roc_part(Tally(self.thresholds, self.tp, self.fp))])
        return partial_roc_area(self.tp, self.fp, max_fpr)

    def average_precision(self) -> float:
        """Precision averaged over the positives, with no interpolation."""
        return precision_area(self.tp, self.fp)

    def roc_curve(self, drop_intermediate: bool = True) -> tuple[Floats, Floats, Floats]:
        """False positive rates, true positive rates and thresholds."""
        check_not_empty(len(self) - 1)
        rows = self._corners(_bends) if drop_intermediate else None
        for total, kind, rate in (
            (self.negatives, "negative", "false"),
            (self.positives, "positive", "true"),
        ):
            if not total:
                warn_undefined(
                    f"y_true has no {kind} samples: the {rate} positive rate is undefined."
                )
        return (
            _picked(self.fp, rows, self.negatives or math.nan),
            _picked(self.tp, rows, self.positives or math.nan),
            _picked(self.thresholds, rows),
        )

    def precision_recall_curve(
        self, drop_intermediate: bool = False
    ) -> tuple[Floats, Floats, Floats]:
        """Precisions, recalls and rising thresholds. The last point, (1, 0), has no threshold."""
        check_not_empty(len(self) - 1)
        rows = self._corners(_gains) if drop_intermediate else slice(None)
        tp, fp = self.tp[rows], self.fp[rows]
        precision = mapped(_precision, float, tp, fp)
        recall = _picked(tp, None, self.positives or 1)
        if not self.positives:
            warn_undefined("y_true has no positive class: recall is undefined, and is set to 1.")
            recall[1:] = 1
        precision[0] = 1
        return precision[::-1], recall[::-1], self.thresholds[rows][:0:-1]

    def calibration_curve(
        self, n_bins: int = 5, strategy: str = "uniform"
    ) -> tuple[Floats, Floats]:
        """The share of positives and the mean score in each bin. Scores must be probabilities."""
        scores, positives, negatives = self._steps()
        return calibration_curve(
            np.repeat([1, 0], len(scores)),
            np.tile(scores, 2),
            n_bins=n_bins,
            strategy=strategy,
            sample_weight=np.concatenate([positives, negatives]),
        )

    def _steps(self) -> tuple[Floats, Floats, Floats]:
        """Each score, with the weight of positives and of negatives that have it."""
        return self.thresholds[1:], np.diff(self.tp), np.diff(self.fp)

    def _corners(self, matters: Any) -> Array:
        """The first two rows, the last, and those that `matters` picks given their neighbours."""

        def inner(rows: slice) -> Array:
            around = slice(rows.start + 1, rows.stop + 3)
            return matters(self.tp[around], self.fp[around]).nonzero()[0] + (rows.start + 2)

        if len(self) <= 3:
            return np.arange(len(self))
        return np.concatenate([(0, 1), *over_rows(inner, len(self) - 3), (len(self) - 1,)])

    def _precision(self, at_least: float) -> Floats:
        if not 0 <= at_least <= 1:
            raise InputError(f"at_least={at_least} is not a share. Use a number from 0 to 1.")
        self._check_positives()
        return _precision(self.tp, self.fp)

    def _check_positives(self) -> None:
        if not self.positives:
            raise InputError("y_true has no positives, so no threshold is best. Check pos_label.")

    def _best(self, merit: Floats) -> OperatingPoint:
        check_not_empty(len(self) - 1)
        best = merit.max()
        row = (merit >= best - 4 * EPS * abs(best)).argmax()  # rounding must not break a tie
        return self._point(row, self.thresholds[row])

    def _point(self, row: Any, threshold: float) -> OperatingPoint:
        tp, fp = float(self.tp[row]), float(self.fp[row])
        return OperatingPoint(float(threshold), tp, fp, self.positives - tp, self.negatives - fp)


def tabulate(positive: Array, scores: Array, weights: Array | None) -> ThresholdTable:
    """The table for checked arrays."""
    return _joined(over_tallies(lambda tally: tally, positive, scores, weights), len(scores))


def _joined(tallies: Any, most_rows: int) -> ThresholdTable:
    thresholds, tp, fp = (np.empty(most_rows + 1) for _ in range(3))
    thresholds[0], tp[0], fp[0] = np.inf, 0, 0
    end = 1
    for tally in tallies:
        rows = slice(end, end + len(tally.scores))
        thresholds[rows] = tally.scores
        np.add(tally.tp, tp[end - 1], out=tp[rows])
        np.add(tally.fp, fp[end - 1], out=fp[rows])
        end = rows.stop
    if 2 * end < most_rows:  # a view would keep the unused room alive
        return ThresholdTable(thresholds[:end].copy(), tp[:end].copy(), fp[:end].copy())
    return ThresholdTable(thresholds[:end], tp[:end], fp[:end])


def _precision(tp: Floats, fp: Floats) -> Floats:
    called = tp + fp
    called[0] = called[0] or 1  # only the first row of a table calls nothing positive
    return np.divide(tp, called, out=called)


def _picked(values: Floats, rows: Array | None, total: float = 1.0) -> Array:
    if rows is None:
        return mapped(lambda piece: piece / total, float, values)
    return mapped(lambda piece: values.take(piece) / total, float, rows)


def _bends(tp: Floats, fp: Floats) -> Array:
    up, across = tp[1:] - tp[:-1], fp[1:] - fp[:-1]
    return (up[1:] != up[:-1]) | (across[1:] != across[:-1])


def _gains(tp: Floats, fp: Floats) -> Array:
    return tp[2:] != tp[:-2]
