"""What a careful analyst would point out, each with a next step."""

from __future__ import annotations

import shlex
import unicodedata
from collections.abc import Callable, Iterator, Mapping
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
from fitline.study.tails import missing_codes
from fitline.study.validation import Predictions
from fitline.study.verdict import NO_BETTER
from fitline.study.wording import counted, number, percent, series
from fitline.tables import Profile

_RARE_CLASS = 0.4  # of an even share
_OVERFITTING = 0.15  # how far the skill on training rows exceeds that on held-out ones
_DOMINANT = 0.3  # of the squared error, in 1% of the rows
_FEW_CLASS_VALUES = 10
_MANY_GROUPS = 50
_LEAST_ROWS = 30  # to speak of outliers or skew


@dataclass(frozen=True)
class Case:
    """All that findings are drawn from."""

    data: Prepared
    options: Options
    profiles: Mapping[str, Profile]
    fit: Fit
    held_out: Predictions | None
    validation: Validation | None
    training: Scores
    training_skill: float
    shares: Floats  # each column's importance
    effects: list[Effect]

    @property
    def target(self) -> Profile:
        return self.profiles[self.data.roles.target]


def find_all(case: Case) -> list[Finding]:
    return [finding for check in _CHECKS for finding in check(case)]


def _trust(case: Case) -> Iterator[Finding]:
    if case.validation is None:
        yield Finding(
            "too_few_rows",
            "There are too few separate rows to validate, so nothing says how good the model is"
            + ("." if case.fit.model.classes else ", and predictions come without an interval."),
            "Add rows before relying on it.",
        )
    elif not case.validation.beats_baseline:
        yield Finding(
            "no_signal",
            f"As the model is {NO_BETTER}, its coefficients mean little.",
            "Do not use it yet: look for more telling columns, or add rows.",
        )
    if warning := case.fit.solution.warning:
        fact, _, next_step = warning.rpartition(". ")
        yield Finding("not_converged", f"{fact}.", next_step)


def _leaks(case: Case) -> Iterator[Finding]:
    for name, explained in leaking_columns(case.data, case.shares)[:3]:
        yield Finding(
            "leak",
            f"{name} may give the target away: alone it explains {percent(explained)} of "
            f"{case.target.name}.",
            "If it is only known afterwards, it is a leak and the scores are too good: refit with "
            f"--drop {shlex.quote(name)}.",
        )


def _drivers(case: Case) -> Iterator[Finding]:
    if not case.effects or (case.validation and not case.validation.beats_baseline):
        return
    main = [e for e in case.effects[:3] if e.importance >= 0.1 * case.effects[0].importance]
    positive, many = case.fit.model.positive, len(main) > 1
    subject = case.target.name if positive is None else f"The chance of “{positive}”"
    yield Finding(
        "drivers",
        f"{subject} depends most on {series([e.column + _direction(e) for e in main])}.",
        f"Check that {'each' if many else 'it'} is known at prediction time, and --drop it if not.",
        is_warning=False,
    )


def _direction(effect: Effect) -> str:
    curve = effect.predictions[:, 0]
    if effect.trend is None:
        return " (by whether it is missing)"
    if effect.predictions.shape[1] > 1 or not np.ptp(curve) or effect.kind == "date":
        return ""
    if effect.kind == "level":
        return f" (highest for {effect.values[curve.argmax()]})"
    if abs(effect.trend) < 0.8:
        return " (along a curve)"
    return " (more raises it)" if effect.trend > 0 else " (more lowers it)"


def _fit_quality(case: Case) -> Iterator[Finding]:
    validation, options, has_classes = case.validation, case.options, bool(case.fit.model.classes)
    if validation is None:
        return
    if case.training_skill - max(0, skill(validation.scores, validation.baseline)) > _OVERFITTING:
        key, name = ("log_loss", "log loss") if has_classes else ("rmse", "error (RMSE)")
        remedy = "add rows or drop weak columns"
        if options.fixed_alpha is not None or (options.fixed_degree or 1) > 1:
            remedy = "let cross-validation choose the penalty and degree, or add rows"
        yield Finding(
            "overfitting",
            f"The model overfits: its {name} is {number(case.training[key])} on the rows it "
            f"learnt from, but {number(validation.scores[key])} on new ones.",
            f"Expect the second figure; to close the gap, {remedy}.",
        )
    elif case.training_skill < (0.1 if has_classes else 0.3):
        remedy = "try --degree auto" if options.fixed_degree else "add more telling columns"
        remedy = "try a smaller --alpha" if options.alpha else remedy
        if validation.beats_baseline or options.fixed_degree:
            yield Finding(
                "underfitting",
                f"The model may underfit: it leaves most of {case.target.name} unexplained, even "
                "on the rows it learnt from.",
                f"More rows will help little; {remedy}.",
            )


