from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from metrics.samples import generators

from fitline import InputError
from fitline.metrics import ThresholdTable


@given(generators)
def test_best_thresholds_match_a_search_in_exact_arithmetic(rng):
    y, scores = np.r_[1, rng.integers(0, 2, 19)], rng.integers(0, 8, 20) / 8
    weights = rng.integers(1, 4, 20)
    table = ThresholdTable.from_scores(y, scores, sample_weight=weights)
    positives = int(weights @ y)
    counts = {
        t: (int(weights @ (y * (scores >= t))), int(weights @ ((1 - y) * (scores >= t))))
        for t in [np.inf, *np.unique(scores)]
    }

    def check(point, merit):
        assert point.threshold == max(counts, key=lambda t: (merit(*counts[t]), t))
        assert (point.tp, point.fp) == counts[point.threshold]
        assert (point.tp + point.fn, point.fp + point.tn) == (positives, weights.sum() - positives)

    def precision(tp, fp):
        return Fraction(tp, max(tp + fp, 1))

    a, b = rng.integers(1, 6, 2)
    check(table.best_for_costs(a / 10, b / 10), lambda tp, fp: -a * fp - b * (positives - tp))
    check(table.best_for_f1(), lambda tp, fp: Fraction(2 * tp, tp + fp + positives))
    least = Fraction(int(rng.integers(1, 11)), 10)
    check(
        table.best_for_recall(float(least)),
        lambda tp, fp: (tp >= least * positives, precision(tp, fp)),
    )
    if any(precision(*pair) >= least for pair in counts.values()):
        check(
            table.best_for_precision(float(least)), lambda tp, fp: (precision(tp, fp) >= least, tp)
        )
    else:
        with pytest.raises(InputError, match="No threshold reaches"):
            table.best_for_precision(float(least))


def test_counts_at_any_threshold():
    table = ThresholdTable.from_scores([0, 1, 0, 1], [0.1, 0.3, 0.5, 0.9])
    points = [table.at(t) for t in (np.inf, 1, 0.9, 0.5, 0.4, -np.inf)]
    assert [(p.tp, p.fp) for p in points] == [(0, 0), (0, 0), (1, 0), (1, 1), (1, 1), (2, 2)]
    assert table.at(0.3).counts.accuracy() == 0.75
    assert table.at(0.5).cost(2, 10) == 12


def test_choices_that_cannot_be_made():
    table = ThresholdTable.from_scores([0, 0], [0.1, 0.2])
    with pytest.raises(InputError, match="no positives"):
        table.best_for_f1()
    with pytest.raises(InputError, match="Costs"):
        table.best_for_costs(-1, 2)
    with pytest.raises(InputError, match="from 0 to 1"):
        table.best_for_recall(90)
