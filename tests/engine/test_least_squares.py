from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from independent import correlated, exact_ridge
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fitline import LinearRegression, PolynomialRegression, Ridge

seeds = st.integers(0, 10**6)


@given(seeds, st.booleans(), st.booleans(), st.sampled_from([0, 1e-6, 1, 1e4]))
def test_matches_exact_arithmetic_in_any_units(seed, weighted, intercept, alpha):
    rng = np.random.default_rng(seed)
    Z = correlated(rng, 25, 4)
    X = (Z + rng.choice([0, 10, 1e6], 4)) * 10.0 ** rng.integers(-8, 9, 4)
    y = Z @ rng.normal(size=4) + rng.normal(size=25)
    weight = rng.integers(0, 4, 25) if weighted else None
    model = Ridge(alpha, fit_intercept=intercept).fit(X, y, weight)
    coef, level = exact_ridge(X, y, alpha, weight, intercept)
    assert_allclose(model.coef_, coef, rtol=1e-11)
    assert_allclose(model.intercept_, level, rtol=1e-11)


@pytest.mark.parametrize("copies", [1, 400])
@pytest.mark.parametrize(
    ("condition", "solver"), [(1e2, "cholesky"), (1e5, "cholesky with"), (1e8, "qr"), (1e12, "qr")]
)
def test_any_condition_number(rng, condition, solver, copies):
    left, right = (
        np.linalg.qr(rng.normal(size=(60, 5)))[0],
        np.linalg.qr(rng.normal(size=(5, 5)))[0],
    )
    X, y = left * np.geomspace(1, 1 / condition, 5) @ right, rng.normal(size=60)
    model = LinearRegression().fit(np.tile(X, (copies, 1)), np.tile(y, copies))
    assert_allclose(model.coef_, exact_ridge(X, y)[0], rtol=1e-13 if copies == 1 else 1e-8)
    assert model.solution_.solver.startswith(solver)
    assert not model.solution_.dependent


def test_singular_textbook_example():
    model = LinearRegression().fit([[1, 2], [2, 3], [3, 4]], [5, 7, 9])
    assert_allclose(model.coef_, [1, 1])
    assert_allclose(model.intercept_, 2)
    assert model.solution_.dependent == ((0, 1),)


@given(seeds, st.sampled_from([30, 20_000]))
def test_dependent_columns_get_the_shortest_coefficients(seed, n):
    rng = np.random.default_rng(seed)
    free = correlated(rng, n, 3) * [1e4, 3e3, 1e-6] + [1e6, 0, 0]
    mix = rng.normal(size=2)
    y = free @ [1e-4, 1e-3, 1e6] + rng.normal(size=n)
    model = LinearRegression().fit(np.column_stack([free, free[:, :2] @ mix]), y)
    basic, null = np.append(LinearRegression().fit(free, y).coef_, 0), np.r_[mix, 0, -1]
    assert_allclose(model.coef_, basic - null * (null @ basic) / (null @ null), rtol=1e-7)
    assert model.solution_.dependent == ((0, 1, 3),)


def test_rounding_noise_is_not_a_signal(rng):
    x, y = rng.normal(size=(2, 50))
    X = np.column_stack([x, rng.choice([0.3, 0.1 + 0.2], 50)])
    model = LinearRegression().fit(X, y)
    assert model.coef_[1] == 0
    assert model.solution_.dependent == ((1,),)


def test_a_rounded_difference_of_timestamps_is_dependent(rng):
    start, duration = 1.7e9 + rng.uniform(0, 100, 200), rng.uniform(0, 1, 200)
    X = np.column_stack([start, start + duration, duration])
    assert LinearRegression().fit(X, rng.normal(size=200)).solution_.dependent == ((0, 1, 2),)


