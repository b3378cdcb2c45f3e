"""Training and validation errors of copies of a model, which may be a pipeline."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from fitline import metrics
from fitline.design.arrays import Floats, Indices
from fitline.errors import InputError
from fitline.metrics.labels import read_labels
from fitline.plot.data import Data
from fitline.plot.models import is_classifier, last_step


class Refits:
    """`cv` is a number of shuffled folds, stratified for classes, or a scikit-learn splitter."""

    def __init__(self, model: Any, data: Data, cv: Any) -> None:
        self.model, self.data = model, data
        self.classes, codes = np.empty(0), np.zeros(len(data), np.intp)
        if is_classifier(model):
            self.classes, codes = read_labels(data.y, "y")
        self.measure = "Log loss" if len(self.classes) else "RMS error"
        random = np.random.default_rng(0)
        by_class = np.lexsort([random.random(len(data)), codes])
        if hasattr(cv, "split"):
            pairs = list(cv.split(data.X, data.y))
        elif isinstance(cv, int) and 2 <= cv <= len(data):
            pairs = [(np.delete(by_class, np.s_[k::cv]), by_class[k::cv]) for k in range(cv)]
        else:
            raise InputError(
                f"cv={cv!r} is not possible. Use 2 to {len(data)} folds, or a splitter."
            )
        self.splits = [(rows[_mixed(codes[rows], random)], held) for rows, held in pairs]

    def by_parameter(self, name: str, values: Sequence[Any]) -> dict[str, Floats]:
        keys = [key for key in self.model.get_params() if key.rpartition("__")[2] == name]
        if not keys or not values:
            raise InputError(
                f"There is no {name} to vary in this {type(last_step(self.model)).__name__}. "
                "Pass a model that has that parameter, and some values for it."
            )
        return self._curves([({keys[-1]: value}, None) for value in values])

    def by_size(self, sizes: Sequence[int]) -> dict[str, Floats]:
        return self._curves([({}, size) for size in sizes])

    def _curves(self, trials: list[tuple[dict[str, Any], int | None]]) -> dict[str, Floats]:
        errors = [
            [self._errors(settings, rows[:size], held) for rows, held in self.splits]
            for settings, size in trials
        ]
        return dict(zip(("Validation", "Training"), np.mean(errors, axis=1).T, strict=True))

    def _errors(self, settings: dict[str, Any], rows: Indices, held: Indices) -> list[float]:
        training = self.data.take(np.sort(rows))
        model = self.model.__sklearn_clone__().set_params(**settings).fit(training.X, training.y)
        return [self._error(model, data) for data in (self.data.take(held), training)]

    def _error(self, model: Any, data: Data) -> float:
        if not len(self.classes):
            return float(metrics.root_mean_squared_error(data.y, model.predict(data.X)))
        probabilities = np.zeros((len(data), len(self.classes)))
        probabilities[:, self.classes.searchsorted(model.classes_)] = model.predict_proba(data.X)
        return metrics.log_loss(data.y, probabilities, labels=self.classes)


def _mixed(codes: Indices, random: np.random.Generator) -> Indices:
    """A random order whose first rows, however few, hold every class in its proportion."""
    by_class = np.lexsort([random.random(len(codes)), codes])
    progress = np.concatenate([np.arange(count) / max(count, 1) for count in np.bincount(codes)])
    return by_class[np.argsort(progress, kind="stable")]
