"""Scalers. Each learns without NaN and passes it through. A constant column is not divided."""

from __future__ import annotations

from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils.validation import check_is_fitted

from fitline.design.arrays import Array
from fitline.design.faults import column_label
from fitline.design.matrix import Design
from fitline.errors import InputError
from fitline.estimators.base import estimator, positional, takes_rows
from fitline.estimators.inputs import as_matrix
from fitline.estimators.parameters import FLAG, Rule
from fitline.estimators.transformer import Transformer, in_kind_of
from fitline.features.scaling import Statistics, measure, rescaled

Frame = tuple[Array, Array]  # an origin and a unit

_LEAST_SQUARABLE = 1e-150


def _is_range(value: Any) -> bool:
    is_pair = np.ndim(value) == 1 and len(value) == 2 and all(isinstance(v, Real) for v in value)
    return is_pair and bool(-np.inf < value[0] < value[1] < np.inf)


@estimator
class Scaler(OneToOneFeatureMixin, Transformer):
    copy: bool = True  # taken so that scikit-learn scripts run; X is never changed

    _rules: ClassVar[dict[str, Rule]] = {
        **dict.fromkeys(("clip", "copy", "with_mean", "with_std"), FLAG),
        "feature_range": (_is_range, "two finite numbers, the minimum smaller than the maximum"),
    }

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "scale_" in vars(self)

    def _publish(self, statistics: Statistics) -> None:
        raise NotImplementedError

    def _frames(self) -> tuple[Frame, Frame]:
        """The frame of the given columns, and that of the scaled ones."""
        raise NotImplementedError

    @takes_rows
    def fit(self, X: Any, y: Any = None) -> Self:
        return self._learn(X, None, reset=True)

    @takes_rows
    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add these rows. The scaler is then that of one `fit` on all rows so far."""
        return self._learn(X, None, reset=not self.__sklearn_is_fitted__())

    def _learn(self, X: Any, sample_weight: Any, reset: bool) -> Self:
        design = self._accepted(self._rows(X, reset, sample_weight))
        with np.errstate(all="ignore"):
            statistics: Statistics = measure(design)
            statistics = statistics if reset else self._statistics + statistics
            self._publish(statistics)
        self._statistics: Statistics = statistics
        self._n_rows: int = design.n_rows + (0 if reset else self._n_rows)
        self.n_samples_seen_ = self._seen()
        return self

    def _seen(self) -> Any:
        return self._n_rows

    def _accepted(self, design: Design) -> Design:
        if design.is_sparse and not self.__sklearn_tags__().input_tags.sparse:
            raise InputError(
                f"{type(self).__name__} would shift the zeros of a sparse X and make it dense. "
                "Use StandardScaler(with_mean=False), or pass X.toarray()."
            )
        return design

    def _require_representable(self, is_lost: Array) -> None:
        if is_lost.any():
            label = column_label(int(is_lost.argmax()), vars(self).get("feature_names_in_"))
            raise InputError(
                f"The values of {label} are too large or too small to compute their spread. "
                "Use other units."
            )

    def transform(self, X: Any, copy: bool | None = None) -> Array:
        design = self._accepted(self._rows(X))
        return in_kind_of(X, self._limited(rescaled(design, *self._frames())))

    def _limited(self, scaled: Array) -> Array:
        return scaled

    def inverse_transform(self, X: Any, copy: bool | None = None) -> Array:
        """Scaled rows, back in their own units."""
        check_is_fitted(self)
        design = self._accepted(Design.of(as_matrix(X)))
        if design.n_columns != self.n_features_in_:
            raise InputError(
                f"X has {design.n_columns} columns, but this {type(self).__name__} scales "
                f"{self.n_features_in_}. Pass the columns that transform returned."
            )
        return in_kind_of(X, rescaled(design, *self._frames()[::-1]))


@estimator
class StandardScaler(Scaler):
    """The z-score (x − mean) / standard deviation, whose divisor is the number of rows."""

    with_mean: bool = True
    with_std: bool = True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = not self.with_mean
        return tags

    @takes_rows
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        return self._learn(X, sample_weight, reset=True)

    @takes_rows
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add these rows. The scaler is then that of one `fit` on all rows so far."""
        return self._learn(X, sample_weight, reset=not self.__sklearn_is_fitted__())

    def _publish(self, statistics: Statistics) -> None:
        variance = statistics.variance
        if self.with_std:
            is_tiny = statistics.varies & (statistics.high - statistics.low < _LEAST_SQUARABLE)
            self._require_representable(is_tiny | ~np.isfinite(statistics.scatter))
        self.mean_ = statistics.mean if self.with_mean or self.with_std else None
        self.var_ = variance if self.with_std else None
        self.scale_ = np.where(variance == 0, 1.0, np.sqrt(variance)) if self.with_std else None

    def _seen(self) -> Any:
        """The weight of each column's values, or one number if no column has fewer."""
        seen = self._statistics.weight
        seen = seen if (seen % 1).any() or seen.max() >= 2**53 else seen.astype(np.int64)
        return seen[0] if np.allclose(seen, seen[0], rtol=1e-13, atol=0) else seen

    def _frames(self) -> tuple[Frame, Frame]:
        return (self.mean_ if self.with_mean else 0, self.scale_ if self.with_std else 1), (0, 1)


@estimator
class RangeScaler(Scaler):
    def _publish(self, statistics: Statistics) -> None:
        low, high = statistics.extremes
        self._require_representable(np.isinf(high - low))
        self.data_min_, self.data_max_, self.data_range_ = low, high, high - low
        self._unit = np.where(statistics.varies | np.isnan(low), high - low, 1.0)


@estimator
class MinMaxScaler(RangeScaler):
    """(x − min) / (max − min), stretched to `feature_range`. `clip` holds new rows inside it."""

    feature_range: tuple[float, float] = positional((0, 1))
    clip: bool = False

    def _publish(self, statistics: Statistics) -> None:
        super()._publish(statistics)
        low, high = self.feature_range
        self._target = low, high - low
        self.scale_ = (high - low) / self._unit
        self.min_ = low - self.data_min_ * self.scale_

    def _frames(self) -> tuple[Frame, Frame]:
        return (self.data_min_, self._unit), self._target

    def _limited(self, scaled: Array) -> Array:
        return scaled.clip(*self.feature_range, out=scaled) if self.clip else scaled


@estimator
class MeanNormalizer(RangeScaler):
    """(x − mean) / (max − min)."""

    def _publish(self, statistics: Statistics) -> None:
        super()._publish(statistics)
        self.mean_, self.scale_ = statistics.mean, self._unit

    def _frames(self) -> tuple[Frame, Frame]:
        return (self.mean_, self.scale_), (0, 1)
