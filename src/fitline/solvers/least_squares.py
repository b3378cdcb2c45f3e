"""Tall least squares and ridge: minimise Σs·r²/2Σs + Σⱼ l2ⱼ·wⱼ²/2.

One pass gives the moments and Cholesky solves them. Further passes are made only where the
condition estimate asks for them.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fitline.design.arrays import Floats
from fitline.design.matrix import Design
from fitline.solvers.dependence import Relations, analyse, may_hide_dependence
from fitline.solvers.factor import Factor
from fitline.solvers.problem import History, Solution
from fitline.solvers.refinement import NormalEquations, Regression


@dataclass(frozen=True)
class LeastSquares:
    """One solution, on independent columns, with what is known of the others."""

    equations: NormalEquations
    regression: Regression
    relations: Relations | None

    def solution(self, units: Floats | None = None) -> Solution:
        """The solution whose coef is the shortest, in the given `units` if any."""
        equations, form = self.equations, self.regression.form[0]
        coef, intercept = form[: equations.design.n_columns].T, form[-1] + 0.0
        method = "qr" if equations.factor.from_qr else "cholesky"
        error = equations.factor.solve_error ** (1 + self.regression.passes)
        found = Solution(
            np.ascontiguousarray(coef),
            intercept,
            solver=f"{method} with refinement" if self.regression.passes else method,
            converged=self.regression.converged,
            suboptimality=error**2,
            n_iter=1 + self.regression.passes,
            history=History.of([float(self.twice_objective().sum()) / 2]),
            warning=None if self.regression.converged else _TOO_CLOSE,
        )
        return found if self.relations is None else self.relations.shortest(found, units)

    def twice_objective(self) -> Floats:
        """For each target; without a penalty it is the mean squared residual."""
        if self.regression.mean_square is not None:
            return self.regression.mean_square
        moments, form = self.equations.design.moments, self.regression.form[0]
        spread = ((moments.scatter @ form[:-1]) * form[:-1]).sum(axis=0) / moments.weight
        bias = moments.mean @ form[:-1] + form[-1]
        penalty = self.equations.l2 @ form[: moments.n_columns] ** 2
        return np.asarray(np.maximum(spread, 0.0) + bias**2 + penalty)


_TOO_CLOSE = (
    "Some columns are so nearly dependent that their coefficients cannot be found accurately. "
    "Drop one of each near-duplicate pair, or add a ridge penalty."
)


def least_squares(
    design: Design, l2: Floats, fit_intercept: bool, exact: bool = False
) -> LeastSquares:
    """`exact` asks small problems for a solution in full double-double precision."""
    p = design.n_columns
    products = design.moments.products(centred=fit_intercept)
    normal = products[:p, :p] + np.diag(l2)
    kept = np.flatnonzero(products.diagonal()[:p])
    factor = Factor.cholesky(normal if len(kept) == p else normal[np.ix_(kept, kept)])
    if factor is None or may_hide_dependence(factor, design.moments.mean[kept]):
        return LeastSquares(*analyse(design, l2, fit_intercept, exact))
    equations = NormalEquations(design, l2, fit_intercept, kept, factor)
    regression = equations.regress(products, np.arange(p, len(products)))
    form = regression.form[0]
    if not equations.is_accurate(form, form[kept], exact):
        regression = equations.refine(regression, exact)
    return LeastSquares(equations, regression, Relations.of(equations, np.empty((p, 0))))
