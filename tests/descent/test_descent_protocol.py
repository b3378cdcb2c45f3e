import io
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

import fitline
from fitline import GradientDescent, InputError, LinearRegression, Ridge

X = np.random.default_rng(0).normal(size=(60, 3))
y = X @ [1, 2, 3] + np.cos(np.arange(60))

# The checks compare weighted and repeated rows to seven digits, which needs a tight tolerance.
MODELS = [
    model(solver=solver, tol=1e-24)
    for model in (LinearRegression, fitline.ElasticNet, fitline.LogisticRegression)
    for solver in ("gd", "sgd", GradientDescent(batch_size=4))
]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(MODELS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_a_solver_object_is_shown_cloned_and_pickled():
    model = Ridge(solver=GradientDescent(batch_size=8, max_epochs=50))
    assert repr(model) == "Ridge(solver=GradientDescent(batch_size=8, max_epochs=50))"
    assert "batch_size=8" in model._repr_html_()
    copy = clone(model).set_params(solver__batch_size=4)
    assert (model.solver.batch_size, copy.get_params()["solver__batch_size"]) == (8, 4)
    assert_array_equal(pickle.loads(pickle.dumps(model.fit(X, y))).predict(X), model.predict(X))


def test_a_grid_search_reaches_the_learning_rate():
    model = LinearRegression(solver=GradientDescent(max_epochs=30, tol=0))
    search = GridSearchCV(model, {"solver__learning_rate": [1e-4, 0.2]}).fit(X, y)
    assert search.best_estimator_.solver.learning_rate == 0.2


@pytest.mark.parametrize("rate", ["auto", 0.01])
def test_runs_repeat_for_a_seed(rate):
    solver = GradientDescent(1, rate, 2, 0)
    one, again, other = (Ridge(solver=solver, random_state=s).fit(X, y).coef_ for s in (1, 1, 2))
    assert_array_equal(one, again)
    assert (one != other).all()


@pytest.mark.parametrize("rows", [(), (X, y)], ids=["alone", "with rows"])
def test_the_summary_has_coefficients_only_and_says_why(rows):
    model = LinearRegression(solver="sgd").fit(X, y)
    summary = model.summary(*rows)
    assert_array_equal(summary.coef[1:], model.coef_)
    assert summary.std_error is None
    assert "gradient descent" in summary.notes[0]


@pytest.mark.parametrize(
    "setting",
    [
        {"batch_size": 0},
        {"batch_size": 2.5},
        {"learning_rate": 0},
        {"learning_rate": "fast"},
        {"learning_rate": np.inf},
        {"max_epochs": 0},
        {"tol": -1},
    ],
    ids=str,
)
def test_a_bad_setting_is_refused_by_name(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        LinearRegression(solver=GradientDescent(**setting)).fit(X, y)


def test_an_endless_run_shows_progress_and_stops_on_ctrl_c(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

        def write(self, text):
            super().write(text)
            if "%" in text and self.getvalue().count("%") == 300:
                raise KeyboardInterrupt

    monkeypatch.setattr("fitline.design.progress._QUIET_SECONDS", 0)
    monkeypatch.setattr("sys.stderr", terminal := Terminal())
    with pytest.raises(KeyboardInterrupt):
        LinearRegression(solver=GradientDescent(None, 0.01, 10**15, 0)).fit(X, y)
    assert "Gradient descent: 0%" in terminal.getvalue()
