import inspect

import numpy as np
import pytest
from hypothesis import given
from metrics.samples import assert_agrees, generators, some_labels, some_scores, some_weights, their
from scipy import sparse

from fitline import metrics

pytestmark = pytest.mark.usefixtures("any_size")

F_SCORES = ["precision_score", "recall_score", "f1_score", "precision_recall_fscore_support"]
ERRORS = ["mean_squared_error", "root_mean_squared_error", "mean_absolute_error", "r2_score"]


def pick(rng, *options):
    return options[rng.integers(len(options))]


@pytest.mark.parametrize("name", [name for name in metrics.__all__ if name.islower()])
def test_arguments_and_defaults(name):
    ours = inspect.signature(getattr(metrics, name)).parameters
    for argument, theirs in inspect.signature(their(name)).parameters.items():
        assert ours[argument].kind == theirs.kind
        assert theirs.default in (ours[argument].default, "deprecated")


@given(generators)
def test_many_classes(rng):
    n = rng.integers(5, 60)
    classes, y = some_labels(rng, rng.integers(1, 6), n)
    predicted = rng.choice(classes[: rng.integers(1, 6)], n)
    y, predicted = pick(rng, (y, predicted), (predicted, y))
    weights = some_weights(rng, n)
    assert_agrees("accuracy_score", y, predicted, sample_weight=weights, normalize=n % 2 == 0)
    chosen = rng.permutation(np.unique([y[0], *rng.choice(classes, 2)])).astype(classes.dtype)
    options = {"sample_weight": weights, "labels": pick(rng, None, chosen)}
    normalize = pick(rng, None, "true", "pred", "all")
    assert_agrees("confusion_matrix", y, predicted, normalize=normalize, **options)
    options["zero_division"] = pick(rng, "warn", 0, 1, np.nan)
    assert_agrees("classification_report", y, predicted, output_dict=True, **options)
    options["average"] = pick(rng, None, "micro", "macro", "weighted")
    assert_agrees(pick(rng, *F_SCORES), y, predicted, **options)
    assert_agrees("fbeta_score", y, predicted, beta=pick(rng, 0, 0.5, 2, np.inf), **options)


@given(generators)
def test_two_classes(rng):
    classes, y = some_labels(rng, 2, 45)
    options = {"pos_label": rng.choice(classes), "sample_weight": some_weights(rng, 45)}
    assert_agrees(pick(rng, *F_SCORES), y, rng.choice(classes, 45), average="binary", **options)


@pytest.mark.parametrize("labels", [None, ["c", "x", "a"], ["a", "b", "c", "x"]])
@pytest.mark.parametrize("weights", [None, [1, 2, 1, 1, 3], [0.5, 2, 1, 1, 3]])
def test_report_text(labels, weights):
    options = {"labels": labels, "sample_weight": weights}
    assert_agrees("classification_report", list("aabbc"), list("abbbb"), digits=3, **options)
    assert_agrees("confusion_matrix", list("aabbc"), list("abbbb"), **options)


@pytest.mark.parametrize("weighted", [False, True])
def test_hundreds_of_classes(weighted):
    rng = np.random.default_rng(0)
    y, guess = rng.integers(5, 505, (2, 1500))
    options = {"sample_weight": rng.random(1500) if weighted else None}
    for name in ("precision_recall_fscore_support", "accuracy_score", "confusion_matrix"):
        assert_agrees(name, y, np.where(guess % 2, y, guess), **options)


@given(generators)
def test_multilabel(rng):
    y, predicted = (rng.random((2, 25, 4)) < rng.random()).astype(pick(rng, int, bool, float))
    y, predicted = (pick(rng, m, m, sparse.csr_matrix(m)) for m in (y, predicted))
    options = {"sample_weight": some_weights(rng, 25)}
    assert_agrees("accuracy_score", y, predicted, **options)
    options |= {"labels": pick(rng, None, [3, 1]), "zero_division": pick(rng, "warn", 1, np.nan)}
    assert_agrees("classification_report", y, predicted, output_dict=True, **options)


def test_rows_without_weight_do_not_define_a_samples_average():
    options = {"average": "samples", "zero_division": np.nan, "sample_weight": [0, 1]}
    assert_agrees("precision_score", [[0, 1], [0, 1]], [[1, 0], [0, 0]], **options)


