"""Powers and products of columns. Each term is an earlier term times one column."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations, combinations_with_replacement, pairwise
from math import comb, fsum

import numpy as np

from fitline.design import double_double as dd
from fitline.design.arrays import Array, Floats, Indices, beside, is_sparse, namespace
from fitline.design.block import Transform

Term = tuple[int, ...]  # the columns multiplied, in order: (0, 0, 2) is x₀²·x₂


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

    def recentred(self, coefs: dd.Pair, centre: Floats) -> Floats:
        """Rows of coefficients, the constant last, for the same polynomials in X − `centre`.

        They cancel badly, so products are formed in double-double and summed exactly.
        """
        if np.array_equal(centre, self.centre):
            return np.asarray(coefs[0])
        lower, upper, weights = self._expansion(centre)
        parts = np.stack(dd.multiply((coefs[0][:, upper], coefs[1][:, upper]), weights), axis=2)
        ends = 2 * np.cumsum(np.bincount(lower, minlength=len(self.terms) + 1))
        spans = list(pairwise([0, *ends.tolist()]))
        rows = parts.reshape(len(parts), -1).tolist()
        return np.array([[fsum(row[start:end]) for start, end in spans] for row in rows])

    def to_raw(self, coefs: Floats) -> Floats:
        """Rows of coefficients, the constant last, for the same terms of X itself."""
        return self.recentred((coefs, np.zeros_like(coefs)), np.zeros_like(self.centre))

    def raw_units(self) -> Floats:
        """The matrix that `to_raw` multiplies a column of coefficients by."""
        lower, upper, weights = self._expansion(np.zeros_like(self.centre))
        units = np.zeros((len(self.terms) + 1, len(self.terms) + 1))
        units[lower, upper] = weights[0]
        return units

    def _expansion(self, centre: Floats) -> tuple[Indices, Indices, dd.Pair]:
        """How much of each lower term about `centre` each term holds, by the binomial theorem."""
        lower, upper, removed, ways = _divisors(tuple(self.terms))
        high = np.append(self(centre[None]), 1.0)
        low = np.append(self.rounding_error(centre[None]), 0.0)
        return lower, upper, dd.multiply((high[removed], low[removed]), (ways, 0.0))


@lru_cache(maxsize=8)
def _divisors(terms: tuple[Term, ...]) -> tuple[Indices, Indices, Indices, Floats]:
    """Each way to write a term as two factors: their positions and the binomial coefficient."""
    position, found = {term: i for i, term in enumerate((*terms, ()))}, []
    for term, i in position.items():
        splits: list[tuple[Term, Term, int]] = [((), (), 1)]
        for j, n in Counter(term).items():
            splits = [
                (kept + (j,) * k, removed + (j,) * (n - k), ways * comb(n, k))
                for kept, removed, ways in splits
                for k in range(n + 1)
            ]
        found += [(position[kept], i, position[removed], ways) for kept, removed, ways in splits]
    lower, upper, other, counts = zip(*sorted(found), strict=True)
    return np.array(lower), np.array(upper), np.array(other), np.array(counts, dtype=np.float64)
