import numpy as np
import pytest
from independent import correlated, draw_classes, optimality_violation
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning

from fitline import LogisticRegression

pytestmark = pytest.mark.filterwarnings("error")


def newton_step(model, X, y):
    """The step that a full Newton iteration would still take, per spread of each column."""
    D = np.column_stack([X - np.median(X, axis=0), np.ones(len(X))])
    f, ridge = expit(model.decision_function(X)), np.r_[np.full(X.shape[1], 1 / model.C), 0]
    slope = D.T @ (f - y) + ridge * np.append(model.coef_, 0)
    return np.abs(np.linalg.solve((D.T * f * (1 - f)) @ D + np.diag(ridge), slope)).max()


def rare_positives(rng, X):
    return X, draw_classes(rng, X[:, 0] - 7.5)


def periodic_rows(rng, X):
    X[:, 1] = np.arange(len(X)) % 10 == 0
    return X, draw_classes(rng, X[:, 0] + 2 * X[:, 1])


def rare_levels(rng, X):
    X[:, 10:] = rng.random((len(X), 10)) < np.geomspace(3e-5, 1e-3, 10)
    return X, draw_classes(rng, X[:, 0] + X[:, 10:].sum(axis=1))


def near_separation(rng, X):
    return X, draw_classes(rng, 60 * X[:, 0])


def skewed_columns(rng, X):
    return np.exp(2 * X), draw_classes(rng, X[:, 0])


@pytest.mark.parametrize(
    "make", [rare_positives, periodic_rows, rare_levels, near_separation, skewed_columns]
)
def test_samples_that_mislead(rng, make):
    X, y = make(rng, correlated(rng, 120_000, 20))
    assert newton_step(LogisticRegression(C=10).fit(X, y), X, y) < 1e-3


@pytest.mark.parametrize("n", [300, 60_000])
@pytest.mark.parametrize("C", [1, np.inf])
@pytest.mark.parametrize("columns", [[0], [0, 1]])
def test_one_huge_cell_on_the_right_side_changes_nothing(rng, n, C, columns):
    X = rng.normal(size=(n, 8))
    y = draw_classes(rng, 2 * X[:, 0] + X[:, 1])
    clean = LogisticRegression(C=C).fit(X[1:], y[1:])
    X[0, columns], y[0] = 999999999, 1
    assert_allclose(LogisticRegression(C=C).fit(X, y).coef_, clean.coef_, atol=1e-4)


@pytest.mark.parametrize("n", [300, 60_000])
def test_one_huge_cell_on_the_wrong_side_pins_its_coefficient(rng, n):
    X = rng.normal(size=(n, 8))
    y = draw_classes(rng, 2 * X[:, 0] + X[:, 1])
    without = LogisticRegression(C=np.inf).fit(X[1:, 1:], y[1:])
    X[0, 0], y[0] = 999999999, 0
    found = LogisticRegression(C=np.inf).fit(X, y).coef_[0]
    assert_allclose(found, [0, *without.coef_[0]], atol=1e-4)


@pytest.mark.parametrize("n", [200, 50_000])
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("kind", ["complete", "one level", "the baseline level"])
def test_separation_is_named(rng, kind, n_classes, n):
    level = rng.choice(3, n, p=[0.05, 0.05, 0.9])
    X = np.column_stack([correlated(rng, n, 10), level == 1, level == 2])
    z = X[:, :n_classes] + 0.0
    y = z.argmax(axis=1) if kind == "complete" else draw_classes(rng, z)
    if kind != "complete":
        y[level == (kind == "one level")] = 1
    with pytest.warns(ConvergenceWarning, match="separated"):
        model = LogisticRegression(C=np.inf).fit(X, y)
    assert not model.solution_.converged
    assert np.isfinite(model.coef_).all()
    assert LogisticRegression().fit(X, y).solution_.converged


@pytest.mark.parametrize("n", [400, 30_000])
@pytest.mark.parametrize("n_classes", [2, 5])
def test_full_one_hot_columns_get_the_shortest_coefficients(rng, n, n_classes):
    X = np.column_stack([np.eye(4)[rng.integers(0, 4, n)], correlated(rng, n, 12), np.full(n, 0.1)])
    y = draw_classes(rng, X[:, 2 : 2 + n_classes])
    model = LogisticRegression(C=np.inf).fit(X, y)
    assert optimality_violation(model, X, y, 0, 0) < 1e-5
    assert_allclose(model.coef_[:, :4].sum(axis=1), 0, atol=1e-9)
    assert not model.coef_[:, -1].any()
    assert model.solution_.dependent == ((0, 1, 2, 3), (16,))


def test_nearly_equal_timestamps(rng):
    start, delay = rng.integers(1.6e12, 1.7e12, 500), rng.integers(0, 100, 500)
    y = draw_classes(rng, (delay - 50) / 20)
    X, plain = np.column_stack([start, start + delay]), np.column_stack([start, delay])
    wanted = LogisticRegression(C=np.inf).fit(plain, y).predict_proba(plain)
    assert_allclose(LogisticRegression(C=np.inf).fit(X, y).predict_proba(X), wanted, atol=1e-4)


def test_class_weights_multiply_sample_weights(rng):
    X = rng.normal(size=(100, 2))
    y = np.array(["no", "yes"])[draw_classes(rng, X[:, 0] - 1)]
    repeats = np.where(y == "yes", 3, 1)
    wanted = LogisticRegression().fit(X.repeat(repeats, axis=0), y.repeat(repeats))
    assert_allclose(LogisticRegression(class_weight={"yes": 3}).fit(X, y).coef_, wanted.coef_)
    balanced = LogisticRegression(class_weight="balanced").fit(X * 0, y)
    assert_allclose(balanced.predict_proba(X), 0.5)


def test_a_class_without_weight_is_never_predicted(rng):
    X = rng.normal(size=(200, 4))
    y = draw_classes(rng, X)
    model = LogisticRegression().fit(X, y, y != 1)
    wanted = LogisticRegression().fit(X[y != 1], y[y != 1]).predict_proba(X)
    assert_allclose(model.predict_proba(X), np.insert(wanted, 1, 0, axis=1), atol=1e-8)


def test_log_probabilities_stay_finite():
    model = LogisticRegression()
    model.coef_, model.intercept_, model.classes_ = np.array([[1.0, 1.0]]), [-3.0], [0, 1]
    assert_allclose(model.predict_proba([[1, 2]]), [[0.5, 0.5]])
    assert_allclose(
        model.predict_log_proba([[1003, 0], [43, 0]]), [[-1000, 0], [-40, -np.exp(-40)]]
    )


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_class_of_negligible_weight(rng, l1_ratio):
    X = correlated(rng, 60, 30)
    y = draw_classes(rng, X[:, :4])
    weight = np.where(y == 3, 1e-4, 1e3)
    model = LogisticRegression(C=100, l1_ratio=l1_ratio).fit(X, y, weight)
    alpha = 0.01 / weight.sum()
    assert (
        optimality_violation(model, X, y, alpha * l1_ratio, alpha * (1 - l1_ratio), weight) < 1e-9
    )


def test_a_penalised_fit_is_never_called_separated(rng):
    start = rng.integers(1.6e12, 1.7e12, 80)
    X = np.column_stack([start, start + rng.integers(0, 100, 80), rng.normal(size=80)])
    assert LogisticRegression(C=100).fit(X, X[:, 2] > 0).solution_.converged
