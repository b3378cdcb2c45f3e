import json
import math
from fractions import Fraction

import numpy as np
import pytest

from fitline import InputError, metrics
from fitline.metrics import ClassCounts, UndefinedMetricWarning


def test_scores_from_four_counts():
    counts = ClassCounts(tp=45, fn=15, fp=5, tn=35)
    y, predicted = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [45, 15, 5, 35], axis=1)
    for name, right in {"accuracy": 0.8, "precision": 0.9, "recall": 0.75, "f1": 9 / 11}.items():
        assert getattr(counts, name)() == pytest.approx(right)
        assert getattr(metrics, f"{name}_score")(y, predicted) == pytest.approx(right)


def test_averages_from_counts_that_no_confusion_matrix_has():
    counts = ClassCounts(tp=[40, 30, 10], fp=[10, 20, 10], fn=[20, 10, 30])
    assert counts.f1("macro") == pytest.approx(0.57576, abs=5e-6)
    assert counts.f1("micro") == pytest.approx(0.61538, abs=5e-6)
    with pytest.raises(InputError, match="do not determine accuracy"):
        counts.accuracy()


@pytest.mark.filterwarnings("ignore:R² is undefined")
def test_field_cases(shared):
    cases = json.loads((shared / "cases" / "cases.json").read_text(encoding="utf-8"))
    cases = [case for case in cases if case["call"] in metrics.__all__]
    assert cases
    for case in cases:
        expect = case["expect"]
        args = [np.array(arg, case.get("dtype")) for arg in case["args"]]
        metric = getattr(metrics, case["call"])
        if "error_mentions" in expect:
            with pytest.raises(InputError, match="|".join(expect["error_mentions"])):
                metric(*args, **case["params"])
        elif "warning_mentions" in expect:
            with pytest.warns(UndefinedMetricWarning, match="|".join(expect["warning_mentions"])):
                metric(*args, **case["params"])
        else:
            right = pytest.approx(expect["value"], rel=case["rtol"], abs=case["atol"])
            assert metric(*args, **case["params"]) == right, case["id"]


def test_r2_far_from_zero_matches_exact_arithmetic():
    y, predicted = 1e12 + np.random.default_rng(0).normal(size=(2, 40))
    mean = sum(map(Fraction, y)) / 40
    errors = sum((Fraction(a) - Fraction(b)) ** 2 for a, b in zip(y, predicted, strict=True))
    exact = 1 - errors / sum((Fraction(a) - mean) ** 2 for a in y)
    assert metrics.r2_score(y, predicted) == pytest.approx(float(exact), rel=1e-14)


@pytest.mark.parametrize(
    ("name", "args", "options", "value"),
    [
        ("roc_auc_score", ([1, 1], [0.2, 0.4]), {}, math.nan),
        ("roc_auc_score", ([0, 1], [0.2, 0.4]), {"sample_weight": [0, 1]}, math.nan),
        ("average_precision_score", ([0, 0], [0.2, 0.4]), {}, 0),
        ("precision_score", ([0, 1], [0, 0]), {}, 0),
        ("recall_score", ([0, 0], [0, 1]), {}, 0),
        ("f1_score", ([0, 0], [0, 0]), {}, 0),
        ("r2_score", ([1], [2]), {}, math.nan),
        ("r2_score", ([0.1] * 3, [0.1] * 3), {}, 1),
        ("r2_score", ([7, 0.1, 0.1], [0, 0.1, 0.2]), {"sample_weight": [0, 0.3, 0.7]}, 0),
        ("r2_score", ([0.1] * 3, [0.2] * 3), {"force_finite": False}, -math.inf),
    ],
)
def test_undefined_metrics_say_so_at_the_callers_line(name, args, options, value):
    with pytest.warns(UndefinedMetricWarning, match="undefined") as said:
        np.testing.assert_equal(getattr(metrics, name)(*args, **options), value)
    assert said[0].filename == __file__


@pytest.mark.filterwarnings("error")
def test_a_chosen_zero_division_is_quiet():
    assert metrics.precision_score([0, 1], [0, 0], zero_division=1) == 1
    assert metrics.f1_score([0, 1], [0, 0]) == 0
