import numpy as np
import pytest
from columns.problems import SHAPES, assert_close, columns, model, targets, violation
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import sparse

import fitline
from fitline.solvers import choose
from fitline.solvers.columns import newton_cg

pytestmark = pytest.mark.filterwarnings("error")
each_loss = pytest.mark.parametrize("classes", [0, 2, 3])
each_penalty = pytest.mark.parametrize("l1_ratio", [0.0, 0.5, 1.0])


@each_loss
@each_penalty
@settings(max_examples=16, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    seed=st.integers(0, 10**6),
    shape=st.sampled_from(list(SHAPES)),
    switches=st.tuples(*[st.booleans()] * 6),
)
def test_optimality_conditions(method, classes, l1_ratio, seed, shape, switches):
    weighted, fit_intercept, positive, standardize, factored, stamped = switches
    rng = np.random.default_rng(seed)
    X, given_as = columns(rng, shape)
    (n, p), y, alpha = X.shape, targets(rng, X, classes), 10 ** rng.uniform(-3, -1)
    weight = rng.integers(0, 4, n) * rng.uniform(0.5, 1, n) if weighted else np.ones(n)
    factor = rng.uniform(0.5, 2, p) if factored else np.ones(p)
    if factored and given_as(X) is X:
        factor[-1] = 0
    if stamped:
        X[:, 20] = 1.7e9 + rng.uniform(0, 1e6, n)
    options = {"fit_intercept": fit_intercept, "positive": positive, "standardize": standardize}
    fit = model(classes, alpha, l1_ratio, weight.sum(), penalty_factor=factor, **options)
    fit.fit(given_as(X), y, weight if weighted else None)

    scale = np.ones(p)
    if standardize:
        spread = np.sqrt(np.cov(X.T, aweights=weight, ddof=0).diagonal())
        scale = np.where(spread > 0, spread, 1)
    l1, l2 = alpha * l1_ratio * factor * scale, alpha * (1 - l1_ratio) * factor * scale**2
    assert (
        violation(X, y, fit.coef_, fit.intercept_, l1, l2, weight, fit_intercept, positive) < 1e-6
    )
    assert not positive or fit.coef_.min() >= 0


@each_loss
@each_penalty
@pytest.mark.parametrize("shape", ["nearly square", "tall sparse"])
def test_agrees_with_the_tall_dense_methods(method, monkeypatch, classes, l1_ratio, shape):
    rng = np.random.default_rng(1)
    X, given_as = columns(rng, shape)
    y = targets(rng, X, classes)
    fit = model(classes, 0.004, l1_ratio, len(X)).fit(given_as(X), y)
    monkeypatch.undo()
    monkeypatch.setattr(choose, "_is_tall", lambda _: True)
    tall = model(classes, 0.004, l1_ratio, len(X), tol=1e-13).fit(X, y)
    assert_close(fit.coef_, tall.coef_)
    np.testing.assert_array_equal(fit.coef_ == 0, tall.coef_ == 0)
    assert fit.solution_.suboptimality <= 1e-8


@each_loss
@pytest.mark.parametrize(("l1_ratio", "shape"), [(1, "wide"), (0.5, "wide sparse"), (0, "wide")])
def test_every_point_of_a_path_is_optimal(method, classes, l1_ratio, shape):
    rng = np.random.default_rng(2)
    X, given_as = columns(rng, shape)
    y, loss = targets(rng, X, classes), "logistic" if classes else "squared"
    path = fitline.regularization_path(given_as(X), y, loss, l1_ratio, alphas=30, eps=0.01)
    for alpha, coef, intercept in zip(*path, strict=True):
        assert violation(X, y, coef, intercept, alpha * l1_ratio, alpha * (1 - l1_ratio)) < 1e-5
    assert path.coefs[0].any() == (l1_ratio == 0)


@each_penalty
@pytest.mark.parametrize("shape", ["wide", "wide sparse"])
def test_several_targets_are_fitted_each_alone(method, l1_ratio, shape):
    rng = np.random.default_rng(3)
    X, given_as = columns(rng, shape)
    y = np.column_stack([targets(rng, X), 100 + targets(rng, X), np.full(len(X), 0.1)])
    fit = model(0, 0.05, l1_ratio, len(X)).fit(given_as(X), y)
    l1, l2 = 0.05 * l1_ratio, 0.05 * (1 - l1_ratio)
    assert violation(X, y, fit.coef_, fit.intercept_, l1, l2) < 1e-6


@each_loss
@each_penalty
def test_a_warm_start_reaches_the_same_answer(method, classes, l1_ratio):
    rng = np.random.default_rng(4)
    X, given_as = columns(rng, "wide sparse")
    X, y = given_as(X), targets(rng, X, classes)
    cold = model(classes, 0.02, l1_ratio, len(y)).fit(X, y)
    warm = model(classes, 0.05, l1_ratio, len(y), warm_start=True).fit(X, y)
    warm.set_params(**cold.get_params() | {"warm_start": True}).fit(X, y)
    assert_close(warm.coef_, cold.coef_)


@pytest.mark.parametrize(("classes", "l1_ratio"), [(0, 0), (0, 1), (2, 0), (2, 1), (3, 0)])
def test_large_sparse_data_with_timestamps(classes, l1_ratio):
    """Enough values for several threads, and two columns that differ by a ten-thousandth."""
    rng = np.random.default_rng(5)
    n, alpha = 12_000, 2e-4
    words = sparse.random_array((n, 400), density=0.11, rng=rng).toarray()
    start, duration = 1.7e9 + rng.uniform(0, 1e7, n), rng.uniform(0, 1e3, n)
    X = np.column_stack([words, start, start + duration])
    y = targets(rng, np.column_stack([duration / 300, words]), classes)
    fits = [
        model(classes, alpha, l1_ratio, n, n_jobs=n_jobs).fit(sparse.csr_array(X), y)
        for n_jobs in (1, 2)
    ]
    np.testing.assert_array_equal(fits[0].coef_, fits[1].coef_)
    coef, intercept = fits[0].coef_, fits[0].intercept_
    assert violation(X, y, coef, intercept, alpha * l1_ratio, alpha * (1 - l1_ratio)) < 1e-7


def test_non_negative_least_squares_fits_as_well_as_scipy(method):
    from scipy.optimize import nnls

    rng = np.random.default_rng(6)
    X, y = rng.random((40, 600)), rng.standard_normal(40)
    fit = fitline.LinearRegression(positive=True, fit_intercept=False).fit(X, y)
    assert_close(fit.coef_, nnls(X, y)[0])


@pytest.mark.parametrize("method", ["iterative"], indirect=True)
@pytest.mark.parametrize("classes", [0, 2])
@pytest.mark.parametrize("stamped", [False, True])
def test_the_earlier_stop_on_large_data_still_meets_tol(method, monkeypatch, classes, stamped):
    rng = np.random.default_rng(7)
    X, given_as = columns(rng, "tall sparse")
    y = targets(rng, X, classes)
    if stamped:
        X[:, -1] = 1.7e9 + rng.uniform(0, 1e7, len(X))
        X[:, 0] = X[:, -1] + 100 * X[:, 0]
    exact = model(classes, 1e-3, 0, len(X), tol=1e-12).fit(given_as(X), y)
    monkeypatch.setattr(newton_cg, "_MANY_VALUES", 0)
    assert_close(model(classes, 1e-3, 0, len(X)).fit(given_as(X), y).coef_, exact.coef_, 1e-4)
