"""A data set and a model in a few lines: what `fit` prints, and the `info` command."""

import json
from collections import Counter
from typing import Any

from anymargin._runtime.wording import counted, listed
from anymargin.cli.enzymes import spell_label
from anymargin.cli.formula import formula
from anymargin.cli.models import layout_for, open_model, source_of
from anymargin.io.dataset import Dataset
from anymargin.io.layout import Layout

_TASKS = {
    "class": "class (one label for each row)",
    "labels": "labels (a set of labels for each row)",
    "hierarchy": "hierarchy",
    "regression": "regression",
}


def run(path: str, as_json: bool) -> None:
    """Print what a model file holds."""
    model = open_model(path)
    source, layout = source_of(model), layout_for(model)
    rows, labels = source.get("rows"), source.get("labels")
    if as_json:
        assert layout.target is not None
        facts = {
            "estimator": type(model).__name__,
            "task": layout.target.task,
            "targets": layout.target.names,
            "columns": layout.columns,
            "identifier": layout.identifier,
            "rows": rows,
            "labels": labels,
            "settings": settings_of(model),
            "version": source.get("version"),
        }
        print(json.dumps(facts, ensure_ascii=False, default=str))
        return
    hierarchy = getattr(model, "hierarchy_", None)
    print(table_of({**data_facts(layout, rows, labels, hierarchy), **model_facts(model)}))
    if source:
        origin = f"{listed(source['files'])}, by anymargin {source['version']}"
        print(table_of({"Trained from": origin}))


def table_of(facts: dict[str, str]) -> str:
    """Names and values in two columns."""
    return "\n".join(f"{name:<15} {value}" for name, value in facts.items())


def label_counts(data: Dataset) -> dict[str, int]:
    """The number of rows with each label, commonest first; nothing for regression."""
    if data.task == "regression":
        return {}
    labels = Counter(x for output in data.y for x in (output if type(output) is set else [output]))
    counts: Counter[str] = Counter()
    for label, count in labels.items():
        counts[spell_label(label, data.layout)] += count
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def data_facts(
    layout: Layout, rows: int | None, labels: dict[str, int] | None, hierarchy: Any
) -> dict[str, str]:
    """The task, the target and the columns' kinds."""
    target = layout.target
    assert target is not None
    facts = {"Task": _TASKS[target.task]}
    if target.task == "hierarchy":
        facts["Task"] += f" ({_paths(layout)})"
    if target.names:
        facts["Target"] = listed(target.names, 6)
    if rows is not None:
        facts["Rows"] = f"{rows:,}"
    if labels:
        facts["Labels"] = f"{len(labels):,}: {listed(labels, 6)}"
    if hierarchy is not None:
        shape = "tree" if hierarchy.is_tree else "DAG"
        facts["Hierarchy"] = (
            f"{shape} of {counted(len(hierarchy), 'node')}, depth {hierarchy.depths.max()}"
        )
    if layout.width is not None:
        facts["Inputs"] = counted(layout.width, "numeric feature")
    for kind in dict.fromkeys(layout.columns.values()):
        names = [name for name in layout.columns if layout.columns[name] == kind]
        facts[kind.capitalize()] = f"{counted(len(names), 'column')}: {listed(names, 6)}"
    if layout.identifier is not None:
        facts["Identifier"] = listed([layout.identifier])
    if aside := [name for name in layout.aside if name != layout.identifier]:
        facts["Set aside"] = f"{listed(aside)} (identifiers, constant or empty; see --column)"
    return facts


def _paths(layout: Layout) -> str:
    target = layout.target
    assert target is not None
    count = "several for each row" if target.several else "one for each row"
    if target.enzymes:
        return f"EC numbers, {count}"
    if len(target.names) > 1:
        return "one column for each level"
    return (
        f"paths split at {target.separator!r}, {count}" if target.separator else f"nodes, {count}"
    )


def settings_of(model: Any) -> dict[str, Any]:
    """The settings in force, with each "auto" resolved."""
    return {
        "method": model.method_,
        "kernel": formula(model.kernel_),
        "C": model.C_,
        "scale": model.scaler_.mode,
        "rank": model.rank,
    }


def model_facts(model: Any) -> dict[str, str]:
    """The settings, how they were chosen, and how the fit ended."""
    settings = settings_of(model)
    facts = {
        "Method": f"{settings['method']}, C = {settings['C']:.4g}",
        "Kernel": settings["kernel"],
        "Scaling": settings["scale"],
    }
    if settings["rank"]:
        facts["Landmarks"] = f"{settings['rank']:,}"
    if search := source_of(model).get("search"):
        tried = counted(search["candidates"], "candidate")
        facts["Tuning"] = f"{tried}; best held-out score {search['score']:.4g}"
    solution = model.solution_
    facts["Solution"] = f"{solution.status}, {counted(len(model.support_), 'support row')}"
    return facts
