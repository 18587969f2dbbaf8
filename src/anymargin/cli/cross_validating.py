"""The `cv` command."""

from typing import Any

import numpy as np

from anymargin import metrics
from anymargin._runtime.progress import progress_bar
from anymargin._runtime.wording import counted
from anymargin.cli.describing import data_facts, label_counts, table_of
from anymargin.cli.evaluating import spelt, to_json
from anymargin.cli.hits import with_training_hits
from anymargin.cli.loading import training_data
from anymargin.cli.messages import on_terminal, say
from anymargin.cli.models import open_model
from anymargin.cli.options import Reading, Roles, Settings
from anymargin.cli.rows import inputs, subset
from anymargin.cli.training import check_settings, make_plan, on_cluster, train
from anymargin.io.dataset import Dataset


def run(
    paths: list[str], folds: int, as_json: bool, roles: Roles, settings: Settings, reading: Reading
) -> None:
    """Print the mean and spread, over the folds, of the figures that `evaluate` gives."""
    check_settings(settings)
    earlier = None if settings.like is None else open_model(settings.like)
    data = training_data(paths, roles, reading, earlier)
    splits = _splits(data, folds, settings.seed)
    say(table_of(data_facts(data.layout, len(data), label_counts(data), data.hierarchy)))
    plan = make_plan(data, settings, earlier, roles.hits is not None)
    data = with_training_hits(data, roles.hits)
    if plan.note:
        say(plan.note)
    results = []
    with on_cluster(settings), progress_bar("Cross-validating", on_terminal()) as report:
        for fold, (fitted, held) in enumerate(splits):
            report(fold / folds, f"fold {fold + 1} of {folds}")
            columns = fitted if plan.pairwise else None
            model, _ = train(plan, subset(data, fitted, columns), settings)
            test = subset(data, held, columns)
            results.append(metrics.evaluate(model, inputs(test, plan.pairwise), test.y))
    names = [name for name in results[0] if all(np.isscalar(r.get(name)) for r in results)]
    means = {name: float(np.mean([result[name] for result in results])) for name in names}
    spreads = {name: float(np.std([result[name] for result in results], ddof=1)) for name in names}
    if as_json:
        print(to_json({**means, "std": spreads, "folds": results}))
    else:
        print(table_of({"Folds": f"{folds} (mean ± standard deviation)", **spelt(means, spreads)}))


def _splits(data: Dataset, folds: int, seed: int) -> list[Any]:
    units = len(data) if data.groups is None else len(set(data.groups))
    if not 2 <= folds <= units:
        have = counted(units, "row" if data.groups is None else "group")
        raise ValueError(f"--folds must lie between 2 and the data's {have}, not {folds}.")
    # Real targets are stratified by their size.
    y = data.y
    if data.task == "regression":
        y = y.reshape(len(y), -1)[:, 0].argsort().argsort() // (4 * folds)
    return list(metrics.StratifiedSplit(folds, seed).split(data.X, y, data.groups))
