"""The table of coefficients with their tests and intervals, and the statistics of the whole fit."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import special

from fitline.design.arrays import Floats
from fitline.design.matrix import Design
from fitline.inference import layout
from fitline.inference.covariance import CovType, Fitted
from fitline.solvers.problem import Solution

INTERCEPT = "(Intercept)"
DESCENDED = (
    "No standard errors or p-values: gradient descent stops near the optimum, not at it. "
    "Fit with solver='auto' to get them."
)
PENALISED = (
    "No standard errors or p-values: a penalty or a sign constraint biases the coefficients on "
    "purpose, so the usual tests do not hold. Fit without one to get them."
)


@dataclass(frozen=True, repr=False)
class Summary:
    """Arrays follow `terms`. With many classes they have a row for each of `contrasts`."""

    title: str
    terms: list[str]
    coef: Floats
    contrasts: list[str] = field(default_factory=list)
    std_error: Floats | None = None
    statistic: Floats | None = None  # t for least squares, otherwise z
    p_value: Floats | None = None
    lower: Floats | None = None
    upper: Floats | None = None
    odds_ratio: Floats | None = None
    vif: Floats | None = None
    level: float = 0.95
    statistics: dict[str, float] = field(default_factory=dict)
    dependent: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        return layout.as_text(self.title, self._tables(), self.statistics, self.notes)

    def _repr_html_(self) -> str:
        return layout.as_html(self.title, self._tables(), self.statistics, self.notes)

    def _tables(self) -> list[layout.Table]:
        test, tail = "t" if self.odds_ratio is None else "z", 50 * (1 - self.level)
        columns = {
            "coef": self.coef,
            "std error": self.std_error,
            test: self.statistic,
            "p": self.p_value,
            f"{tail:.4g}%": self.lower,
            f"{100 - tail:.4g}%": self.upper,
            "odds ratio": self.odds_ratio,
        }
        shown = {name: np.atleast_2d(v) for name, v in columns.items() if v is not None}
        vif = {} if self.vif is None or np.isnan(self.vif).all() else {"VIF": self.vif}
        return [
            layout.Table(caption, self.terms, {name: v[k] for name, v in shown.items()} | vif)
            for k, caption in enumerate(self.contrasts or [""])
        ]


def coefficients_only(
    solution: Solution,
    names: Sequence[str],
    classes: Sequence[object] | None,
    fit_intercept: bool,
    why: str = PENALISED,
    target: int = 0,
) -> Summary:
    coef = np.column_stack([solution.intercept, solution.coef])[:, int(not fit_intercept) :]
    many = classes is not None and len(coef) > 1
    return Summary(
        _title(classes),
        [INTERCEPT] * fit_intercept + list(names),
        coef if many else coef[target],
        [f"Class {label}" for label in classes or ()] if many else [],
        odds_ratio=None if classes is None or many else _odds(coef[0]),
        notes=[why],
    )


def summarise(
    fitted: Fitted,
    names: Sequence[str],
    classes: Sequence[object] | None = None,
    level: float = 0.95,
    cov_type: CovType = "nonrobust",
    design: Design | None = None,
    units: Floats | None = None,
    reported: Solution | None = None,
) -> Summary:
    """Robust errors need the `design`. `units` maps [coef, intercept] to those of `reported`."""
    evidence, solution, p = fitted.evidence, reported or fitted.solution, len(names)
    whitened = fitted.whitened_covariance(cov_type, design)
    coef = np.column_stack([solution.coef, solution.intercept])
    coef = coef[[fitted.target]] if fitted.is_linear or len(coef) == 1 else coef[1:] - coef[0]
    root = np.zeros((len(coef), p + 1, fitted.rank))
    root[:, : evidence.root.shape[1]] = evidence.root
    if evidence.centre is not None:
        root[:, p] -= evidence.centre @ root[:, :p]
    if units is not None:
        root = units @ root
    error = np.sqrt(((root @ whitened) * root).sum(axis=2))
    groups, unknown = _not_estimable(fitted, units)
    coef[:, unknown] = error[:, unknown] = np.nan
    vif = np.append(evidence.inflation if units is None else np.full(p, np.nan), np.nan)
    vif[unknown] = np.nan
    order = np.arange(-1 if evidence.centre is not None else 0, p)
    coef, error = (v[0, order] if len(v) == 1 else v[:, order] for v in (coef, error))
    with np.errstate(all="ignore"):
        statistic = coef / error
        statistics = (
            _linear_statistics(fitted, whitened) if fitted.is_linear else _class_statistics(fitted)
        )
    df = fitted.df_residual if fitted.is_linear else np.inf
    reach = special.stdtrit(df, (1 + level) / 2) * error
    dependent = [[names[j] for j in group] for group in groups]
    notes = [_dependence_note(group) for group in dependent]
    if cov_type != "nonrobust":
        notes.append(f"Standard errors are robust to unequal variances ({cov_type}).")
    if fitted.df_residual <= 0:
        notes.append("There are no more rows than coefficients, so the errors cannot be estimated.")
    return Summary(
        _title(classes),
        [[*names, INTERCEPT][j] for j in order],
        coef,
        [f"{label} against {classes[0]}" for label in classes[1:]]
        if classes and coef.ndim > 1
        else [],
        error,
        statistic,
        2 * special.stdtr(df, -np.abs(statistic)),
        coef - reach,
        coef + reach,
        None if fitted.is_linear else _odds(coef),
        vif[order],
        level,
        statistics,
        dependent,
        notes,
    )


def _title(classes: Sequence[object] | None) -> str:
    if classes is None:
        return "Linear regression"
    if len(classes) == 2:
        return f"Logistic regression: {classes[1]} against {classes[0]}"
    return "Multinomial logistic regression"


def _odds(coef: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.exp(coef)


def _not_estimable(
    fitted: Fitted, units: Floats | None
) -> tuple[tuple[tuple[int, ...], ...], list[int]]:
    """The groups of dependent columns, and every term that has no value of its own."""
    relations = fitted.evidence.relations
    if relations is None:
        return (), []
    relations = relations if units is None else relations.in_units(units)
    groups = relations.groups()
    unknown = [j for group in groups for j in group]
    centre = fitted.evidence.centre
    if centre is not None:
        # A constant column is simply left out, but columns that add up to one hide the intercept.
        sums = np.abs(relations.constants) > 1e-10 * (np.abs(centre) @ np.abs(relations.null))
        if (sums & (np.count_nonzero(relations.null, axis=0) > 1)).any():
            unknown.append(-1)
    return groups, unknown


def _dependence_note(names: list[str]) -> str:
    if len(names) == 1:
        return f"{names[0]} is constant, so it has no effect of its own. Drop it."
    return (
        f"{', '.join(names)} are linearly dependent, so their separate effects cannot be told "
        "apart. Drop one of them, and repeat until this note goes."
    )


def _likelihood_statistics(fitted: Fitted, log_likelihood: float) -> dict[str, float]:
    n = fitted.evidence.n
    return {
        "rows": n,
        "rank": fitted.rank,
        "df_residual": fitted.df_residual,
        "log_likelihood": log_likelihood,
        "aic": 2 * fitted.rank - 2 * log_likelihood,
        "bic": math.log(n) * fitted.rank - 2 * log_likelihood,
    }


def _linear_statistics(fitted: Fitted, whitened: Floats) -> dict[str, float]:
    evidence, df = fitted.evidence, np.float64(fitted.df_residual)
    loss, centred = evidence.loss[fitted.target], evidence.centre is not None
    unexplained, slopes = loss / evidence.null_loss[fitted.target], fitted.rank - centred
    f = math.nan
    if slopes and np.isfinite(whitened).all():
        # Wald's test that every slope is zero, in coordinates where the columns are orthonormal.
        effects = fitted.orthonormal_effects()
        precision = np.linalg.pinv(whitened[:slopes, :slopes], hermitian=True)
        f = float(effects @ precision @ effects) / slopes
        f = f if loss else math.inf
    return _likelihood_statistics(
        fitted, float(-evidence.n / 2 * (np.log(2 * np.pi * loss) + 1))
    ) | {
        "r_squared": float(1 - unexplained),
        "adjusted_r_squared": float(1 - unexplained * (evidence.n - centred) / df),
        "residual_sd": math.sqrt(fitted.dispersion),
        "f": float(f),
        "f_p_value": float(special.fdtrc(slopes, df, f)),
    }


def _class_statistics(fitted: Fitted) -> dict[str, float]:
    evidence = fitted.evidence
    loss, null_loss = float(evidence.loss[0]), float(evidence.null_loss[0])
    slopes = fitted.rank - (evidence.centre is not None) * len(evidence.root)
    chi_squared = max(0.0, 2 * evidence.n * (null_loss - loss))
    return _likelihood_statistics(fitted, -evidence.n * loss) | {
        "pseudo_r_squared": 1 - loss / null_loss,
        "chi_squared": chi_squared,
        "chi_squared_p_value": float(special.chdtrc(slopes, chi_squared)),
    }
