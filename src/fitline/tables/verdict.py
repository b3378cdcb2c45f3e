"""From the evidence on a column to the one style that it is read in, or to an error."""

from __future__ import annotations

from collections.abc import Iterable

from fitline.errors import InputError
from fitline.tables.cells import Evidence
from fitline.tables.dates import ORDERS
from fitline.tables.numbers import MARKS, MULTIPLIERS
from fitline.tables.schema import FEW_VALUES, Field, Kind, ReadOptions
from fitline.tables.spelling import listed, shown

PAIRS = {"number": MARKS, "date": ORDERS}
_LEEWAY = 3  # new values may well reach this many times the largest that was fitted on


def likely_kind(evidence: Evidence, options: ReadOptions) -> Kind:
    """A few words among numbers leave it a column of numbers, so that they are reported."""
    if not evidence.present:
        return "empty"
    if options.date_format and evidence.reads(options.date_format):
        return "date"
    style = max(evidence.fits, key=lambda s: (evidence.fits[s], s in MARKS), default=".")
    fits = evidence.fits.get(style, 0)
    misfits = evidence.present - fits
    if evidence.rival_units() and len(evidence.figures) <= min(FEW_VALUES, fits / 2):
        return "level"  # sizes, such as 500 g and 1 kg
    few_words = len(evidence.words) <= 5
    varied = len(evidence.figures) > (min(FEW_VALUES, fits / 2) if fits > misfits else FEW_VALUES)
    stray = misfits <= max(1, evidence.present / 50) and fits > misfits
    if fits and (stray or not evidence.words or (varied and (few_words or fits >= 9 * misfits))):
        return "number" if style in MARKS else "date"
    return "level"


def proven_style(evidence: Evidence, pair: tuple[str, str]) -> str:
    """The one of the pair that reads every cell while the other does not, else ""."""
    reading = [style for style in pair if evidence.reads(style)]
    return reading[0] if len(reading) == 1 else ""


def agreed_style(columns: Iterable[Evidence], pair: tuple[str, str]) -> str | None:
    """The one of the pair that some columns prove; "" if they disagree, None if none can tell."""
    proven = {proven_style(evidence, pair) for evidence in columns} - {""}
    return "" if len(proven) > 1 else next(iter(proven), None)


def choose_style(name: str, kind: Kind, evidence: Evidence, options: ReadOptions, tie: str) -> str:
    """The style asked for, else the one that the cells prove, else `tie`, else an error.

    It is "" where nothing hangs on the choice.
    """
    asked = options.style_of(kind)
    styles = [asked] if asked else [style for style in dict.fromkeys((tie, *PAIRS[kind])) if style]
    reading = [style for style in styles if evidence.reads(style)]
    if not reading:
        raise _unreadable(name, kind, evidence, styles)
    if kind == "number" and evidence.rival_units():
        raise InputError(
            f"Column {shown(name)} mixes the units "
            f"{listed(evidence.rival_units(), ' and ')}. "
            "Convert it to one of them, or leave it out with --drop."
        )
    if len(reading) == 1 or reading[0] == tie:
        return reading[0]
    if evidence.two_ways:
        raise InputError(
            f"Column {shown(name)} can be read two ways, as with {evidence.two_ways}. "
            + (
                "Say which mark is the decimal one, with --decimal . or --decimal ,"
                if kind == "number"
                else "Give the order, as in --date-format '%d/%m/%Y' or --date-format '%m/%d/%Y'."
            )
        )
    return ""


def check_scale(field: Field, seen: Evidence, largest: float) -> None:
    """Refuse numbers of up to `largest` whose other unit may mean another scale than the field's.

    A sign that is only left off is harmless, unless the sizes suggest 0.075 in place of 7.5%.
    """
    unit = max(seen.units, default="")
    if (unit and field.unit) or {unit, field.unit} & (MULTIPLIERS - {"%"}):
        remedy = "Convert it to match."
    elif field.unit == "%" and 0 < 100 * largest <= _LEEWAY * field.largest:
        remedy = "Write 7.5% for 0.075, with the sign."
    elif unit == "%" and largest > _LEEWAY * field.largest:
        remedy = "Write it as it was then, without the sign: 0.075 for 7.5%, if it held fractions."
    else:
        return
    now, then = (f"in {shown(u)}" if u else "a bare number" for u in (unit, field.unit))
    raise InputError(
        f"Column {shown(field.name)} is {now}, as with {seen.first}, but was {then} when the "
        f"model was fitted. {remedy}"
    )


def _unreadable(name: str, kind: Kind, evidence: Evidence, styles: list[str]) -> InputError:
    best = max(styles, key=lambda style: evidence.fits.get(style, 0))
    cell = evidence.misfits.get(best, evidence.first)
    option = "--decimal" if kind == "number" else "--date-format"
    if not evidence.words and any((s in MARKS) == (kind == "number") for s in evidence.fits):
        return InputError(
            f"Column {shown(name)} has {cell}, which is not written like "
            + (f"{option} {best!r}" if len(styles) == 1 else f"its other {kind}s")
            + f". Write all its {kind}s one way, and check {option}."
        )
    return InputError(
        f"Column {shown(name)} holds {kind}s, but has {cell}. Correct or empty that cell (remove "
        "the row if it is a total or a note), or fit with --categorical or --drop for this column."
    )
