"""Areas under the ROC and precision-recall curves, from cumulative counts."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from fitline.design.arrays import Floats
from fitline.errors import InputError
from fitline.metrics.inputs import check_not_empty
from fitline.metrics.passes import over_rows
from fitline.metrics.tally import Tally
from fitline.metrics.undefined import warn_undefined


def roc_part(tally: Tally) -> tuple[float, float, float]:
    """A range of scores' pairs in the right order (ties count half), positives and negatives."""
    _, tp, fp = tally
    twice = tp[0] * fp[0] + ((fp[1:] - fp[:-1]) * (tp[1:] + tp[:-1])).sum()
    return float(twice) / 2, float(tp[-1]), float(fp[-1])


def roc_area(parts: Iterable[tuple[float, float, float]]) -> float:
    """The share of positive-negative pairs in the right order, from ranges of falling scores."""
    pairs = positives = negatives = 0.0
    for pairs_within, more_positives, more_negatives in parts:
        pairs += pairs_within + positives * more_negatives
        positives += more_positives
        negatives += more_negatives
    check_not_empty(positives + negatives)
    return min(pairs / (positives * negatives), 1.0) if positives and negatives else one_class()


def partial_roc_area(tp: Floats, fp: Floats, max_fpr: float) -> float:
    """The area up to `max_fpr`, scaled so that chance is 0.5 and the best 1 (McClish, 1989)."""
    if not 0 < max_fpr <= 1:
        raise InputError(f"max_fpr={max_fpr} is not possible. Use a rate above 0 and up to 1.")
    check_not_empty(tp[-1] + fp[-1])
    if not (tp[-1] and fp[-1]):
        return one_class()
    limit = max_fpr * fp[-1]
    stop = fp.searchsorted(limit)
    reached = np.interp(limit, fp[stop - 1 : stop + 1], tp[stop - 1 : stop + 1])
    pairs = roc_part(Tally(None, np.append(tp[:stop], reached), np.append(fp[:stop], limit)))[0]
    chance = max_fpr**2 / 2
    return float(1 + (pairs / (tp[-1] * fp[-1]) - chance) / (max_fpr - chance)) / 2


def precision_area(tp: Floats, fp: Floats) -> float:
    """Σ gain in recall × precision, for counts that start at zero."""
    check_not_empty(tp[-1] + fp[-1])
    if not tp[-1]:
        warn_undefined("y_true has no positive class: average precision is undefined, set to 0.")
        return 0.0

    def part(rows: slice) -> float:
        after = slice(rows.start + 1, rows.stop + 1)
        precision = tp[after] / (tp[after] + fp[after])
        return float((precision * (tp[after] - tp[rows])).sum())

    return min(sum(over_rows(part, len(tp) - 1)) / float(tp[-1]), 1.0)


def one_class() -> float:
    warn_undefined("Only one class is present in y_true. ROC AUC is undefined, and is set to NaN.")
    return math.nan
