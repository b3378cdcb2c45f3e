import numpy as np
import pytest
from columns.problems import assert_close, columns, targets
from scipy import sparse
from sklearn.model_selection import KFold

import fitline


@pytest.mark.parametrize("shape", ["wide", "wide sparse"])
@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("awkward", [False, True])
@pytest.mark.parametrize("count", [2, 9])
def test_leave_one_out_equals_refitting(shape, fit_intercept, awkward, count):
    rng = np.random.default_rng(0)
    X, given_as = columns(rng, shape)
    (n, p), alphas = X.shape, np.geomspace(1e-9, 100, count)
    y, weight, factor = np.column_stack([targets(rng, X), targets(rng, X)]), np.ones(n), np.ones(p)
    if awkward:
        X[:, 3], factor[:2] = 1.7e9 + rng.uniform(0, 1e7, n), (0, 3)
        weight = rng.integers(0, 3, n).astype(float)
    options = {"fit_intercept": fit_intercept, "penalty_factor": factor}
    search = fitline.RidgeCV(alphas, store_cv_results=True, scoring="r2", **options)
    search.fit(given_as(X), y, weight)
    for k in (0, -1):
        refits = [
            fitline.Ridge(alphas[k], **options).fit(X, y, weight * (np.arange(n) != i))
            for i in range(n)
        ]
        expected = [fit.predict(X[[i]])[0] for i, fit in enumerate(refits)]
        assert_close(search.cv_results_[:, :, k], expected)


def test_leave_one_out_on_tall_sparse_data_equals_dense():
    rng = np.random.default_rng(1)
    X, given_as = columns(rng, "tall sparse")
    y = targets(rng, X)
    found, dense = (fitline.RidgeCV().fit(data, y) for data in (given_as(X), X))
    assert_close(found.cv_scores_, dense.cv_scores_, 1e-10)
    assert_close(found.coef_, dense.coef_)


@pytest.mark.parametrize("shape", ["wide", "wide sparse", "tall sparse"])
def test_elastic_net_folds_equal_single_fits(shape):
    rng = np.random.default_rng(2)
    X, given_as = columns(rng, shape)
    y, folds = targets(rng, X), KFold(3, shuffle=True, random_state=0)
    search = fitline.ElasticNetCV(cv=folds, alphas=20, standardize=True).fit(given_as(X), y)
    for k, (training, held) in enumerate(folds.split(X)):
        fit = fitline.ElasticNet(search.alphas_[8], standardize=True).fit(X[training], y[training])
        error = np.mean((fit.predict(X[held]) - y[held]) ** 2)
        assert search.mse_path_[8, k] == pytest.approx(error, rel=1e-5)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [0.0, 0.5])
def test_logistic_searches_agree_on_sparse_and_dense(classes, l1_ratio):
    rng = np.random.default_rng(3)
    X, _ = columns(rng, "wide sparse")
    y = targets(rng, X, classes)
    found, dense = (
        fitline.LogisticRegressionCV(Cs=[0.1, 1, 10], l1_ratios=[l1_ratio], cv=3).fit(data, y)
        for data in (sparse.csc_array(X), X)
    )
    assert_close(found.cv_scores_, dense.cv_scores_, 1e-5)
    assert_close(found.coef_, dense.coef_, 1e-5)
