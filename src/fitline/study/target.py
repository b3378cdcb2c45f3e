"""What kind of thing is being predicted."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from fitline.design.arrays import Array, Floats
from fitline.errors import InputError
from fitline.objective.losses import Loss, Squared, class_loss
from fitline.study.model import class_codes
from fitline.study.options import Options
from fitline.study.wording import number
from fitline.tables import Field, Profile, level_key
from fitline.tables.spelling import listed, shown

MAX_CLASSES = 100
_POSITIVE = ("1", "true", "yes", "y", "t", "是")


@dataclass(frozen=True)
class Target:
    field: Field
    classes: tuple[str, ...] = ()
    positive: str | None = None
    log: bool = False

    @property
    def loss(self) -> Loss:
        return class_loss(len(self.classes)) if self.classes else Squared()

    def actual(self, values: Floats) -> Floats:
        """The column as read → numbers, or positions in `classes`. Missing stays NaN."""
        return class_codes(values, self.field, self.classes) if self.classes else values

    def fitted(self, actual: Floats) -> Array:
        """What the solver is given. For two classes, 1 is the positive one."""
        if self.positive is not None:
            return (actual == self.classes.index(self.positive)).astype(np.intp)
        if self.classes:
            return actual.astype(np.intp)
        return np.asarray(np.log(actual)) if self.log else actual


def describe_target(profile: Profile, options: Options) -> Target:
    """The positive class, which depends on the weights, is left to `positive_class`."""
    name, labels = shown(profile.name), profile.levels or tuple(map(_label, profile.values))
    if profile.kind == "empty":
        raise InputError(f"The target {name} is empty in every row. Choose another --target.")
    if profile.kind == "date":
        raise InputError(f"The target {name} holds dates. Turn it into a number, such as of days.")
    if len(labels) == 1:
        raise no_variety(profile.name, labels[0])
    if profile.kind == "number" and (options.task == "regression" or len(labels) != 2):
        _check_regression(profile, options)
        return Target(profile.field, log=options.log_target)
    if options.task == "regression" or options.log_target:
        raise InputError(
            f"{'--log-target' if options.log_target else '--task regression'} is for numbers, but "
            f"the target {name} holds classes such as {listed(list(labels[:3]))}. Leave it out."
        )
    if profile.kind == "text" or len(labels) > MAX_CLASSES:
        raise InputError(
            f"The target {name} has more classes than the limit of {MAX_CLASSES}. Merge the rare "
            "ones or, if it holds numbers, write them as numbers and fit a regression."
        )
    if len(labels) > 2:
        _refuse_two_class_options(options, f"{name} has {len(labels)} classes")
    return Target(profile.field, labels)


def no_variety(name: str, value: str) -> InputError:
    return InputError(
        f"The target {shown(name)} is {shown(value)} in every usable row, so there is nothing to "
        "learn. Add rows with other values, or choose another --target."
    )


def positive_class(classes: tuple[str, ...], weights: Array, asked: object) -> str | None:
    """The one asked for; else 1, true or yes; else the rarer."""
    if len(classes) != 2:
        return None
    by_key = {_class_key(label): label for label in classes}
    if asked is None:
        usual = (by_key[key] for key in map(_class_key, _POSITIVE) if key in by_key)
        return next(usual, classes[int(weights[1] <= weights[0])])
    if _class_key(str(asked)) not in by_key:
        raise InputError(
            f"--positive {shown(str(asked))} is no class. Choose {listed(list(classes), ' or ')}."
        )
    return by_key[_class_key(str(asked))]


def _class_key(label: str) -> str | float:
    with suppress(ValueError):
        return float(label)
    return level_key(label)


def _label(value: float) -> str:
    return repr(value + 0.0).removesuffix(".0")


def _check_regression(profile: Profile, options: Options) -> None:
    _refuse_two_class_options(options, f"{shown(profile.name)} is a number")
    if options.log_target and profile.minimum <= 0:
        raise InputError(
            f"--log-target needs a target above 0, but {shown(profile.name)} goes down to "
            f"{number(profile.minimum)}. Remove the option, or those rows."
        )


def _refuse_two_class_options(options: Options, why: str) -> None:
    if any(value is not None for value in (options.positive, options.cost_fp, options.cost_fn)):
        raise InputError(
            f"--positive, --cost-fp and --cost-fn are for two classes, but the target {why}. "
            "Remove them."
        )
