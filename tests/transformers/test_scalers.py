import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import preprocessing

from fitline import InputError, MeanNormalizer, MinMaxScaler, StandardScaler

SCALERS = [StandardScaler, MinMaxScaler, MeanNormalizer]
LAYOUTS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "pandas": lambda X: pd.DataFrame(dict(enumerate(X.T)), copy=False),
    "polars": pl.DataFrame,
}


def table(n_rows, n_columns=5, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(3, 1, (n_rows, n_columns)) * 10 ** random.uniform(-2, 3, n_columns)
    X[2:][random.random((n_rows - 2, n_columns)) < 0.1] = np.nan
    return X


def by_definition(scaler, X):
    mean, low, high = np.nanmean(X, 0), np.nanmin(X, 0), np.nanmax(X, 0)
    if scaler is StandardScaler:
        return (X - mean) / np.nanstd(X, 0)
    return (X - (low if scaler is MinMaxScaler else mean)) / (high - low)


def test_worked_examples():
    X = [[1, 2], [2, 3], [3, 4]]
    assert_array_equal(MinMaxScaler((-1, 1)).fit_transform(X), [[-1, -1], [0, 0], [1, 1]])
    assert_array_equal(MeanNormalizer().fit_transform(X), [[-0.5, -0.5], [0, 0], [0.5, 0.5]])
    assert_array_equal(StandardScaler(with_std=False).fit_transform(X), [[-1, -1], [0, 0], [1, 1]])
    scores = StandardScaler().fit_transform([[10], [20], [30], [40], [50]])
    assert_allclose(scores[:, 0], [-1.41421, -0.70711, 0, 0.70711, 1.41421], atol=5e-6)


@pytest.mark.parametrize("n_rows", [40, 220_000])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("scaler", SCALERS)
def test_any_layout_and_size_follows_the_definition(scaler, layout, n_rows):
    X = table(n_rows)
    given = LAYOUTS[layout](X.copy())
    fitted = scaler(copy=False).fit(given)
    scaled = fitted.transform(given)
    assert np.allclose(scaled, by_definition(scaler, X), rtol=0, atol=1e-10, equal_nan=True)
    assert np.allclose(fitted.inverse_transform(scaled), X, rtol=1e-9, equal_nan=True)
    assert np.array_equal(given, X, equal_nan=True)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("StandardScaler", {}),
        ("StandardScaler", {"with_std": False}),
        ("StandardScaler", {"with_mean": False, "with_std": False}),
        ("MinMaxScaler", {"feature_range": (-2, 5), "clip": True}),
    ],
)
def test_attributes_and_new_rows_match_scikit_learn(name, settings):
    X, new = table(50), 3 * table(50) - 5
    ours = globals()[name](**settings).fit(X)
    theirs = getattr(preprocessing, name)(**settings).fit(X)
    for attribute, value in vars(theirs).items():
        if value is None:
            assert getattr(ours, attribute) is None
        elif attribute.endswith("_"):
            assert_allclose(getattr(ours, attribute), value, rtol=1e-12)
    assert_allclose(ours.transform(new), theirs.transform(new), rtol=1e-10)


@given(st.sampled_from(SCALERS), st.sets(st.integers(1, 29)), st.integers(0, 99))
def test_any_chunks_give_one_fit(scaler, cuts, seed):
    X, chunked = table(30, seed=seed)[::-1] + 1e9, scaler()
    for chunk in np.split(X, sorted(cuts)):
        chunked.partial_fit(chunk)
    whole = scaler().fit(X)
    assert_allclose(chunked.scale_, whole.scale_, rtol=1e-12)
    assert_allclose(chunked.transform(X), whole.transform(X), atol=1e-4)
    assert_array_equal(chunked.n_samples_seen_, whole.n_samples_seen_)


@pytest.mark.parametrize("n_rows", [30, 220_000])
def test_weights_are_repeated_rows(n_rows):
    X, repeats = table(n_rows), np.arange(n_rows) % 3
    X[repeats == 0] = 1e12
    weighted = StandardScaler().fit(X, sample_weight=repeats)
    repeated = np.repeat(X, repeats, axis=0)
    assert_allclose(weighted.mean_, np.nanmean(repeated, 0), rtol=1e-11)
    assert_allclose(weighted.var_, np.nanvar(repeated, 0), rtol=1e-11)
    assert_array_equal(weighted.n_samples_seen_, np.isfinite(repeated).sum(0))


@pytest.mark.parametrize("scaler", SCALERS)
def test_constant_and_empty_columns(scaler):
    X = np.tile([[0.7, 0.3, np.nan], [0.7, 0.1 + 0.2, np.nan]], (11, 1))
    assert_allclose(scaler().fit_transform(X), X * 0, atol=1e-15)


@pytest.mark.parametrize("scaler", SCALERS)
@pytest.mark.parametrize(
    "X", [np.array([1.6, 3.2, 9.6]) * 1e-19, np.float32([0, 1, 7]) + 12_000_000], ids=str
)
def test_tiny_and_distant_columns_keep_their_digits(scaler, X):
    scaled = scaler().fit_transform(X[:, None])
    assert scaled.dtype == X.dtype
    assert_allclose(scaled[:, 0], by_definition(scaler, X.astype(float)), rtol=1e-6)


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_sparse_columns_are_scaled_and_stay_sparse(kind):
    X = table(60) * (np.random.default_rng(1).random((60, 5)) < 0.3)
    X[:, 0], X[:, 1] = 0.7, 1e9 + np.arange(60)
    fitted, dense = (StandardScaler(with_mean=False).fit(rows) for rows in (kind(X), X))
    scaled = fitted.transform(kind(X))
    assert sparse.isspmatrix(scaled) == sparse.isspmatrix(kind(X))
    assert_allclose(scaled.toarray(), dense.transform(X), rtol=1e-12)
    assert_allclose(fitted.inverse_transform(scaled).toarray(), X, rtol=1e-12)
    with pytest.raises(InputError, match="with_mean=False"):
        StandardScaler().fit(kind(X))


@pytest.mark.parametrize("n_rows", [10, 220_000])
@pytest.mark.parametrize("scaler", SCALERS)
def test_infinity_is_refused_by_its_place_and_nothing_is_lost(scaler, n_rows):
    X = table(n_rows)
    fitted = scaler().fit(X)
    scale, X[7, 3] = fitted.scale_.copy(), -np.inf
    for method in (fitted.partial_fit, fitted.transform):
        with pytest.raises(InputError, match="infinity at row 7, column 3"):
            method(X)
    assert_array_equal(fitted.scale_, scale)


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_a_variance_that_no_float_holds_is_refused(size):
    X = np.array([[1.0], [2.0], [3.0]]) * size
    with pytest.raises(InputError, match="other units"):
        StandardScaler().fit(X)
    assert_allclose(MinMaxScaler().fit_transform(X)[:, 0], [0, 0.5, 1])


def test_a_backward_range_is_refused():
    with pytest.raises(InputError, match="feature_range"):
        MinMaxScaler((1, 0)).fit([[1], [2]])
