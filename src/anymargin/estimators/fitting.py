"""How all five estimators fit: read, embed, solve, store."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from anymargin._runtime.checks import positive, row_weights, whole
from anymargin._runtime.memory import parse_budget
from anymargin._runtime.partitions import Partitioned
from anymargin._runtime.points import count
from anymargin._runtime.progress import Report, progress_bar, silent
from anymargin._runtime.resources import Resources
from anymargin._runtime.threads import blas_for, thread_count
from anymargin._runtime.tiles import TiledMatrix
from anymargin._runtime.types import Array
from anymargin.estimators import defaults
from anymargin.estimators.folds import fit_holding_out
from anymargin.estimators.inputs import Inputs, Scaler
from anymargin.estimators.parts import in_parts, is_linear, loaded, sample_of, streamed
from anymargin.estimators.scale import warn_if_slow
from anymargin.estimators.training import (
    Data,
    Space,
    check_definite,
    check_lengths,
    check_pairwise,
    read_groups,
    read_outputs,
    training_values,
)
from anymargin.kernels import Gaussian
from anymargin.kernels.gram import KernelMatrix
from anymargin.kernels.partitioned import PartitionedGram
from anymargin.methods.base import Fit, Method, Problem
from anymargin.methods.low_rank.method import LowRank
from anymargin.methods.machine import Machine
from anymargin.outputs.base import Output


def reads_pairwise(kernel: Any) -> bool:
    """Whether X holds values against the training rows under this `kernel=`."""
    if isinstance(kernel, str):
        return _name_reads_pairwise(kernel)
    return getattr(kernel, "reads", None) == "pairwise"


@functools.lru_cache(64)  # Every prediction asks, through the tags.
def _name_reads_pairwise(name: str) -> bool:
    try:
        return reads_pairwise(defaults.named_kernel(name))
    except ValueError:  # `fit` reports it.
        return False


class Fitting(BaseEstimator):
    """The shared parameters and `fit`. Subclasses read y (`_read_y`) and embed it (`_output`)."""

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

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keep the arguments of `__init__`, given its `locals()`."""
        self.__dict__.update({k: v for k, v in arguments.items() if k not in ("self", "__class__")})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = reads_pairwise(self.kernel)
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "machine_")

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

    def _forget(self) -> None:
        """Drop all of an earlier fit, including what the command line recorded of its files."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def _read(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Data:
        y, sample_weight, groups = read_outputs(y, self), loaded(sample_weight), loaded(groups)
        self._forget()
        kernel = defaults.named_kernel(self.kernel)
        X = in_parts(X, self, kernel)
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
        parts = streamed(data.samples, self, kernel)
        samples, weights = data.samples, data.weights
        if parts is not None:
            samples, weights = sample_of(parts, weights)
        scaler = Scaler(scale, samples, weights, kernel.reads == "pairwise")
        samples = scaler(samples)
        kernel = self._method(data).input_kernel(kernel, samples)
        kernel = defaults.weighted_width(kernel, samples, weights).fit(samples)
        return Space(scaler, samples if parts is None else parts.scaled(scaler), kernel)

    def _method(self, data: Data) -> Method:
        method = self.method
        if defaults.is_auto(method):
            exact = self.rank is None or data.only_sequences
            method = defaults.default_method(data, self._kernel(data)) if exact else "ridge"
        method = defaults.named_method(method)
        method.check_output(data.kind)
        return method if self.rank is None else LowRank(method, self.rank)

    def _C(self, data: Data, problem: Problem) -> float:
        if not defaults.is_auto(self.C):
            return positive(self.C, "C")
        return getattr(data.recipe, "C", None) or defaults.default_C(is_linear(problem))

    def _tol(self, method: Method, linear: bool = False) -> float:
        return method.default_tol[linear] if self.tol is None else positive(self.tol, "tol")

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
        features = (
            None if isinstance(gram, PartitionedGram) else space.kernel.features(space.samples)
        )
        problem = Problem(
            KernelMatrix(space.kernel, space.samples),
            features,
            output,
            np.arange(len(data.weights)),
            data.weights,
            self._tol(self._method(data), sp.issparse(features)),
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
        warn_if_slow(problem, method.name, self.rank)
        groups = None if data.groups is None else data.groups[problem.rows]
        fit = None
        if self.calibrate and held_out is None:
            fit, held_out = fit_holding_out(method, problem, C, groups)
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
