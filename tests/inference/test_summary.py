import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from independent import correlated, draw_classes
from numpy.testing import assert_allclose
from statsmodels.stats.outliers_influence import variance_inflation_factor

from fitline import InputError, Lasso, LinearRegression, LogisticRegression, PolynomialRegression


@pytest.fixture
def data(rng):
    X = correlated(rng, 90, 3) * [1, 100, 0.01] + [0, 2000, 0]
    return X, X @ [1, 0.01, 0] + rng.normal(size=90) * (1 + np.abs(X[:, 0]))


def test_nist_standard_deviations_have_10_digits(nist):
    for name, certified, model in nist:
        summary, wanted = model.summary(), np.array(certified["coefficient_sd"], float)
        assert_allclose(summary.statistics["r_squared"], float(certified["r_squared"]), rtol=1e-10)
        if wanted.all():
            assert_allclose(summary.std_error, wanted, rtol=1e-10, err_msg=name)
            assert_allclose(
                summary.statistics["residual_sd"], float(certified["residual_sd"]), 1e-10
            )


def test_errors_and_likelihoods_agree_with_r(reference_fits):
    for name, fit, X, y in reference_fits("unpenalised"):
        model = LinearRegression() if fit["kind"] == "linear" else LogisticRegression(C=np.inf)
        summary = model.fit(X, y).summary()
        assert_allclose(summary.statistics["log_likelihood"], fit["loglik"], rtol=1e-11)
        known = ~np.isnan(summary.std_error)
        assert known.all() == (None not in fit["coef"])
        assert_allclose(
            summary.std_error[known], np.array(fit["se"], float)[known], 1e-6, err_msg=name
        )
        apart = (summary.coef - np.array(fit["coef"], float)) / summary.std_error
        assert np.abs(apart[known]).max() < 1e-5, name


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("cov_type", ["nonrobust", "HC0", "HC1", "HC2", "HC3"])
def test_least_squares_agrees_with_statsmodels(data, cov_type, intercept):
    X, y = data
    theirs = sm.OLS(y, sm.add_constant(X) if intercept else X).fit(cov_type=cov_type, use_t=True)
    ours = LinearRegression(fit_intercept=intercept).fit(X, y).summary(X, y, cov_type=cov_type)
    assert_allclose(ours.std_error, theirs.bse, rtol=1e-9)
    assert_allclose(ours.p_value, theirs.pvalues, rtol=1e-7)
    assert_allclose(np.column_stack([ours.lower, ours.upper]), theirs.conf_int(), rtol=1e-8)
    pairs = {"r_squared": "rsquared", "adjusted_r_squared": "rsquared_adj", "f": "fvalue"}
    pairs |= {"f_p_value": "f_pvalue", "aic": "aic", "bic": "bic", "log_likelihood": "llf"}
    for key, name in pairs.items():
        assert_allclose(ours.statistics[key], getattr(theirs, name), rtol=1e-7, err_msg=key)


def test_variance_inflation_and_intervals(data):
    X, y = data
    model, D = LinearRegression().fit(X, y), sm.add_constant(X)
    assert_allclose(model.summary().vif[1:], [variance_inflation_factor(D, j) for j in (1, 2, 3)])
    theirs = sm.OLS(y, D).fit().get_prediction(D)
    assert_allclose(model.predict_interval(X, 0.9), theirs.conf_int(obs=True, alpha=0.1))
    assert_allclose(model.predict_interval(X, kind="confidence"), theirs.conf_int())


