"""Sums of blocks, some empty, weightless or lacking a class, equal those of the whole."""

import operator
import pickle
from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from metrics.samples import assert_close, generators, some_labels, some_scores

from fitline import metrics
from fitline.metrics import ClassCounts, ErrorSums, LogLossSum, ThresholdTable

N = 40


def merged(rng, build, *arrays, **options):
    weights = np.r_[1, rng.integers(0, 3, N - 1)] / 4
    cuts = np.sort([0, 2, 2, 3, *rng.integers(N, size=4)])
    blocks = zip(*(np.split(a, cuts) for a in (*arrays, weights)), strict=True)
    parts = [build(*block, sample_weight=w, **options) for *block, w in blocks]
    return reduce(operator.add, pickle.loads(pickle.dumps(parts))), {"sample_weight": weights}


@given(generators)
def test_errors(rng):
    y, predicted = 1e9 + rng.normal(size=(2, N))
    sums, weights = merged(rng, ErrorSums.from_predictions, y, predicted)
    assert_close(sums.r2(), metrics.r2_score(y, predicted, **weights))
    assert_close(sums.rmse(), metrics.root_mean_squared_error(y, predicted, **weights))
    assert_close(sums.mae(), metrics.mean_absolute_error(y, predicted, **weights))


@given(generators)
def test_a_constant_target_stays_constant(rng):
    sums, _ = merged(rng, ErrorSums.from_predictions, np.full(N, 0.1), rng.random(N))
    assert sums.scatter == 0


@given(generators)
def test_class_counts_and_log_loss(rng):
    classes, y = some_labels(rng, 4, N)
    p = rng.dirichlet(np.ones(4), N)
    predicted = classes[p.argmax(axis=1)]
    counts, weights = merged(rng, ClassCounts.from_labels, y, predicted)
    assert counts.labels.tolist() == classes.tolist()
    assert_close(counts.accuracy(), metrics.accuracy_score(y, predicted, **weights))
    f1 = metrics.f1_score(y, predicted, average=None, zero_division=0, **weights)
    assert_close(counts.f1(None, zero_division=0), f1)
    sums, weights = merged(rng, LogLossSum.from_probabilities, y, p, labels=classes)
    assert_close(sums.log_loss(), metrics.log_loss(y, p, **weights))


@given(generators)
def test_threshold_tables(rng):
    classes, y = some_labels(rng, rng.integers(2, 4), N)
    scores = some_scores(rng, N)
    table, weights = merged(rng, ThresholdTable.from_scores, y == classes[0], scores)
    whole = ThresholdTable.from_scores(y, scores, pos_label=classes[0], **weights)
    assert_close(vars(table), vars(whole))


def test_given_counts_merge_by_label():
    counts = ClassCounts([1, 2], [3, 4], [5, 6], labels=["b", "a"])
    counts += ClassCounts([10, 20], [0, 0], [0, 0], labels=["c", "b"])
    assert dict(zip(counts.labels, counts.tp, strict=True)) == {"a": 2, "b": 21, "c": 10}


@given(generators)
def test_thinning_keeps_true_rows_and_both_ends(rng):
    table = ThresholdTable.from_scores(rng.random(200) < rng.random() ** 3, some_scores(rng, 200))
    most = rng.integers(4, 50)
    thin = table.thinned(most)
    assert len(thin) <= most
    assert (thin.positives, thin.negatives) == (table.positives, table.negatives)
    assert all(thin.at(t) == table.at(t) for t in [np.inf, *thin.thresholds])


@pytest.mark.parametrize("rate", [0.5, 0.01])
def test_thinning_after_every_block_keeps_the_areas(rate):
    rng = np.random.default_rng(0)
    y = rng.random((100, 2000)) < rate
    scores = rng.normal(size=y.shape) + 2 * y
    tables = map(ThresholdTable.from_scores, y, scores)
    thin = reduce(lambda a, b: (a + b).thinned(10_000), tables)
    whole = ThresholdTable.from_scores(y.ravel(), scores.ravel())
    step = 4 / 10_000  # the most of a class's weight that lies between two kept thresholds
    assert thin.roc_auc() == pytest.approx(whole.roc_auc(), abs=step / 2)
    assert thin.average_precision() == pytest.approx(whole.average_precision(), abs=1e-3)


def test_calibration_from_a_table():
    rng = np.random.default_rng(0)
    y, p = rng.integers(0, 2, 200), rng.random(200).round(2)
    curve = ThresholdTable.from_scores(y, p).calibration_curve(10)
    assert_close(curve, metrics.calibration_curve(y, p, n_bins=10))
