"""Charts of fitting too little or too much. Those that refit do so on copies of the model."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fitline.errors import InputError
from fitline.plot.chart import Chart
from fitline.plot.data import Data
from fitline.plot.models import fitted, is_classifier, last_step
from fitline.plot.refits import Refits
from fitline.report.charts import tuning as charts


def coefficient_path(path: Any, names: Iterable[str] | None = None) -> Chart:
    """Each coefficient against α, from the result of `regularization_path`."""
    coefs = np.asarray(path.coefs)
    terms = [f"x{j}" for j in range(coefs.shape[-1])] if names is None else list(map(str, names))
    if len(terms) != coefs.shape[-1]:
        raise InputError(f"There are {len(terms)} names. Pass {coefs.shape[-1]}, one a column.")
    if coefs.ndim == 3:
        terms = [f"{term} ({k})" for k in range(coefs.shape[1]) for term in terms]
    return Chart.of(charts.coefficient_path(path.alphas, coefs.reshape(len(coefs), -1), terms))


def error_by_alpha(
    model: Any, X: Any = None, y: Any = None, alphas: Sequence[float] | None = None, cv: Any = 5
) -> Chart:
    """Training and validation error at each `alpha` of the model, or each `C` of a classifier.

    A fitted `LassoCV` or its like shows the search that it has made, and needs no X or y.
    """
    if X is None or hasattr(last_step(model), "cv_scores_"):
        return _own_search(model)
    values = np.logspace(-4, 4, 17) if alphas is None else np.asarray(alphas, np.float64)
    if not (values.size and (values > 0).all()):
        raise InputError("The axis of α is logarithmic. Pass alphas that are all above 0.")
    name = "C" if hasattr(last_step(model), "C") else "alpha"
    refits = Refits(model, Data(X, y), cv)
    errors = refits.by_parameter(name, values.tolist())
    best, symbol = values[errors["Validation"].argmin()], name.replace("alpha", "α")
    return Chart.of(charts.error_by_alpha(values, errors, refits.measure, best, symbol))


def _own_search(model: Any) -> Chart:
    scores, step = fitted(model, "cv_scores_"), last_step(model)
    name, grid, best = (
        ("C", step.Cs_, step.C_) if is_classifier(model) else ("α", step.alphas_, step.alpha_)
    )
    scores = scores.mean(axis=-1)
    if scores.ndim == 2:  # a row for each l1_ratio
        row = np.nanmax(scores, axis=1).argmax()
        grid, scores = np.broadcast_to(grid, scores.shape)[row], scores[row]
    sign, measure = (-1, "error") if np.nanmax(scores) <= 0 else (1, "score (higher is better)")
    curves, measure = {"Validation": sign * scores}, f"Validation {measure}"
    return Chart.of(charts.error_by_alpha(grid, curves, measure, np.ravel(best)[0].item(), name))


def error_by_degree(
    model: Any, X: Any, y: Any, degrees: Iterable[int] = range(1, 7), cv: Any = 5
) -> Chart:
    """Training and validation error at each `degree` of the model, or of a step before it."""
    values, refits = np.array(list(degrees)), Refits(model, Data(X, y), cv)
    errors = refits.by_parameter("degree", values.tolist())
    best = values[errors["Validation"].argmin()].item()
    return Chart.of(charts.error_by_degree(values, errors, refits.measure, best))


def learning_curve(
    model: Any, X: Any, y: Any, sizes: Sequence[int] | None = None, cv: Any = 5
) -> Chart:
    """Training and validation error against the number of training rows."""
    refits = Refits(model, Data(X, y), cv)
    most = min(len(training) for training, _ in refits.splits)
    least = min(most, max(most // 10, 2, len(refits.classes)))
    rows = np.unique(np.linspace(least, most, 10).astype(int) if sizes is None else sizes)
    if not (rows.size and rows.dtype.kind in "iu" and rows[0] > 0 and rows[-1] <= most):
        raise InputError(
            f"sizes are numbers of training rows. Pass whole numbers from 1 to {most}."
        )
    return Chart.of(charts.learning_curve(rows, refits.by_size(rows.tolist()), refits.measure))
