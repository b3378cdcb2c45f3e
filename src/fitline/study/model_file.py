"""Writing a model as JSON, and reading it back with every part checked."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from fitline.errors import InputError
from fitline.study.formula import Formula, level_names
from fitline.study.model import FORMAT, VERSION, Model
from fitline.study.options import MAX_DEGREE
from fitline.tables import Field, ReadOptions, level_key
from fitline.tables.files import StrPath


class _Header(msgspec.Struct):
    format: str
    version: int


def model_bytes(model: Model) -> bytes:
    return msgspec.json.format(msgspec.json.encode(model), indent=1) + b"\n"


def model_path(path: StrPath) -> Path:
    """`path` is a model file, or the folder that a fit wrote."""
    file = Path(path).expanduser()
    return file / "model.json" if os.path.isdir(file) else file  # noqa: PTH112 (it never raises)


def load_model(path: StrPath) -> Model:
    file = model_path(path)
    try:
        with file.open("rb") as stream:
            text = stream.read(1 << 10).removeprefix(b"\xef\xbb\xbf")
            if text.lstrip().startswith(b"{"):  # a table given by mistake is not read whole
                text += stream.read()
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read the model {file}: {reason}. Check the name.") from None
    try:
        header = msgspec.json.decode(text, type=_Header)
        if header.format == FORMAT and header.version > VERSION:
            raise InputError(
                f"{file} is a version {header.version} model, from a newer fitline. This one reads "
                f"up to version {VERSION}: upgrade it with 'pip install --upgrade fitline'."
            )
        model = msgspec.json.decode(text, type=Model)
        fault = next(_faults(model), None)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        fault = str(error)[:200]
    if fault:
        raise InputError(
            f"{file} is damaged, or is not a fitline model ({fault}). "
            "Give the model.json that 'fitline fit' wrote, or fit again."
        )
    return model


def _faults(model: Model) -> Iterator[str]:
    """Only the first is read, so each check may rely on those before it."""
    classes, target = model.classes, model.target
    if (model.format, model.version) != (FORMAT, VERSION):
        yield "its format or version is unknown"
    if len(classes) == 1 or len(set(classes)) < len(classes):
        yield "its classes are not distinct"
    if not (_are_numbers(classes) if target.kind == "number" else classes == target.levels != ()):
        yield "its classes are not those of its target"
    if len(classes) == 2:
        if (
            model.positive not in classes
            or not 0 <= (-1 if model.threshold is None else model.threshold) <= 1
        ):
            yield "it lacks a positive class or a threshold from 0 to 1"
    elif model.positive is not None or model.threshold is not None:
        yield "it has a threshold without two classes"
    if classes and (model.log_target or model.interval):
        yield "it has both classes and an interval or logarithm"
    if len(model.baseline) != (len(classes) or 1):
        yield "its baseline has the wrong length"
    if classes and (
        min(model.baseline) < 0 or max(model.baseline) > 1 or abs(sum(model.baseline) - 1) > 1e-9
    ):
        yield "its baseline shares do not add up to 1"
    if model.log_target and not (model.log_target.factor > 0 and model.log_target.ceiling < 709):
        yield "its logarithmic scale is out of range"
    if model.interval and not model.interval[0] <= bool(model.log_target) <= model.interval[1]:
        yield "its interval does not hold the prediction"
    for field in (target, *model.formula.columns):
        yield from _field_faults(field)
    yield from _formula_faults(model.formula, len(classes) if len(classes) > 2 else 1)


def _are_numbers(labels: tuple[str, ...]) -> bool:
    try:
        return len(set(map(float, labels))) == len(labels)
    except ValueError:
        return False


def _field_faults(field: Field) -> Iterator[str]:
    keys = set(map(level_key, field.levels))
    if field.kind not in ("number", "date", "level") or bool(keys) != (field.kind == "level"):
        yield f"column {field.name[:60]!r} is of no usable kind"
    if len(keys) < len(field.levels):
        yield f"column {field.name[:60]!r} repeats a level"
    if "%" in field.style:
        try:
            ReadOptions(date_format=field.style)
        except InputError:
            yield f"column {field.name[:60]!r} has an unknown date format"


def _formula_faults(formula: Formula, n_outputs: int) -> Iterator[str]:
    kinds = {j: field.kind for j, field in enumerate(formula.columns)}
    outputs: list[tuple[float, ...] | None] = [formula.intercept]
    if not kinds or len({field.name for field in formula.columns}) < len(kinds):
        yield "its columns are absent or repeated"
    for number in formula.numbers:
        if (
            kinds.get(number.column, "level") == "level"
            or not number.low <= number.mean <= number.high
        ):
            yield "a number has the wrong column or range"
        if number.held and not number.held[0] <= number.held[1]:
            yield "a number is held between bounds that cross"
        outputs += [number.slope, number.missing]
    for curve in formula.curves:
        known = all(0 <= j < len(formula.numbers) for j in curve.numbers)
        if not (known and 2 <= len(curve.numbers) <= MAX_DEGREE):
            yield "a curve refers to numbers that are not there"
        outputs.append(curve.coef)
    for factor in formula.factors:
        if kinds.get(factor.column) != ("level" if factor.part == "level" else "date"):
            yield "a factor has the wrong column"
        n_levels = len(level_names(formula.columns[factor.column], factor.part))
        if not 0 <= factor.baseline < len(factor.effects) == n_levels:
            yield "a factor lacks an effect for each level"
        outputs += [*factor.effects, factor.missing, factor.unseen]
    if any(values is not None and len(values) != n_outputs for values in outputs):
        yield "its coefficients do not match its classes"
