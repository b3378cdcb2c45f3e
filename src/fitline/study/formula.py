"""A model's scores as a sum of parts, read straight from a table's columns."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

import numpy as np
from msgspec import Struct

from fitline.design.arrays import Floats, Indices
from fitline.design.lazy import cached_property
from fitline.features.polynomial import Polynomial, Term, term_name
from fitline.tables import UNSEEN, Field

INTERCEPT = "(Intercept)"
MISSING_LEVEL = "(missing)"

Part = Literal["level", "month", "weekday", "hour"]
DATE_PARTS: dict[Part, tuple[str, ...]] = {
    "month": ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"),
    "weekday": ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"),
    "hour": tuple(f"{hour:02}" for hour in range(24)),
}
_HALF_MILLISECOND = 0.0005 / 86400  # keeps a time on the hour from rounding into the one before

Outputs = tuple[float, ...]  # one value, or with more than two classes one for each


class Number(Struct, frozen=True, forbid_unknown_fields=True):
    """Adds slope × (value − mean), or `missing` where there is no value."""

    column: int
    mean: float
    low: float
    high: float
    slope: Outputs
    missing: Outputs | None  # None if no training row lacked it
    held: tuple[float, float] | None = None  # bounds on the value, here and in every curve


class Curve(Struct, frozen=True, forbid_unknown_fields=True):
    """Adds coef × the product of (value − mean) over these positions in `Formula.numbers`."""

    numbers: tuple[int, ...]
    coef: Outputs


class Factor(Struct, frozen=True, forbid_unknown_fields=True):
    """Adds the effect of a column's level, or of a part of its date."""

    column: int
    part: Part
    baseline: int  # the level whose effect is zero
    effects: tuple[Outputs, ...]
    missing: Outputs | None  # None if no training row lacked it, and then `unseen` stands in
    unseen: Outputs

    def lookup(self) -> Floats:
        """Outputs × codes, as `level_codes` gives them."""
        return np.array([*self.effects, self.missing or self.unseen, self.unseen]).T


def level_names(field: Field, part: Part) -> tuple[str, ...]:
    return field.levels if part == "level" else DATE_PARTS[part]


def factor_name(field: Field, part: Part) -> str:
    return field.name if part == "level" else f"{field.name}.{part}"


def level_codes(values: Floats, part: Part, n_levels: int) -> Indices:
    """Each row's level from 0; `n_levels` where it is missing, and one more where it is unseen."""
    missing = np.isnan(values)
    codes = np.where(missing, 0.0, values)
    if part == "level":
        codes[codes == UNSEEN] = n_levels + 1
    elif part == "month":
        days = np.floor(codes).astype(np.int64).astype("datetime64[D]")
        codes = days.astype("datetime64[M]").astype(np.int64) % 12
    elif part == "weekday":
        codes = (np.floor(codes) + 3) % 7
    else:
        codes = np.floor((codes + _HALF_MILLISECOND) * 24) % 24
    return np.where(missing, n_levels, codes).astype(np.intp)


