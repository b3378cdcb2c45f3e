"""All that a study found. Nothing here grows with the table's rows.

Every string may hold users' text as typed (names, levels, labels), so escape it for its medium.
With too few rows to validate, `Result.validation` is None and everything else is still there.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from fitline.design.arrays import Floats, Indices

if TYPE_CHECKING:
    from fitline.inference.summary import Summary
    from fitline.metrics import ThresholdTable
    from fitline.study.model import Model

# "r2", "rmse" and "mae"; or "log_loss", "accuracy", "roc_auc", "average_precision", "macro_f1" and
# "micro_f1". An undefined score is NaN. `wording.SCORE_NAMES` has their titles.
Scores = dict[str, float]
Coefficients = dict[str, float]


@dataclass(frozen=True)
class Finding:
    """Something the reader should know, in whole plain sentences."""

    kind: str  # such as "leak", "drivers" or "imbalance"; docs/modelling.md lists them
    fact: str
    next_step: str
    is_warning: bool = True  # False for what is only of interest

    @property
    def message(self) -> str:
        return f"{self.fact} {self.next_step}"


@dataclass(frozen=True)
class HeldOut:
    """Rows in table order, each predicted by a model that was chosen and fitted without it."""

    rows: Indices  # their numbers among the table's data rows, from 0
    actual: Floats  # in the target's units, or a position in `Result.classes`
    predicted: Floats  # likewise; for two classes, at the model's threshold
    weight: Floats
    probabilities: Floats | None  # rows × classes; None for regression


@dataclass(frozen=True)
class Validation:
    """How well the whole procedure, choices included, does on rows that it has not seen."""

    method: str  # a sentence on how the folds were made
    n_rows: int  # the rows scored: on a large table, a seeded sample, weighted to stand for all
    scores: Scores
    spread: Scores  # the standard deviation from fold to fold
    fold_scores: list[Scores]
    baseline: Scores  # of doing nothing: the mean, or the class shares, of the training rows
    beats_baseline: bool  # by more than chance
    sample: HeldOut  # at most 2,000 rows, drawn evenly
    confusion: Floats | None  # actual × predicted weights in the order of `Result.classes`
    # Two classes only: counts at up to 2,000 thresholds on the positive class's probability. They
    # include every multiple of 0.01, and `model.threshold`, at which they equal `confusion`.
    thresholds: ThresholdTable | None


@dataclass(frozen=True)
class Effect:
    """The mean prediction when every row is given each of `values` in one column."""

    column: str
    kind: Literal["number", "date", "level"]
    importance: float  # this column's share of all columns' influence, from 0 to 1
    # Up to 25 rising numbers (dates as days since 1970-01-01), or the 20 commonest levels.
    values: list[float] | list[str]
    # values × series. Regression has one series, in the target's units, and two classes have one,
    # the positive class's probability. More classes have a probability for each of `classes`.
    predictions: Floats
    # A number's rank correlation with its effect; None if what counts is whether it is missing.
    trend: float | None = 0.0


@dataclass(frozen=True)
class Sweep:
    """Errors while one setting varies, as `Choice.error_name` says, averaged over the folds."""

    values: Floats
    training: Floats
    validation: Floats
    chosen: float


@dataclass(frozen=True)
class CoefficientPath:
    """The largest standardised coefficients (of the first class, if many) at each α."""

    alphas: Floats  # falling, all above 0
    terms: list[str]  # at most 20
    coefs: Floats  # α × terms


@dataclass(frozen=True)
class Choice:
    """The saved model's settings. A sweep or path is None where there was nothing to choose."""

    description: str  # a sentence on the model and on how it was chosen
    penalty: str  # as for `--penalty`, or "weighted ridge" or "weighted lasso"
    alpha: float  # of mean loss + αP on standardised columns
    l1_ratio: float
    degree: int
    n_terms: int  # coefficients fitted for each class, without the intercept
    solver: str
    error_name: str  # "mean squared error", "mean squared error of the logarithm" or "log loss"
    alphas: Sweep | None  # falling. The last α may be 0, which a log axis cannot show
    degrees: Sweep | None
    path: CoefficientPath | None


@dataclass(frozen=True)
class ColumnUse:
    """What became of one column."""

    name: str
    role: Literal["target", "weight", "group", "time", "number", "date", "categories", "left out"]
    note: str = ""  # a phrase, such as "2 missing, filled with the mean 43.9" or "free text"
    n_missing: int = 0
    fill: float | None = None  # what a missing number or date is taken to be
    n_pooled: int = 0  # rare levels that share one effect


@dataclass(frozen=True)
class RowCounts:
    """`read` is `used` + `no_target` + `zero_weight`."""

    read: int
    used: int
    no_target: int
    zero_weight: int


@dataclass(frozen=True)
class Result:
    source: str  # the file's name, or "the table"
    command: str  # a shell command that repeats the fit
    # Refitted on all rows. For two classes, `model.threshold` is cost_fp / (cost_fp + cost_fn).
    model: Model
    cost_fp: float
    cost_fn: float
    verdict: str  # one or two sentences that compare the model with doing nothing
    findings: list[Finding]  # the most pressing first
    validation: Validation | None
    training: Scores  # of the saved model, on rows that it was fitted to
    effects: list[Effect]  # of up to 12 columns, the most important first
    # In the data's own units, from "(Intercept)" on: log-odds of the positive class for two
    # classes, and of the target's logarithm if `model.log_target`. With more classes, one map for
    # each. There may be thousands.
    coefficients: Coefficients | dict[str, Coefficients]
    summary: Summary | None  # with `--penalty none`; its `lower` and `upper` may still be None
    choice: Choice
    rows: RowCounts
    columns: list[ColumnUse]  # every column of the table

    @property
    def task(self) -> Literal["regression", "classification"]:
        return self.model.task

    @property
    def target(self) -> str:
        return self.model.target.name

    @property
    def classes(self) -> tuple[str, ...]:
        """Sorted labels; none for regression."""
        return self.model.classes

    @property
    def positive(self) -> str | None:
        """The label that the threshold, precision and recall are about, for two classes."""
        return self.model.positive

    def held_out(self, part: Literal["scores", "spread", "baseline"]) -> Scores:
        """That part of `validation`, or NaN for every score if there is none."""
        if self.validation is None:
            return dict.fromkeys(self.training, float("nan"))
        scores: Scores = getattr(self.validation, part)
        return scores
