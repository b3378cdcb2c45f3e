"""Metrics, checked against their definitions, and a fit with its table of inference."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

import numpy as np

from benchmarks import data
from benchmarks.entrants import read_model
from benchmarks.job import Data, Entrant, Floats, Job, Trial
from benchmarks.objectives import Fit, logistic, penalised, squared

ROWS = 10_000_000


def scored_labels() -> dict[str, Any]:
    rng = np.random.default_rng(0)
    probability = 1 / (1 + np.exp(1 - 2 * rng.standard_normal(ROWS)))
    return {"y": (rng.random(ROWS) < probability).astype(int), "guess": probability}


def predicted_labels() -> dict[str, Any]:
    rng = np.random.default_rng(0)
    y, other = rng.integers(10, size=(2, ROWS))
    return {"y": y, "guess": np.where(rng.random(ROWS) < 0.7, y, other)}


def auc(y: Any, guess: Floats) -> float:
    """The share of positive–negative pairs that are in the right order. No scores are tied."""
    ranked = y[np.argsort(guess)]
    return float(np.cumsum(1 - ranked) @ ranked / (y.sum() * (1 - y).sum()))


def average_precision(y: Any, guess: Floats) -> float:
    ranked = y[np.argsort(-guess)]
    return float((np.cumsum(ranked) / np.arange(1, len(y) + 1)) @ ranked / y.sum())


def macro_f1(y: Any, guess: Any) -> float:
    return float(np.mean(2 * np.bincount(y[y == guess]) / (np.bincount(y) + np.bincount(guess))))


def metric(
    name: str,
    goal: str,
    function: str,
    definition: Callable[[Any, Any], float],
    read: Callable[[Any], Any] = float,
    **options: str,
) -> Job:
    def entrant(label: str, package: str) -> Entrant:
        def prepare(arrays: Data, _: float | None) -> Trial:
            call = resolve_name(f"{package}.metrics.{function}")
            return Trial(lambda: call(arrays.y, arrays.guess, **options), read)

        return Entrant(label, package, prepare)

    onedal = [entrant("oneDAL", "sklearnex")] if function == "roc_auc_score" else []
    return Job(
        name,
        f"{function}, {ROWS:,} rows",
        goal,
        lambda _: predicted_labels() if definition is macro_f1 else scored_labels(),
        lambda _, value: value,
        [entrant("fitline", "fitline"), *onedal, entrant("scikit-learn", "sklearn")],
        Entrant("reference", "numpy", lambda d, _: Trial(lambda: definition(d.y, d.guess))),
        minimised=False,
    )


def fitline_summary(model: str, **parameters: float) -> Entrant:
    def prepare(arrays: Data, _: float | None) -> Trial:
        build = resolve_name(f"fitline.{model}")

        def run() -> Fit:
            fitted = build(**parameters).fit(arrays.X, arrays.y)
            str(fitted.summary())
            return read_model(fitted)

        return Trial(run)

    return Entrant("fitline", "fitline", prepare)


def statsmodels_summary(model: str, method: str) -> Entrant:
    def prepare(arrays: Data, _: float | None) -> Trial:
        import statsmodels.api as sm

        X = sm.add_constant(arrays.X)

        def run() -> Fit:
            fitted = getattr(sm, model)(arrays.y, X).fit(method=method)
            str(fitted.summary())
            return Fit(fitted.params[1:], fitted.params[0])

        return Trial(run)

    return Entrant(f"statsmodels {method}", "statsmodels", prepare)


JOBS = [
    metric("roc-auc", "6x", "roc_auc_score", auc),
    metric("macro-f1", "25x", "f1_score", macro_f1, average="macro"),
    metric(
        "roc-curve", "10x", "roc_curve", auc, lambda c: np.diff(c[0]) @ (c[1][1:] + c[1][:-1]) / 2
    ),
    metric(
        "pr-curve",
        "10x",
        "precision_recall_curve",
        average_precision,
        lambda c: -np.diff(c[1]) @ c[0][:-1],
    ),
    metric("average-precision", "10x", "average_precision_score", average_precision),
    Job(
        "summary",
        "least squares with its summary(), 1,000,000 × 100",
        "10x",
        lambda _: data.with_alphas(data.dense(1_000_000, 100), 0),
        penalised(squared),
        [
            fitline_summary("LinearRegression"),
            statsmodels_summary("OLS", "qr"),
            statsmodels_summary("OLS", "pinv"),
        ],
    ),
    Job(
        "summary-logistic",
        "logistic regression with its summary(), 1,000,000 × 100",
        "10x",
        lambda _: data.with_alphas(data.dense(1_000_000, 100, classes=2), 0),
        penalised(logistic),
        [fitline_summary("LogisticRegression", C=np.inf), statsmodels_summary("Logit", "newton")],
    ),
]
