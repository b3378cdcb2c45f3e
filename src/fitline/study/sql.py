"""A model as one SQL query."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from fitline.errors import InputError
from fitline.study.formula import Factor, Formula, Number
from fitline.study.model import Model
from fitline.tables import MISSING, SPACES, level_key

_MOST_ADDENDS = 50  # in one pair of brackets: engines limit how deep an expression may be
_BOOLEANS = {"true": "1", "false": "0"}  # as SQLite stores them
_ASCII_LOWER = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}


@dataclass(frozen=True)
class Dialect:
    """In the templates, {0} is a value or NULL."""

    double: str
    has_digit: str
    character: str
    least: str
    greatest: str
    seconds: str  # since 1970
    month: str  # from 1
    weekday: str  # from Sunday, 0
    hour: str


def _standard(has_digit: str, seconds: str) -> Dialect:
    parts = (f"EXTRACT({part} FROM CAST({{0}} AS TIMESTAMP))" for part in ("MONTH", "DOW", "HOUR"))
    return Dialect("DOUBLE PRECISION", has_digit, "CHR", "LEAST", "GREATEST", seconds, *parts)


DIALECTS = {
    "duckdb": _standard("GLOB '*[0-9]*'", "EPOCH(CAST({0} AS TIMESTAMP))"),
    "postgres": _standard("~ '[0-9]'", "EXTRACT(EPOCH FROM CAST({0} AS TIMESTAMP))"),
    "sqlite": Dialect(
        "REAL",
        "GLOB '*[0-9]*'",
        "CHAR",
        "MIN",
        "MAX",
        "STRFTIME('%s', {0}) + (STRFTIME('%f', {0}) - STRFTIME('%S', {0}))",
        *(f"CAST(STRFTIME('%{part}', {{0}}) AS INTEGER)" for part in "mwH"),
    ),
}


def to_sql(model: Model, dialect: str, table: str) -> str:
    """The table's columns, the model's scores, and then what `predict` adds."""
    if dialect not in DIALECTS:
        raise InputError(f"The SQL dialect must be one of {', '.join(DIALECTS)}, not {dialect!r}.")
    if not all(table.split(".")):
        raise InputError(f"--table {table!r} is not a name. Write it as NAME or SCHEMA.NAME.")
    writer, n_outputs = _Writer(model.formula, DIALECTS[dialect]), len(model.formula.intercept)
    names = (
        [f"fitline_score_{k + 1}" for k in range(n_outputs)] if n_outputs > 1 else ["fitline_score"]
    )
    scores = [f"{writer.score(k)} AS {name}" for k, name in enumerate(names)]
    outputs = [f"{sql} AS {_name(name)}" for name, sql in _outputs(model, writer, names).items()]
    outer, inner = ",\n  ".join(["s.*", *outputs]), ",\n    ".join(["t.*", *scores])
    source = ".".join(map(_name, table.split(".")))
    return f"SELECT\n  {outer}\nFROM (\n  SELECT\n    {inner}\n  FROM {source} AS t\n) AS s;"


def _outputs(model: Model, writer: _Writer, scores: list[str]) -> dict[str, str]:
    if not model.classes:
        estimate, widen = scores[0], "*" if model.log_target else "+"
        if scale := model.log_target:
            estimate = f"{_real(scale.factor)} * {writer.exp(estimate, scale.ceiling)}"
        low, high = (
            (f"{estimate} {widen} {_real(b)}" for b in model.interval)
            if model.interval
            else ("NULL", "NULL")
        )
        return {"prediction": estimate, "lower": low, "upper": high}
    labels = [
        writer.text(x) if isinstance(x, str) else repr(x).upper() for x in model.labels.tolist()
    ]
    if model.positive is None:
        top = f"{writer.dialect.greatest}({', '.join(scores)})"
        chances = [
            f"1 / ({_sum([writer.exp(f'{other} - {own}', 600) for other in scores], ' ')})"
            for own in scores
        ]
        cases = " ".join(f"WHEN {s} THEN {label}" for s, label in zip(scores, labels, strict=True))
        prediction = f"CASE {top} {cases} END"
    else:
        yes = model.classes.index(model.positive)
        chances = [f"1 / (1 + {writer.exp('-' * (k == yes) + scores[0], 600)})" for k in (0, 1)]
        is_positive = f"{chances[yes]} >= {_real(model.threshold or 0.0)}"
        prediction = f"CASE WHEN {is_positive} THEN {labels[yes]} ELSE {labels[1 - yes]} END"
    names = (f"probability_{label}" for label in model.classes)
    return {"prediction": prediction, **dict(zip(names, chances, strict=True))}


class _Writer:
    def __init__(self, formula: Formula, dialect: Dialect) -> None:
        self._formula, self.dialect = formula, dialect

    def score(self, k: int) -> str:
        formula = self._formula
        centred = list(map(self._centred, formula.numbers))
        addends = [f"CAST({_real(formula.intercept[k])} AS {self.dialect.double})"]
        for number, value in zip(formula.numbers, centred, strict=True):
            missing = number.missing[k] if number.missing else 0.0
            if number.slope[k] or missing:
                addends.append(f"COALESCE({_real(number.slope[k])} * {value}, {_real(missing)})")
        for curve in formula.curves:
            if curve.coef[k]:
                product = " * ".join(centred[j] for j in curve.numbers)
                addends.append(f"COALESCE({_real(curve.coef[k])} * {product}, 0)")
        addends += [self._effect(f, k) for f in formula.factors if f.lookup()[k].any()]
        return _sum(addends, "\n      ")

    def exp(self, power: str, ceiling: float) -> str:
        """PostgreSQL makes an error of overflow and of underflow."""
        return f"EXP({self._clipped(power, -600, ceiling)})"

    def text(self, text: str) -> str:
        """Control characters and backslashes go by number, so that nothing can misread them."""
        runs = [
            "'" + "".join(run).replace("'", "''") + "'"
            if is_plain
            else " || ".join(f"{self.dialect.character}({ord(c)})" for c in run)
            for is_plain, run in groupby(
                text.replace("\0", ""), lambda c: c.isprintable() and c != "\\"
            )
        ]
        return " || ".join(runs) or "''"

    def _clipped(self, value: str, low: float, high: float) -> str:
        return (
            f"{self.dialect.least}({self.dialect.greatest}({value}, {_real(low)}), {_real(high)})"
        )

    def _column(self, column: int) -> str:
        return f"t.{_name(self._formula.columns[column].name)}"

    def _present(self, column: int) -> str:
        """NULL for NaN, and for the words that stand for missing in a column loaded as text."""
        cell = self._column(column)
        return f"CASE WHEN CAST({cell} AS TEXT) {self.dialect.has_digit} THEN {cell} END"

    def _centred(self, number: Number) -> str:
        value, double = self._present(number.column), self.dialect.double
        if self._formula.columns[number.column].kind == "date":
            value = f"CAST({self.dialect.seconds.format(value)} AS {double}) / 86400"
        else:
            value = f"CAST({value} AS {double})"
        if number.held:  # LEAST and GREATEST would turn NULL into a bound
            held = self._clipped(value, *number.held)
            value = f"CASE WHEN {value} IS NOT NULL THEN {held} END"
        return f"({value} - {_real(number.mean)})"

    def _effect(self, factor: Factor, k: int) -> str:
        *effects, missing, unseen = factor.lookup()[k].tolist()
        if factor.part == "level":
            levels = self._formula.columns[factor.column].levels
            by_key = dict.fromkeys(sorted(MISSING), missing)
            for level, effect in zip(levels, effects, strict=True):
                by_key |= dict.fromkeys(_spellings(level), effect)
            by_key |= dict(zip(map(level_key, levels), effects, strict=True))
            key, cases = self._key(factor.column), {self.text(s): e for s, e in by_key.items()}
        else:
            key, unseen = (
                getattr(self.dialect, factor.part).format(self._present(factor.column)),
                missing,
            )
            first = int(factor.part != "hour")
            cases = {
                str((code + first) % (7 if factor.part == "weekday" else 99)): e
                for code, e in enumerate(effects)
            }
        whens = [f"WHEN {case} THEN {_real(e)}" for case, e in cases.items() if e != unseen]
        if not whens:
            return _real(unseen)
        return "\n        ".join([f"CASE {key}", *whens, f"ELSE {_real(unseen)} END"])

    def _key(self, column: int) -> str:
        text = f"TRIM(CAST({self._column(column)} AS TEXT), {self.text(SPACES)})"
        for odd in ("\xa0", "    ", "  ", "  "):
            text = f"REPLACE({text}, {self.text(odd)}, ' ')"
        return f"COALESCE(LOWER({text}), '')"


def _spellings(level: str) -> list[str]:
    """What LOWER may make of a level, since some engines lower only ASCII letters."""
    key, typed = level_key(level), " ".join(level.split())
    spellings = [form.translate(_ASCII_LOWER) for form in (typed, key.upper(), key.title())]
    spellings += [f"{key}.0"] * bool(re.fullmatch("-?[0-9]+", key))
    return [*spellings, _BOOLEANS.get(key, key)]


def _name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _real(value: float) -> str:
    """With an exponent, so that no engine takes it for a decimal of fixed precision."""
    text = repr(float(value))
    text = text if "e" in text else f"{text.removesuffix('.0')}e0"
    return f"({text})" if text.startswith("-") else text


def _sum(addends: Sequence[str], gap: str) -> str:
    while len(addends) > _MOST_ADDENDS:
        starts = range(0, len(addends), _MOST_ADDENDS)
        addends = [f"({_sum(addends[i : i + _MOST_ADDENDS], gap)})" for i in starts]
    return f"{gap}+ ".join(addends)
