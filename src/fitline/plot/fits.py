"""Charts of what a model fitted."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from fitline.design.arrays import Floats
from fitline.errors import InputError
from fitline.inference.summary import INTERCEPT
from fitline.plot.chart import Chart
from fitline.plot.data import Data, as_vector, held_note
from fitline.plot.models import classes_of, is_classifier, last_step, named, term_names
from fitline.report.charts import effects
from fitline.report.charts import fit as charts
from fitline.report.charts.marks import span


def fit(models: Any, X: Any, y: Any, column: int | str = 0) -> Chart:
    """The rows, and each model's line or curve along one column.

    A classifier of two classes shows the probability of its second.
    """
    whole, models = Data(X, y), named(models)
    (data, note), j = whole.sample(), whole.position(column)
    x, height, title = data.column(j), data.y, whole.target
    for classes in map(classes_of, filter(is_classifier, models.values())):
        if len(classes) > 2:
            raise InputError("fit draws a number or two classes. For more, use decision_boundary.")
        height, title = data.y == classes[1], f"P({whole.target} = {classes[1]})"
    grid = np.linspace(*span(x), 300)
    curves = {
        name: data.predicted(partial(_predict, model), {j: grid}) for name, model in models.items()
    }
    titles, note = (data.names[j], title), held_note(note, data, 1)
    return Chart.of(charts.fitted_curves(x, height.astype(float), grid, curves, titles, note))


def predicted_vs_actual(model: Any, X: Any, y: Any) -> Chart:
    """Perfect predictions lie on the diagonal."""
    return Chart.of(charts.predicted_vs_actual(*_outcomes(model, X, y)))


def residuals(model: Any, X: Any, y: Any) -> Chart:
    """A curve or a funnel among the errors shows what the model misses."""
    return Chart.of(charts.residuals(*_outcomes(model, X, y)))


def coefficients(model: Any, level: float = 0.95) -> Chart:
    """The largest coefficients, with confidence intervals where `summary()` has them."""
    terms, summary = term_names(model), last_step(model).summary(level=level)
    slopes = slice(len(summary.terms) > len(terms) and summary.terms[0] == INTERCEPT, None)
    coef, bounds, axis = np.atleast_2d(summary.coef)[:, slopes], None, "Coefficient"
    if summary.lower is not None and summary.upper is not None:
        bounds = np.atleast_2d(summary.lower)[:, slopes], np.atleast_2d(summary.upper)[:, slopes]
        axis += f" and its {100 * level:g}% interval"
    return Chart.of(effects.coefficients(terms, coef, bounds, summary.contrasts or [""], axis))


def _outcomes(model: Any, X: Any, y: Any) -> tuple[Floats, Floats, str]:
    if is_classifier(model):
        raise InputError("This chart is of numbers. For a classifier, use confusion_matrix.")
    data = Data(X, y)
    return data.y.astype(float, copy=False), _predict(model, data.X), data.target


def _predict(model: Any, X: Any) -> Floats:
    if is_classifier(model):
        return np.asarray(model.predict_proba(X)[:, 1])
    return np.asarray(as_vector(model.predict(X)), np.float64)
