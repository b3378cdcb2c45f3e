"""A triangular factor of a symmetric matrix, scaled so that the columns' units do not matter."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from fitline.design.arrays import EPS, Floats, Indices
from fitline.design.lazy import cached_property


@dataclass(frozen=True)
class Factor:
    """The matrix D·RᵀR·D, where R is `upper` and has columns of length 1, and D is `scale`."""

    upper: Floats
    scale: Floats
    from_qr: bool = False

    @classmethod
    def cholesky(cls, matrix: Floats, damping: float = 0.0) -> Factor | None:
        """None unless positive definite once the diagonal has grown by the share `damping`."""
        scale = np.sqrt(matrix.diagonal())
        if np.count_nonzero(scale) < len(scale):
            return None
        scaled = matrix / scale / scale[:, None]
        if damping:
            scaled.flat[:: len(scale) + 1] += damping
        upper, failed = lapack.dpotrf(scaled.T, overwrite_a=True)
        return None if failed else cls(upper, scale)

    @classmethod
    def qr(cls, columns: Floats) -> Factor:
        """The factor of columnsᵀ·columns, without squaring their condition number."""
        scale = np.linalg.norm(columns, axis=0)
        return cls(np.asarray(np.linalg.qr(columns / scale, mode="r")), scale, from_qr=True)

    @cached_property
    def rcond(self) -> float:
        """About the scaled matrix's least eigenvalue: 1 for uncorrelated columns, 0 if singular."""
        return float(lapack.dpocon(self.upper, 1.0)[0]) if len(self.scale) else 1.0

    @property
    def solve_error(self) -> float:
        """The relative error to expect of `solve`, and so the gain from each refinement."""
        return float(2 * EPS / max(np.sqrt(self.rcond) if self.from_qr else self.rcond, EPS))

    def solve(self, columns: Floats) -> Floats:
        if not len(self.scale):
            return columns
        scale = self.scale if columns.ndim == 1 else self.scale[:, None]
        solved: Floats = lapack.dpotrs(self.upper, columns / scale)[0] / scale
        return solved

    def whitener(self) -> Floats:
        """T such that Tᵀ·matrix·T = I, and so matrix⁻¹ = T·Tᵀ."""
        if not len(self.scale):
            return self.upper
        inverse: Floats = lapack.dtrtri(self.upper)[0] / self.scale[:, None]
        return inverse

    def diagonaliser(self, l2: Floats) -> tuple[Floats, Floats]:
        """A whitener T for which Tᵀ·diag(l2)·T is diagonal too, and that diagonal."""
        whitener = self.whitener()
        basis = whitener @ np.linalg.eigh((whitener.T * l2) @ whitener)[1]
        return basis, l2 @ basis**2  # the eigenvalues, but with the small ones accurate


def pivoted(matrix: Floats, floor: Floats) -> Indices:
    """The columns that pivoted Cholesky reaches while some column's residual is above its floor."""
    live = np.flatnonzero(matrix.diagonal() > 0)
    if not len(live):
        return live
    scaled = matrix[np.ix_(live, live)] / floor[live] / floor[live, None]
    _, order, rank, _ = lapack.dpstrf(scaled, tol=1.0)
    return np.sort(live.take(order[:rank] - 1))


def gram_resolution(n_columns: int) -> float:
    """The residual, beside a column's spread, that rounding in a Gram matrix could explain."""
    return float(np.sqrt(4 * EPS * (n_columns + 4)))


def damped_cholesky(matrix: Floats) -> Factor:
    """A factor of a positive semi-definite matrix, with the least damping that it needs."""
    factor, damping = Factor.cholesky(matrix), 1e-15
    if factor is None:
        matrix = matrix + np.diag(matrix.diagonal() == 0)
    while factor is None:
        factor, damping = Factor.cholesky(matrix, damping), damping * 10
    return factor