def test_only_constant_columns_and_one_row():
    model = LinearRegression().fit(np.ones((4, 2)), [1, 2, 3, 6])
    assert_array_equal([*model.coef_, model.intercept_], [0, 0, 3])
    assert LinearRegression().fit([[1, 2]], [5]).predict([[7, 7]]) == 5


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        np.float32,
        np.int16,
        pd.DataFrame,
        pl.DataFrame,
        sparse.csc_matrix,
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: pd.DataFrame(X).astype({0: "Int64", 1: "float32"}),
    ],
)
def test_any_form_of_the_same_numbers(rng, form):
    X = rng.integers(-50, 2000, (70_000, 8)).astype(float)
    y = X @ rng.normal(size=(8, 2)) + rng.normal(size=(70_000, 2))
    wanted = np.linalg.lstsq(np.column_stack([X, np.ones(len(X))]), y)[0]
    model = LinearRegression().fit(form(X), y)
    assert_allclose(model.coef_, wanted[:-1].T, rtol=1e-9)
    assert_allclose(model.predict(form(X)), X @ wanted[:-1] + wanted[-1], atol=1e-7)


def test_heavy_rows_far_from_the_rest(rng):
    X = rng.normal(size=(40, 2))
    X[:6] += 1e9
    y, weight = rng.normal(size=40), np.where(np.arange(40) < 6, 1.0, 0.0)
    assert_allclose(LinearRegression().fit(X, y, weight).coef_, exact_ridge(X[:6], y[:6])[0])


def test_ridge_takes_an_alpha_for_each_target(rng):
    X, y = rng.normal(size=(20, 3)), rng.normal(size=(20, 2))
    wanted = [exact_ridge(X, y[:, 0], 0.5)[0], exact_ridge(X, y[:, 1], 30)[0]]
    assert_allclose(Ridge([0.5, 30]).fit(X, y).coef_, wanted)


@pytest.mark.parametrize("alpha", [0, 1e-3, 10])
@pytest.mark.parametrize("degree", [3, 5])
def test_polynomial_in_a_calendar_year(rng, degree, alpha):
    year, y = np.arange(1990, 2025), np.sin(np.arange(35) / 6) + rng.normal(size=35) / 10
    powers = np.array([[Fraction(int(v)) ** k for k in range(1, degree + 1)] for v in year])
    model = PolynomialRegression(degree, alpha).fit(year[:, None], y)
    coef, level = exact_ridge(powers, y, alpha)
    assert_allclose([*model.coef_, model.intercept_], [*coef, level], rtol=1e-9)
    if not alpha:
        wanted = np.polynomial.Polynomial.fit(year, y, degree)(year)
        assert_allclose(model.predict(year[:, None]), wanted, atol=1e-12)


def test_polynomial_of_an_indicator_is_the_shortest_in_raw_powers(rng):
    X = np.column_stack([rng.normal(5, 1, 80), rng.integers(0, 2, 80)])
    y = rng.normal(size=80)
    a, b = X.T
    raw = np.column_stack([a, b, a * a, a * b, b * b])
    model = PolynomialRegression(2).fit(pd.DataFrame(X, columns=["a", "b"]), y)
    assert_allclose(model.coef_, np.linalg.pinv(raw - raw.mean(axis=0), 1e-12) @ (y - y.mean()))
    assert list(model.get_feature_names_out()) == ["a", "b", "a^2", "a*b", "b^2"]
    assert model.solution_.dependent == ((1, 4),)


@pytest.mark.parametrize("seed", range(8))
def test_wide_rows_repeated_in_mixed_units(seed):
    rng = np.random.default_rng(seed)
    X = np.hstack([rng.random((20, 50)) < 0.1, rng.normal(size=(20, 10))])
    X, y = np.tile(X * 10 ** rng.uniform(-5, 5, 60), (2, 1)), rng.normal(size=(2, 20))
    assert_allclose(LinearRegression().fit(X, y.ravel()).predict(X[:20]), y.mean(axis=0), atol=1e-5)