class Formula(Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    """Score = intercept + what each number, curve and factor adds."""

    columns: tuple[Field, ...]
    intercept: Outputs
    numbers: tuple[Number, ...]
    curves: tuple[Curve, ...]
    factors: tuple[Factor, ...]

    @cached_property
    def curved(self) -> list[int]:
        return sorted({j for curve in self.curves for j in curve.numbers})

    @cached_property
    def _arrays(self) -> tuple[Indices, Floats, Floats, Floats]:
        numbers, shape = self.numbers, (len(self.numbers), len(self.intercept))
        nothing = (0.0,) * len(self.intercept)
        return (
            np.array([number.column for number in numbers], np.intp),
            np.array([number.mean for number in numbers]),
            np.reshape([number.slope for number in numbers], shape).T,
            np.reshape([number.missing or nothing for number in numbers], shape).T,
        )

    def _centred(self, X: Floats) -> tuple[Floats, Floats]:
        """Numbers × rows, and which of them are missing."""
        columns, means, _, _ = self._arrays
        values = X.T[columns]
        for row, number in zip(values, self.numbers, strict=True):
            if number.held:
                np.clip(row, *number.held, out=row)
        values -= means[:, None]
        missing = np.isnan(values)
        values[missing] = 0.0
        return values, missing

    def _nonlinear(self, X: Floats, values: Floats) -> Iterator[tuple[set[int], Floats]]:
        """Each curve and factor: the columns that it reads, and what it adds."""
        for curve in self.curves:
            product = values[list(curve.numbers)].prod(axis=0)
            yield {self.numbers[j].column for j in curve.numbers}, np.outer(curve.coef, product)
        for factor in self.factors:
            codes = level_codes(X[:, factor.column], factor.part, len(factor.effects))
            yield {factor.column}, factor.lookup()[:, codes]

    @np.errstate(all="ignore")
    def scores(self, X: Floats) -> Floats:
        """Outputs × rows, for rows × `columns` as tables give them."""
        values, missing = self._centred(X)
        _, _, slopes, if_missing = self._arrays
        scores = slopes @ values + np.array(self.intercept)[:, None]
        if missing.any():
            scores += if_missing @ missing
        for _, part in self._nonlinear(X, values):
            scores += part
        return np.asarray(scores)

    def contributions(self, X: Floats) -> Floats:
        """Columns × outputs × rows. A product counts in full for each of its columns."""
        values, missing = self._centred(X)
        columns, _, slopes, if_missing = self._arrays
        parts = np.zeros((len(self.columns), len(self.intercept), len(X)))
        parts[columns] = slopes.T[..., None] * values[:, None]
        parts[columns] += if_missing.T[..., None] * missing[:, None]
        for read, part in self._nonlinear(X, values):
            parts[list(read)] += part
        return np.asarray(parts)

    def coefficients(self) -> dict[str, Floats]:
        """Each term's outputs in the columns' own units. Pooled levels repeat their pool's."""
        names = [self.columns[number.column].name for number in self.numbers]
        intercept, slopes, curves = self._uncentred()
        by_column: list[dict[str, Outputs | Floats]] = [{} for _ in self.columns]
        for number, name, slope in zip(self.numbers, names, slopes, strict=True):
            by_column[number.column][name] = slope
            if number.missing:
                by_column[number.column][f"{name}={MISSING_LEVEL}"] = number.missing
        for factor in self.factors:
            field, terms = self.columns[factor.column], by_column[factor.column]
            name = factor_name(field, factor.part)
            for code, level in enumerate(level_names(field, factor.part)):
                if code != factor.baseline:
                    terms[f"{name}={level}"] = factor.effects[code]
            if factor.missing and factor.part == "level":
                terms[f"{name}={MISSING_LEVEL}"] = factor.missing
        named = [(INTERCEPT, intercept), *(pair for terms in by_column for pair in terms.items())]
        named += [
            (term_name(c.numbers, names), v) for c, v in zip(self.curves, curves, strict=True)
        ]
        found: dict[str, Floats] = {}
        for name, outputs in named:
            while name in found:  # a column may itself be called x^2
                name += "'"
            found[name] = np.asarray(outputs)
        return found

    def _uncentred(self) -> tuple[Floats, Floats, Floats]:
        _, means, slopes, _ = self._arrays
        curves = np.reshape([curve.coef for curve in self.curves], (-1, len(self.intercept))).T
        terms = [curve.numbers for curve in self.curves]
        raw = uncentred(np.column_stack([slopes, curves, self.intercept]), terms, means).T
        return raw[-1], raw[: len(means)], raw[len(means) : -1]


def uncentred(coefs: Floats, terms: list[Term], means: Floats) -> Floats:
    """Rows of [slopes, coefs of `terms`, constant] about `means`, rewritten about zero."""
    curved = sorted({j for term in terms for j in term})
    straight = np.setdiff1d(np.arange(len(means)), curved)
    raw = coefs.copy()
    if terms:
        places = [*curved, *range(len(means), coefs.shape[1])]
        polynomial, _ = polynomial_of(terms, means)
        raw[:, places] = polynomial.to_raw(coefs[:, places])
    raw[:, -1] -= coefs[:, straight] @ means[straight]
    return raw


def polynomial_of(terms: list[Term], means: Floats) -> tuple[Polynomial, list[int]]:
    """The polynomial of just the numbers in `terms`, which it lists first, and those numbers."""
    curved = sorted({j for term in terms for j in term})
    place = {j: i for i, j in enumerate(curved)}
    local = [tuple(place[j] for j in term) for term in [*zip(curved), *terms]]
    return Polynomial(local, means[curved]), curved
