import numpy as np
import pytest
from columns.problems import assert_close, columns, targets
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning

import fitline
from fitline.design import sparse as operations
from fitline.design.block import Block
from fitline.design.matrix import Design
from fitline.design.memory import MemorySource
from fitline.errors import InputError
from fitline.solvers.choose import solve
from fitline.solvers.problem import Problem

MODELS = [
    fitline.LinearRegression(),
    fitline.Ridge(),
    fitline.Lasso(0.05),
    fitline.LogisticRegression(),
    fitline.LogisticRegression(l1_ratio=1),
]
each_model = pytest.mark.parametrize("model", MODELS, ids=repr)


def example(model, shape="wide sparse"):
    rng = np.random.default_rng(0)
    X, given_as = columns(rng, shape)
    return X, targets(rng, X, 2 * is_classifier(model)), given_as


@each_model
@pytest.mark.parametrize("shape", ["wide", "wide sparse"])
@pytest.mark.parametrize("weight", [0.0, 1.0])
@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_a_bad_cell_is_named(method, model, shape, weight, value, name):
    X, y, given_as = example(model, shape)
    X[7, 123] = value
    with pytest.raises(InputError, match=f"{name}.* row 7, column 123"):
        clone(model).fit(given_as(X), y, np.where(np.arange(len(X)) == 7, weight, 1))


@each_model
def test_formats_agree_and_stay_unchanged(method, model):
    X, y, _ = example(model)
    X = np.round(4 * X)
    expected = clone(model).fit(sparse.csr_array(X), y).coef_
    long_indices = sparse.csr_array(X)
    long_indices.indices = long_indices.indices.astype(np.int64)
    long_indices.indptr = long_indices.indptr.astype(np.int64)
    for given in (
        long_indices,
        sparse.csc_matrix(X, dtype=np.float32),
        sparse.coo_array(X, dtype=np.int16),
        np.asfortranarray(X, np.float32),
    ):
        assert_close(clone(model).fit(given, y).coef_, expected)
        np.testing.assert_array_equal(sparse.csr_array(given).toarray(), X)


@each_model
@pytest.mark.parametrize("given_as", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("value", [0.0, 0.3])
def test_constant_columns_get_exact_zeros(method, model, given_as, value):
    X, y, _ = example(model)
    X[:, :100] = value
    assert not clone(model).fit(given_as(X), y).coef_[..., :100].any()
    assert not clone(model).fit(given_as(X[:, :100]), y).coef_.any()


@pytest.mark.parametrize("model", [MODELS[1], MODELS[2], MODELS[3]], ids=repr)
def test_a_million_sparse_columns(model):
    """Dense, these would take 160 GB."""
    rng = np.random.default_rng(1)
    X = sparse.random_array((20_000, 10**6), density=5e-6, rng=rng, format="csr")
    X = sparse.hstack([X, sparse.csr_array(rng.standard_normal((20_000, 1)))], format="csr")
    y = X[:, [-1]].toarray()[:, 0] + rng.standard_normal(20_000)
    fit = clone(model).fit(X, y > 0 if is_classifier(model) else y)
    assert fit.solution_.converged
    assert fit.coef_.ravel()[-1] > 0.9


@pytest.mark.parametrize("method", ["iterative"], indirect=True)
@each_model
def test_running_out_of_iterations_is_reported(method, model):
    X, y, given_as = example(model)
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        fit = clone(model).set_params(max_iter=1).fit(given_as(X), y)
    assert not fit.solution_.converged


@pytest.mark.parametrize("shape", ["wide", "tall sparse"])
def test_separation_is_named(method, shape):
    X, y, given_as = example(MODELS[3], shape)
    X[:, 0] = y * (np.arange(len(y)) < 20)
    with pytest.warns(ConvergenceWarning, match="separated"):
        fitline.LogisticRegression(C=np.inf).fit(given_as(X), y)


def test_too_wide_for_exact_leave_one_out():
    with pytest.raises(InputError, match="cv=5"):
        fitline.RidgeCV([1.0]).fit(sparse.eye_array(10_001, format="csr"), np.arange(10_001))


def test_too_wide_for_rows_outside_memory():
    class Elsewhere(MemorySource):
        def whole(self):
            return None

    design = Design(Elsewhere(Block(np.zeros((3, 10_001)), np.ones(3))))
    with pytest.raises(InputError, match=r"10,001 coefficients.*fewer columns"):
        solve(Problem(design), 1.0)


def test_sparse_operations_equal_dense_ones():
    X = sparse.random_array((400, 90), density=0.5, rng=0, format="csr")
    dense = X.toarray()
    assert_close(operations.gram(X), dense.T @ dense, 1e-13)
    np.testing.assert_array_equal(operations.rough_median(X), np.sort(dense[::27], axis=0)[7])
    for rows in (slice(0), slice(3, 50), slice(390, 999), slice(None, None, 7), slice(9, 2)):
        np.testing.assert_array_equal(operations.rows(X, rows).toarray(), dense[rows])
