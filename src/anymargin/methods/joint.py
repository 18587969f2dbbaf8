"""Maximum margin regression on a user's kernel between (input, output) pairs."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from anymargin._runtime.points import count, object_array
from anymargin._runtime.resources import Resources
from anymargin._runtime.types import Array, Points
from anymargin.kernels.function import Function
from anymargin.kernels.gram import KernelMatrix
from anymargin.methods.mmr import hinge_solution
from anymargin.solvers.box import BoxSolver


class _OnBatches:
    """`function(X, Y, Z, U)` as a function of two arrays of pairs."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __call__(self, first: Array, second: Array) -> Any:
        sides = [[pair[k] for pair in pairs] for pairs in (first, second) for k in (0, 1)]
        numeric = np.ndarray | np.number
        return self.function(*(np.array(s) if isinstance(s[0], numeric) else s for s in sides))


def _pairs(samples: Points, outputs: Array) -> Array:
    return object_array((samples[i], outputs[i]) for i in range(count(samples)))


class JointMachine:
    """`score(x, u) = sum_i alpha_i k((x_i, y_i), (x, u))`, with Q the joint kernel's matrix."""

    def __init__(
        self,
        function: Callable[..., Any],
        samples: Points,
        outputs: Array,
        bound: Array,
        tol: float,
        max_iter: int,
        resources: Resources,
    ) -> None:
        required = [
            p for p in inspect.signature(function).parameters.values() if p.default is p.empty
        ]
        batches = len(required) == 4
        kernel = (
            Function(_OnBatches(function), "batches") if batches else Function(function, "pairs")
        )
        pairs = _pairs(samples, outputs)
        self.kernel = kernel.fit(pairs)
        result = BoxSolver(KernelMatrix(kernel, pairs), resources).solve(1, 0, bound, tol, max_iter)
        self.solution = hinge_solution(result, bound, 0.0, "working set")
        self.support = np.flatnonzero(result.alpha)
        self.alpha, self.pairs = result.alpha[self.support], pairs[self.support]

    def scores(self, samples: Points, outputs: Array) -> Array:
        """The score of each sample with the output beside it."""
        matrix = KernelMatrix(self.kernel, self.pairs, _pairs(samples, outputs))
        return matrix.combine(np.arange(len(self.alpha)), self.alpha, np.arange(len(outputs)))
