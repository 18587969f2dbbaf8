"""The labelled rows that a model is measured on."""

from dataclasses import dataclass, replace
from typing import Any

from anymargin._runtime.points import object_array
from anymargin._runtime.wording import listed
from anymargin.cli.messages import say
from anymargin.cli.models import layout_for, source_of
from anymargin.cli.options import Reading
from anymargin.io.dataset import Dataset
from anymargin.io.labels import spell
from anymargin.io.problems import DataError
from anymargin.io.reading import read


@dataclass(frozen=True)
class Truth:
    """Where the true outputs are."""

    target: list[str] | None
    labels: str | None
    skip_unlabelled: bool


def labelled_data(path: str, model: Any, truth: Truth, reading: Reading) -> Dataset:
    """The file, with its inputs and outputs in the model's terms."""
    keywords = reading.keywords("test")
    keywords |= {"labels": truth.labels, "skip_unlabelled": truth.skip_unlabelled}
    if not source_of(model):
        return _for_python_model(path, model, truth.target, keywords)
    layout = layout_for(model)
    assert layout.target is not None
    if truth.target and truth.target != layout.target.names:
        raise ValueError(
            f"The model's target is {listed(layout.target.names)}. Leave out --target."
        )
    data = read(path, like=layout, **keywords)
    if data.y is None:
        raise DataError(
            f"{path}: lacks the target {listed(data.targets)}. Add it, give it with --labels, "
            "or use `anymargin predict`."
        )
    return data


def _for_python_model(
    path: str, model: Any, given: list[str] | None, keywords: dict[str, Any]
) -> Dataset:
    """The target is the one given, the columns that y had, or the one that `fit` would take."""
    layout = layout_for(model)
    assert layout.target is not None
    names, task = given or layout.target.names or None, layout.target.task
    found = read(path, target=names, task=task, separator=layout.target.separator, **keywords)
    if found.y is None or set(found.targets) & set(layout.columns):
        raise DataError(f"{path}: has no target column. Name one with --target, or give --labels.")
    if names is None and not keywords["labels"]:
        say(f"note: {listed(found.targets)} is taken as the target; --target names another.")
    data = read(path, like=replace(layout, target=found.layout.target), **keywords)
    if task == "labels":
        model.output_.form.layout = "sets"  # As files give them, whatever the form of y was.
    if task == "regression":
        return data
    y = _own_labels(data, model)
    if task == "class" and set(y).isdisjoint(model.classes_.tolist()):
        raise DataError(
            f"{path}: {listed(data.targets)} holds none of the model's labels, "
            f"{listed(model.classes_, 3)}. Name the right column with --target."
        )
    return replace(data, y=y)


def _own_labels(data: Dataset, model: Any) -> Any:
    """The file's text as the model's labels, which may be numbers or tuples."""
    labels = model.nodes_ if data.task == "hierarchy" else model.classes_
    known = {spell(label, data.separator): label for label in labels.tolist()}
    assert data.layout.target is not None
    if data.layout.target.marks and known.keys().isdisjoint(data.targets):
        if len(data.targets) != len(labels):
            raise ValueError(
                f"The model has {len(labels)} labels, but the target is {listed(data.targets)}. "
                "Give --target one column for each, in order."
            )
        known = dict(zip(data.targets, labels.tolist(), strict=True))

    def own(output: Any) -> Any:
        if type(output) is set:
            return set(map(own, output))
        return known.get(spell(output, data.separator), output)

    return object_array(map(own, data.y))
