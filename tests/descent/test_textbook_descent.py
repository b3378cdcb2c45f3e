"""A number as the learning rate gives the textbook's update, step for step."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse, special
from sklearn.exceptions import ConvergenceWarning

import fitline
from fitline import ElasticNet, GradientDescent, InputError, LinearRegression, LogisticRegression


def cosine():
    x = np.arange(20.0)
    powers = fitline.PolynomialFeatures(13, include_bias=False).fit_transform(x[:, None])
    return fitline.StandardScaler().fit_transform(powers), np.cos(x / 2)


def by_hand(X, Y, weight, link, batches, rate, l1, l2, positive, fit_intercept):
    w, b, weight = np.zeros((Y.shape[1], X.shape[1])), np.zeros(Y.shape[1]), weight / weight.mean()
    for rows in batches:
        error = (link(X[rows] @ w.T + b) - Y[rows]) * weight[rows, None] / len(rows)
        w = w - rate * (error.T @ X[rows] + l2 * w)
        w = np.maximum(w - rate * l1, 0) + (not positive) * np.minimum(w + rate * l1, 0)
        b = b - rate * error.sum(axis=0) * fit_intercept
    return w, b


def test_the_cosine_example():
    model = LinearRegression(solver=GradientDescent(learning_rate=0.1, max_epochs=10**6, tol=0))
    X, y = cosine()
    history = model.fit(X, y).solution_.history
    cost = fitline.squared_cost(X, y, model.coef_, model.intercept_)
    assert cost == pytest.approx(0.00280569, abs=5e-9)
    assert history.costs[-1] == pytest.approx(cost, rel=1e-9)
    assert model.n_iter_ == history.epochs[-1] == history.trajectory_epochs[-1] == 10**6
    assert len(history.costs) < 12_000
    assert len(history.coefs) < 1200
    assert (np.diff(history.costs) < 0).all()


@pytest.mark.parametrize("max_epochs", [2000, 10**6])
def test_the_cosine_example_diverges_above_its_limit(max_epochs):
    LinearRegression(solver=GradientDescent(None, 0.166, 2000, 0)).fit(*cosine())
    with pytest.raises(InputError, match=r"diverged.* epoch \d{1,3}\. .*above about 0\.167"):
        LinearRegression(solver=GradientDescent(None, 0.168, max_epochs, 0)).fit(*cosine())


def test_the_logistic_example():
    solver = GradientDescent(learning_rate=0.1, max_epochs=200, tol=0)
    model = LogisticRegression(C=np.inf, solver=solver).fit([[0.5], [1.5], [2.5]], [0, 1, 1])
    assert model.coef_.item() == pytest.approx(1.9146145, abs=5e-8)
    assert model.intercept_.item() == pytest.approx(-1.3617546, abs=5e-8)
    assert model.predict_proba([[1]])[0, 1] == pytest.approx(0.6347989, abs=5e-8)
    history = model.solution_.history
    assert history.epochs.tolist() == list(range(201))
    for epoch, w, b in zip(
        history.trajectory_epochs, history.coefs, history.intercepts, strict=True
    ):
        cost = fitline.logistic_cost([0.5, 1.5, 2.5], [0, 1, 1], w, b)
        assert history.costs[epoch] == pytest.approx(cost, rel=1e-12)


@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, sparse.csr_array])
@given(
    n_classes=st.sampled_from([0, 2, 3]),
    batch_size=st.sampled_from([1, 4, 45]),
    alpha=st.sampled_from([1e-4, 0.03, 0.3]),
    l1_ratio=st.sampled_from([0.0, 0.3, 1.0]),
    positive=st.booleans(),
    fit_intercept=st.booleans(),
    seed=st.integers(0, 99),
)
def test_every_step_is_the_textbooks(
    layout, n_classes, batch_size, alpha, l1_ratio, seed, positive, fit_intercept
):
    random = np.random.default_rng(seed)
    X = random.normal(size=(45, 6)) * (random.random((45, 6)) < 0.25)
    weight = random.integers(1, 3, 45).astype(float)
    settings = {"l1_ratio": l1_ratio, "positive": positive, "fit_intercept": fit_intercept}
    settings |= {"solver": GradientDescent(batch_size, 0.05, 3, 0), "random_state": seed}
    if n_classes:
        y = np.arange(45) % n_classes
        Y = y[:, None] if n_classes == 2 else np.eye(3)[y]
        link = special.expit if n_classes == 2 else lambda z: special.softmax(z, axis=1)
        model = LogisticRegression(C=1 / (alpha * weight.sum()), **settings)
    else:
        y = Y = X[:, :2] * [2, -2] + random.normal(1, size=(45, 2))
        link, model = np.asarray, ElasticNet(alpha, **settings)
    shuffles = np.random.default_rng(seed)
    orders = [shuffles.permutation(45) for _ in range(3)]
    batches = [order[i : i + batch_size] for order in orders for i in range(0, 45, batch_size)]
    penalty = alpha * l1_ratio, alpha * (1 - l1_ratio), positive
    w, b = by_hand(X, Y, weight, link, batches, 0.05, *penalty, fit_intercept)
    model.fit(layout(X), y, weight)
    assert_allclose(model.coef_, w, atol=1e-10)
    assert_allclose(model.intercept_, b, atol=1e-10)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_long_runs_on_moments_take_the_same_steps(fit_intercept):
    random = np.random.default_rng(0)
    X, Y, weight = random.normal(1, size=(30, 4)), random.normal(size=(30, 2)), random.random(30)
    solver = GradientDescent(None, 1e-4, 5000, 0)
    model = ElasticNet(0.1, solver=solver, fit_intercept=fit_intercept).fit(X, Y, weight)
    batches = [np.arange(30)] * 5000
    w, b = by_hand(X, Y, weight, np.asarray, batches, 1e-4, 0.05, 0.05, False, fit_intercept)
    assert_allclose(model.coef_, w, atol=1e-12)
    assert_allclose(model.intercept_, b, atol=1e-12)


@pytest.mark.parametrize("batch_size", [None, 1, 8])
@pytest.mark.parametrize("model", [LinearRegression, LogisticRegression])
def test_divergence_suggests_a_rate_that_works(model, batch_size):
    random = np.random.default_rng(0)
    X = random.normal(500, 100, (80, 3))
    y = X[:, 0] + random.normal(0, 50, 80) > 450
    with pytest.raises(InputError, match="diverged") as refusal:
        model(solver=GradientDescent(batch_size, 0.1)).fit(X, y)
    rate = float(re.search(r"Try learning_rate=([^,]+),", str(refusal.value))[1])
    costs = model(solver=GradientDescent(batch_size, rate, 50, 0)).fit(X, y).solution_.history.costs
    assert costs.min() < costs[0]


@pytest.mark.parametrize("max_epochs", [1000, 100_000])
def test_a_small_change_stops_the_run(max_epochs):
    X, y = cosine()
    model = LinearRegression(solver=GradientDescent(None, 0.1, max_epochs, 1e-6)).fit(X[:, :1], y)
    changes = -np.diff(costs := model.solution_.history.costs) / costs[1:]
    assert changes[-1] <= 1e-6 < changes[-2]
    assert model.solution_.converged


def test_a_rate_too_small_to_move_does_not_pass_for_convergence():
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        model = LinearRegression(solver=GradientDescent(learning_rate=1e-12)).fit(*cosine())
    assert not model.solution_.converged


def test_a_warm_start_continues_the_same_path():
    whole = LinearRegression(solver=GradientDescent(None, 0.1, 40, 0)).fit(*cosine())
    halves = LinearRegression(solver=GradientDescent(None, 0.1, 20, 0), warm_start=True)
    assert_allclose(halves.fit(*cosine()).fit(*cosine()).coef_, whole.coef_, rtol=1e-12)
