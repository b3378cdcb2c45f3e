"""The figures that show which columns move the prediction, and how."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from fitline.design.arrays import Indices
from fitline.report.charts import effects
from fitline.report.charts.marks import PALETTE, colours, numbers, span
from fitline.report.figure import Figure, note_of
from fitline.study.result import Effect, Result
from fitline.study.wording import day, number, percent

_MOST_BARS, _MOST_EFFECTS, _MOST_CLASSES = 8, 5, 5


def driver_figures(result: Result) -> Iterator[Figure]:
    main = result.effects[:_MOST_BARS]
    if len(main) > 1:
        yield Figure(
            "Share of the influence",
            "How much of the movement in the predictions comes from each of the main columns.",
            effects.influence([e.column for e in main], [e.importance for e in main]),
        )
    main = main[:_MOST_EFFECTS]
    # One scale for all, so that a small effect looks small.
    ends = span(np.concatenate([[], *(e.predictions[:, _moved(e)].ravel() for e in main)]), 0.06)
    for effect in main:
        yield _effect_figure(result, effect, ends)


def _moved(effect: Effect) -> Indices:
    """The series that this column moves most, from the top."""
    return np.argsort(-np.ptp(effect.predictions, axis=0), kind="stable")[:_MOST_CLASSES]


def _effect_figure(result: Result, effect: Effect, ends: tuple[float, float]) -> Figure:
    names = result.classes if len(result.classes) > 2 else (result.positive or "",)
    shown = np.sort(_moved(effect))
    curves = {names[k]: effect.predictions[:, k] for k in shown}
    colour = colours(curves, [PALETTE[k % len(PALETTE)] for k in shown])
    axis, subject = numbers(f"Predicted {result.target}", domain=ends), "the prediction"
    if result.classes:
        title = "Probability" + f" of “{result.positive}”" * (len(names) == 1)
        axis = numbers(title, "~%", (0.0, min(ends[1], 1.0)))
        subject = f"the chance of “{names[_moved(effect)[0]]}”"
    show = percent if result.classes else number
    if effect.kind == "level":
        spec = effects.by_level(list(map(str, effect.values)), curves, axis, colour, show)
    else:
        values, is_date = np.array(effect.values), effect.kind == "date"
        spec = effects.by_number(effect.column, values, is_date, curves, axis, colour)
    words = [_in_words(effect, subject, show), note_of(spec)]
    if len(shown) < len(names):
        words.append(f"These are the {len(shown)} classes that it moves most.")
    return Figure(effect.column, " ".join(filter(None, words)), spec)


def _in_words(effect: Effect, subject: str, show: Callable[[float], str]) -> str:
    curve = effect.predictions[:, _moved(effect)[0]]
    ends = [curve.argmin(), curve.argmax()]
    if show(curve.min()) == show(curve.max()):
        return f"Whatever this is, {subject} stays near {show(curve.min())}."
    if effect.kind == "level":
        low, high = (f"{show(curve[i])} for “{effect.values[i]}”" for i in ends)
        return f"{subject[0].upper()}{subject[1:]} ranges from {low} to {high}."
    first, last = sorted(ends)
    spell = day if effect.kind == "date" else _plain
    start, stop = (spell(float(effect.values[i])) for i in (first, last))
    change = f"goes from {start} to {stop}" if start != stop else "increases"
    moves = "rises" if first == ends[0] else "falls"
    return f"As this {change}, {subject} {moves} from {show(curve[first])} to {show(curve[last])}."


def _plain(value: float) -> str:
    """It may be a year, which takes no comma."""
    return f"{value:.0f}" if 1000 <= value < 10_000 else number(value)
