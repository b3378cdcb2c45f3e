"""What the sweep calls, and scikit-learn's ways of doing the same."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from inspect import signature
from pkgutil import resolve_name
from typing import Any

from sklearn import calibration, linear_model, metrics, pipeline, preprocessing

from benchmarks.sweep.inputs import COLUMNS, HUNDRED_ROWS, TABLES, Variant

Call = Callable[[], Any]
# A name, fitline's call, scikit-learn's alternatives, and what to compare of a call's result.
Duel = tuple[str, Call, list[Call], Callable[[Any], Any]]


def same(result: Any) -> Any:
    return result


def polynomial_pipeline() -> Any:
    terms = preprocessing.PolynomialFeatures(include_bias=False)
    return pipeline.make_pipeline(terms, linear_model.Ridge(alpha=0))


@dataclass(frozen=True)
class Model:
    name: str
    options: dict[str, Any] = field(default_factory=dict)
    classes: int = 0
    peer: Callable[..., Any] | None = None  # where scikit-learn has no class of that name
    solvers: Sequence[dict[str, Any]] = ({},)  # only the first is tried past 1,000 columns
    takes: Callable[[Variant], bool] = lambda _: True
    methods: Sequence[str] = ("predict",)

    def duels(self, variant: Variant) -> Iterator[Duel]:
        if not (variant.suits(self.classes) and self.takes(variant)):
            return
        X, y, weights = variant.table(self.classes)
        extra = {} if weights is None else {"sample_weight": weights}
        fitted = {}

        def fit(side: str, **solver: Any) -> Any:
            ours = side == "fitline"
            build = resolve_name(f"fitline.{self.name}") if ours else self._peer()
            fitted[side] = build(**self.options, **solver).fit(X, y, **extra)
            return fitted[side]

        solvers = self.solvers[: 1 if variant.width > 1000 else None]
        peers: list[Call] = [partial(fit, "peer", **solver) for solver in solvers]
        yield (
            f"{self}.fit",
            partial(fit, "fitline"),
            peers,
            lambda m: getattr(m, self.methods[-1])(X),
        )
        for method in self.methods if len(fitted) == 2 else ():
            for suffix, rows in {"": X, ", one row": X[:1]}.items():
                ours, theirs = (
                    partial(getattr(fitted[s], method), rows) for s in ("fitline", "peer")
                )
                yield f"{self}.{method}{suffix}", ours, [theirs], same

    def _peer(self) -> Any:
        return (
            self.peer or getattr(linear_model, self.name, None) or getattr(preprocessing, self.name)
        )

    def __str__(self) -> str:
        shown = [f"{key}={value}" for key, value in self.options.items()]
        return f"{self.name}({', '.join(shown + [f'{self.classes} classes'] * (self.classes > 2))})"


@dataclass(frozen=True)
class Metric:
    name: str
    kind: str  # of the second argument: see `Variant.outputs`
    options: dict[str, Any] = field(default_factory=dict)

    def duels(self, variant: Variant) -> Iterator[Duel]:
        peer = getattr(metrics, self.name, None) or getattr(calibration, self.name)
        accepted = signature(peer).parameters
        if not variant.suits(2 * (self.kind != "numbers")):
            return
        truth, guess, weights = variant.outputs(self.kind)
        options = dict(self.options)
        if variant.weighted and "sample_weight" in accepted:
            options["sample_weight"] = weights
        if variant.labels and "pos_label" in accepted and "average" not in options:
            options["pos_label"] = "yes"
        ours = cache(lambda: resolve_name(f"fitline.metrics.{self.name}"))
        yield (
            self.name,
            lambda: ours()(truth, guess, **options),
            [lambda: peer(truth, guess, **options)],
            same,
        )


def modest(variant: Variant) -> bool:
    """Small enough for scikit-learn's slower methods."""
    return variant.rows <= 20_000 and variant.width <= 40


def unweighted_dense(variant: Variant) -> bool:
    return not (variant.weighted or variant.words)


def expandable(variant: Variant) -> bool:
    return unweighted_dense(variant) and variant.width <= 40


Classifier = partial(Model, classes=2, methods=("predict", "predict_proba"))
Transformer = partial(Model, methods=("transform",), takes=unweighted_dense)
GRAM = ({"precompute": False}, {"precompute": True})
SMOOTH = ({"solver": "lbfgs"}, {"solver": "newton-cholesky"})

REGRESSORS = [
    Model("LinearRegression", peer=partial(linear_model.Ridge, alpha=0)),
    Model("Ridge"),
    Model("Lasso", {"alpha": 0.02}, solvers=GRAM),
    Model("ElasticNet", {"alpha": 0.02}, solvers=GRAM),
    Model("PolynomialRegression", peer=polynomial_pipeline, takes=expandable),
]
CLASSIFIERS = [
    Classifier("LogisticRegression", solvers=SMOOTH),
    Classifier("LogisticRegression", classes=5, solvers=SMOOTH, takes=lambda v: v.rows < 1e6),
    Classifier(
        "LogisticRegression",
        {"l1_ratio": 1, "C": 0.1},
        solvers=[{"solver": "liblinear"}],
        takes=lambda v: v.rows < 1e6,
    ),
    Classifier(
        "LogisticRegression",
        {"l1_ratio": 0.5, "C": 0.1},
        solvers=[{"solver": "saga"}],
        takes=modest,
    ),
]
CROSS_VALIDATED = [
    Model("RidgeCV", takes=lambda v: v.rows < 1e6),
    Model("LassoCV", takes=modest),
    Model("ElasticNetCV", takes=modest),
    Classifier("LogisticRegressionCV", {"scoring": "neg_log_loss"}, solvers=SMOOTH, takes=modest),
]
TRANSFORMERS = [
    Transformer("StandardScaler", takes=lambda v: not v.words),
    Transformer("StandardScaler", {"with_mean": False}, takes=lambda v: v.words > 0),
    Transformer("MinMaxScaler"),
    Transformer("MeanNormalizer", peer=preprocessing.MinMaxScaler),  # the same work, another shift
    Transformer("PolynomialFeatures", takes=expandable),
]
METRICS = [
    *(
        Metric(name, "labels")
        for name in (
            "confusion_matrix",
            "accuracy_score",
            "precision_score",
            "recall_score",
            "precision_recall_fscore_support",
            "classification_report",
        )
    ),
    Metric("f1_score", "labels", {"average": "macro"}),
    Metric("fbeta_score", "labels", {"beta": 2}),
    *(
        Metric(name, "probabilities")
        for name in (
            "roc_curve",
            "roc_auc_score",
            "precision_recall_curve",
            "average_precision_score",
            "log_loss",
            "brier_score_loss",
            "calibration_curve",
        )
    ),
    *(
        Metric(name, "numbers")
        for name in (
            "mean_squared_error",
            "root_mean_squared_error",
            "mean_absolute_error",
            "r2_score",
        )
    ),
]

SWEEPS: dict[str, tuple[Sequence[Model | Metric], Sequence[Variant]]] = {
    "metrics-small": (METRICS, HUNDRED_ROWS),
    "sweep-regressors": (REGRESSORS, TABLES),
    "sweep-classifiers": (CLASSIFIERS, TABLES),
    "sweep-cv": (CROSS_VALIDATED, TABLES),
    "sweep-transformers": (TRANSFORMERS, TABLES),
    "sweep-metrics": (METRICS, COLUMNS),
}
