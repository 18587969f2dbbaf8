"""Model files for the commands, whether the command line or Python wrote them."""

from typing import Any

from anymargin.io.layout import NUMERIC, Layout
from anymargin.io.model_file import load
from anymargin.io.targets import Target

#: The estimator of each task.
ESTIMATORS = {
    "class": "Classifier",
    "labels": "MultilabelClassifier",
    "hierarchy": "HierarchicalClassifier",
    "regression": "Regressor",
}
_TASKS = {name: task for task, name in ESTIMATORS.items()}


def open_model(path: str) -> Any:
    """The fitted estimator in a model file."""
    model = load(path)
    return getattr(model, "best_estimator_", model)


def source_of(model: Any) -> dict[str, Any]:
    """What `fit` recorded about the training files; nothing for a model trained in Python."""
    return getattr(model, "source_", None) or {}


def task_of(model: Any) -> str:
    """The model's task, if the command line can serve it."""
    name = type(model).__name__
    if name not in _TASKS:
        raise ValueError(
            f"The file holds a {name}, which the command line cannot use. "
            "Open it in Python with anymargin.load."
        )
    return _TASKS[name]


def layout_for(model: Any) -> Layout:
    """How to read files for the model. One from Python knows only the names that X and y had."""
    if stored := source_of(model).get("layout"):
        return Layout.from_dict(stored)
    task, separator = task_of(model), getattr(model, "separator_", None)
    target = Target(list(map(str, model.output_.column_names or [])), task, separator)
    table = model.inputs_.table
    if table is not None and (table.named_ or len(table.kinds_) == 1):
        kinds = {str(n): kind for n, kind in table.kinds_.items() if kind not in ("id", "ignore")}
        dates = [
            str(n) for n, reader in table.readers_.items() if getattr(reader, "style", "") == "date"
        ]
        identifier = next((str(n) for n, kind in table.kinds_.items() if kind == "id"), None)
        return Layout("table", kinds, target, identifier, verbatim=dates, header=list(kinds))
    if hasattr(model, "feature_names_in_"):
        names = model.feature_names_in_.tolist()
        return Layout("table", dict.fromkeys(names, NUMERIC), target, header=names)
    if hasattr(model, "n_features_in_"):
        return Layout("matrix", target=target, width=model.n_features_in_)
    return Layout("table", {"sequence": "sequence"}, target)
