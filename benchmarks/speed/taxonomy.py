"""What the size of the output costs maximum margin regression."""

import time
from functools import partial
from typing import Any

import numpy as np

from anymargin import Classifier, HierarchicalClassifier
from anymargin._runtime.tiles import Hadamard
from benchmarks.harness import in_fresh_process, peak_bytes, seconds, table


def generated_taxonomy(rows: int, branching: tuple[int, ...]) -> tuple[Any, Any]:
    """Each node moves its subtree's centre by a random step, each level by a shorter one."""
    rng = np.random.default_rng(0)
    leaf = rng.permutation(rows) % np.prod(branching)
    X, paths = 0.5 * rng.normal(size=(rows, 20)), np.column_stack(np.unravel_index(leaf, branching))
    for depth in range(1, len(branching) + 1):
        node = np.ravel_multi_index(paths[:, :depth].T, branching[:depth])
        X += 0.8**depth * rng.normal(size=(node.max() + 1, 20))[node]
    return X, paths


def _entries(model: Any, X: Any, y: Any) -> int:
    """How many entries of the dual's matrix a fit computes."""
    counted, combine, fill = [0], Hadamard.combine, Hadamard.fill

    def counting_combine(self: Any, rows: Any, weights: Any, columns: Any, *rest: Any) -> Any:
        counted[0] += len(rows) * len(columns)
        return combine(self, rows, weights, columns, *rest)

    def counting_fill(
        self: Any, out: Any, rows: Any, columns: Any, *rest: Any, **more: Any
    ) -> None:
        counted[0] += len(rows[0]) * len(columns[0])
        fill(self, out, rows, columns, *rest, **more)

    Hadamard.combine, Hadamard.fill = counting_combine, counting_fill
    try:
        model.fit(X, y)
    finally:
        del Hadamard.combine, Hadamard.fill
    return counted[0]


def taxonomy() -> None:
    X, paths = generated_taxonomy(10_000, (10, 10, 20))
    settings = {"method": "mmr", "gamma": 4 / X.var(axis=0).sum(), "C": 1.0}
    cases = (
        ("two classes: the leaf's parity", Classifier(**settings), paths[:, -1] % 2),
        ("two classes: the top node's parity", Classifier(**settings), paths[:, 0] % 2),
        ("2,000 leaves", HierarchicalClassifier(**settings), paths),
    )
    # The fits take turns, so that a slow spell of the machine falls on all of them.
    times = [[seconds(partial(model.fit, X, y)) for _, model, y in cases] for _ in range(11)]
    rows = []
    for (name, model, y), took in zip(cases, np.median(times, axis=0), strict=True):
        entries = _entries(model, X, y)
        rows.append(
            [
                name,
                f"{took:.3f}",
                len(model.support_),
                f"{entries / 1e6:.0f}",
                f"{1e9 * took / entries:.2f}",
            ]
        )
    table(["MMR, 10,000 rows", "fit s", "support vectors", "million entries", "ns an entry"], rows)
    in_fresh_process(_huge_taxonomy)


def _huge_taxonomy() -> None:
    X, paths = generated_taxonomy(50_000, (50, 40, 25))
    paths = np.column_stack([paths, 0 * paths[:, 0]])
    started = time.perf_counter()
    model = HierarchicalClassifier(method="mmr", gamma=8 / X.var(axis=0).sum(), C=1.0).fit(X, paths)
    model.predict(X[:1000])
    peak = peak_bytes() / 1e9
    row = [len(X), len(model.hierarchy_), f"{time.perf_counter() - started:.1f}", f"{peak:.2f}"]
    table(["rows", "nodes", "fit and 1,000 predictions, s", "peak GB"], [row])
