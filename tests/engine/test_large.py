"""The methods that only large inputs reach."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from independent import correlated, draw_classes
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold

from fitline import LinearRegression, LogisticRegression, LogisticRegressionCV, regularization_path
from fitline.design.products import augmented_gram


@given(st.integers(0, 300), st.integers(1, 70), st.integers(0, 3), st.sampled_from("CF"))
def test_the_compiled_product_equals_numpys(n, p, k, order):
    rng = np.random.default_rng(n + p)
    X = np.asarray(rng.normal(size=(n + 1, p)) + 1e12, order=order)
    extra, root = rng.normal(size=(k, n)), rng.random(n)
    D = np.column_stack([X[1:] - X[0], extra.T]) * root[:, None]
    assert_allclose(augmented_gram(X[1:], X[0], extra, root, compiled=True), D.T @ D, atol=1e-11)


def test_large_least_squares(rng):
    X, weight = correlated(rng, 150_000, 30) + 1e3, rng.random(150_000)
    y = X @ rng.normal(size=30) + rng.normal(size=150_000)
    root = np.sqrt(weight)[:, None]
    wanted = np.linalg.lstsq(np.column_stack([X - 1e3, np.ones(len(X))]) * root, y * root[:, 0])[0]
    assert_allclose(LinearRegression().fit(X, y, weight).coef_, wanted[:-1], rtol=1e-8)


def objective(X, y, coef, intercept, alpha, l1_ratio):
    loss = np.logaddexp(0, (1 - 2 * y) * (X @ coef + intercept)).mean()
    return loss + alpha * (l1_ratio * np.abs(coef).sum() + (1 - l1_ratio) * coef @ coef / 2)


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("kind", ["plain", "rare levels", "one huge cell", "strong signal"])
def test_every_point_of_a_large_path_is_near_its_optimum(rng, l1_ratio, kind):
    X = correlated(rng, 60_000, 36)
    if kind == "rare levels":
        X[:, 20:] = rng.random((60_000, 16)) < np.geomspace(1e-4, 0.1, 16)
    strength = 4 if kind == "strong signal" else 0.5
    y = draw_classes(rng, X @ (rng.normal(size=36) * (rng.random(36) < 0.5)) * strength + X[:, 0])
    if kind == "one huge cell":
        X[0, 0], y[0] = 999999999, 1
    path = regularization_path(X, y, "logistic", l1_ratio, np.geomspace(0.3, 1e-5, 60))
    for alpha, coef, intercept in list(zip(*path, strict=True))[1::7]:
        best = LogisticRegression(C=1 / (alpha * len(X)), l1_ratio=l1_ratio).fit(X, y)
        least = objective(X, y, best.coef_[0], best.intercept_[0], alpha, l1_ratio)
        assert objective(X, y, coef, intercept, alpha, l1_ratio) < least * (1 + 3e-6)


def test_large_shuffled_folds_equal_separate_fits(rng):
    X = correlated(rng, 80_000, 40)
    y, cv = draw_classes(rng, X[:, 0] - X[:, 1]), KFold(3, shuffle=True, random_state=0)
    found = LogisticRegressionCV(Cs=[1e-3, 1.0], cv=cv).fit(X, y).cv_scores_
    for fold, (train, test) in enumerate(cv.split(X)):
        model = LogisticRegression().fit(X[train], y[train])
        wanted = objective(X[test], y[test], model.coef_[0], model.intercept_[0], 0, 0)
        assert_allclose(-found[1, fold], wanted, rtol=2e-5)