def _imbalance(case: Case) -> Iterator[Finding]:
    model, options = case.fit.model, case.options
    shares = np.array(model.baseline)
    rare = int(np.where(shares > 0, shares, np.inf).argmin())
    if not model.classes or shares[rare] >= _RARE_CLASS / len(shares):
        return
    step = "Judge it by macro F1, and merge or add to the rare classes."
    if model.positive is not None:
        option = "--cost-fn" if model.classes[rare] == model.positive else "--cost-fp"
        step = f"To find more, say how many false alarms a miss is worth, as in {option} 5."
    fact = f"The classes are imbalanced: “{model.classes[rare]}” is {percent(shares[rare])} of rows"
    if options.cost_fn or options.cost_fp:
        yield Finding("imbalance", f"{fact}.", "Judge the model by cost, not accuracy.", False)
    else:
        yield Finding("imbalance", f"{fact}, so accuracy flatters.{_catch(case, rare)}", step)


def _catch(case: Case, code: int) -> str:
    """Recall and precision of one class, as a sentence."""
    confusion = case.validation.confusion if case.validation else None
    if confusion is None or not confusion[code].any():
        return ""
    found, label = confusion[code, code], case.fit.model.classes[code]
    if not found:
        return f" The model finds none of the “{label}” rows."
    return (
        f" The model finds {percent(found / confusion[code].sum())} of the “{label}” rows, and "
        f"{percent(found / confusion[:, code].sum())} of those it flags are right."
    )


def _costs(case: Case) -> Iterator[Finding]:
    model, options = case.fit.model, case.options
    table = case.validation.thresholds if case.validation else None
    if table is None or model.threshold is None or not (options.cost_fn or options.cost_fp):
        return
    (cost_fp, cost_fn), total = options.costs, table.positives + table.negatives
    cost = table.at(model.threshold).cost(cost_fp, cost_fn) / total
    idle = min(cost_fp * table.negatives, cost_fn * table.positives) / total
    yield Finding(
        "threshold",
        f"At the threshold of {number(model.threshold)} that the costs set, errors cost "
        f"{number(cost)} a row, against {number(idle)} for treating all rows alike."
        + _catch(case, model.classes.index(model.positive)),
        "Change --cost-fn and --cost-fp to trade misses against false alarms.",
        is_warning=cost >= idle,
    )


