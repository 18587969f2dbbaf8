"""The `fit` command."""

import time
from typing import Any

from anymargin import __version__, proteins
from anymargin._runtime.wording import counted, listed
from anymargin.cli import enzymes
from anymargin.cli.describing import data_facts, label_counts, model_facts, table_of
from anymargin.cli.hits import with_training_hits
from anymargin.cli.loading import training_data
from anymargin.cli.messages import data_rows_named, say
from anymargin.cli.models import open_model
from anymargin.cli.options import Reading, Roles, Settings
from anymargin.cli.training import Plan, check_settings, make_plan, on_cluster, train
from anymargin.io.atomic import check_writable
from anymargin.io.dataset import Dataset
from anymargin.io.formats import files_behind
from anymargin.io.model_file import save


def run(paths: list[str], output: str, roles: Roles, settings: Settings, reading: Reading) -> None:
    """Train on the files, print what was inferred and chosen, and save the model."""
    others = [roles.hierarchy, roles.labels, roles.background, roles.hits, settings.like]
    check_writable(output, files_behind([*paths, *others]))
    check_settings(settings)
    earlier = None if settings.like is None else open_model(settings.like)
    data = training_data(paths, roles, reading, earlier)
    labels = label_counts(data)
    print(table_of(data_facts(data.layout, len(data), labels, data.hierarchy)), flush=True)
    if earlier is not None and data.task != "regression":
        print(table_of(_changes(earlier.source_["labels"], labels)), flush=True)
    plan = make_plan(data, settings, earlier, roles.hits is not None)
    if plan.note:
        say(plan.note)
    started = time.perf_counter()
    with on_cluster(settings), data_rows_named(", ".join(paths)):
        model, tuned = train(plan, with_training_hits(data, roles.hits), settings)
    model.source_ = _source(data, plan, labels, paths, tuned, roles.hits is not None)
    save(model, output)
    print(table_of(model_facts(model)))
    enzymes.note_assumption(data.layout, labels)
    say(f"Trained in {time.perf_counter() - started:.1f} s. Wrote {output}.")


def _changes(before: dict[str, int], after: dict[str, int]) -> dict[str, str]:
    added, removed = sorted(after.keys() - before.keys()), sorted(before.keys() - after.keys())
    return {
        f"Labels {what}": f"{counted(len(found), 'label')}: {listed(found, 100)}"
        if found
        else "none"
        for what, found in (("added", added), ("removed", removed))
    }


def _source(
    data: Dataset, plan: Plan, labels: dict[str, int], paths: list[str], tuned: Any, hits: bool
) -> dict[str, Any]:
    """What the other commands need to know about the training files."""
    sequences = enzymes.sequences_of(data) if enzymes.sequence_column(data.layout) else None
    if sequences is not None and not hits and proteins.alphabet(sequences) != "protein":
        sequences = None
    search = None
    if tuned is not None and tuned.cv_results_["params"]:
        search = {"candidates": len(tuned.cv_results_["params"]), "score": float(tuned.best_score_)}
    return {
        "version": __version__,
        "files": paths,
        "rows": len(data),
        "layout": data.layout.to_dict(),
        "labels": labels,
        "ids": None if data.ids is None else data.ids.tolist(),
        "proteins": sequences,
        "pairwise": plan.pairwise,
        "hits": hits,
        "given_hierarchy": data.hierarchy is not None,
        "search": search,
    }
