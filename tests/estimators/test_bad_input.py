import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fitline
from fitline import InputError

MODELS = [
    fitline.LinearRegression,
    fitline.Lasso,
    fitline.PolynomialRegression,
    fitline.LogisticRegression,
    fitline.RidgeCV,
    fitline.LassoCV,
    fitline.LogisticRegressionCV,
]


@pytest.fixture(params=[40, 120_000])
def data(request, rng):
    X = pd.DataFrame(rng.normal(size=(request.param, 3)), columns=["a", "价格", "c"])
    return X, np.arange(request.param) % 2


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_a_bad_cell_is_named(data, model, value, word):
    X, y = data
    fitted = model().fit(X[:40], y[:40])
    X.iloc[len(X) - 3, 1] = value
    message = f"{word}.* row {len(X) - 3}, column '价格'"
    with pytest.raises(InputError, match=message):
        model().fit(X, y)
    with pytest.raises(InputError, match=message):
        fitted.predict(X)


def test_a_bad_cell_of_a_sparse_matrix_is_named():
    X = sparse.csr_array(([1.0, np.nan], ([0, 2], [0, 1])), shape=(5, 2))
    with pytest.raises(InputError, match="row 2, column 1"):
        fitline.Ridge().fit(X, np.arange(5))


@pytest.mark.parametrize(
    ("X", "y", "weight", "message"),
    [
        ([[1], [2], [3]], [0, 1, 0], [1, -2, 1], "-2.0 at row 1"),
        ([[1], [2], [3]], [0, 1], None, "X has 3 rows but y has 2"),
        ([[1], [2], [3]], [0, 1, np.nan], None, "NaN"),
        (np.empty((0, 2)), [], None, "no rows"),
        (pd.DataFrame({"city": ["a", "b"]}), [0, 1], None, "'city' holds text"),
    ],
)
@pytest.mark.parametrize("model", [fitline.Ridge, fitline.LogisticRegression])
def test_bad_rows(model, X, y, weight, message):
    with pytest.raises(InputError, match=message):
        model().fit(X, y, weight)


@pytest.mark.parametrize(
    ("size", "message"), [(1e200, "too large|overflow"), (1e-200, "too small")]
)
@pytest.mark.parametrize(
    "model", [fitline.LinearRegression(), fitline.LogisticRegression(C=np.inf)]
)
def test_sizes_whose_squares_float64_cannot_hold(model, size, message):
    with pytest.raises(InputError, match=message):
        model.fit(np.array([[1], [2], [3], [7]]) * size, [0, 1, 0, 1])


def test_one_class():
    with pytest.raises(InputError, match=r"only one class: \['a'\]"):
        fitline.LogisticRegression().fit([[1], [2]], ["a", "b"], [1, 0])


def test_columns_renamed_or_reordered():
    X = pd.DataFrame({"a": [1, 2, 4], "b": [0, 1, 0]})
    model = fitline.Ridge().fit(X, [1, 2, 3])
    with pytest.raises(InputError, match="Column 0 is 'b', not 'a'"):
        model.predict(X[["b", "a"]])
    with pytest.raises(InputError, match="unseen at fit time:\n- z"):
        model.predict(X.rename(columns={"b": "z"}))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (fitline.Ridge(-1), "'alpha'.*at least 0"),
        (fitline.Lasso(np.nan), "'alpha'"),
        (fitline.ElasticNet(l1_ratio=2), "'l1_ratio'.*from 0 to 1"),
        (fitline.LogisticRegression(C=0), "'C'.*above 0"),
        (fitline.LogisticRegression(solver="magic"), "'solver'"),
        (fitline.LogisticRegression(class_weight={7: 2}), r"names \[7\]"),
        (fitline.LogisticRegressionCV(Cs=[1, -1]), "'Cs'"),
        (fitline.LassoCV(rule="worst"), "'rule'.*'one_se'"),
        (fitline.Lasso(penalty_factor=[1, 2]), "each of the 1 columns"),
        (fitline.PolynomialRegression(0), "'degree'.*at least 1"),
        (fitline.PolynomialRegression(10**9), "past the limit"),
    ],
)
def test_impossible_parameters(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(np.arange(20)[:, None], np.arange(20) % 2)


def test_a_failed_fit_leaves_the_model_as_it_was():
    model = fitline.LogisticRegression().fit([[1], [2], [3]], ["a", "a", "b"])
    with pytest.raises(InputError):
        model.fit([[1, 1], [np.nan, 2]], ["x", "y"])
    assert model.predict([[9]]) == ["b"]
