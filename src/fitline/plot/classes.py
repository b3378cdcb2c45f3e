"""Charts of classifiers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fitline import metrics
from fitline.design.arrays import Floats
from fitline.errors import InputError
from fitline.metrics.labels import read_labels
from fitline.plot.chart import Chart
from fitline.plot.data import Data, held_note
from fitline.plot.models import classes_of, named
from fitline.report.charts import classes as charts
from fitline.report.charts import confusion, thresholds
from fitline.report.charts.contours import Surface
from fitline.report.charts.marks import span

_GRID = 120


def sigmoid(reach: float = 8.0) -> Chart:
    """The sigmoid from −`reach` to `reach`."""
    return Chart.of(charts.sigmoid(reach))


def decision_boundary(model: Any, X: Any, y: Any, columns: Sequence[int | str] = (0, 1)) -> Chart:
    """The rows in two columns, and where each class is predicted.

    `model` is a classifier, or a pair `(w, b)` for the boundary w·x + b = 0.
    """
    whole = Data(X, y)
    shown = [whole.position(column) for column in columns] if len(whole.names) > 1 else []
    if not len(shown) == len(set(shown)) == 2:
        raise InputError("A boundary needs two different columns. To draw one, use plot.fit.")
    data, note = whole.sample()
    points = np.column_stack([data.column(j) for j in shown])
    axes = [np.linspace(*span(values, 0.08), _GRID) for values in points.T]
    if isinstance(model, tuple | list):
        classes, score = _given_boundary(model, whole)
    else:
        classes, score = classes_of(model), model.decision_function
    scores = data.predicted(score, dict(zip(shown, map(np.ravel, np.meshgrid(*axes)), strict=True)))
    scores = np.array([0 * scores, scores]) if scores.ndim == 1 else scores.T
    surfaces = [Surface(axes[0], axes[1], each.reshape(_GRID, _GRID)) for each in scores]
    names, titles = list(map(str, classes)), (data.names[shown[0]], data.names[shown[1]])
    codes, note = _codes(data.y, classes), held_note(note, data, 2)
    return Chart.of(charts.decision_boundary(surfaces, names, points, codes, titles, note))


def confusion_matrix(model: Any, X: Any, y: Any, threshold: float | None = None) -> Chart:
    """With two classes, `threshold` is the least probability at which the second is predicted."""
    data, classes = Data(X, y), classes_of(model)
    if threshold is None:
        predicted = _codes(model.predict(data.X), classes)
    elif len(classes) == 2 and 0 <= threshold <= 1:
        predicted = (model.predict_proba(data.X)[:, 1] >= threshold).astype(np.intp)
    else:
        raise InputError("A threshold lies from 0 to 1, and is for two classes. Leave it out.")
    counts = metrics.confusion_matrix(
        _codes(data.y, classes), predicted, labels=range(len(classes))
    )
    return Chart.of(confusion.confusion_matrix(counts, list(map(str, classes))))


def roc_curve(models: Any, X: Any, y: Any, pos_label: Any = None) -> Chart:
    """A curve for each model or, with many classes, for each class against the rest."""
    return Chart.of(thresholds.roc_curve(_tables(models, X, y, pos_label)))


def precision_recall_curve(models: Any, X: Any, y: Any, pos_label: Any = None) -> Chart:
    """A curve for each model or, with many classes, for each class against the rest."""
    return Chart.of(thresholds.precision_recall_curve(_tables(models, X, y, pos_label)))


def calibration_curve(
    models: Any, X: Any, y: Any, pos_label: Any = None, n_bins: int = 10
) -> Chart:
    """How often the class turned up against how probable it was called, in bins of equal size."""
    return Chart.of(thresholds.calibration_curve(_tables(models, X, y, pos_label), n_bins))


def threshold_cost(
    model: Any, X: Any, y: Any, cost_fp: float = 1.0, cost_fn: float = 1.0, pos_label: Any = None
) -> Chart:
    """The total cost of false positives and negatives at each threshold, the cheapest marked."""
    table, *others = _tables(model, X, y, pos_label).values()
    if others:
        raise InputError("A threshold is for one model and one class. Name it with pos_label.")
    best = table.best_for_costs(cost_fp, cost_fn).threshold
    return Chart.of(thresholds.threshold_cost(table, cost_fp, cost_fn, best))


def _tables(models: Any, X: Any, y: Any, pos_label: Any) -> dict[str, metrics.ThresholdTable]:
    data, models, tables = Data(X, y), named(models), {}
    for name, model in models.items():
        classes = classes_of(model)
        codes, probabilities = _codes(data.y, classes), model.predict_proba(data.X)
        if pos_label is not None:
            positives = _codes([pos_label], classes)
        else:
            positives = np.unique(codes) if len(classes) > 2 else np.array([1])
        for k in positives:
            parts = [name] * (len(models) > 1) + [str(classes[k])] * (len(positives) > 1)
            table = metrics.ThresholdTable.from_scores(codes == k, probabilities[:, k])
            if not (table.positives and table.negatives):
                raise InputError(f"This curve needs rows of {classes[k]!r} and of another class.")
            tables[", ".join(parts)] = table
    return tables


def _codes(labels: Any, classes: list[Any]) -> np.ndarray:
    """Each label's position among the model's classes."""
    read = read_labels(labels, "y")
    if unknown := [label for label in read.classes.tolist() if label not in classes]:
        raise InputError(f"The model has no class {unknown[0]!r}. Use its classes, {classes[:20]}.")
    return np.asarray(np.take([classes.index(c) for c in read.classes.tolist()], read.codes))


def _given_boundary(parameters: Any, data: Data) -> tuple[list[Any], Callable[[Any], Floats]]:
    classes = read_labels(data.y, "y").classes.tolist()
    if len(parameters) != 2 or np.size(parameters[0]) != len(data.names) or len(classes) != 2:
        raise InputError("Pass (w, b) with a weight for each column of X, and a y of two classes.")
    return classes, lambda X: np.asarray(X, np.float64) @ np.ravel(parameters[0]) + parameters[1]
