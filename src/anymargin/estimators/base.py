"""What all five estimators do: read, embed, solve, store; then score and decode."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from anymargin._runtime.checks import positive, whole
from anymargin._runtime.memory import parse_budget, row_blocks
from anymargin._runtime.partitions import Partitioned, is_dask
from anymargin._runtime.points import count, dense
from anymargin._runtime.progress import Report, progress_bar, silent
from anymargin._runtime.resources import Resources
from anymargin._runtime.threads import blas_for, thread_count
from anymargin._runtime.tiles import TiledMatrix
from anymargin._runtime.types import Array, Matrix, Points
from anymargin.estimators import defaults
from anymargin.estimators import scale as large
from anymargin.estimators.answers import Explanation, explanation, join_explanations
from anymargin.estimators.folds import cross_predict, make_folds
from anymargin.estimators.inputs import Inputs, Scaler, row_weights
from anymargin.estimators.training import (
    Data,
    Space,
    check_definite,
    check_lengths,
    check_pairwise,
    read_groups,
    sample_blocks,
    training_values,
)
from anymargin.kernels import Gaussian
from anymargin.kernels.gram import KernelMatrix
from anymargin.kernels.partitioned import PartitionedGram
from anymargin.methods.base import Fit, Method, Problem
from anymargin.methods.low_rank.method import LowRank
from anymargin.methods.machine import Machine
from anymargin.outputs.base import Output

SHARED_DOC = """kernel : str, Kernel or callable, default="auto"
        How samples are compared: "gaussian", "laplacian", "linear", "polynomial", "tanimoto",
        "precomputed", an expression such as "alignment**4", or an object from
        `anymargin.kernels`. "auto" is Gaussian for numbers; for a raw table it is the sum of a
        fitting kernel for each view.
    gamma : float, default="auto"
        The kernel's width. For the Gaussian, "auto" is 1 over the total variance of X.
    method : str or Method, default="auto"
        "mmr", "rival", "ridge", "pairwise", "similarity", "dissimilarity", or an object from
        `anymargin.methods`. "auto" is "rival" for one class or path on more than 2,500 rows, and
        otherwise "ridge".
    C : float, default="auto"
        The weight of the loss. "auto" is 1 for a kernel with explicit features, else 5.
    scale : {"auto", "none", "item", "variable"}
        Scale each row to length 1, or each column to variance 1. "auto" is "none", except for the
        numeric columns of a table that has others too, where it is "variable".
    columns : None, "auto" or dict
        Read X as a raw table, and override the kinds of the named columns. A DataFrame with
        a column that is not numeric, and a list of dicts or strings, are raw tables anyway.
    rank : int, optional
        Approximate the kernel through this many training rows, for "ridge" (then the "auto"
        method), "mmr" and "rival". X may then be memory-mapped, streamed or on Dask.
    calibrate : bool
        Fit probabilities and thresholds, or a regressor's readout, to held-out predictions.
    tol : float, optional
        The largest violation of optimality that the solver leaves: by default 0.001, or 0.01 for
        "rival". Below 0.0001 all kernel values are float64.
    max_iter : int
        The most rounds of the solver.
    max_memory : int or str, optional
        Working memory, in bytes or as "1GB". By default a quarter of the machine's or container's.
    n_jobs : int, optional
        Threads. By default all usable cores.
    random_state : int, RandomState or None
        Seeds folds, landmarks and the solver's order. None is the same as 0.
    verbose : bool
        Show a progress bar on standard error."""

FITTED_DOC = """solution_ : Solution
        `objective`, `gap`, `status` and `n_iter`.
    support_ : array of int
        The training rows that predictions depend on.
    dual_coef_ : array or sparse array
        Their dual variables; see the method for the shape.
    kernel_, method_, C_
        What "auto" became. `method_` is the method's name."""


