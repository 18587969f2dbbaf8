"""What the hierarchical baselines share."""

from typing import Any

import numpy as np

from anymargin.estimators.hierarchical import HierarchicalClassifier
from anymargin.outputs.path_labels import PathForm
from anymargin.outputs.sets import Sets


class Labellings(Sets):
    """Closed sets of nodes. As published, a prediction may stop at an inner node, or be empty."""

    def __init__(self, form: PathForm) -> None:
        super().__init__(form, np.ones(form.members.shape[0]), "centered", "threshold", "contrast")
        self.never_empty = False


class Baseline(HierarchicalClassifier):
    """A `HierarchicalClassifier` whose method and output are fixed. It always predicts sets."""

    method, paths, rank, calibrate = "auto", "several", None, False

    def __init__(
        self,
        hierarchy: Any = None,
        separator: str | None = None,
        *,
        kernel: Any = "auto",
        gamma: float | str = "auto",
        C: float | str = "auto",
        scale: str | None = "auto",
        columns: Any = None,
        tol: float | None = None,
        max_iter: int = 1000,
        max_memory: int | str | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self._store(locals())
