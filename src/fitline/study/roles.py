"""Which columns can be learnt from, judged without a look at the target."""

from __future__ import annotations

import re
from dataclasses import dataclass

from fitline.errors import InputError
from fitline.study.options import Options
from fitline.study.wording import number, series
from fitline.tables import Profile, Table
from fitline.tables.spelling import shown

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(.?id|uuid|idx|key|no\.?|nr|#)$|^id[\W_]|^(index|row|obs|record|serial|case)"
    r"[\W_]?(n|no|num|number|names?|index)?$|^unnamed|^\(column |^__index"
    r"|(account|customer|order|invoice|phone|ticket|policy)[\W_]?(num|number)$)"
    r"|[a-z](Id|ID)$|编号|序号|编码|[学工单]号|[^\x00-\x7f](?i:id)$"
)
# A count of time, or a variable in an exercise, may well run 1, 2, 3 and still be a cause.
_MEASURE_NAME = re.compile(
    r"(?i)^[a-z]_?\d*$|year|month|week|day|hour|minute|second|time|age$|period|quarter|step"
    r"|size|area|length|height|distance|temp|dose|speed|rank|面积"
    r"|[年月周日天时]"
)
_ENOUGH_TO_TELL = 20  # rows, before a pattern in a column's values counts as evidence


@dataclass(frozen=True)
class Roles:
    """Names as the header spells them."""

    features: list[str]
    left_out: dict[str, str]  # and why
    target: str
    weight: str | None
    group: str | None
    time: str | None


def assign_roles(table: Table, options: Options) -> Roles:
    weight, group, time = (
        _special(table, option, name)
        for option, name in (
            ("--weight", options.weight),
            ("--group", options.group),
            ("--time", options.time),
        )
    )
    if weight is not None:
        _check_weights(table.profiles[weight])
    if time is not None and table.profiles[time].kind not in ("number", "date"):
        raise InputError(
            f"--time needs dates or numbers, but {shown(time)} holds neither. If they are dates, "
            "say how they are written with --date-format."
        )
    asked = {table.find(name) for name in options.categorical} | {time}
    left_out = dict.fromkeys(table.dropped, "by --drop")
    features = []
    others = [p for name, p in table.profiles.items() if name not in (table.target, weight, group)]
    for place, profile in enumerate(others):
        leads = place == 0 and len(others) > 1
        if why := _why_useless(profile, leads, profile.name in asked):
            left_out[profile.name] = why
        else:
            features.append(profile.name)
    if not features:
        raise nothing_to_learn_from(left_out)
    return Roles(features, left_out, table.target, weight, group, time)


def nothing_to_learn_from(left_out: dict[str, str]) -> InputError:
    reasons = series([f"{shown(name)} ({why})" for name, why in left_out.items()])
    return InputError(
        "No column is left to predict from"
        + (f": left out are {reasons}." if left_out else " beside the target.")
        + " Add columns that vary from row to row."
    )


def is_named_like_an_id(name: str) -> bool:
    return bool(_ID_NAME.search(name)) and not _is_named_like_a_measure(name)


def _special(table: Table, option: str, name: str | None) -> str | None:
    if name is None:
        return None
    if str(name) in table.dropped:
        raise InputError(f"{option} needs the column {shown(name)}. Remove it from --drop.")
    found = table.find(name)
    if found == table.target:
        raise InputError(f"{option} cannot be the target, {shown(found)}. Name another column.")
    return found


def _check_weights(profile: Profile) -> None:
    name = shown(profile.name)
    if profile.kind != "number":
        raise InputError(f"--weight needs numbers, but {name} holds none. Name another column.")
    if profile.n_missing:
        raise InputError(
            f"The weight {name} is missing in {profile.n_missing:,} of the rows. Fill it in: "
            "1 is an ordinary row, and 0 leaves the row out."
        )
    if profile.minimum < 0:
        raise InputError(
            f"The weight {name} has negative values, down to {number(profile.minimum)}. "
            "Weights count as repeated rows, so make them 0 or more."
        )


def _why_useless(profile: Profile, leads: bool, asked_for: bool) -> str | None:
    if profile.kind == "empty":
        return "empty"
    if len(profile.counts) == 1 and not profile.n_missing:
        return "constant"
    if asked_for or profile.kind == "date":
        return None
    if profile.kind == "number":
        return _why_a_number_is_useless(profile, leads)
    unique = profile.distinct_share > (0.5 if profile.n_present >= _ENOUGH_TO_TELL else 0.9)
    if profile.kind == "text" or (unique and profile.n_present >= 5):
        return "free text" if profile.mean_length > 20 else "an id or name"
    return None


def _why_a_number_is_useless(profile: Profile, leads: bool) -> str | None:
    if not profile.whole or _is_named_like_a_measure(profile.name):
        return None
    is_named = is_named_like_an_id(profile.name)
    if profile.increasing and profile.maximum - profile.minimum < profile.n_present:
        is_plain = leads and profile.n_present >= _ENOUGH_TO_TELL
        return "a row number" if is_named or is_plain else None
    is_varied = profile.distinct_share > (0.9 if profile.values else 0.3)
    return "an id" if is_named and is_varied else None


def _is_named_like_a_measure(name: str) -> bool:
    return bool(_MEASURE_NAME.search(name)) and not name.lower().endswith("id")
