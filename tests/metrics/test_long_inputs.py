"""Inputs long enough for pieces and threads at their real sizes."""

import numpy as np
import pytest
from metrics.samples import assert_agrees

from fitline import metrics

N = 300_001
rng = np.random.default_rng(0)
Y = rng.integers(0, 2, N)
Z = rng.normal(size=N) + Y


@pytest.mark.parametrize(
    ("scores", "weights"),
    [(Z, None), (Z.round(1), None), (np.exp(Z, dtype="f4"), None), (1e6 + Z, rng.random(N))],
)
def test_ranking(scores, weights):
    for name in ("roc_auc_score", "roc_curve", "average_precision_score"):
        assert_agrees(name, Y, scores, sample_weight=weights)


@pytest.mark.parametrize("weights", [None, np.abs(Z)])
def test_regression(weights):
    assert_agrees("r2_score", Z, Y, sample_weight=weights)
    y, predicted = np.c_[Z, Y + Z], np.c_[Y, Z / 2]
    assert_agrees("r2_score", y, predicted, sample_weight=weights, multioutput="raw_values")


def test_a_class_of_one_late_row():
    for y in (Y * 2, np.array(["no", "yes"])[Y], Y * 1e9):
        predicted = y[::-1].copy()
        y = y.copy()
        y[-2] = 1
        assert_agrees("confusion_matrix", y, predicted)


def test_more_text_labels_than_a_sample_holds():
    y, predicted = np.random.default_rng(1).integers(0, 5000, (2, 20_000)).astype("U4")
    assert_agrees("precision_recall_fscore_support", y, np.where(Y[:20_000], y, predicted))


def test_thread_count_changes_nothing(monkeypatch):
    results = set()
    for threads in "1", "2", "5":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        names = ("roc_auc_score", "average_precision_score", "r2_score")
        results.add(tuple(getattr(metrics, name)(Y, np.abs(Z)) for name in names))
    assert len(results) == 1


def test_float32_is_summed_in_float64():
    y, predicted, weights = (a.astype(np.float32) for a in (Z + 100, Y + 100, np.abs(Z)))
    exact = metrics.r2_score(y.tolist(), predicted.tolist(), sample_weight=weights.tolist())
    assert metrics.r2_score(y, predicted, sample_weight=weights) == pytest.approx(exact, rel=1e-13)


def test_integer_scores_beyond_float64_stay_apart():
    assert metrics.roc_auc_score(Y[:5000], 2**60 + Y[:5000]) == 1
