"""Orthonormal combinations of the independent columns, where a Hessian could not part them."""

from __future__ import annotations

import numpy as np

from fitline.design.arrays import Array, Floats, beside, is_sparse, shifted
from fitline.design.block import Transform
from fitline.design.matrix import Design
from fitline.solvers.dependence import analyse


class Whitening(Transform):
    """(X − centre)·basis. The ridge penalty stays diagonal in the new columns, where it is `l2`."""

    def __init__(self, design: Design, l2: Floats, fit_intercept: bool) -> None:
        equations, _, self.relations = analyse(design, l2, fit_intercept)
        whitener, self.l2 = equations.factor.diagonaliser(l2[equations.kept])
        self.basis = np.zeros((design.n_columns, len(self.l2)))
        self.basis[equations.kept] = whitener
        self.centre = equations.centre[: design.n_columns]

    @property
    def n_columns(self) -> int:
        return len(self.l2)

    def __call__(self, X: Array) -> Array:
        return shifted(X.toarray() if is_sparse(X) else X, self.centre) @ beside(self.basis, X)
