"""What a benchmark is made of. Every environment imports the jobs, so peers load on use."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

CHECKOUT = Path(__file__).parent.parent
NOT_INSTALLED = "not installed"
Data = SimpleNamespace  # a job's arrays by name, and the `folder` that holds them
Floats = NDArray[np.float64]


class NotInstalledError(Exception):
    """This interpreter cannot run the entrant."""


@dataclass(frozen=True)
class Trial:
    """A call that is ready to be timed: its imports and preferred input layout are paid for."""

    run: Callable[[], Any]
    read: Callable[[Any], Any] = lambda result: result  # untimed: what `Job.score` is given
    process: int | str | None = "self"  # whose memory counts; "children" for a whole command


@dataclass(frozen=True)
class Entrant:
    name: str
    package: str  # the entrant runs in the first interpreter that has it
    prepare: Callable[[Data, float | None], Trial]
    tolerances: Sequence[float | None] = (None,)  # loosest first; None is the default
    environment: dict[str, str] = field(default_factory=dict)
    is_yardstick: bool = False  # timed for scale, with no answer to judge


@dataclass(frozen=True)
class Job:
    name: str
    title: str
    goal: str
    make: Callable[[Path], dict[str, Any]]  # returns arrays, and may write files to the folder
    score: Callable[[Data, Any], ArrayLike]  # the objective: one for each α along a path
    entrants: Sequence[Entrant]
    reference: Entrant | None = None  # an untimed, tight run that sets the objective to reach
    accuracy: float = 1e-6
    minimised: bool = True  # otherwise the score must equal the reference's
    timeout: float = 45  # seconds for one entrant at one tolerance


def excess(objective: Floats, best: Floats) -> float:
    """The worst relative distance from the best. NaN marks an α that was not fitted."""
    fitted = ~np.isnan(objective)
    return float(np.abs(objective / best - 1)[fitted].max()) if fitted.any() else np.inf
