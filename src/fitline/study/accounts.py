"""What became of each row and column."""

from __future__ import annotations

from fitline.study.encoding import Levels
from fitline.study.formula import level_names
from fitline.study.model import Model
from fitline.study.prepared import Prepared
from fitline.study.result import ColumnUse, RowCounts
from fitline.study.wording import counted, day, number, series
from fitline.tables import Table


def count_rows(table: Table, data: Prepared) -> RowCounts:
    no_target, used = table.profiles[table.target].n_missing, data.encoding.census.n_rows
    return RowCounts(table.n_rows, used, no_target, table.n_rows - no_target - used)


def describe_columns(table: Table, data: Prepared, model: Model) -> list[ColumnUse]:
    roles, encoding, formula = data.roles, data.encoding, model.formula
    uses = {name: ColumnUse(name, "left out", why) for name, why in roles.left_out.items()}
    curved = {formula.columns[formula.numbers[j].column].name for j in formula.curved}
    levels: dict[int, list[Levels]] = {}
    for each in encoding.levels:
        levels.setdefault(each.column, []).append(each)
    for column in encoding.used:
        name = encoding.fields[column].name
        uses[name] = _feature(data, column, levels.get(column, []), name in curved)
    uses[roles.target] = ColumnUse(roles.target, "target")
    if roles.weight is not None:
        uses[roles.weight] = ColumnUse(roles.weight, "weight", "counts as repeated rows")
    if roles.group is not None:
        uses[roles.group] = ColumnUse(roles.group, "group", "sets the folds, and is no feature")
    if roles.time is not None:
        use = uses[roles.time]
        note = "; ".join(filter(None, ["orders the folds, and is a feature", use.note]))
        if use.role != "left out":
            uses[use.name] = ColumnUse(use.name, "time", note, use.n_missing, use.fill)
    return [uses[name] for name in (*table.profiles, *table.dropped)]


def _feature(data: Prepared, column: int, levels: list[Levels], is_curved: bool) -> ColumnUse:
    field, census = data.encoding.fields[column], data.encoding.census
    missing = int(census.n_missing[column])
    if field.kind == "level":
        (own,) = levels
        seen = own.weights[:-1] > 0
        notes = [
            f"{counted(seen.sum(), 'level')}, baseline {level_names(field, 'level')[seen.argmax()]}"
        ]
        notes += [f"{own.n_pooled:,} rare levels pooled"] * bool(own.n_pooled)
        notes += [f"{missing:,} missing, as a level of their own"] * bool(missing)
        return ColumnUse(field.name, "categories", "; ".join(notes), missing, None, own.n_pooled)
    mean, is_date = census.mean(column), field.kind == "date"
    notes = [f"as {series(['a trend', *(each.part for each in levels)])}"] * is_date
    notes += ["curved"] * is_curved
    if missing:
        fill = day(mean) if is_date else number(mean)
        notes.append(f"{missing:,} missing, filled with the mean {fill} and flagged")
    return ColumnUse(field.name, "date" if is_date else "number", "; ".join(notes), missing, mean)
