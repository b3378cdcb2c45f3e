"""What the transformers share."""

from __future__ import annotations

from typing import Any, ClassVar

from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fitline.design.arrays import Array, is_sparse
from fitline.design.matrix import Design
from fitline.estimators.inputs import as_matrix, as_weights, match_columns
from fitline.estimators.parameters import Rule, check_parameters


class Transformer(TransformerMixin, BaseEstimator):
    _rules: ClassVar[dict[str, Rule]]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _rows(self, X: Any, reset: bool = False, sample_weight: Any = None) -> Design:
        check_parameters(type(self).__name__, vars(self), self._rules)
        if not reset:
            check_is_fitted(self)
        matrix = as_matrix(X)
        match_columns(self, X, matrix, reset)
        design = Design.of(matrix, None, as_weights(sample_weight, matrix.shape[0]))
        design.names = vars(self).get("feature_names_in_")
        return design


def in_kind_of(given: Any, result: Array) -> Array:
    """SciPy's matrices and arrays multiply differently, so the caller gets back the same kind."""
    if not is_sparse(given):
        return result
    from scipy import sparse

    return sparse.csr_matrix(result) if isinstance(given, sparse.spmatrix) else result
