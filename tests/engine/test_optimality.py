import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from independent import correlated, draw_classes, optimality_violation
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from fitline import ElasticNet, Lasso, LogisticRegression, regularization_path

pytestmark = pytest.mark.filterwarnings("error")


def make(loss, alpha, l1_ratio, total, **options):
    if loss == "squared":
        return ElasticNet(alpha, l1_ratio=l1_ratio, **options)
    return LogisticRegression(C=1 / (alpha * total), l1_ratio=l1_ratio, **options)


def targets(rng, loss, Z):
    z = Z @ rng.normal(size=(Z.shape[1], 4 if loss == "multinomial" else 1)) / 2
    z = z if loss == "multinomial" else z[:, 0]
    return z + rng.normal(size=len(z)) if loss == "squared" else draw_classes(rng, z)


@pytest.mark.parametrize("l1_ratio", [0, 0.4, 1])
@pytest.mark.parametrize("loss", ["squared", "logistic", "multinomial"])
@settings(max_examples=30)
@given(seed=st.integers(0, 10**6), flags=st.tuples(*[st.booleans()] * 6))
def test_optimality_conditions(loss, l1_ratio, seed, flags):
    is_sparse, weighted, intercept, positive, standardize, has_factors = flags
    rng = np.random.default_rng(seed)
    Z = correlated(rng, 150, 7) * (rng.random((150, 7)) < 0.6)
    X, y = Z * 10.0 ** rng.integers(-2, 4, 7), targets(rng, loss, Z)
    weight = rng.integers(0, 4, 150).astype(float) if weighted else np.ones(150)
    factor = rng.choice([0, 0.5, 3], 7) if has_factors else np.ones(7)
    alpha = 10 ** rng.uniform(-4, -0.5)
    options = {"fit_intercept": intercept, "positive": positive, "standardize": standardize}
    model = make(loss, alpha, l1_ratio, weight.sum(), penalty_factor=factor, **options)
    model.fit(sparse.csr_array(X) if is_sparse else X, y, weight if weighted else None)
    scale = np.sqrt(np.diag(np.cov(X.T, aweights=weight, ddof=0))) if standardize else 1
    l1, l2 = alpha * l1_ratio * factor * scale, alpha * (1 - l1_ratio) * factor * scale**2
    assert optimality_violation(model, X, y, l1, l2, weight) < 1e-7
    assert not positive or model.coef_.min() >= 0


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("loss", ["logistic", "multinomial"])
def test_large_fits_in_raw_units(rng, loss, l1_ratio):
    Z = correlated(rng, 60_000, 12)
    X, y = (Z + [0, 5, 1e7] * 4) * 10.0 ** rng.integers(-2, 4, 12), targets(rng, loss, Z)
    weight = rng.exponential(size=len(X))
    model = make(loss, 1e-4, l1_ratio, weight.sum()).fit(X, y, weight)
    assert optimality_violation(model, X, y, 1e-4 * l1_ratio, 1e-4 * (1 - l1_ratio), weight) < 1e-5


def test_lasso_on_spectra(rng):
    peaks = np.exp(-(((np.linspace(0, 1, 120) - rng.random((12, 1))) / 0.2) ** 2))
    amounts = rng.random((200, 12))
    X, y = amounts @ peaks + 1e-4 * rng.normal(size=(200, 120)), amounts[:, 0]
    model = Lasso(1e-7).fit(X, y)
    assert optimality_violation(model, X, y, 1e-7, 0) < 1e-10
    assert model.solution_.suboptimality < 1e-6


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_lasso_shares_equally_between_copies_of_a_column(rng, loss):
    Z = correlated(rng, 200, 3)
    y = Z.sum(axis=1) if loss == "squared" else draw_classes(rng, Z.sum(axis=1))
    single = make(loss, 0.005, 1, 200).fit(Z, y).coef_.ravel()
    found = make(loss, 0.005, 1, 200).fit(Z[:, [0, 1, 2, 2]] * [1, 1, 1, -1], y).coef_.ravel()
    assert single[2] != 0
    assert_allclose(found, [*single[:2], single[2] / 2, -single[2] / 2], atol=1e-8)


@pytest.mark.parametrize("loss", ["squared", "logistic", "multinomial"])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_a_path_is_a_sequence_of_fits(rng, loss, l1_ratio):
    X = correlated(rng, 300, 6) * [1, 10, 1, 0.1, 1, 1]
    y = targets(rng, loss, X / X.std(axis=0))
    name = "squared" if loss == "squared" else "logistic"
    alphas, coefs, intercepts = regularization_path(X, y, name, l1_ratio, 12)
    if l1_ratio:
        assert not coefs[0].any()
        assert make(loss, alphas[0] * 0.999, l1_ratio, 300).fit(X, y).coef_.any()
    for alpha, coef, intercept in zip(alphas, coefs, intercepts, strict=True):
        model = make(loss, alpha, l1_ratio, 300).fit(X, y)
        model.coef_, model.intercept_ = coef, intercept
        assert optimality_violation(model, X, y, alpha * l1_ratio, alpha * (1 - l1_ratio)) < 1e-7


def test_the_duality_gap_bounds_the_excess(rng):
    X = correlated(rng, 300, 6)
    y = targets(rng, "logistic", X * 2)
    best = LogisticRegression(l1_ratio=1).fit(X, y).solution_
    rough = LogisticRegression(l1_ratio=1, tol=0.05).fit(X, y).solution_
    excess = rough.history.costs[-1] / best.history.costs[-1] - 1
    assert 0 < excess <= rough.suboptimality <= 0.05


def test_a_fit_cut_short_says_so(rng):
    X = correlated(rng, 300, 6)
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        model = LogisticRegression(max_iter=1).fit(X, targets(rng, "logistic", X))
    assert not model.solution_.converged


def test_a_warm_start_is_quicker_and_ends_in_the_same_place(rng):
    X = correlated(rng, 300, 6)
    y = targets(rng, "logistic", X * 3)
    model = LogisticRegression(warm_start=True).fit(X, y)
    cold = LogisticRegression(C=1.1).fit(X, y)
    model.set_params(C=1.1).fit(X, y)
    assert model.n_iter_ < cold.n_iter_
    assert_allclose(model.coef_, cold.coef_, atol=1e-7)


@pytest.mark.parametrize("positive", [False, True])
def test_lasso_with_one_row_of_sentinels(rng, positive):
    X = rng.normal(size=(200, 4))
    y = X @ [1, -1, 2, -2] + rng.normal(size=200)
    X[0] = 999999999
    model = Lasso(0.01, positive=positive).fit(X, y)
    # The row only ties the coefficients' sum to 0, so the same fit has one column fewer.
    if positive:
        assert np.abs(model.coef_).max() < 1e-8
    else:
        tied = np.linalg.lstsq(np.column_stack([X[1:, :3] - X[1:, 3:], np.ones(199)]), y[1:])[0]
        assert_allclose(model.coef_[:3], tied[:3], atol=0.03)


def test_lasso_on_start_and_end_times(rng):
    start, delay = rng.uniform(1.6e9, 1.7e9, 300).round(), rng.integers(0, 4, 300)
    y = 3 * delay + rng.normal(size=300)
    found = Lasso(0.01).fit(np.column_stack([start, start + delay]), y).coef_
    # Both coefficients pay the penalty, so the delay alone pays twice.
    wanted = Lasso(0.02, penalty_factor=[0, 1]).fit(np.column_stack([start, delay]), y).coef_[1]
    assert_allclose(found, [-wanted, wanted], rtol=1e-5)
