"""A fitted model: all that is needed to predict, and nothing of the training rows."""

from __future__ import annotations

import re
from typing import Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from fitline.design.arrays import Floats, Indices
from fitline.objective.losses import Multinomial, sigmoid
from fitline.study.formula import Formula
from fitline.tables import Field

FORMAT = "fitline-model"
VERSION = 1
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]{1,15})?")


class LogScale(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The prediction is factor × exp(min(score, ceiling))."""

    factor: float
    ceiling: float


class Model(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The model file's contents: docs/model-file.md."""

    format: str = FORMAT
    version: int = VERSION
    target: Field
    classes: tuple[str, ...] = ()
    positive: str | None = None
    threshold: float | None = None  # a probability at or above it is called positive
    log_target: LogScale | None = None
    # From the prediction to its bounds: added, or with `log_target` multiplied.
    interval: tuple[float, float] | None = None
    baseline: tuple[float, ...]  # the training rows' mean, or the share of each class
    formula: Formula

    @property
    def task(self) -> Literal["regression", "classification"]:
        return "classification" if self.classes else "regression"

    @property
    def labels(self) -> NDArray[Any]:
        """The classes as numbers or booleans if that is what they all spell, else as text."""
        if self.classes == ("false", "true"):
            return np.array([False, True])
        if all(map(_PLAIN_NUMBER.fullmatch, self.classes)):
            values = np.array(self.classes, dtype=np.float64)
            if len(set(values.tolist())) == len(values):
                return values if (values % 1).any() else values.astype(np.int64)
        return np.array(self.classes, dtype=object)

    def estimates(self, X: Floats) -> Floats:
        """A number for each row, or rows × classes of probabilities."""
        return self.from_scores(self.formula.scores(X))

    def from_scores(self, scores: Floats) -> Floats:
        if self.positive is not None:
            sign = [1.0 if label == self.positive else -1.0 for label in self.classes]
            return np.asarray(sigmoid(np.outer(scores[0], sign)))
        if self.classes:
            return np.asarray(Multinomial(len(self.classes)).mean(scores).T)
        if self.log_target:
            capped = np.minimum(scores[0], self.log_target.ceiling)
            return np.asarray(self.log_target.factor * np.exp(capped))
        return np.asarray(scores[0])

    def decide(self, probabilities: Floats) -> Indices:
        """Each row's predicted position in `classes`."""
        if self.positive is None or self.threshold is None:
            return np.asarray(probabilities.argmax(axis=1))
        positive = self.classes.index(self.positive)
        return np.where(probabilities[:, positive] >= self.threshold, positive, 1 - positive)

    def outputs(self, estimates: Floats) -> dict[str, NDArray[Any]]:
        """The columns that `predict` adds."""
        if self.classes:
            names = (f"probability_{label}" for label in self.classes)
            chances = dict(zip(names, np.ascontiguousarray(estimates.T), strict=True))
            return {"prediction": self.labels[self.decide(estimates)], **chances}
        widen = np.multiply if self.log_target else np.add
        lower, upper = (widen(estimates, bound) for bound in self.interval or (np.nan, np.nan))
        return {"prediction": estimates, "lower": lower, "upper": upper}


def class_codes(values: Floats, target: Field, classes: tuple[str, ...]) -> Floats:
    """Positions in `classes` for a target column as read; NaN if missing, −1 if not among them."""
    if target.kind == "level":
        return values
    codes = np.where(np.isnan(values), np.nan, -1.0)
    for code, label in enumerate(classes):
        codes[values == float(label)] = code
    return codes
