"""Least squares with many solutions gives the shortest, in the caller's units."""

import numpy as np
import pytest
from columns.problems import assert_close, columns, targets
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import fitline


def shortest_interpolant(X, y):
    """QR stays accurate under mixed units if the largest columns come first."""
    order = np.argsort(-np.abs(X).max(axis=0))
    Q, R = np.linalg.qr(X[:, order].T)
    return (Q @ np.linalg.solve(R.T, y))[np.argsort(order)]


@pytest.mark.parametrize("shape", ["wide", "wide sparse"])
@pytest.mark.parametrize("fit_intercept", [False, True])
def test_weights_and_standardising_change_nothing(method, shape, fit_intercept):
    rng = np.random.default_rng(0)
    X, given_as = columns(rng, shape)
    y, weight = targets(rng, X), rng.uniform(0.5, 3, len(X))
    fit = fitline.LinearRegression(fit_intercept=fit_intercept, standardize=True)
    fit.fit(given_as(X), y, weight)
    rows = (X[1:] - X[0], y[1:] - y[0]) if fit_intercept else (X, y)
    assert_close(fit.coef_, shortest_interpolant(*rows))
    assert_close(fit.predict(X), y)


@pytest.mark.parametrize("shape", ["wide", "wide sparse"])
@pytest.mark.parametrize("decades", [0, 2, 5])
@pytest.mark.parametrize("stamped", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_mixed_units_and_duplicate_rows(shape, decades, stamped, seed):
    rng = np.random.default_rng(seed)
    X, given_as = columns(rng, shape)
    y = targets(rng, X)
    X *= 10 ** rng.uniform(-decades, decades, X.shape[1])
    if stamped:
        X[:, 5] = 1.7e9 + rng.uniform(0, 1e7, len(X))
    # The copy of row 0 has another target, so that row is fitted by the mean of the two.
    fit = fitline.LinearRegression().fit(given_as(np.vstack([X, X[0]])), np.append(y, y[0] + 2))
    assert_close(fit.coef_, shortest_interpolant(X[1:] - X[0], y[1:] - y[0] - 1))
    assert fit.solution_.converged


def nearly_dependent_rows():
    rng = np.random.default_rng(1)
    U, V = np.linalg.qr(rng.standard_normal((20, 20)))[0], np.linalg.qr(rng.random((80, 20)))[0]
    values, y = np.geomspace(1, 1e-8, 20), rng.standard_normal(20)
    return (U * values) @ V.T, y, V @ (U.T @ y / values)


def test_rows_too_close_for_the_kernel():
    X, y, expected = nearly_dependent_rows()
    assert_close(fitline.LinearRegression(fit_intercept=False).fit(X, y).coef_, expected)


def test_sparse_rows_too_close_for_the_kernel_are_reported():
    X, y, _ = nearly_dependent_rows()
    with pytest.warns(ConvergenceWarning, match="nearly dependent"):
        fitline.LinearRegression(fit_intercept=False).fit(sparse.csr_array(X), y)


def one_hot(rng, n=3000, levels=(60, 40, 7)):
    chances = [1 / np.arange(3, k + 3) for k in levels]
    return np.hstack([np.eye(len(c))[rng.choice(len(c), n, p=c / c.sum())] for c in chances])


def test_tall_one_hot_columns(method):
    rng = np.random.default_rng(2)
    X = one_hot(rng)
    y = targets(rng, X)
    fit = fitline.LinearRegression().fit(sparse.csr_array(X), y)
    assert_close(fit.coef_, np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), rcond=1e-10)[0])
    assert fit.intercept_ == pytest.approx(y.mean() - X.mean(axis=0) @ fit.coef_)


def test_unpenalised_logistic_on_one_hot_columns(method):
    rng = np.random.default_rng(3)
    X, y = one_hot(rng), rng.integers(2, size=3000)
    fit = fitline.LogisticRegression(C=np.inf).fit(sparse.csr_array(X), y)
    centred = X - X.mean(axis=0)
    assert np.abs(X.T @ (fit.predict_proba(X)[:, 1] - y)).max() < 1e-5
    assert_close(fit.coef_[0], np.linalg.lstsq(centred, centred @ fit.coef_[0], rcond=1e-10)[0])


@pytest.mark.parametrize("shape", ["wide", "wide sparse"])
def test_copies_of_a_column_share_its_lasso_coefficient(method, shape):
    rng = np.random.default_rng(4)
    X, given_as = columns(rng, shape)
    X[:, -1] = X[:, 0]
    coef = fitline.Lasso(0.05).fit(given_as(X), 5 * X[:, 0] + targets(rng, X)).coef_
    assert coef[0] > 0
    assert coef[0] == pytest.approx(coef[-1], rel=1e-6)


def test_a_path_may_end_at_zero():
    rng = np.random.default_rng(5)
    X, _ = columns(rng, "wide")
    y = targets(rng, X)
    path = fitline.regularization_path(X, y, alphas=[0.1, 0.0], standardize=True)
    assert_close(path.coefs[0], fitline.Lasso(0.1, standardize=True).fit(X, y).coef_)
    assert_close(path.coefs[1], shortest_interpolant(X[1:] - X[0], y[1:] - y[0]))
