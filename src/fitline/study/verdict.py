"""The model against doing nothing, in the user's units."""

from __future__ import annotations

import math

import numpy as np

from fitline.study.model import Model
from fitline.study.result import Scores
from fitline.study.scoring import skill
from fitline.study.wording import number, percent

NO_BETTER = "no better than the baseline"
LEAST_SKILL = 0.001
# A few extreme rows can hide a gain from the test of significance, but not one this large.
PLAIN_SKILL = 0.1


def verdict(
    model: Model, scores: Scores, baseline: Scores, beats: bool, rows: str = "rows it has not seen"
) -> str:
    opening = "The model beats the baseline" if beats else f"The model is {NO_BETTER}"
    if not beats and skill(scores, baseline) > LEAST_SKILL:
        opening += ", allowing for chance"
    compare = _for_classes if model.classes else _for_numbers
    return f"{opening}. On {rows}, {compare(model, scores, baseline, beats)}"


def unvalidated(why: str) -> str:
    return f"The model is fitted but not validated, because {why}."


def _compared(key: str, scores: Scores, baseline: Scores) -> str:
    name = "RMSE" if key == "rmse" else "log loss"
    return f"its {name} is {number(scores[key])}, against {number(baseline[key])}."


def _for_numbers(model: Model, scores: Scores, baseline: Scores, beats: bool) -> str:
    name = model.target.name
    if scores["rmse"] <= 1e-9 * baseline["rmse"]:
        return f"it predicts {name} exactly."
    errors = (
        f"it misses {name} by {number(scores['mae'])} on average, against "
        f"{number(baseline['mae'])} for always guessing the mean"
    )
    if scores["mae"] < 0.95 * baseline["mae"] and scores["rmse"] >= baseline["rmse"]:
        return f"{errors}, but a few large misses undo that: {_compared('rmse', scores, baseline)}"
    explains = f", and explains {percent(scores['r2'])} of the variation"
    return errors + explains * (beats and scores["r2"] > 0) + "."


def _for_classes(model: Model, scores: Scores, baseline: Scores, beats: bool) -> str:
    guess = model.classes[model.decide(np.array([model.baseline]))[0]]
    right = (
        f"it gets {model.target.name} right {scores['accuracy']:.1%} of the time, against "
        f"{baseline['accuracy']:.1%} for always guessing “{guess}”."
    )
    if not beats and scores["accuracy"] > baseline["accuracy"] + 0.01:
        return f"{right} Its probabilities decide: {_compared('log_loss', scores, baseline)}"
    if not beats or model.positive is None or math.isnan(scores["roc_auc"]):
        return right
    ranks = (
        f"it tells a “{model.positive}” row from another in {percent(scores['roc_auc'])} of pairs"
    )
    if scores["accuracy"] < baseline["accuracy"] + 0.01:
        return f"{ranks} (chance is 50%). Accuracy hides this: {right}"
    return f"{right} By its probabilities, {ranks} (chance is 50%)."
