"""Powers and products of columns. Each term is an earlier term times one column."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from itertools import combinations, combinations_with_replacement, product
from math import comb, prod

import numpy as np

from fitline.design import double_double as dd
from fitline.design.arrays import Array, Floats, beside, is_sparse, namespace
from fitline.design.block import Transform

Term = tuple[int, ...]  # the columns multiplied, in order: (0, 0, 2) is x₀²·x₂
_ZERO = Fraction(0)


def count_terms(n_columns: int, degree: int, interaction_only: bool = False) -> int:
    """Of degree 1 to `degree`, without listing them."""
    if interaction_only:
        return sum(comb(n_columns, d) for d in range(1, min(degree, n_columns) + 1))
    return comb(n_columns + degree, degree) - 1


def all_terms(n_columns: int, degree: int, interaction_only: bool = False) -> list[Term]:
    choose = combinations if interaction_only else combinations_with_replacement
    return [term for d in range(1, degree + 1) for term in choose(range(n_columns), d)]


def term_name(term: Term, names: Sequence[str], times: str = "*") -> str:
    powers = Counter(term).items()
    return times.join(names[j] if power == 1 else f"{names[j]}^{power}" for j, power in powers)


class Polynomial(Transform):
    """The `terms` of X − centre. Every factor of a term must itself be an earlier term."""

    def __init__(self, terms: Sequence[Term], centre: Floats) -> None:
        self.terms, self.centre = list(terms), centre
        self._position = {term: i for i, term in enumerate(self.terms)}
        self._runs = self._find_runs()

    @property
    def n_columns(self) -> int:
        return len(self.terms)

    def _find_runs(self) -> list[tuple[slice, int, slice | None]]:
        """Neighbouring terms that are one column times neighbouring earlier terms."""
        runs: list[list[int]] = []
        for i, term in enumerate(self.terms):
            rest = self._position[term[1:]] if len(term) > 1 else -1
            start, stop, column, first = runs[-1] if runs else (0, 0, -1, -1)
            if column == term[0] and first >= 0 and rest == first + stop - start < start:
                runs[-1][1] += 1
            else:
                runs.append([i, i + 1, term[0], rest])
        return [
            (slice(start, stop), column, None if first < 0 else slice(first, first + stop - start))
            for start, stop, column, first in runs
        ]

    def __call__(self, X: Array) -> Array:
        xp, X = namespace(X), X.toarray() if is_sparse(X) else X
        columns = xp.empty(X.T.shape, dtype=xp.float64, device=X.device)
        xp.subtract(X.T, beside(self.centre, X)[:, None], out=columns)
        terms = xp.empty((len(self.terms), X.shape[0]), dtype=xp.float64, device=X.device)
        for made, column, rest in self._runs:
            if rest is None:
                terms[made] = columns[column]
            else:
                xp.multiply(terms[rest], columns[column], out=terms[made])
        return terms.T

    def rounding_error(self, X: Array) -> Array:
        xp, X = namespace(X), X.toarray() if is_sparse(X) else X
        columns, rounded = dd.two_sum(X.T, -beside(self.centre, X)[:, None]), self(X).T
        high, low = xp.empty_like(rounded), xp.empty_like(rounded)
        for made, j, rest in self._runs:
            factor = columns[0][j], columns[1][j]
            high[made], low[made] = (
                factor if rest is None else dd.multiply((high[rest], low[rest]), factor)
            )
        return ((high - rounded) + low).T

    def recentred(self, coefs: Sequence[Fraction], centre: Floats) -> list[Fraction]:
        """The same polynomial, exactly, in powers of X − `centre`. The constant term comes last."""
        shift = [
            Fraction(new) - Fraction(old) for new, old in zip(centre, self.centre, strict=True)
        ]
        result = [_ZERO] * len(self.terms) + [coefs[-1]]
        for term, coef in zip(self.terms, coefs, strict=False):
            if not coef:
                continue
            powers = Counter(term)
            for kept in product(*(range(power + 1) for power in powers.values())):
                parts = list(zip(powers.items(), kept, strict=True))
                lower = tuple(j for (j, _), k in parts for _ in range(k))
                weight = prod(comb(n, k) * shift[j] ** (n - k) for (j, n), k in parts if k < n)
                result[self._position[lower] if lower else -1] += coef * weight
        return result

    def to_raw(self, coefs: Floats) -> Floats:
        """Rows of coefficients, the constant last, for the same terms of X itself."""
        zero = np.zeros_like(self.centre)
        rows = [[Fraction(c) if c else _ZERO for c in row] for row in coefs.tolist()]
        return np.array([self.recentred(row, zero) for row in rows], dtype=np.float64)
