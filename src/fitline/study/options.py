"""The options of a fit, checked before any data is read."""

from __future__ import annotations

import math
import numbers
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from fitline.errors import InputError
from fitline.tables import ReadOptions

MAX_DEGREE = 20
_CHOICES = {
    "task": ("regression", "classification"),
    "penalty": ("auto", "none", "ridge", "lasso", "elastic-net"),
    "solver": ("auto", "gd", "sgd", "minibatch"),
}
# Each number's type, least and greatest values, and how to say so.
_RANGES: dict[str, tuple[type, float, float, str]] = {
    "alpha": (numbers.Real, 0, 1e100, "a number, 0 or more"),
    "l1_ratio": (numbers.Real, 0, 1, "a number from 0 to 1"),
    "degree": (numbers.Integral, 1, MAX_DEGREE, f"auto or a whole number from 1 to {MAX_DEGREE}"),
    "learning_rate": (numbers.Real, 1e-100, 1e100, "auto or a number above 0"),
    "batch_size": (numbers.Integral, 1, math.inf, "a whole number, 1 or more"),
    "epochs": (numbers.Integral, 1, math.inf, "a whole number, 1 or more"),
    "cost_fp": (numbers.Real, 1e-100, 1e100, "a number above 0"),
    "cost_fn": (numbers.Real, 1e-100, 1e100, "a number above 0"),
    "seed": (numbers.Integral, 0, 2**63 - 1, "a whole number, 0 or more"),
}
_L1_RATIOS = {"ridge": 0.0, "lasso": 1.0}


@dataclass(frozen=True)
class Options:
    """Those of `fitline fit`, under the same names."""

    target: str
    task: str | None = None
    drop: Sequence[str] = ()
    categorical: Sequence[str] = ()
    weight: str | None = None
    penalty: str = "auto"
    alpha: float | None = None
    l1_ratio: float | None = None
    degree: int | str | None = None
    log_target: bool = False
    solver: str = "auto"
    learning_rate: float | str | None = None
    batch_size: int | None = None
    epochs: int | None = None
    group: str | None = None
    time: str | None = None
    positive: Any = None
    cost_fp: float | None = None
    cost_fn: float | None = None
    seed: int = 0
    encoding: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    sheet: str | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        for name in ("drop", "categorical"):
            names = getattr(self, name)
            names = (names,) if isinstance(names, str | int) else () if names is None else names
            object.__setattr__(self, name, tuple(map(str, names)))
        self._check_each()
        self._check_together()

    def _check_each(self) -> None:
        for name, choices in _CHOICES.items():
            value = getattr(self, name)
            if value not in choices and not (name == "task" and value is None):
                raise InputError(f"{_flag(name)} must be one of {', '.join(choices)}: {value!r}.")
        for name, (kind, least, most, wanted) in _RANGES.items():
            value = getattr(self, name)
            if (value is None and name != "seed") or (value == "auto" and "auto" in wanted):
                continue
            if not (isinstance(value, kind) and least <= value <= most):  # type: ignore[operator]
                raise InputError(f"{_flag(name)} must be {wanted}, not {value!r}.")

    def _check_together(self) -> None:
        if self.penalty == "none" and (self.alpha or self.l1_ratio is not None):
            raise InputError("--penalty none takes no --alpha or --l1-ratio. Remove one of them.")
        if self.l1_ratio not in (None, _L1_RATIOS.get(self.penalty, self.l1_ratio)):
            raise InputError(f"--l1-ratio goes with --penalty elastic-net, not {self.penalty}.")
        if self.group is not None and self.time is not None:
            raise InputError(
                "Give --group (to predict new groups) or --time (to predict the future), not both."
            )
        for name in ("learning_rate", "batch_size", "epochs"):
            if self.solver == "auto" and getattr(self, name) is not None:
                raise InputError(f"{_flag(name)} needs --solver gd, sgd or minibatch.")
        if self.batch_size is not None and self.solver != "minibatch":
            raise InputError(f"--batch-size goes with --solver minibatch, not {self.solver}.")

    @property
    def reading(self) -> ReadOptions:
        return ReadOptions(self.encoding, self.decimal, self.date_format, self.sheet)

    @property
    def costs(self) -> tuple[float, float]:
        """Of a false positive and of a false negative."""
        return float(self.cost_fp or 1), float(self.cost_fn or 1)

    @property
    def fixed_alpha(self) -> float | None:
        return 0.0 if self.penalty == "none" else self.alpha

    @property
    def fixed_l1_ratio(self) -> float | None:
        """None leaves the kind of penalty to be chosen."""
        if self.l1_ratio is not None:
            return self.l1_ratio
        if self.penalty == "auto":
            return None if self.alpha is None else 0.0
        return 0.5 if self.penalty == "elastic-net" else _L1_RATIOS.get(self.penalty, 0.0)

    @property
    def fixed_degree(self) -> int | None:
        """Whoever sets the penalty's strength or the solver wants a straight line unless told."""
        if self.degree is None:
            return None if self.fixed_alpha is None and self.solver == "auto" else 1
        return None if self.degree == "auto" else int(self.degree)

    def command(self, data: Sequence[str]) -> str:
        words = ["fitline", "fit", *data]
        for field in fields(self):
            value, flag = getattr(self, field.name), _flag(field.name)
            if field.name == "log_target":
                words += [flag] * bool(value)
            elif value != field.default:
                for each in value if isinstance(value, tuple) else [value]:
                    words += [flag, str(each)]
        return shlex.join(words)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
