"""Any object for each sample, chosen among candidates."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from anymargin._runtime.checks import check_rows, positive, row_weights, whole
from anymargin._runtime.points import length, object_array, take
from anymargin._runtime.progress import Report, progress_bar
from anymargin._runtime.storable import storable
from anymargin._runtime.types import Array, Points
from anymargin.estimators import defaults
from anymargin.estimators.discrete import DiscreteEstimator, calibrated
from anymargin.estimators.training import Data, Space, check_lengths, read_outputs
from anymargin.kernels import Gaussian, Kernel, Spectrum
from anymargin.kernels.discrete import Indexed, Jaccard
from anymargin.kernels.function import read_any
from anymargin.methods.base import Fit, Problem
from anymargin.methods.joint import JointMachine
from anymargin.methods.mmr import MMR
from anymargin.outputs.base import Output
from anymargin.outputs.choices import top_columns
from anymargin.outputs.names import by_name
from anymargin.outputs.objects import Objects, as_objects, distinct_objects, pooled, same_objects


@storable
class StructuredPredictor(DiscreteEstimator):
    """Predicts outputs that are known only through a kernel, by scoring candidates.

    Parameters
    ----------
    output_kernel : str, Kernel, callable or square matrix, default="auto"
        How outputs are compared. With a matrix, y and candidates are row numbers in it. "auto" is
        Gaussian for numbers and arrays, Jaccard for sets, and the 1- to 3-mer spectrum for strings.
    output_gamma : float, default="auto"
        The output kernel's width.
    center, normalize : bool
        Subtract the mean training output in the kernel's space; then scale to length 1.
    joint_kernel : callable, optional
        A kernel on (input, output) pairs that replaces both others: either
        `k((x, y), (z, u))` for two pairs, or `k(X, Y, Z, U)`, the matrix between two batches.
        It is fitted by "mmr", and only scores and predicts.
    {shared}

    Attributes
    ----------
    candidates_ : array
        The distinct training outputs, which are the default candidates.
    {fitted}
    """

    output_kernel: Any
    output_gamma: float | str
    center: bool
    normalize: bool
    joint_kernel: Any

    def __init__(
        self,
        output_kernel: Any = "auto",
        *,
        kernel: Any = "auto",
        gamma: float | str = "auto",
        method: Any = "auto",
        C: float | str = "auto",
        scale: str | None = "auto",
        output_gamma: float | str = "auto",
        center: bool = False,
        normalize: bool = True,
        joint_kernel: Callable[..., Any] | None = None,
        columns: Any = None,
        rank: int | None = None,
        calibrate: bool = False,
        tol: float | None = None,
        max_iter: int = 1000,
        max_memory: int | str | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self._store(locals())

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        row_candidates: Any = None,
    ) -> Self:
        """Learn from the samples X and their outputs y.

        `row_candidates`, one list for each row, are the outputs that `method="rival"` sets
        against that row's own; by default they are all training outputs. `sample_weight`
        multiplies each row's C, and rows of one of `groups` are held out together in calibration.
        """
        with progress_bar("fit", bool(self.verbose) or None) as report:
            if self.joint_kernel is not None:
                if row_candidates is not None:
                    raise ValueError("Only method='rival' trains on row_candidates.")
                return self._fit_joint(X, y, sample_weight, report)
            data = self._read(X, y, sample_weight, groups)
            if row_candidates is not None:
                if self._method(data).name != "rival":
                    raise ValueError("Only method='rival' trains on row_candidates.")
                outputs, names, _ = data.y
                lists = (by_name(own, names) for own in row_candidates)
                data = replace(data, y=(outputs, names, _row_lists(lists, len(data.weights))))
            return self._fit(data, report)

    def _fit_joint(self, X: Any, y: Any, sample_weight: Any, report: Report) -> Self:
        plain_mmr = self.method in ("auto", "mmr") or (
            isinstance(self.method, MMR) and not self.method.bias
        )
        if not plain_mmr or self.calibrate or self.rank is not None:
            raise ValueError("A joint kernel needs method='mmr', without bias, calibrate or rank.")
        self._forget()
        samples, outputs = read_any(X, "X"), as_objects(read_outputs(y, self), "y")
        check_lengths(samples, outputs)
        self.C_ = 1.0 if defaults.is_auto(self.C) else positive(self.C, "C")
        bound = self.C_ * row_weights(sample_weight, len(outputs))
        settings = (
            self._tol(defaults.named_method("mmr")),
            whole(self.max_iter, "max_iter"),
            self._resources(report),
        )
        machine = JointMachine(self.joint_kernel, samples, outputs, bound, *settings)
        machine.solution.warn_if_short()
        self.method_, self.solution_ = "mmr", machine.solution
        self.n_iter_ = machine.solution.n_iter
        self.support_, self.dual_coef_ = machine.support, machine.alpha
        self.candidates_, self.calibrator_ = outputs[distinct_objects(outputs)[0]], None
        self.machine_ = machine
        return self

    def _read_y(self, y: Any, weights: Array, recipe: Any) -> tuple[Any, str, Array]:
        return (as_objects(y, "y"), _column_names(y), None), "objects", weights

    def _output_kernel(self, y: Array) -> Kernel:
        if not isinstance(self.output_kernel, str) and not callable(self.output_kernel):
            return Indexed(self.output_kernel)
        kernel = defaults.named_kernel(self.output_kernel)
        if kernel is None and isinstance(y[0], str):
            kernel = Spectrum((1, 3))
        kernel = kernel or (Jaccard() if isinstance(y[0], set | frozenset) else Gaussian())
        if kernel.reads == "pairwise":
            raise ValueError("Pass the matrix itself as output_kernel, and its row numbers as y.")
        return defaults.with_width(kernel, self.output_gamma)

    def _output(self, data: Data, geometry: str, space: Callable[[], Space]) -> Output:
        y, names, row_candidates = data.y
        settings = self.center, self.normalize, geometry, self._resources().memory
        return Objects(y, data.weights, self._output_kernel(y), *settings, row_candidates, names)

    def _keep(self, space: Space, problem: Problem, fit: Fit) -> Self:
        self.candidates_ = self.output_.labels[: self.output_.n_trained]
        return super()._keep(space, problem, fit)

    def _blocks(self, X: Any, columns: int = 0) -> Iterator[tuple[Points, Array]]:
        if self.joint_kernel is not None:
            raise ValueError("A joint kernel has no output vectors; it only scores candidates.")
        return super()._blocks(X, columns)

    def _scored(
        self, X: Any, candidates: Any, row_candidates: Any
    ) -> Iterator[tuple[Array, Array]]:
        """Yield (candidates, scores) for blocks of rows, or for single rows with their own."""
        check_is_fitted(self)
        if row_candidates is not None:
            if candidates is not None:
                raise ValueError("Give candidates or row_candidates, not both.")
            lists = _row_lists(map(self._in_order, row_candidates), length(X))
            yield from self._scored_by_row(X, lists)
            return
        shared = self.candidates_
        if candidates is not None:
            shared = as_objects(self._in_order(candidates), "candidates")
        if len(shared) == 0:
            raise ValueError("The list of candidates is empty.")
        if self.joint_kernel is not None:
            yield shared, np.vstack([s for _, s in self._scored_by_row(X, [shared] * length(X))])
            return
        against = None if candidates is None else self.output_.against(shared)
        for _, F in self._blocks(X, len(shared)):
            yield shared, self.output_.scores(F, against)[:, : len(shared)]

    def _scored_by_row(self, X: Any, lists: list[Array]) -> Iterator[tuple[Array, Array]]:
        if self.joint_kernel is not None:
            samples = read_any(X, "X")
            for row, own in enumerate(lists):
                yield own, self.machine_.scores(take(samples, np.full(len(own), row)), own)[None]
            return
        rows = (F[row : row + 1] for _, F in self._blocks(X) for row in range(len(F)))
        for own, F in zip(lists, rows, strict=True):
            yield own, self.output_.scores(F, self.output_.against(own))

    def _table(self, parts: list[Array], row_candidates: Any) -> Array:
        return np.vstack(parts) if row_candidates is None else object_array(p[0] for p in parts)

    def predict(self, X: Any, candidates: Any = None, row_candidates: Any = None) -> Any:
        """The best candidate for each sample.

        `candidates` is one list for all samples, by default the training outputs;
        `row_candidates` is one list for each sample.
        """
        best = [own[s.argmax(axis=1)] for own, s in self._scored(X, candidates, row_candidates)]
        rows = object_array(item for part in best for item in part)
        regular = self.candidates_.dtype != object and len({np.shape(row) for row in rows}) == 1
        if regular and self.joint_kernel is None and self.output_.names is not None:
            import pandas as pd

            return pd.DataFrame(rows.tolist(), columns=self.output_.names)
        return np.array(rows.tolist()) if regular else rows

    def decision_function(
        self, X: Any, candidates: Any = None, row_candidates: Any = None
    ) -> Array:
        """Every candidate's score: a matrix, or with `row_candidates` one array for each sample."""
        scores = [scores for _, scores in self._scored(X, candidates, row_candidates)]
        return self._table(scores, row_candidates)

    @available_if(calibrated)
    def predict_proba(self, X: Any, candidates: Any = None, row_candidates: Any = None) -> Array:
        """Each candidate's probability, if the truth is among them; shaped like the scores."""
        scored = self._scored(X, candidates, row_candidates)
        return self._table([self.calibrator_(scores) for _, scores in scored], row_candidates)

    def predict_top(
        self, X: Any, k: int = 3, candidates: Any = None, row_candidates: Any = None
    ) -> tuple[Array, Array]:
        """The k best candidates and their scores, both (n, k); None and NaN where a row has fewer.

        Scores are probabilities if the model is calibrated.
        """
        labels, values = [], []
        for own, scores in self._scored(X, candidates, row_candidates):
            picks = top_columns(scores, min(whole(k, "k"), len(own)))
            ranked = scores if self.calibrator_ is None else self.calibrator_(scores)
            labels.append(np.full((len(picks), k), None))
            values.append(np.full((len(picks), k), np.nan))
            labels[-1][:, : len(own)] = object_array(own)[picks]
            values[-1][:, : len(own)] = np.take_along_axis(ranked, picks, 1)
        return np.vstack(labels), np.vstack(values)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of samples whose own output scores best among the training outputs and y."""
        check_is_fitted(self)
        check_rows(y, "y")
        truth = as_objects(self._in_order(y), "y")
        hits = same_objects(truth, self.predict(X, pooled(self.candidates_, truth)))
        return float(np.average(hits, weights=sample_weight))


def _column_names(y: Any) -> list[Any] | None:
    return list(y.columns) if hasattr(y, "columns") else None


def _row_lists(row_candidates: Any, size: int) -> list[Array]:
    row_candidates = list(row_candidates)
    if len(row_candidates) != size:
        raise ValueError(f"row_candidates has {len(row_candidates)} lists, but X has {size} rows.")
    lists = [as_objects(own, f"row_candidates[{row}]") for row, own in enumerate(row_candidates)]
    for row, own in enumerate(lists):
        if len(own) == 0:
            raise ValueError(f"The list of candidates of row {row} is empty.")
    return lists
