import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import preprocessing

from fitline import InputError, PolynomialFeatures

SETTINGS = st.fixed_dictionaries(
    {
        "degree": st.integers(0, 5)
        | st.lists(st.integers(0, 4), min_size=2, max_size=2).map(sorted),
        "interaction_only": st.booleans(),
        "include_bias": st.booleans(),
        "order": st.sampled_from("CF"),
    }
)


@given(SETTINGS, st.integers(1, 5), st.integers(0, 99))
def test_columns_and_names_match_scikit_learn(settings, n_columns, seed):
    lowest, highest = np.min(settings["degree"]), np.max(settings["degree"])
    assume(settings["include_bias"] or (highest and lowest <= n_columns))
    random = np.random.default_rng(seed)
    X = random.normal(size=(9, n_columns)) * (random.random((9, n_columns)) < 0.6)
    ours = PolynomialFeatures(**settings).fit(X)
    theirs = preprocessing.PolynomialFeatures(**settings).fit(X)
    assert_array_equal(ours.powers_, theirs.powers_)
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())
    wanted = (X[:, None, :] ** theirs.powers_).prod(axis=2)
    assert_allclose(ours.transform(X), wanted, rtol=1e-14)
    assert ours.transform(X).flags[f"{settings['order']}_CONTIGUOUS"]
    stored = ours.transform(sparse.csc_matrix(X))
    assert_allclose(stored.toarray(), wanted, rtol=1e-14)
    assert stored.nnz == np.count_nonzero(wanted)


@pytest.mark.parametrize("layout", [np.asarray, np.float32, np.asfortranarray, pd.DataFrame])
@pytest.mark.parametrize(
    "settings",
    [{"degree": 3}, {"degree": (2, 3)}, {"degree": (2, 3), "order": "F"}, {"include_bias": False}],
)
def test_large_inputs_match_scikit_learn(settings, layout):
    X = layout(np.random.default_rng(0).normal(size=(25_000, 8)))
    ours = PolynomialFeatures(**settings).fit_transform(X)
    theirs = preprocessing.PolynomialFeatures(**settings).fit_transform(X)
    assert ours.dtype == theirs.dtype
    assert np.allclose(ours, theirs, rtol=4 * np.finfo(ours.dtype).eps, atol=0)


def test_integers_do_not_wrap():
    cubes = PolynomialFeatures(3).fit_transform(np.array([[60_000]], np.int32))
    assert cubes.tolist() == [[1, 60_000, 60_000**2, 60_000**3]]


def test_very_wide_sparse_rows_cost_only_their_stored_values():
    p = 200_000
    X = sparse.csr_array(([2.0, 3.0], ([0, 0], [0, p - 1])), shape=(1, p))
    result = PolynomialFeatures().fit_transform(X)
    assert result.data.tolist() == [1, 2, 3, 4, 6, 9]
    assert result.indices.tolist() == [0, 1, p, p + 1, 2 * p, result.shape[1] - 1]


def test_an_expansion_too_large_for_memory_is_refused_with_its_size():
    with pytest.raises(InputError, match=r"96,560,646 columns. They need 77,\d\d\d\.\d GB"):
        PolynomialFeatures(5).fit_transform(np.ones((100_000, 100), np.int8))
    with pytest.raises(InputError, match="too large"):
        PolynomialFeatures(1000).fit(np.ones((2, 1000)))


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_overflow_and_nan_are_refused(layout):
    fitted = PolynomialFeatures(9).fit(np.ones((1, 2)))
    with pytest.raises(InputError, match="overflow float32"):
        fitted.transform(layout(np.float32([[1, 60_000]])))
    with pytest.raises(InputError, match=r"NaN.*row 0, column 1"):
        fitted.transform(layout(np.array([[1, np.nan]])))


@pytest.mark.parametrize("degree", [-1, 1.5, (3, 2), (1, 2, 3), "2", None])
def test_a_bad_degree_is_refused(degree):
    with pytest.raises(InputError, match="degree"):
        PolynomialFeatures(degree).fit([[1.0]])