class Estimator(BaseEstimator):
    """Subclasses read y (`_read_y`), embed it (`_output`) and add their own predictions."""

    kernel: Any
    gamma: Any
    method: Any
    C: Any
    scale: Any
    columns: Any
    rank: int | None
    calibrate: bool
    tol: float | None
    max_iter: int
    max_memory: Any
    n_jobs: int | None
    random_state: Any
    verbose: Any

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        text = (cls.__doc__ or "").replace("{shared}", SHARED_DOC)
        cls.__doc__ = text.replace("{fitted}", FITTED_DOC)

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keep the arguments of `__init__`, given its `locals()`."""
        self.__dict__.update({k: v for k, v in arguments.items() if k not in ("self", "__class__")})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.sparse = True
        reads = getattr(self.kernel, "reads", None)
        tags.input_tags.pairwise = reads == "pairwise" or self.kernel == "precomputed"
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "machine_")

    # ---- Fitting ----

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn from the samples X and their outputs y.

        `sample_weight` multiplies each row's C. Rows with the same entry in `groups` are held out
        together in calibration.
        """
        with progress_bar("fit", bool(self.verbose) or None) as report:
            return self._fit(self._read(X, y, sample_weight, groups), report)

    def _read_y(self, y: Any, weights: Array, recipe: Any) -> tuple[Any, str, Array]:
        """y as `_output` takes it, its kind, and the rows' final weights."""
        raise NotImplementedError

    def _output(self, data: Data, geometry: str, space: Callable[[], Space]) -> Output:
        raise NotImplementedError

    def _read(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Data:
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None.")
        for stale in ("machine_", "n_features_in_", "feature_names_in_"):
            self.__dict__.pop(stale, None)
        y, sample_weight, groups = map(large.loaded, (y, sample_weight, groups))
        y = y if hasattr(y, "__len__") or sp.issparse(y) else np.asarray(y)
        kernel = defaults.named_kernel(self.kernel)
        X = large.in_parts(X, self, kernel)
        inputs = Inputs(X, kernel, self.columns, y)
        samples = inputs.read(X, self, reset=True)
        check_lengths(samples, y)
        recipe = None
        if inputs.table is not None:
            recipe = defaults.sequence_recipe(samples, inputs.table.view_kinds_, kernel)
        y, kind, weights = self._read_y(y, row_weights(sample_weight, count(samples)), recipe)
        return Data(inputs, samples, y, kind, weights, read_groups(groups, len(weights)), recipe)

    def _kernel(self, data: Data) -> Any:
        kernel = defaults.named_kernel(self.kernel)
        if data.inputs.table is not None:
            kernel = defaults.table_kernel(kernel, data.samples, data.view_kinds)
        return defaults.with_width(kernel or Gaussian(), self.gamma)

    def _space(self, data: Data) -> Space:
        kernel, scale, kinds = self._kernel(data), self.scale, set(data.view_kinds.values())
        if defaults.is_auto(scale):
            scale = "variable" if {"numeric"} < kinds else "none"
        parts = large.streamed(data.samples, self, kernel)
        samples, weights = data.samples, data.weights
        if parts is not None:
            samples, weights = large.sample_of(parts, weights)
        scaler = Scaler(scale, samples, weights, kernel.reads == "pairwise")
        samples = scaler(samples)
        kernel = self._method(data).input_kernel(kernel, samples)
        kernel = defaults.weighted_width(kernel, samples, weights).fit(samples)
        return Space(scaler, samples if parts is None else parts.scaled(scaler), kernel)

    def _method(self, data: Data) -> Method:
        method = self.method
        if defaults.is_auto(method):
            exact = self.rank is None or data.only_sequences
            method = defaults.default_method(data) if exact else "ridge"
        method = defaults.named_method(method)
        method.check_output(data.kind)
        return method if self.rank is None else LowRank(method, self.rank)

    def _C(self, data: Data, problem: Problem) -> float:
        if not defaults.is_auto(self.C):
            return positive(self.C, "C")
        return getattr(data.recipe, "C", None) or defaults.default_C(large.is_linear(problem))

    def _tol(self, method: Method) -> float:
        return method.default_tol if self.tol is None else positive(self.tol, "tol")

    def _resources(self, report: Report = silent) -> Resources:
        return Resources(parse_budget(self.max_memory), thread_count(self.n_jobs), report)

    def _seed(self) -> int:
        state = 0 if self.random_state is None else self.random_state
        return int(check_random_state(state).randint(2**31 - 1))

    def _problem(
        self,
        data: Data,
        space: Space,
        output: Output,
        report: Report,
        rows: Array,
        gram: TiledMatrix | None = None,
    ) -> Problem:
        """The problem on `rows`, between which `gram` is the kernel, if it is at hand."""
        if isinstance(space.samples, Partitioned):
            gram = PartitionedGram(space.kernel, space.samples, rows)
        problem = Problem(
            KernelMatrix(space.kernel, space.samples),
            None if isinstance(gram, PartitionedGram) else space.kernel.features(space.samples),
            output,
            np.arange(len(data.weights)),
            data.weights,
            self._tol(self._method(data)),
            whole(self.max_iter, "max_iter"),
            self._resources(report),
            self._seed(),
            space.kernel,
            space.samples,
        )
        problem = problem if len(rows) == len(data.weights) else problem.subset(rows)
        return problem if gram is None else replace(problem, gram=gram)

    def _fit(self, data: Data, report: Report, held_out: tuple[Array, Array] | None = None) -> Self:
        """`held_out` is F and its positions among the problem's rows, if tuning has them."""
        with blas_for(self._resources().threads, len(data.weights)):
            return self._solve(data, report, held_out)

    def _solve(self, data: Data, report: Report, held_out: tuple[Array, Array] | None) -> Self:
        method, space = self._method(data), self._space(data)
        check_pairwise(space, method)
        output = self._output(data, method.geometry, lambda: space)
        problem = self._problem(data, space, output, report, np.flatnonzero(data.weights))
        C = self._C(data, problem)
        large.warn_if_slow(problem, method.name, self.rank)
        groups = None if data.groups is None else data.groups[problem.rows]
        fit = None
        if self.calibrate and held_out is None:
            folds = make_folds(output, problem.rows, groups, problem.seed)
            if not folds:
                warnings.warn(
                    "Too few rows or groups to calibrate: defaults are used.", stacklevel=3
                )
            elif (fit := method.fit_leaving_out(problem, C, groups)) and fit.held_out is not None:
                held_out = fit.held_out, np.arange(len(problem.rows))
            else:
                held_out = cross_predict(method, problem, C, folds)
        fit = fit or method.fitter(problem)(C)
        if method.needs_definite and not space.kernel.definite:
            fit = check_definite(problem, fit)
        fit.solution.warn_if_short()
        if output.needs_readout:
            use_held_out = self.calibrate and held_out is not None and output.kind == "vectors"
            F, rows = held_out if use_held_out and held_out else training_values(problem, fit)
            output.fit_readout(F, problem.rows[rows], problem.weights[rows])
        self.inputs_, self.scaler_, self.kernel_ = data.inputs, space.scaler, space.kernel
        self.method_, self.C_, self.output_ = method.name, C, output
        self._calibrate(problem, held_out if self.calibrate else None)
        return self._keep(space, problem, fit)

    def _keep(self, space: Space, problem: Problem, fit: Fit) -> Self:
        self.solution_, self.n_iter_ = fit.solution, fit.solution.n_iter
        machine = Machine(space.kernel, space.samples, problem, fit)
        self.support_ = machine.support
        self.dual_coef_ = machine.coef if fit.dual is fit.coef else fit.dual[fit.support]
        self.machine_: Any = machine
        return self

    def _calibrate(self, problem: Problem, held_out: tuple[Array, Array] | None) -> None:
        """Fit the probabilities, where there are any."""

    # ---- Predicting ----

    def _blocks(self, X: Any, columns: int = 0) -> Iterator[tuple[Points, Array]]:
        """Yield blocks of samples with their F, leaving room for `columns` values for each."""
        check_is_fitted(self)
        for piece in large.pieces(X):
            yield from self._piece_blocks(self.inputs_.read(piece, self, reset=False), columns)

    def _piece_blocks(self, samples: Points, columns: int) -> Iterator[tuple[Points, Array]]:
        resources = self._resources()
        copied = samples.shape[1] if isinstance(samples, np.ndarray) and samples.ndim == 2 else 0
        widest = max(self.machine_.width, self.output_.columns, columns, copied)
        if count(samples) == 0:
            raise ValueError("X has no rows; at least one sample is needed.")
        for block in sample_blocks(
            samples, row_blocks(count(samples), 16 * widest, resources.memory)
        ):
            block = self.scaler_(block)
            F = self.machine_.coordinates(block, resources.threads)
            if not np.isfinite(F).all():
                raise ValueError("X holds values so large that the kernel overflows.")
            yield block, F

    def _each(self, X: Any, function: Callable[[Array], Any], columns: int = 0) -> Any:
        """`function(F)` of all blocks, joined; for a Dask collection, a lazy array."""
        if is_dask(X):
            from anymargin.cluster.lazy import lazily

            check_is_fitted(self)
            return lazily(self, X, function)
        parts = [function(F) for _, F in self._blocks(X, columns)]
        if sp.issparse(parts[0]):
            return sp.vstack(parts, format="csr")
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _decode(self, F: Array) -> Any:
        return self.output_.predict(F)

    def predict(self, X: Any) -> Any:
        """The best output for each sample, in the form that y had."""
        if is_dask(X):
            return self._each(X, lambda F: self.output_.spell(self._decode(F)))
        encoded = self._each(X, self._decode)
        return self.output_.spell(encoded)

    def predict_embedding(self, X: Any) -> Array:
        """The vector W phi(x) + b of each sample, before it is decoded."""
        return self._each(X, lambda F: self.output_.embed(F))

    def explain(self, X: Any, k: int = 5) -> Explanation:
        """The k training rows that contributed most to each prediction, with their shares."""
        check_is_fitted(self)
        blocks = self._blocks(X)
        return join_explanations([self._explain(block, F, whole(k, "k")) for block, F in blocks])

    def _explain(self, samples: Points, F: Array, k: int) -> Explanation:
        large.refuse_to_explain(self.rank)
        direction = self.output_.direction(F, self._decode(F))
        resources, found = self._resources(), []
        # Only this step needs small blocks. A kernel that searches pays a fixed cost for each.
        cuts = row_blocks(len(F), 16 * len(self.support_), resources.memory)
        for cut, block in zip(cuts, sample_blocks(samples, cuts), strict=True):
            parts = self.machine_.contributions(block, direction[cut], resources.threads)
            found.append(explanation(parts, self.support_, k, self.output_))
        return join_explanations(found)

    def training_outputs(self) -> Array:
        """The output of each training row."""
        check_is_fitted(self)
        return self.output_.training(np.arange(len(self.output_.codes)))

    def _linear(self, values: Matrix | None) -> Array:
        if getattr(self.machine_, "weights", None) is None:
            raise AttributeError("coef_ and intercept_ need a kernel with explicit features.")
        values = dense(values)
        return values if self.machine_.head is not None else self.output_.embed(values)

    @property
    def coef_(self) -> Array:
        """For a linear kernel, W: `predict_embedding(X)` is `X @ coef_.T + intercept_`.

        X is taken after `scale`. With `method="pairwise"` there is one row for each pair instead.
        """
        return self._linear(self.machine_.weights).T

    @property
    def intercept_(self) -> Array:
        """For a linear kernel, b."""
        intercept = self.machine_.intercept
        return self._linear([np.zeros(self.machine_.width) if intercept is None else intercept])[0]
