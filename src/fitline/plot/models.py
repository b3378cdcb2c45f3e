"""The models that users pass: one or several, bare or at the end of a pipeline."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from fitline.errors import InputError


def named(models: Any) -> dict[str, Any]:
    """A dict names its models; in a list, each goes by how it prints."""
    if isinstance(models, list | tuple):
        names = [" ".join(repr(model).split()) for model in models]
        if len(set(names)) < len(names):
            names = [f"{k}: {name}" for k, name in enumerate(names, 1)]
        models = dict(zip(names, models, strict=True))
    elif not isinstance(models, Mapping):
        models = {"Model": models}
    if not models:
        raise InputError("There is no model to draw. Pass one, or a dict of names and models.")
    return {str(name): model for name, model in models.items()}


def last_step(model: Any) -> Any:
    return last_step(model[-1]) if hasattr(model, "steps") else model


def earlier_steps(model: Any) -> Any:
    """The pipeline that prepares the last step's columns, if there is one."""
    return model[:-1] if len(getattr(model, "steps", ())) > 1 else None


def fitted(model: Any, attribute: str) -> Any:
    step = last_step(model)
    if not hasattr(step, attribute):
        raise InputError(
            f"This {type(step).__name__} has no {attribute}. Pass a fitline model, after its fit."
        )
    return getattr(step, attribute)


def is_classifier(model: Any) -> bool:
    return hasattr(last_step(model), "predict_proba")


def classes_of(model: Any) -> list[Any]:
    if not is_classifier(model):
        raise InputError(
            f"This chart is of classes, which a {type(last_step(model)).__name__} does not "
            "predict. Pass a classifier, such as LogisticRegression."
        )
    return list(fitted(model, "classes_").tolist())


def term_names(model: Any) -> list[str]:
    """What each coefficient multiplies."""
    step, before = last_step(model), earlier_steps(model)
    fitted(model, "coef_")
    own = list(step._term_names())
    # Earlier steps hand on arrays, so only they know the columns' names.
    if before is None or len(own) != step.n_features_in_:
        return own
    if not all(hasattr(earlier, "get_feature_names_out") for _, earlier in before.steps):
        return own
    return [str(name) for name in before.get_feature_names_out()]
