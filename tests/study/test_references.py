"""Agreement with R, and with a careful scikit-learn pipeline, on real tables."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fitline


def read(shared, name):
    return pd.read_csv(shared / f"data/real/{name}.csv", keep_default_na=False, na_values=["NA"])


def references(shared, name, kind):
    return json.loads((shared / "data/real/reference.json").read_text())[name][kind]


def fit_like(table, reference, **options):
    table = table[[*reference["features"], reference["target"]]].dropna()
    if reference["kind"] == "logistic":
        options["positive"] = reference["classes"][1]
    task = "regression" if reference["kind"] == "linear" else "classification"
    return fitline.fit(table, reference["target"], task=task, **options)


@pytest.mark.parametrize(
    "name", ["penguins", "concrete", "ames", "breast_cancer", "bank", "anes96"]
)
def test_unpenalised_fits_agree_with_r(shared, name):
    for reference in references(shared, name, "unpenalised"):
        study = fit_like(read(shared, name), reference, penalty="none")
        summary = study.summary
        assert study.rows_used == reference["rows_used"]
        assert summary.statistics["log_likelihood"] == pytest.approx(reference["loglik"], rel=1e-9)
        if None in reference["coef"]:
            assert summary.statistics["rank"] == reference["rank"]
            continue
        order = [summary.terms.index(term) for term in reference["terms"]]
        np.testing.assert_allclose(summary.std_error[..., order], reference["se"], rtol=1e-5)
        if reference["kind"] == "multinomial":
            maps = study.coefficients.values()
            found = np.array([[each[term] for term in reference["terms"]] for each in maps])
            found = found[1:] - found[0]
        else:
            found = [study.coefficients[term] for term in reference["terms"]]
        assert (np.abs(np.subtract(found, reference["coef"])) / reference["se"]).max() < 1e-5


@pytest.mark.parametrize("name", ["concrete", "breast_cancer", "anes96"])
def test_a_given_alpha_acts_on_z_scored_columns(shared, name):
    table = read(shared, name)
    for reference in references(shared, name, "penalised"):
        if reference["scaling"] != "zscore":
            continue
        study = fit_like(table, reference, alpha=reference["alpha"], l1_ratio=reference["l1_ratio"])
        many = reference["kind"] == "multinomial"
        maps = study.coefficients.values() if many else [study.coefficients]
        found = np.array([[each[term] for term in reference["features"]] for each in maps])
        found *= table[reference["features"]].std(ddof=0).to_numpy()
        expected = np.atleast_2d(reference["refined"]["coef"])
        np.testing.assert_allclose(found, expected, atol=1e-5 * np.abs(expected).max())


def test_concrete_needs_curves_and_gets_them(shared):
    study = fitline.fit(shared / "data/real/concrete.csv", "compressive_strength")
    assert study.scores["r2"] > 0.8
    assert "age (more raises it)" in study.findings[0].message
    assert "cement (more raises it)" in study.findings[0].message


@pytest.mark.parametrize("seed", [1, 2])
def test_ames_keeps_up_with_a_careful_pipeline(shared, seed):
    train, test = train_test_split(read(shared, "ames"), test_size=0.2, random_state=seed)
    X = train.drop(columns="Sale_Price")
    numbers = list(X.select_dtypes("number"))
    encode = make_column_transformer(
        (StandardScaler(), numbers),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    peer = make_pipeline(encode, RidgeCV(np.logspace(-3, 4, 30))).fit(X, train.Sale_Price)
    scores = fitline.fit(train, "Sale_Price").model.evaluate(test).scores
    assert scores["r2"] > peer.score(test, test.Sale_Price) - 0.02
