"""Powers and products of the columns, as a transformer."""

from __future__ import annotations

from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils.validation import check_is_fitted

from fitline.design.arrays import Array
from fitline.errors import InputError
from fitline.estimators.base import estimator, positional, takes_rows
from fitline.estimators.parameters import FLAG, Rule, one_of, whole
from fitline.estimators.transformer import Transformer, in_kind_of
from fitline.features.expansion import Expansion, require_finite_cells
from fitline.features.polynomial import term_name

_MOST_DEGREE = 10_000


def _degrees(degree: Any) -> tuple[Any, ...]:
    return tuple(degree) if np.ndim(degree) else (0, degree)


def _is_degree(value: Any) -> bool:
    ends = _degrees(value)
    return len(ends) == 2 and all(map(whole(0), ends)) and ends[0] <= ends[1] <= _MOST_DEGREE


@estimator
class PolynomialFeatures(Transformer):
    """Every product of up to `degree` columns: 1, a, b, a², ab, b². A pair is a range."""

    degree: Any = positional(2)
    interaction_only: bool = False
    include_bias: bool = True
    order: Literal["C", "F"] = "C"

    _rules: ClassVar[dict[str, Rule]] = {
        "degree": (_is_degree, f"a whole number from 0 to {_MOST_DEGREE:,}, or (lowest, highest)"),
        "include_bias": FLAG,
        "interaction_only": FLAG,
        "order": one_of("C", "F"),
    }

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "n_output_features_" in vars(self)

    @takes_rows
    def fit(self, X: Any, y: Any = None) -> Self:
        design = self._rows(X, reset=True)
        if not (type(X) is np.ndarray and X.dtype.kind in "biu"):
            require_finite_cells(design)
        lowest, highest = map(int, _degrees(self.degree))
        flags = bool(self.interaction_only), bool(self.include_bias)
        expansion = Expansion(design.n_columns, lowest, highest, *flags)
        if not (count := expansion.n_columns):
            raise InputError(
                f"degree={self.degree} with include_bias=False leaves no columns. Raise it."
            )
        if count > np.iinfo(np.intp).max:
            raise InputError(
                f"Degree {highest} on {design.n_columns:,} columns makes about "
                f"10^{int(0.30103 * count.bit_length())} columns, too large for any memory. "
                "Lower the degree, or use fewer columns."
            )
        self._expansion, self.n_output_features_ = expansion, count
        return self

    def transform(self, X: Any) -> Array:
        design = self._rows(X)
        if design.is_sparse:
            return in_kind_of(X, self._expansion.sparse(design))
        return self._expansion.dense(design, self.order)

    @property
    def powers_(self) -> Array:
        """The power of each input in each output."""
        check_is_fitted(self)
        terms = (np.array(term, np.intp) for term in self._expansion.terms())
        return np.array([np.bincount(term, minlength=self.n_features_in_) for term in terms])

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Such as "1", "a", "a^2" and "a b"."""
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        terms = self._expansion.terms()
        return np.array([term_name(term, names, " ") or "1" for term in terms], dtype=object)
