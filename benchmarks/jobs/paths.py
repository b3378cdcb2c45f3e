"""Regularisation paths and cross-validation. Every entrant gets the same α grid and folds."""

from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks import data
from benchmarks.entrants import (
    FOLDS,
    Ladder,
    adelie,
    centred_path,
    estimator,
    fitline_path,
    glmnet,
    inverse_strengths,
    ladder,
)
from benchmarks.job import Data, Entrant, Job, Trial
from benchmarks.objectives import Fit, logistic, penalised, squared

ROWS = 200_000


def grid(arrays: Data) -> Any:
    return arrays.alphas


def lasso_cv(name: str, module: str, tolerances: Ladder = (None,), **options: Any) -> Entrant:
    def read(model: Any) -> Fit:
        return Fit(model.coef_, model.intercept_, model.alpha_)

    home = f"{module}.LassoCV"
    return estimator(name, home, tolerances, read=read, alphas=grid, cv=FOLDS, **options)


def ridge_cv(name: str, module: str, **options: Any) -> Entrant:
    def read(model: Any) -> Fit:
        return Fit(model.coef_, model.intercept_, model.alpha_ / ROWS)

    return estimator(
        name, f"{module}.RidgeCV", read=read, alphas=lambda d: d.alphas * ROWS, **options
    )


def logistic_cv(name: str, module: str, tolerances: Ladder = (None,), **options: Any) -> Entrant:
    def read(model: Any) -> Fit:
        return Fit(model.coef_, model.intercept_, 1 / (np.ravel(model.C_)[0] * ROWS))

    home = f"{module}.LogisticRegressionCV"
    options |= {"Cs": inverse_strengths, "cv": FOLDS, "scoring": "neg_log_loss"}
    return estimator(name, home, tolerances, read=read, **options)


def ridge_path(arrays: Data, _: float | None) -> Trial:
    means, mean = arrays.X.mean(axis=0), arrays.y.mean()
    X = arrays.X - means
    gram, moment, identity = X.T @ X / ROWS, X.T @ (arrays.y - mean) / ROWS, np.eye(X.shape[1])
    coefs = np.array([np.linalg.solve(gram + alpha * identity, moment) for alpha in arrays.alphas])
    return Trial(lambda: Fit(coefs, mean - coefs @ means))


def logistic_path(arrays: Data, _: float | None) -> Trial:
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(solver="newton-cholesky", tol=1e-8, warm_start=True)
    fits = (model.set_params(C=C).fit(arrays.X, arrays.y) for C in inverse_strengths(arrays))
    rows = np.array([np.append(fit.coef_, fit.intercept_) for fit in fits])
    return Trial(lambda: Fit(rows[:, :-1], rows[:, -1]))


SKLEARN = "sklearn.linear_model"

JOBS = [
    Job(
        "lasso-cv",
        "LassoCV, 200,000 × 200, 5 folds, 100 α down to 0.1%",
        "20x scikit-learn, 3x others",
        lambda _: data.with_lasso_grid(data.dense(ROWS, 200, active=40), 1e-3),
        penalised(squared, 1),
        [
            lasso_cv("fitline", "fitline"),
            lasso_cv("scikit-learn", SKLEARN, ladder(2, 6), precompute=True),
            glmnet("gaussian", ladder(5, 9), folds=FOLDS),
        ],
        centred_path("reference", f"{SKLEARN}.lasso_path", [1e-9], max_iter=100_000),
        accuracy=1e-4,
    ),
    Job(
        "lasso-path",
        "lasso path, 500 × 20,000, 100 α down to 1%",
        "2x",
        lambda _: data.with_lasso_grid(data.dense(500, 20_000, active=40), 1e-2),
        penalised(squared, 1),
        [
            fitline_path("squared"),
            adelie("gaussian", ladder(9, 12)),
            adelie("gaussian", ladder(9, 12), threads=2),
            glmnet("gaussian", ladder(9, 12)),
            centred_path("celer", "celer.celer_path", ladder(4, 7), pb="lasso"),
        ],
        replace(glmnet("gaussian", [1e-12]), name="reference"),
        accuracy=1e-4,
    ),
    Job(
        "logistic-path",
        "L1 logistic path, 50,000 × 250, 100 α down to 1%",
        "3x",
        lambda _: data.with_lasso_grid(data.dense(50_000, 250, classes=2, active=50), 1e-2),
        penalised(logistic, 1),
        [
            fitline_path("logistic"),
            adelie("binomial", ladder(4, 8)),
            glmnet("binomial", ladder(4, 8)),
        ],
        replace(glmnet("binomial", [1e-9]), name="reference"),
        accuracy=1e-4,
    ),
    Job(
        "ridge-cv",
        "RidgeCV, 200,000 × 100, leave-one-out, 20 α",
        "5x",
        lambda _: data.with_alphas(data.dense(ROWS, 100), np.geomspace(1e4, 1e-2, 20) / ROWS),
        penalised(squared),
        [
            ridge_cv("fitline", "fitline"),
            ridge_cv("scikit-learn", SKLEARN),
        ],
        Entrant("reference", "numpy", ridge_path),
        accuracy=1e-4,
    ),
    Job(
        "logistic-cv",
        "LogisticRegressionCV, 200,000 × 100, 5 folds, 10 C",
        "5x",
        lambda _: data.with_alphas(data.dense(ROWS, 100, 2), np.geomspace(1e4, 1e-4, 10) / ROWS),
        penalised(logistic),
        [
            logistic_cv("fitline", "fitline"),
            logistic_cv("scikit-learn lbfgs", SKLEARN, ladder(3, 6), n_jobs=2),
        ],
        Entrant("reference", "sklearn", logistic_path),
        accuracy=1e-4,
    ),
]