@pytest.mark.parametrize("cov_type", ["nonrobust", "HC0"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_logistic_agrees_with_statsmodels(rng, n_classes, cov_type):
    X = correlated(rng, 300, 3) + 5
    y = draw_classes(rng, X[:, :n_classes])
    kind = sm.Logit if n_classes == 2 else sm.MNLogit
    theirs = kind(y, sm.add_constant(X)).fit(cov_type=cov_type, disp=False)
    ours = LogisticRegression(C=np.inf).fit(X, y).summary(X, y, cov_type=cov_type)
    assert_allclose(ours.std_error, theirs.bse.T, rtol=1e-6)
    assert_allclose(ours.p_value, theirs.pvalues.T, rtol=1e-5)
    assert_allclose(ours.odds_ratio, np.exp(theirs.params.T), rtol=1e-6)
    found = [ours.statistics[key] for key in ("aic", "pseudo_r_squared", "chi_squared_p_value")]
    assert_allclose(found, [theirs.aic, theirs.prsquared, theirs.llr_pvalue], rtol=1e-5)


@pytest.mark.parametrize("cov_type", ["nonrobust", "HC1", "HC3"])
@pytest.mark.parametrize(
    "model", [LinearRegression(), PolynomialRegression(), LogisticRegression(None)]
)
def test_weights_are_repeated_rows(data, rng, model, cov_type):
    X, y, weight = data[0], data[1] > 20, rng.integers(0, 4, 90)
    weighted = model.fit(X, y, weight).summary(X, y, weight, cov_type=cov_type)
    X, y = X.repeat(weight, axis=0), y.repeat(weight)
    repeated = model.fit(X, y).summary(X, y, cov_type=cov_type)
    assert_allclose(weighted.std_error, repeated.std_error, rtol=1e-6)
    assert weighted.statistics == pytest.approx(repeated.statistics)


@pytest.mark.parametrize("model", [LinearRegression(), LogisticRegression(C=np.inf)])
def test_dependent_columns_are_named_and_get_no_numbers(data, model):
    y, flag = data[1] > 20, np.arange(90) % 2
    X = pd.DataFrame({"x": data[0][:, 0], "on": flag, "off": 1 - flag})
    summary, reduced = model.fit(X, y).summary(), model.fit(X[["x", "on"]], y).summary()
    assert summary.dependent == [["on", "off"]]
    assert_allclose(summary.std_error, [np.nan, reduced.std_error[1], np.nan, np.nan], rtol=1e-6)
    assert summary.statistics == pytest.approx(reduced.statistics)
    assert "on, off are linearly dependent" in str(summary)


def test_a_nearly_perfect_large_fit_keeps_its_residual(rng):
    X = rng.normal(size=(40_000, 2))
    y = X @ [1, 2] + 1e-9 * rng.normal(size=40_000)
    found = LinearRegression().fit(X, y).summary().statistics["residual_sd"]
    assert_allclose(found, np.sqrt(sm.OLS(y, sm.add_constant(X)).fit().scale), rtol=1e-6)


@pytest.mark.filterwarnings("ignore:The classes are separated")
@pytest.mark.parametrize(
    ("model", "why"), [(Lasso(), "penalty"), (LogisticRegression(C=np.inf), "separated")]
)
def test_no_p_values_where_they_would_mislead(data, model, why):
    summary = model.fit(data[0], data[0][:, 0] > 0).summary()
    assert summary.p_value is None
    assert why in str(summary)


def test_robust_errors_ask_for_the_training_rows(data):
    model = pickle.loads(pickle.dumps(LinearRegression().fit(*data)))
    with pytest.raises(InputError, match="need the training rows"):
        model.summary(cov_type="HC3")
    with pytest.raises(InputError, match="not the training rows"):
        model.summary(data[0][:50], data[1][:50], cov_type="HC3")


def test_names_stay_text(data):
    X = pd.DataFrame(data[0], columns=["价格", "<b>", "\x1b[2J"])
    summary = LinearRegression().fit(X, data[1]).summary()
    assert "价格" in str(summary)
    assert "\x1b" not in str(summary)
    assert "&lt;b&gt;" in summary._repr_html_()


def test_other_rows_of_the_same_number_are_refused(data):
    X, y = data
    with pytest.raises(InputError, match="not the training rows"):
        LinearRegression().fit(X[:45], y[:45]).summary(X[45:], y[45:], cov_type="HC3")
