import subprocess
import sys

import numpy as np
from numpy.testing import assert_allclose

import fitline


def test_nist_coefficients_have_13_digits(nist):
    assert len(nist) == 11
    for name, certified, model in nist:
        found = np.r_[[model.intercept_] * certified["intercept"], model.coef_]
        assert_allclose(found, np.array(certified["coefficients"], float), rtol=1e-13, err_msg=name)


def test_unpenalised_fits_agree_with_r(reference_fits):
    for name, fit, X, y in reference_fits("unpenalised"):
        if fit["kind"] == "linear":
            model = fitline.LinearRegression().fit(X, y)
            assert model.rank_ + 1 == fit["rank"]
            assert_allclose(model.score(X, y), fit["r_squared"], rtol=1e-12)
        else:
            model = fitline.LogisticRegression(C=np.inf).fit(X, y)
        assert model.solution_.converged
        if None in fit["coef"]:
            continue
        found = np.column_stack([model.solution_.intercept, model.solution_.coef])
        found = found[0] if len(found) == 1 else found[1:] - found[0]
        allowed = {"linear": 1e-10, "logistic": 1e-7, "multinomial": 1e-5}[fit["kind"]]
        assert (np.abs(found - fit["coef"]) / fit["se"]).max() < allowed, name


def test_penalised_fits_agree_with_glmnet(reference_fits):
    for name, fit, X, y in reference_fits("penalised"):
        if fit["kind"] == "linear":
            model = fitline.ElasticNet(fit["alpha"], l1_ratio=fit["l1_ratio"])
        else:
            model = fitline.LogisticRegression(C=fit["C"], l1_ratio=fit["l1_ratio"])
        model.fit(X, y)
        wanted = np.reshape(fit["refined"]["coef"], model.coef_.shape)
        assert_allclose(model.coef_, wanted, rtol=0, atol=1e-7 * np.abs(wanted).max(), err_msg=name)
        assert ((model.coef_ == 0) == (wanted == 0)).all()
        assert model.solution_.converged
        assert model.solution_.suboptimality <= 1e-8


def test_field_cases(shared):
    cases = shared / "cases"
    command = [sys.executable, cases / "run_cases.py", "fitline", cases / "cases.json"]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout
