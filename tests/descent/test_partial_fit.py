import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import log_loss

import fitline
from fitline import GradientDescent, InputError, LinearRegression, LogisticRegression

REGRESSORS = [
    LinearRegression(),
    LinearRegression(fit_intercept=False),
    fitline.Ridge([1, 300]),
    fitline.Lasso(0.1, standardize=True),
    fitline.ElasticNet(0.1, positive=True),
    fitline.PolynomialRegression(3),
    fitline.PolynomialRegression(2, alpha=1.0),
    fitline.PolynomialRegression(2, positive=True),
]


def raw_rows(n_rows):
    random = np.random.default_rng(0)
    Z = random.normal(size=(n_rows, 3)) + random.normal(size=(n_rows, 1))
    return (Z + 5) * [0.1, 3, 100], Z @ [1, -1, 0.5] + random.normal(size=n_rows)


@given(
    model=st.sampled_from(REGRESSORS),
    cuts=st.sets(st.integers(1, 79), min_size=1, max_size=4),
    first=st.sampled_from(["fit", "partial_fit"]),
    layout=st.sampled_from([np.asarray, sparse.csr_array]),
)
def test_chunks_give_the_answer_of_one_fit(model, cuts, first, layout):
    X, score = raw_rows(80)
    Y, weight = np.column_stack([score, X[:, 0] - score]), 1 + np.arange(80) % 3
    chunked, whole = clone(model), clone(model).fit(X, Y, weight)
    for i, rows in enumerate(np.split(np.arange(80), sorted(cuts))):
        getattr(chunked, "partial_fit" if i else first)(layout(X[rows]), Y[rows], weight[rows])
        chunked = pickle.loads(pickle.dumps(chunked))
    assert_allclose(chunked.predict(X), whole.predict(X), atol=1e-7)
    assert_allclose(chunked.coef_, whole.coef_, rtol=1e-5, atol=1e-10)


def test_powers_of_calendar_years_and_standard_errors():
    year = np.random.default_rng(0).uniform(1990, 2020, (200, 1))
    y = np.sin(year[:, 0] / 5) + np.cos(np.arange(200))
    chunked, whole = fitline.PolynomialRegression(5), fitline.PolynomialRegression(5).fit(year, y)
    for rows in np.split(np.arange(200), 4):
        chunked.partial_fit(year[rows], y[rows])
    assert_allclose(chunked.predict(year), whole.predict(year), atol=1e-10)
    assert_allclose(chunked.summary().std_error, whole.summary().std_error, rtol=1e-8)


def test_a_refused_chunk_loses_nothing_and_fit_starts_afresh():
    X, y = raw_rows(60)
    model = LinearRegression(solver="sgd").partial_fit(X, -y).fit(X[:30], y[:30])
    with pytest.raises(InputError, match="NaN"):
        model.partial_fit(X * [1, np.nan, 1], y)
    with pytest.raises(InputError, match="2 target"):
        model.partial_fit(X, X[:, :2])
    wanted = LinearRegression().fit(X, y).coef_
    assert_allclose(model.partial_fit(X[30:], y[30:]).coef_, wanted, rtol=1e-10)


def test_a_fit_that_kept_no_moments_is_not_silently_forgotten():
    X = np.random.default_rng(0).normal(size=(20, 1200))
    with pytest.raises(InputError, match="Pass every chunk to partial_fit"):
        fitline.Ridge().fit(X, X[:, 0]).partial_fit(X, X[:, 0])


@pytest.mark.parametrize("first", ["fit", "partial_fit"])
@pytest.mark.parametrize("edges", [[0], [-0.5, 1]], ids=["two classes", "three classes"])
@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
def test_one_pass_of_logistic_steps_nears_the_optimum_in_raw_units(first, edges, l1_ratio):
    X, score = raw_rows(5000)
    y = np.array(["low", "mid", "top"])[np.digitize(score, edges)]
    model = LogisticRegression(l1_ratio=l1_ratio)

    def objective(fitted):
        w = fitted.coef_
        penalty = l1_ratio * np.abs(w).sum() + (1 - l1_ratio) * (w**2).sum() / 2
        return log_loss(y, fitted.predict_proba(X)) + penalty / len(y)

    best = objective(clone(model).fit(X, y))
    for i, rows in enumerate(np.split(np.arange(5000), [50, 51, 52, *range(100, 5000, 200)])):
        if i == 0 and first == "fit":
            model.fit(X[rows], y[rows])
        else:
            model.partial_fit(X[rows], y[rows], classes=np.unique(y))
    assert objective(model) < 1.01 * best


def test_a_fixed_rate_takes_one_textbook_step_for_each_call():
    model = LogisticRegression(C=np.inf, solver=GradientDescent(learning_rate=0.1))
    for _ in range(200):
        model.partial_fit([[0.5], [1.5], [2.5]], [0, 1, 1], classes=[0, 1])
    assert_allclose([model.coef_.item(), model.intercept_.item()], [1.9146145, -1.3617546])


def test_classes_are_listed_once_and_then_held_to():
    model = LogisticRegression()
    with pytest.raises(InputError, match="classes must be passed"):
        model.partial_fit([[1.0]], ["a"])
    model.partial_fit([[1.0]], ["a"], classes=["b", "a"]).partial_fit([[2.0]], ["b"])
    assert_array_equal(model.classes_, ["a", "b"])
    with pytest.raises(InputError, match="not among"):
        model.partial_fit([[1.0]], ["c"])
    with pytest.raises(InputError, match="not the same"):
        model.partial_fit([[1.0]], ["a"], classes=["a", "c"])
    with pytest.raises(InputError, match="pass a dict"):
        LogisticRegression(class_weight="balanced").partial_fit([[1.0]], [0], classes=[0, 1])
