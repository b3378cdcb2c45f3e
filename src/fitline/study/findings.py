"""What a careful analyst would point out, each with a next step."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from fitline.design.arrays import Floats
from fitline.study.fitting import Fit
from fitline.study.leaks import collinear_columns, leaking_columns
from fitline.study.options import Options
from fitline.study.prepared import Prepared
from fitline.study.result import Effect, Finding, Scores, Validation
from fitline.study.roles import is_named_like_an_id
from fitline.study.scoring import row_losses, skill
from fitline.study.validation import Predictions
from fitline.study.verdict import NO_BETTER
from fitline.study.wording import counted, number, percent, series
from fitline.tables import Profile

_RARE_CLASS = 0.2
_FEW_CLASS_VALUES = 10


@dataclass(frozen=True)
class Case:
    """All that findings are drawn from."""

    data: Prepared
    options: Options
    target: Profile
    fit: Fit
    held_out: Predictions | None
    validation: Validation | None
    training: Scores
    training_baseline: Scores
    shares: Floats  # each column's importance
    effects: list[Effect]


def find_all(case: Case) -> list[Finding]:
    return [finding for check in _CHECKS for finding in check(case)]


def _trust(case: Case) -> Iterator[Finding]:
    if case.validation is None:
        missing = "" if case.fit.model.classes else ", and predictions come without an interval"
        yield Finding(
            "too_few_rows",
            f"There are too few rows to validate, so nothing says how good the model is{missing}.",
            "Add rows before relying on it.",
        )
    elif not case.validation.beats_baseline:
        yield Finding(
            "no_signal",
            f"Allowing for chance, the model is {NO_BETTER}, so its coefficients mean little.",
            "Do not use it yet: look for more telling columns, or add rows.",
        )
    if warning := case.fit.solution.warning:
        fact, _, next_step = warning.rpartition(". ")
        yield Finding("not_converged", f"{fact}.", next_step)


def _leaks(case: Case) -> Iterator[Finding]:
    for name, explained in leaking_columns(case.data, case.shares)[:3]:
        yield Finding(
            "leak",
            f"{name} gives the target away: alone it explains {percent(explained)} of {case.target.name}.",
            f"If it is only known afterwards, the scores are too good: refit with --drop {shlex.quote(name)}.",
        )


def _drivers(case: Case) -> Iterator[Finding]:
    if not case.effects or (case.validation and not case.validation.beats_baseline):
        return
    main = [e for e in case.effects[:3] if e.importance >= 0.1 * case.effects[0].importance]
    names = series([f"{effect.column} ({_direction(effect)})" for effect in main])
    one = len(main) == 1
    yield Finding(
        "drivers",
        f"The main {'driver is' if one else 'drivers are'} {names}.",
        f"Check that {'it is' if one else 'each is'} known at prediction time, and --drop it if not.",
        is_warning=False,
    )


def _direction(effect: Effect) -> str:
    curve = effect.predictions[:, 0]
    if effect.predictions.shape[1] > 1 or not np.ptp(curve) or effect.kind == "date":
        return f"{percent(effect.importance)} of the influence"
    if effect.kind == "level":
        return f"highest for {effect.values[curve.argmax()]}"
    rise = curve[-1] - curve[0]
    if abs(rise) < 0.7 * np.ptp(curve):
        return "along a curve"
    return "more raises it" if rise > 0 else "more lowers it"


def _fit_quality(case: Case) -> Iterator[Finding]:
    validation, options = case.validation, case.options
    if validation is None:
        return
    new, old = (
        skill(validation.scores, validation.baseline),
        skill(case.training, case.training_baseline),
    )
    key, name = ("log_loss", "log loss") if case.fit.model.classes else ("rmse", "error (RMSE)")
    errors = f"{number(case.training[key])} on the rows it learnt from and {number(validation.scores[key])} on new ones"
    if old - new > 0.15:
        remedy = "add rows or drop weak columns"
        if options.fixed_alpha is not None or (options.fixed_degree or 1) > 1:
            remedy = "let cross-validation choose the penalty and degree, or add rows"
        yield Finding(
            "overfitting",
            f"The model overfits: its {name} is {errors}.",
            f"Expect the second figure; to close the gap, {remedy}.",
        )
    elif old < (0.1 if case.fit.model.classes else 0.3) and (
        validation.beats_baseline or options.fixed_degree
    ):
        remedy = "add more telling columns" if options.fixed_degree is None else "try --degree auto"
        yield Finding(
            "underfitting",
            f"The model may underfit: it leaves most of {case.target.name} unexplained, even on the rows it learnt from.",
            f"More rows will help little; {remedy}.",
        )


def _imbalance(case: Case) -> Iterator[Finding]:
    model, validation = case.fit.model, case.validation
    if not model.classes:
        return
    shares = np.array(model.baseline)
    rare = int(np.where(shares > 0, shares, np.inf).argmin())
    if shares[rare] >= 2 * _RARE_CLASS / len(shares):
        return
    fact = f"The classes are imbalanced: “{model.classes[rare]}” is {percent(shares[rare])} of the rows, so accuracy flatters."
    if validation and validation.confusion is not None and validation.confusion[rare].any():
        found, called = validation.confusion[rare, rare], validation.confusion[:, rare].sum()
        fact += (
            f" The model finds {percent(found / validation.confusion[rare].sum())} of them"
            if found
            else " The model finds none of them"
        )
        fact += (
            f", and is right {percent(found / called)} of the times it says so." if found else "."
        )
    step = "Judge it by macro F1, and merge or add to the rare classes."
    if model.positive is not None:
        option = "--cost-fn" if model.classes[rare] == model.positive else "--cost-fp"
        step = f"To find more, say what a miss costs against a false alarm, as in {option} 5."
        if case.options.cost_fn or case.options.cost_fp:
            step = "Change --cost-fn and --cost-fp to trade misses against false alarms."
    yield Finding("imbalance", fact, step)


def _outliers(case: Case) -> Iterator[Finding]:
    held_out, validation = case.held_out, case.validation
    if held_out is None or validation is None or case.fit.model.classes or len(held_out.rows) < 30:
        return
    rows = held_out.rows
    losses = rows.weight * row_losses(rows.y, held_out.estimates)
    worst = np.argsort(-losses)[: max(1, len(losses) // 100)]
    total = losses.sum()
    if skill(validation.scores, validation.baseline) > 1 - 1e-9:
        return
    few = worst[: np.cumsum(losses[worst]).searchsorted(0.3 * total) + 1]
    if (share := losses[few].sum() / total) >= 0.3:
        numbers = series([f"{row + 1:,}" for row in rows.row_numbers()[few]], 4)
        yield Finding(
            "outliers",
            f"Just {len(few):,} of {len(losses):,} rows cause{'s' * (len(few) == 1)} {percent(share)} of the squared error: "
            f"data row{'s' * (len(few) > 1)} {numbers}.",
            "Check for typing errors or special cases there.",
        )


def _collinearity(case: Case) -> Iterator[Finding]:
    if names := collinear_columns(case.data, case.shares):
        yield Finding(
            "collinearity",
            f"{series(names, 4)} are collinear: they carry nearly the same information.",
            "Predictions are unharmed, but drop all but one before reading their coefficients.",
            is_warning=False,
        )


def _target_shape(case: Case) -> Iterator[Finding]:
    target, rows = case.target, case.data.sample.rows
    if case.fit.model.classes:
        return
    if case.options.task is None and target.whole and 0 < len(target.values) <= _FEW_CLASS_VALUES:
        yield Finding(
            "task",
            f"{target.name} has only {len(target.values)} whole values, and was treated as a number.",
            "If they stand for classes, refit with --task classification.",
        )
    elif target.minimum > 0 and not case.options.log_target and len(rows) >= 30:
        is_exact = skill(case.training, case.training_baseline) > 0.99
        if np.mean(((rows.y - target.mean) / target.sd) ** 3) > 1.5 and not is_exact:
            yield Finding(
                "skewed_target",
                f"{target.name} has a long tail of large values, which weigh heavily in the fit.",
                "Try --log-target, and keep it if the errors shrink.",
                is_warning=False,
            )


def _table(case: Case) -> Iterator[Finding]:
    data = case.data
    copies = len(data.distinct) - data.distinct.max() - 1
    if data.folds.copies and data.source is None and copies >= 0.01 * len(data.distinct):
        yield Finding(
            "duplicates",
            f"{counted(copies, 'row')} repeat{'s' * int(copies == 1)} an earlier one exactly. Copies count in the fit, but never help to predict one another.",
            "Remove them if they are accidents.",
            is_warning=False,
        )
    fields = case.fit.model.formula.columns
    if codes := [f.name for f in fields if f.kind == "number" and is_named_like_an_id(f.name)]:
        yield Finding(
            "codes",
            f"{series(codes)} may hold codes, but {'was' if len(codes) == 1 else 'were'} used as a quantity.",
            f"If so, refit with --categorical {shlex.quote(codes[0])}, or --group if new ones will turn up.",
        )


_CHECKS: list[Callable[[Case], Iterator[Finding]]] = [
    _leaks, _trust, _drivers, _imbalance, _fit_quality, _outliers, _target_shape, _collinearity, _table,
]  # fmt: skip
