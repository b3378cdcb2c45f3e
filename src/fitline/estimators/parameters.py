"""The range of every parameter, stated once for all the estimators that take it."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from fitline.errors import InputError

Rule = tuple[Callable[[Any], bool], str]

# scikit-learn's names, which all mean "auto" here.
_SOLVER_ALIASES = (
    "cholesky", "lbfgs", "liblinear", "lsqr", "newton-cg", "newton-cholesky", "sag", "saga",
    "sparse_cg", "svd",
)  # fmt: skip
DESCENT_SOLVERS = ("gd", "sgd", "minibatch")


def number(low: float, high: float = math.inf, above: bool = False) -> Callable[[Any], bool]:
    def check(value: Any) -> bool:
        is_number = isinstance(value, float | int | np.floating | np.integer)
        return is_number and bool((low < value if above else low <= value) and value <= high)

    return check


def whole(low: float) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, int | np.integer) and bool(value >= low)


def one_of(*options: Any) -> Rule:
    listed = ", ".join(map(repr, options))
    return lambda value: isinstance(value, str | None) and value in options, f"one of {listed}"


def optional(rule: Rule) -> Rule:
    return lambda value: value is None or rule[0](value), f"{rule[1]}, or None"


def _each(check: Callable[[Any], bool]) -> Callable[[Any], bool]:
    def check_all(values: Any) -> bool:
        if isinstance(values, float | str) or np.ndim(values) == 0:
            return check(values)
        return np.ndim(values) == 1 and len(values) > 0 and all(map(check, values))

    return check_all


def _is_solver(value: Any) -> bool:
    if isinstance(value, str):
        return value in ("auto", *DESCENT_SOLVERS, *_SOLVER_ALIASES)
    return hasattr(value, "learning_rate")


_FINITE = np.finfo(np.float64).max.item()
FLAG: Rule = (lambda value: isinstance(value, bool | np.bool_), "True or False")
NON_NEGATIVE: Rule = (number(0, _FINITE), "a finite number of at least 0")
STRENGTHS: Rule = (_each(NON_NEGATIVE[0]), "a finite number of at least 0, or a list of them")
RATIOS: Rule = (_each(number(0, 1)), "a number from 0 to 1, or a list of them")

RULES: dict[str, Rule] = {
    "alpha": NON_NEGATIVE,
    "alpha_per_target": FLAG,
    "alphas": (
        lambda value: whole(1)(value) if isinstance(value, Integral) else STRENGTHS[0](value),
        "a count of at least 1, or a list of finite numbers of at least 0",
    ),
    "C": (number(0, above=True), "a number above 0 (inf for no penalty)"),
    "class_weight": (
        lambda value: (
            value in (None, "balanced")
            if isinstance(value, str | None)
            else isinstance(value, Mapping) and all(map(NON_NEGATIVE[0], value.values()))
        ),
        "None, 'balanced', or a dict from each class to a weight of at least 0",
    ),
    "Cs": (_each(number(0, above=True)), "a count of at least 1, or a list of numbers above 0"),
    "degree": (whole(1), "a whole number of at least 1"),
    "eps": (number(0, 1, above=True), "a number above 0 and at most 1"),
    "fit_intercept": FLAG,
    "interaction_only": FLAG,
    "l1_ratio": (number(0, 1), "a number from 0 to 1"),
    "l1_ratios": optional(RATIOS),
    "loss": one_of("squared", "logistic"),
    "max_iter": optional((whole(1), "a whole number of at least 1")),
    "n_jobs": optional(
        (lambda value: whole(-math.inf)(value) and value != 0, "a whole number but 0")
    ),
    "penalty": one_of("auto", "l1", "l2", "elasticnet", None),
    "penalty_factor": optional(STRENGTHS),
    "positive": FLAG,
    "random_state": optional(
        (
            lambda value: (
                whole(0)(value) or isinstance(value, np.random.RandomState | np.random.Generator)
            ),
            "a whole number of at least 0, a RandomState or a Generator",
        )
    ),
    "rule": one_of("best", "one_se"),
    "selection": one_of("cyclic", "random"),
    "solver": (_is_solver, "'auto', 'gd', 'sgd', 'minibatch' or a GradientDescent"),
    "standardize": FLAG,
    "tol": NON_NEGATIVE,
    "warm_start": FLAG,
}


def check_parameters(
    owner: str, values: Mapping[str, Any], rules: Mapping[str, Rule] = RULES
) -> None:
    for name in rules.keys() & values.keys():
        is_valid, allowed = rules[name]
        if not is_valid(values[name]):
            raise InputError(
                f"The {name!r} parameter of {owner} must be {allowed}; got {values[name]!r}."
            )


def seed_from(random_state: Any) -> int:
    """None is a fixed seed: a fit repeats unless it is asked not to."""
    if random_state is None or isinstance(random_state, Integral):
        return int(random_state or 0)
    return int.from_bytes(random_state.bytes(4))
