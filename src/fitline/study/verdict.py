"""The model against doing nothing, in the user's units."""

from __future__ import annotations

import math

import numpy as np

from fitline.study.model import Model
from fitline.study.result import Scores
from fitline.study.wording import number, percent

NO_BETTER = "no better than the baseline"


def verdict(
    model: Model, scores: Scores, baseline: Scores, beats: bool, rows: str = "rows it has not seen"
) -> str:
    opening = "The model beats the baseline" if beats else f"The model is {NO_BETTER}"
    compare = _for_classes if model.classes else _for_numbers
    return f"{opening}: on {rows} {compare(model, scores, baseline, beats)}"


def unvalidated(why: str) -> str:
    return f"The model is fitted but not validated: {why}, too few to hold some out and score them."


def _for_numbers(model: Model, scores: Scores, baseline: Scores, beats: bool) -> str:
    name = model.target.name
    if scores["rmse"] <= 1e-9 * baseline["rmse"]:
        return f"it predicts {name} exactly."
    errors = (
        f"it misses {name} by {number(scores['mae'])} on average, against "
        f"{number(baseline['mae'])} for always guessing the mean."
    )
    explains = beats and scores["r2"] > 0
    return errors + f" It explains {percent(scores['r2'])} of the variation." * explains


def _for_classes(model: Model, scores: Scores, baseline: Scores, beats: bool) -> str:
    guess = model.classes[model.decide(np.array([model.baseline]))[0]]
    right = (
        f"it gets {model.target.name} right {percent(scores['accuracy'])} of the time, against "
        f"{percent(baseline['accuracy'])} for always guessing “{guess}”."
    )
    if not beats or math.isnan(scores["roc_auc"]):
        return right
    own = "a row of a class" if model.positive is None else f"a “{model.positive}” row"
    return f"{right} It ranks {own} above another in {percent(scores['roc_auc'])} of pairs (chance is 50%)."
