"""An account of how the saved model was chosen."""

from __future__ import annotations

import numpy as np

from fitline.study.fitting import Fit
from fitline.study.options import Options
from fitline.study.prepared import Prepared
from fitline.study.result import Choice, CoefficientPath, Sweep
from fitline.study.trials import UNUSABLE, Trial, Trials
from fitline.study.wording import counted, number, series

_PATH_TERMS = 20


def describe_choice(fit: Fit, trials: Trials, data: Prepared, options: Options) -> Choice:
    recipe, ratio = fit.recipe, fit.recipe.family.l1_ratio
    penalty = {0.0: "ridge", 1.0: "lasso"}.get(ratio, "elastic-net") if fit.alpha else "none"
    is_uneven = options.fixed_l1_ratio is None and data.encoding.rarities().max() > 1
    penalty = f"weighted {penalty}" if is_uneven and fit.alpha else penalty
    alphas = path = degrees = None
    if recipe.trial is not None and len(recipe.trial.errors) > 1:
        alphas = _against_alpha(recipe.trial, trials, fit.alpha)
        path = _coefficient_path(recipe.trial, trials, data)
    if recipe.by_degree:
        errors = [_errors(t, trials, slice(t.best, t.best + 1)) for t in recipe.by_degree.values()]
        training, validation = np.hstack(errors)
        degrees = Sweep(
            np.array(list(recipe.by_degree), float), training, validation, recipe.degree
        )
    squared = "mean squared error" + " of the logarithm" * data.target.log
    return Choice(
        _description(fit, penalty, options),
        penalty,
        fit.alpha,
        ratio,
        recipe.degree,
        fit.solution.coef.shape[1],
        fit.solution.solver,
        "log loss" if data.target.classes else squared,
        alphas,
        degrees,
        path,
    )


def _description(fit: Fit, penalty: str, options: Options) -> str:
    model, recipe, coef = fit.model, fit.recipe, fit.solution.coef
    kind = "Logistic regression" if model.classes else "Linear regression"
    kind += f" of log({model.target.name})" if model.log_target else ""
    terms = counted(coef.shape[1], "term")
    if recipe.family.l1_ratio and not coef.any(axis=0).all():
        terms = f"{np.count_nonzero(coef.any(axis=0)):,} of {terms}"
    if recipe.family.curves:
        terms += f", with powers and products up to degree {recipe.degree}"
    strength = f"{penalty} penalty (α = {number(fit.alpha, 2)})" if fit.alpha else "no penalty"
    if penalty.startswith("weighted"):
        strength = f"{strength[:-1]}, and more for rare levels)"
    chosen = ["penalty"] * (options.fixed_alpha is None) + ["degree"] * bool(recipe.by_degree)
    how = f" Cross-validation chose the {series(chosen)}." if chosen and recipe.trial else ""
    return f"{kind} on {terms}; {strength}.{how}"


def _errors(trial: Trial, trials: Trials, steps: slice) -> np.ndarray:
    """Training errors, then validation errors."""
    training = [trials.errors(f, s.training, s.training, steps)[0] for f, s in trial.rounds]
    return np.array([np.mean(training, axis=0), trial.errors[steps].mean(axis=1)])


def _against_alpha(trial: Trial, trials: Trials, chosen: float) -> Sweep:
    errors = _errors(trial, trials, slice(0, len(trial.errors)))
    kept = np.flatnonzero(errors[1] < UNUSABLE / 100)
    return Sweep(
        trials.alphas(trial.family.l1_ratio)[kept], errors[0, kept], errors[1, kept], chosen
    )


def _coefficient_path(trial: Trial, trials: Trials, data: Prepared) -> CoefficientPath:
    alphas = trials.alphas(trial.family.l1_ratio)[: len(trial.errors)]
    alphas = alphas[alphas > 0]
    path = trials.path(trial.family, data.folds.everything, len(alphas))
    design = trials.design(trial.family.curves)
    coefs = np.array([fit.coef[0] for fit in path]) * np.sqrt(
        design.column_moments.variance[: design.n_columns]
    )
    largest = np.argsort(-np.abs(coefs[min(trial.best, len(alphas) - 1)]), kind="stable")[
        :_PATH_TERMS
    ]
    assert design.names is not None
    return CoefficientPath(alphas, [design.names[j] for j in largest], coefs[:, largest])
