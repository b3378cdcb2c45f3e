"""A study or an evaluation as plain text that is safe to print."""

from __future__ import annotations

import math
import shutil
import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING

from fitline.study.result import ColumnUse, Result, Scores
from fitline.study.wording import SCORE_NAMES, number, series, visible

if TYPE_CHECKING:
    from fitline.study.applying import Evaluation

_SHARES = {"r2", "accuracy", "roc_auc", "average_precision", "macro_f1", "log_loss"}
_MOST_TERMS = 12
_ROLES = {"number": "Numbers", "date": "Dates", "categories": "Categories"}


def describe(result: Result) -> str:
    parts = [_wrapped(result.verdict)]
    if validation := result.validation:
        table = _score_table(validation.scores, validation.baseline, validation.spread)
        note = validation.method + " ± is the spread between folds." * (
            len(validation.fold_scores) > 1
        )
        parts.append(f"{table}\n{_wrapped(note, '  ')}")
    if result.findings:
        bullets = (_wrapped(f.message, "  ! " if f.is_warning else "  - ") for f in result.findings)
        parts.append("\n".join(["Findings", *bullets]))
    parts.append("\n".join(_wrapped(text, f"{label:<12}") for label, text in _facts(result)))
    if result.summary is not None:
        parts.append(repr(result.summary))
    return "\n\n".join(parts)


def describe_evaluation(evaluation: Evaluation) -> str:
    table = _score_table(evaluation.scores, evaluation.baseline, {})
    notes = "\n".join(map(_wrapped, evaluation.notes))
    return "\n\n".join(filter(None, [_wrapped(evaluation.verdict), table, notes]))


def _wrapped(text: str, lead: str = "") -> str:
    width = min(max(shutil.get_terminal_size((100, 0)).columns, 40), 100)
    return textwrap.fill(
        visible(text),
        width,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_long_words=False,
        break_on_hyphens=False,
    ).replace("\xa0", " ")


def _score_table(scores: Scores, baseline: Scores, spread: Scores) -> str:
    cells = [("", "Model", "", "Baseline")]
    for key in scores:
        if key != "micro_f1":  # it equals the accuracy
            give = (
                "" if math.isnan(spread.get(key, math.nan)) else f"± {_score(key, spread[key], 2)}"
            )
            cells.append(
                (SCORE_NAMES[key], _score(key, scores[key]), give, _score(key, baseline[key]))
            )
    a, b, c, d = (max(map(len, column)) for column in zip(*cells, strict=True))
    return "\n".join(f"  {w:<{a}}   {x:>{b}} {y:<{c}}   {z:>{d}}" for w, x, y, z in cells)


def _score(key: str, value: float, digits: int = 3) -> str:
    if key in _SHARES and abs(value) < 100:
        return f"{value:z.3f}"
    return f"{value:#.{digits}g}" if abs(value) < 10 ** (digits - 1) else number(value, digits)


def _facts(result: Result) -> Iterator[tuple[str, str]]:
    model, rows = result.model, result.rows
    yield "Model", result.choice.description
    if result.summary is None:
        yield "Terms", _terms(result)
    if model.threshold is not None:
        yield (
            "Positive",
            f"“{model.positive}”, predicted from a probability of {number(model.threshold)}.",
        )
    reasons = {"with no target": rows.no_target, "with weight 0": rows.zero_weight}
    left_out = series([f"{count:,} {why}" for why, count in reasons.items() if count])
    yield "Rows", f"{rows.used:,} used" + (f"; left out {left_out}." if left_out else ".")
    by_role: dict[str, list[ColumnUse]] = {}
    for use in result.columns:
        by_role.setdefault(use.role, []).append(use)
    for role in ("number", "categories", "date", "time", "group", "weight"):
        if uses := by_role.get(role):
            names = [use.name + f" ({use.note})" * (role in ("date", "time")) for use in uses]
            yield _ROLES.get(role, role.capitalize()), series(names, 8) + "."
    if gaps := [f"{use.name} ({use.n_missing:,})" for use in result.columns if use.n_missing]:
        yield "Missing", f"Filled in and flagged: {series(gaps, 8)}."
    if pools := [f"{use.name} ({use.n_pooled:,})" for use in result.columns if use.n_pooled]:
        yield "Pooled", f"Rare levels of {series(pools, 4)}."
    if uses := by_role.get("left out"):
        yield "Left out", series([f"{use.name} ({use.note})" for use in uses], 12) + "."


def _terms(result: Result) -> str:
    """Every coefficient of a small model, or the largest of each main column that is straight."""
    model, formula = result.model, result.model.formula
    terms = {name: v for name, v in result.coefficients.items() if isinstance(v, float) and v}
    names, rest = list(terms), ""
    if len(terms) > _MOST_TERMS or not terms:
        curved = {formula.columns[formula.numbers[j].column].name for j in formula.curved}
        names, rest = [], " The report and --json list every coefficient."
        for column in (effect.column for effect in result.effects if effect.column not in curved):
            levels = [name for name in terms if name.startswith(f"{column}=")]
            names += (
                [column] if column in terms else sorted(levels, key=lambda n: -abs(terms[n]))[:2]
            )
    listed = "; ".join(f"{name}\xa0{number(terms[name], 4)}" for name in names[:_MOST_TERMS])
    scale = "In log-odds: " if model.classes else "Of the logarithm: " * bool(model.log_target)
    return f"{scale}{listed}.{rest}" if listed else rest.strip()