def _outliers(case: Case) -> Iterator[Finding]:
    held_out, validation = case.held_out, case.validation
    if held_out is None or validation is None or case.fit.model.classes:
        return
    rows = held_out.rows
    if len(rows) < _LEAST_ROWS or skill(validation.scores, validation.baseline) > 1 - 1e-9:
        return
    losses = rows.weight * row_losses(rows.y, held_out.estimates)
    worst = np.argsort(-losses)[: max(1, len(losses) // 100)]
    shares = np.cumsum(losses[worst]) / losses.sum()
    if shares[-1] >= _DOMINANT:
        count = int(shares.searchsorted(_DOMINANT)) + 1
        numbers = series([str(row + 1) for row in held_out.table_rows[worst[:count]]], 4)
        yield Finding(
            "outliers",
            f"{percent(shares[count - 1])} of the squared error comes from just {count:,} of "
            f"{len(rows):,} rows: data row{'s' * (count > 1)} {numbers}.",
            "Check for typing errors or special cases there.",
        )


def _strays(case: Case) -> Iterator[Finding]:
    data, rows = case.data, case.data.sample.rows
    # Only a value that holds nearly all of its column's spread can undo the column's coefficient.
    cells = [
        f"{data.encoding.fields[j].name} is {number(rows.X[i, j])} in data row "
        f"{rows.index[i] // data.stride + 1}"
        for i, j in data.strays
        if (rows.X[i, j] - np.nanmean(rows.X[:, j])) ** 2
        > 0.8 * len(rows) * np.nanvar(rows.X[:, j])
    ]
    if cells:
        yield Finding(
            "extreme_values",
            f"{series(cells, 2)}, so far from the rest that it decides the column's effect.",
            "If it is a typing error or a code for missing, correct or empty the cell and refit.",
        )
    elif codes := missing_codes(rows.X, data.encoding.census, data.encoding.numbers):
        named = [f"{number(code)} in {data.encoding.fields[j].name}" for j, code in codes]
        yield Finding(
            "extreme_values",
            f"{series(named, 3)} may stand for missing, but the model took it for a quantity.",
            "If so, empty those cells and refit.",
        )


def _mixed_folds(case: Case) -> Iterator[Finding]:
    """Random folds flatter a model that is meant for the future, or for new customers."""
    roles, profiles = case.data.roles, case.profiles
    if not (case.validation and case.validation.beats_baseline) or roles.time or roles.group:
        return
    main = [profiles[effect.column] for effect in case.effects if effect.importance >= 0.1]
    if dates := [p.name for p in main if p.kind == "date" and p.n_present > p.n_missing]:
        yield Finding(
            "time_order",
            f"The model relies on {dates[0]}, and was tested on dates among those it learnt from.",
            f"To see how well it predicts the future, refit with --time {shlex.quote(dates[0])}.",
        )
    ids = [p for p in profiles.values() if is_named_like_an_id(p.name) and p.name != roles.target]
    groups = [p for p in main if len(p.levels) >= _MANY_GROUPS]
    groups += [p for p in ids if 0.01 < p.distinct_share < 0.9 and not 0 < len(p.counts) < 20]
    if groups:
        yield Finding(
            "groups",
            f"Rows with the same {groups[0].name} were used to predict one another.",
            f"If new ones are to be predicted, refit with --group {shlex.quote(groups[0].name)}.",
            is_warning=groups[0].distinct_share > 0.02,  # larger ones are more like regions
        )


def _collinearity(case: Case) -> Iterator[Finding]:
    if names := collinear_columns(case.data, case.shares):
        yield Finding(
            "collinearity",
            f"{series(names, 4)} are collinear: each nearly follows from the rest.",
            "Predictions are unharmed, but drop the spare ones before reading their coefficients.",
            is_warning=False,
        )


def _target_shape(case: Case) -> Iterator[Finding]:
    target, y, options = case.target, case.data.sample.rows.y, case.options
    if case.fit.model.classes:
        return
    if options.task is None and target.whole and 0 < len(target.values) <= _FEW_CLASS_VALUES:
        yield Finding(
            "task",
            f"{target.name} has only {len(target.values)} whole values, and was taken as a number.",
            "If they stand for classes, refit with --task classification.",
        )
        return
    may_gain = target.minimum > 0 and not options.log_target and case.training_skill < 0.99
    if may_gain and len(y) >= _LEAST_ROWS and np.mean(((y - target.mean) / target.sd) ** 3) > 1.5:
        yield Finding(
            "skewed_target",
            f"{target.name} has a long tail of large values, which weigh heavily in the fit.",
            "Try --log-target, and keep it if the errors shrink.",
            is_warning=False,
        )


def _duplicates(case: Case) -> Iterator[Finding]:
    data = case.data
    copies = len(data.distinct) - int(data.distinct.max()) - 1
    if data.folds.copies and data.source is None and copies >= 0.01 * len(data.distinct):
        yield Finding(
            "duplicates",
            f"There are duplicates: {counted(copies, 'row')} with the same values as an earlier "
            "one. They count in the fit, but never help to predict one another.",
            "Remove them if they are accidents.",
            is_warning=False,
        )


def _spellings(case: Case) -> Iterator[Finding]:
    pairs = []
    for field in case.fit.model.formula.columns:
        first: dict[str, str] = {}
        for level in field.levels:
            key = unicodedata.normalize("NFKC", level).casefold().rstrip(".,;:。")
            if first.setdefault(key, level) != level:
                pairs.append(f"“{first[key]}” and “{level}” in {field.name}")
    if pairs:
        yield Finding(
            "spellings",
            f"Levels that look alike were kept apart: {series(pairs, 2)}.",
            "If they are the same, spell them one way and refit.",
        )


def _codes(case: Case) -> Iterator[Finding]:
    columns = case.fit.model.formula.columns
    if codes := [c.name for c in columns if c.kind == "number" and is_named_like_an_id(c.name)]:
        yield Finding(
            "codes",
            f"{series(codes)} may hold codes, which the model took for quantities.",
            f"If so, refit with --categorical {shlex.quote(codes[0])}, or with --group if new "
            "codes will turn up.",
        )


_CHECKS: list[Callable[[Case], Iterator[Finding]]] = [
    _leaks, _trust, _strays, _mixed_folds, _drivers, _costs, _imbalance, _fit_quality,
    _outliers, _target_shape, _collinearity, _duplicates, _spellings, _codes,
]  # fmt: skip
