"""With default settings every kind of descent reaches the optimum, on columns as they come."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import datasets, linear_model, metrics
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning

import fitline
from fitline import GradientDescent, Lasso, LinearRegression, LogisticRegression, Ridge
from fitline.design.block import Block
from fitline.design.matrix import Design
from fitline.design.memory import MemorySource
from fitline.objective.losses import Logistic
from fitline.solvers.descent import descend, descent_named
from fitline.solvers.problem import Problem

pytestmark = [
    pytest.mark.filterwarnings("error"),
    pytest.mark.parametrize("solver", ["gd", "sgd", "minibatch"]),
]


def raw_rows(n_rows=400, n_columns=5):
    """Correlated columns in unlike units, and a noisy score."""
    random = np.random.default_rng(0)
    Z = random.normal(size=(n_rows, n_columns)) + random.normal(size=(n_rows, 1))
    score = Z[:, :3] @ [1, -1, 0.5] + random.normal(size=n_rows)
    return (Z + 5) * np.geomspace(0.1, 1000, n_columns), score


def assert_reaches_the_exact_solver(model, solver, X, y, weight=None, atol=3e-3):
    exact, found = clone(model).fit(X, y, weight), model.set_params(solver=solver).fit(X, y, weight)
    assert found.solution_.converged
    predict = "predict_proba" if is_classifier(model) else "predict"
    assert_allclose(getattr(found, predict)(X), getattr(exact, predict)(X), atol=atol)
    return found, exact


@pytest.mark.parametrize("name", ["concrete", "breast_cancer", "anes96"])
def test_real_tables_in_raw_units(solver, name, shared):
    table = pd.read_csv(shared / "data" / "real" / f"{name}.csv")
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    if name == "concrete":
        ours, theirs = LinearRegression(solver=solver), linear_model.LinearRegression()
    else:
        ours = LogisticRegression(solver=solver)
        theirs = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-10)

    def objective(model):
        if name == "concrete":
            return metrics.mean_squared_error(y, model.predict(X)) / 2
        return metrics.log_loss(y, model.predict_proba(X)) + (model.coef_**2).sum() / (2 * len(y))

    assert objective(ours.fit(X, y)) == pytest.approx(objective(theirs.fit(X, y)), rel=1e-6)
    assert ours.solution_.history.costs[-1] == pytest.approx(objective(ours), rel=1e-9)
    assert ours.solution_.solver == solver


@pytest.mark.parametrize("layout", [np.asarray, pd.DataFrame, sparse.csr_array])
@pytest.mark.parametrize(
    "model",
    [
        LinearRegression(fit_intercept=False),
        LinearRegression(positive=True),
        Ridge([1, 1e4]),
        Lasso(0.1, standardize=True),
        fitline.ElasticNet(0.5, penalty_factor=[0, 1, 1, 50, 500]),
        fitline.PolynomialRegression(2, 1.0),
        LogisticRegression(class_weight="balanced"),
        LogisticRegression(C=0.05, l1_ratio=1.0, standardize=True),
        LogisticRegression(fit_intercept=False, positive=True),
    ],
    ids=repr,
)
def test_every_option_of_the_objective(solver, model, layout):
    X, score = raw_rows()
    y = score > 1 if is_classifier(model) else np.column_stack([score, X[:, 0] - score])
    weight = np.arange(len(X)) % 4
    found, exact = assert_reaches_the_exact_solver(clone(model), solver, layout(X), y, weight)
    assert_array_equal(found.coef_ == 0, exact.coef_ == 0)


@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
def test_many_classes(solver, l1_ratio):
    X, y = datasets.load_wine(return_X_y=True)
    assert_reaches_the_exact_solver(LogisticRegression(l1_ratio=l1_ratio), solver, X, y)


@pytest.mark.parametrize("model", [LinearRegression, LogisticRegression])
def test_rare_levels_skewed_columns_and_one_wild_cell(solver, model):
    X, score = raw_rows(2000)
    X = np.column_stack([X, np.eye(2000, 4), np.random.default_rng(1).lognormal(0, 4, 2000)])
    X[9, 0] = 999_999_999
    assert_reaches_the_exact_solver(model(), solver, X, score > 0)


@pytest.mark.parametrize(
    "model", [Ridge(), Lasso(2e-3), LogisticRegression(l1_ratio=0.5)], ids=repr
)
def test_wide_sparse_rows_with_one_filled_column(solver, model):
    random = np.random.default_rng(0)
    words = sparse.random_array((500, 1500), density=0.01, rng=random)
    X = sparse.hstack([words, random.normal(2000, 10, (500, 1))], "csr")
    y = words @ random.normal(size=1500) > 0
    assert_reaches_the_exact_solver(clone(model), solver, X, y)


def test_dependent_and_constant_columns_get_the_shortest_solution(solver):
    X, y = raw_rows()
    X = np.column_stack([X, 3 * X[:, 0] + 1, np.full(len(X), 0.7)])
    found, exact = assert_reaches_the_exact_solver(LinearRegression(), solver, X, y)
    assert_allclose(found.coef_, exact.coef_, rtol=1e-2, atol=1e-5)


@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0), (1e9, 0), (1, 1e9), (0, 0.7)])
def test_a_perfect_fit_in_any_units(solver, unit, origin):
    X, _ = raw_rows()
    y = unit * (X @ np.arange(5)) + origin
    model = LinearRegression(solver=solver).fit(X, y)
    assert_allclose(model.coef_, unit * np.arange(5), atol=1e-4 * unit + 1e-15)


def test_two_epochs_suffice_on_many_sorted_rows_whatever_the_threads(solver):
    X, score = raw_rows(100_000, 30)
    X, y = X[np.argsort(score)], np.sort(score) > 0
    epochs = GradientDescent(
        descent_named(solver).batch_size, max_epochs=6 if solver == "gd" else 2
    )
    one, two = (LogisticRegression(solver=epochs, tol=0, n_jobs=n).fit(X, y) for n in (1, 2))
    best = metrics.log_loss(y, LogisticRegression().fit(X, y).predict_proba(X))
    assert metrics.log_loss(y, one.predict_proba(X)) < 1.01 * best
    assert_array_equal(one.coef_, two.coef_)


def test_sorted_rows_that_are_not_in_memory(solver, monkeypatch):
    class Streamed(MemorySource):
        tile_values = 1

        def whole(self):
            return None

    monkeypatch.setattr("fitline.solvers.descent.epochs._BUFFERED_VALUES", 1)
    X, score = raw_rows(3000)
    X, y = X[np.argsort(score)], (np.sort(score) > 0).astype(np.intp)
    problem = Problem(Design(Streamed(Block(X, y))), Logistic())
    found = descend(problem, 1 / len(y), descent_named(solver))
    assert found.converged
    assert_allclose(found.coef, LogisticRegression().fit(X, y).coef_, rtol=1e-2, atol=1e-5)


def test_separated_classes_and_too_few_epochs_are_reported(solver):
    X, score = raw_rows()
    with pytest.warns(ConvergenceWarning, match="separated"):
        LogisticRegression(C=np.inf, solver=solver).fit(X, X[:, 0] > 0.5)
    with pytest.warns(ConvergenceWarning, match="within 2 epochs"):
        model = LogisticRegression(solver=solver, max_iter=2).fit(X, score > 0)
    assert model.n_iter_ == 2


def test_a_warm_start_needs_fewer_epochs_and_zero_tol_runs_them_all(solver):
    X, score = raw_rows()
    model = LogisticRegression(solver=solver, warm_start=True)
    cold = model.fit(X, score > 0).n_iter_
    assert model.fit(X, score > 0).n_iter_ == 1 < cold
    model = LogisticRegression(solver=solver, tol=0, max_iter=60).fit(X, score > 0)
    assert model.n_iter_ == 60
    assert model.solution_.converged


@pytest.mark.parametrize("rate", ["auto", 1e-9])
@pytest.mark.parametrize("n_rows", [100, 20_000])
@pytest.mark.parametrize("model", [Lasso, LogisticRegression])
def test_nan_is_refused_by_its_place(solver, model, n_rows, rate):
    X, score = raw_rows(n_rows, 300)
    X[77, 2] = np.nan
    with pytest.raises(fitline.InputError, match=r"NaN.* row 77, column 2"):
        model(solver=GradientDescent(descent_named(solver).batch_size, rate)).fit(X, score > 0)


@pytest.mark.parametrize("model", [Ridge, LogisticRegression])
@pytest.mark.parametrize("library", ["torch", "dask.array"])
def test_tensors_and_dask_arrays(solver, library, model):
    X, score = raw_rows()
    module, y = pytest.importorskip(library), (score > 0) * 1.0
    rows = module.asarray(X) if library == "torch" else module.from_array(X, (150, -1))
    exact, fixed = model().fit(X, y), GradientDescent(None, 1e-9, 3, 0)
    assert_allclose(model(solver=solver).fit(rows, y).coef_, exact.coef_, rtol=1e-2, atol=1e-5)
    assert_allclose(model(solver=fixed).fit(rows, y).coef_, model(solver=fixed).fit(X, y).coef_)
    first = {"classes": [0, 1]} if is_classifier(exact) else {}
    chunked = [model(solver=solver).partial_fit(given, y, **first).coef_ for given in (rows, X)]
    assert_allclose(*chunked, rtol=1e-6)
