import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from independent import correlated, draw_classes
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_info, threadpool_limits

import fitline

RNG = np.random.default_rng(0)
X = correlated(RNG, 50_000, 24)
Y = draw_classes(RNG, X[:, 0])
X.flags.writeable = Y.flags.writeable = False
MODELS = [fitline.Ridge(), fitline.LassoCV(alphas=5), fitline.LogisticRegression()]


def coefficients(model):
    return clone(model).fit(X, Y).coef_


@pytest.mark.parametrize("model", MODELS)
def test_the_thread_count_cannot_change_a_result(model):
    one, three = (coefficients(clone(model).set_params(n_jobs=n)) for n in (1, 3))
    assert_array_equal(one, three)


def test_concurrent_fits_agree_and_restore_blas():
    wanted = [coefficients(model) for model in MODELS]
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(4) as pool:
        before = threadpool_info()
        for found, alone in zip(pool.map(coefficients, MODELS * 3), wanted * 3, strict=True):
            assert_array_equal(found, alone)
        assert threadpool_info() == before


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_fits_after_a_fork():
    wanted = coefficients(MODELS[2])
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(coefficients, (MODELS[2],)).get(120), wanted)


def test_pipelines_searches_and_pickles():
    models = [
        getattr(fitline, name)()
        for name in dir(fitline)
        if name.endswith(("Regression", "CV")) or name in ("Ridge", "Lasso", "ElasticNet")
    ]
    pipeline = make_pipeline(StandardScaler(), fitline.Ridge())
    grid = {"ridge": models, "ridge__fit_intercept": [True]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, error_score="raise").fit(
        X[:200, :3], Y[:200]
    )
    assert len(models) == 10
    assert_array_equal(
        pickle.loads(pickle.dumps(search)).predict(X[:9, :3]), search.predict(X[:9, :3])
    )