@pytest.mark.parametrize("label", [-1, 0, 1, 2, True, False])
def test_brier_score_of_one_class(label):
    assert_agrees("brier_score_loss", [label, label], [0.1, 0.3])


@given(generators)
def test_curves_and_areas(rng):
    n = rng.integers(2, 80)
    classes, y = some_labels(rng, 2, n)
    scores, weights = some_scores(rng, n), some_weights(rng, n)
    options = {"pos_label": classes[rng.integers(2)], "sample_weight": weights}
    assert_agrees("average_precision_score", y, scores, **options)
    for name in ("roc_curve", "precision_recall_curve"):
        for drop in (False, True):
            assert_agrees(name, y, scores, drop_intermediate=drop, **options)
    assert_agrees("roc_auc_score", y, scores, sample_weight=weights)
    max_fpr = pick(rng, 0.1, 0.5, 1)
    assert_agrees(
        "roc_auc_score", y, scores, sample_weight=some_weights(rng, n, False), max_fpr=max_fpr
    )


@given(generators)
def test_areas_of_many_classes(rng):
    k = rng.integers(3, 5)
    classes, y = some_labels(rng, k, 24)
    votes = rng.integers(1, 5, (24, k))
    p = votes / votes.sum(axis=1, keepdims=True)
    options = {"average": pick(rng, None, "micro", "macro", "weighted")}
    options["sample_weight"] = some_weights(rng, 24, zeros=False)
    assert_agrees(
        "roc_auc_score", y, p, multi_class="ovr", labels=pick(rng, None, classes), **options
    )
    assert_agrees("average_precision_score", y, p, **options)
    assert_agrees("roc_auc_score", y, p, multi_class="ovo", average=pick(rng, "macro", "weighted"))


@given(generators)
def test_areas_of_multilabel(rng):
    y, scores = rng.integers(0, 2, (6, 5)), rng.integers(0, 6, (6, 5))
    options = {"average": pick(rng, None, "micro", "macro", "weighted", "samples")}
    for name in ("roc_auc_score", "average_precision_score"):
        assert_agrees(name, y, scores, sample_weight=some_weights(rng, 6, False), **options)


@given(generators)
def test_probabilities(rng):
    k = rng.integers(2, 6)
    classes, y = some_labels(rng, k, 50)
    p = rng.dirichlet(np.ones(k), 50)
    p[:5] = np.eye(k)[rng.integers(k, size=5)]
    weights = some_weights(rng, 50)
    y, labels = pick(rng, (y, None), (np.where(y == classes[0], classes[1], y), classes))
    assert_agrees("log_loss", y, p, labels=labels, sample_weight=weights, normalize=k != 3)
    halve = pick(rng, "auto", True, False)
    assert_agrees(
        "brier_score_loss", y, p, labels=labels, sample_weight=weights, scale_by_half=halve
    )
    indicators = rng.integers(0, 2, (50, 3))
    for name in ("log_loss", "brier_score_loss"):
        assert_agrees(name, indicators, rng.random((50, 3)), sample_weight=weights)


@given(generators)
def test_probability_of_one_class(rng):
    classes, y = some_labels(rng, 2, 50)
    p, weights = rng.random(50).round(pick(rng, 1, 12)), some_weights(rng, 50)
    assert_agrees("log_loss", y, p, sample_weight=weights)
    label = classes[rng.integers(2)]
    default = label if isinstance(label, str) else None
    assert_agrees(
        "brier_score_loss", y, p, sample_weight=weights, pos_label=pick(rng, label, default)
    )
    for strategy in ("uniform", "quantile"):
        options = {"pos_label": label, "n_bins": pick(rng, 1, 5, 7, 10, 200), "strategy": strategy}
        assert_agrees("calibration_curve", y, p, **options)


@given(generators)
def test_regression(rng):
    shape = pick(rng, (50,), (50, 1), (50, 3))
    y = rng.normal(size=shape) * 10.0 ** rng.integers(-3, 4) + pick(rng, 0, 100)
    predicted = y + rng.normal(size=shape)
    ways = ["uniform_average", "raw_values"] + [[1, 0, 2.5]] * (shape == (50, 3))
    weights = some_weights(rng, 50)
    for name in ERRORS:
        assert_agrees(name, y, predicted, sample_weight=weights, multioutput=pick(rng, *ways))
    assert_agrees("r2_score", y, predicted, sample_weight=weights, multioutput="variance_weighted")
